"""Modular arithmetic on many numbers at once, which is where all of Paillier's time goes."""

import heapq
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias, TypeVar

import gmpy2
import numpy as np

T = TypeVar("T")
U = TypeVar("U")
Big: TypeAlias = Any
"""gmpy2's mpz."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_TABLE_BYTES = 100 << 20
_FEW, _LONGEST_RUN = 10, 4096
_THREAD_WORK = 2000 * 4096**2  # products times bits squared: about 7 ms, worth starting a thread
_BITS_A_THREAD = 2048  # a smaller product ends too soon for one more thread to pass the GIL around


def in_parallel(
    function: Callable[[Sequence[T]], Iterable[U]],
    items: Sequence[T],
    products: int,
    modulus: Big,
    *,
    stepwise: bool = False,
) -> list[U]:
    """Map over runs of `items`, each item costing about `products` modular products.

    `stepwise` work returns to Python after every product.
    """
    bits = modulus.bit_length()
    threads = min(CORES, len(items), len(items) * products * bits**2 // _THREAD_WORK)
    if stepwise:
        threads = min(threads, round(bits / _BITS_A_THREAD))
    size = min(_LONGEST_RUN, -(-len(items) // max(1, threads)) or 1)
    runs = [items[start : start + size] for start in range(0, len(items), size)]
    if threads < 2:
        return [result for run in runs for result in function(run)]
    with ThreadPoolExecutor(threads, initializer=_release_gil) as pool:
        return [
            result for part in pool.map(lambda run: list(function(run)), runs) for result in part
        ]


def _release_gil() -> None:
    gmpy2.get_context().allow_release_gil = True  # a thread has a context of its own


def powers(bases: Sequence[Big], exponent: int, modulus: Big) -> list[Big]:
    """Each base to one power. Unlike `powmod`, this lets other threads run."""
    if exponent < 0:
        bases = [gmpy2.invert(base, modulus) for base in bases]
    return list(gmpy2.powmod_base_list(bases, abs(exponent), modulus))


def parallel_powers(bases: Sequence[Big], exponent: int, modulus: Big) -> list[Big]:
    cost = exponent.bit_length()
    return in_parallel(lambda run: powers(run, exponent, modulus), bases, cost, modulus)


def times(left: Iterable[Big], right: Iterable[Big], modulus: Big) -> list[Big]:
    return [a * b % modulus for a, b in zip(left, right, strict=True)]


def multi_power(terms: Iterable[tuple[int, Sequence[Big]]], width: int, modulus: Big) -> list[Big]:
    """The product of row^exponent over all terms, for rows of `width` bases.

    Equal exponents cost one product each. The distinct ones go through Bos and Coster's rule,
    x^a · y^b = x^(a mod b) · (x^(a div b) · y)^b for the two largest, which needs no tuning to
    their size or number. A whole row follows each decision, so deciding costs next to nothing.
    """
    merged: dict[int, Sequence[Big]] = {}
    for exponent, row in terms:
        merged[exponent] = times(merged[exponent], row, modulus) if exponent in merged else row
    positive = {exponent: row for exponent, row in merged.items() if exponent > 0}
    negative = {-exponent: row for exponent, row in merged.items() if exponent < 0}
    product = _bos_coster(positive, modulus) if positive else [gmpy2.mpz(1)] * width
    if negative:
        return times(product, powers(_bos_coster(negative, modulus), -1, modulus), modulus)
    return product


def _bos_coster(terms: dict[int, Sequence[Big]], modulus: Big) -> list[Big]:
    rows = list(terms.values())
    heap = sorted((-exponent, at) for at, exponent in enumerate(terms))
    while len(heap) > 1:
        (largest, x), (second, y) = heapq.heappop(heap), heap[0]
        quotient, rest = divmod(-largest, -second)
        raised = rows[x] if quotient == 1 else powers(rows[x], quotient, modulus)
        rows[y] = times(rows[y], raised, modulus)
        if rest:
            heapq.heappush(heap, (-rest, x))
    last, x = heap[0]
    return list(rows[x]) if last == -1 else powers(rows[x], -last, modulus)


class _Row(NamedTuple):
    """Entry d stands for `short[d] · (1 + carry[d] · n)` modulo n²."""

    short: list[Big]
    carry: list[int]


class FixedBase:
    """Powers of one base modulo n², from a table that widens as its use repays the building.

    Row i holds base^(d · 2^(window · i)) for every digit d, so a power takes one product for each
    digit of its exponent and no squaring. Each entry is split into a factor below n, which is
    half the work to multiply by, and a power of 1 + n, whose exponents merely add up.
    """

    def __init__(self, base: Big, n: Big, exponent_bits: int) -> None:
        self._base, self._n, self._square, self._bits = base, n, n * n, exponent_bits
        self._window = 0
        self._rows: list[_Row] = []
        self._uses = self._planned = 0
        self._lock = threading.Lock()

    def times_powers(self, factors: Sequence[Big], exponents: Sequence[int]) -> list[Big]:
        """factor · base^exponent for each pair."""
        n, square = self._n, self._square
        window, rows = self._table(len(exponents))
        if not window:
            return times(factors, gmpy2.powmod_exp_list(self._base, exponents, square), square)

        def alone(x: Big, exponent: int) -> Big:
            total, exponent, mask = 0, int(exponent), (1 << window) - 1
            for short, carry in rows:
                digit, exponent = exponent & mask, exponent >> window
                x, total = x * short[digit] % square, total + carry[digit]
            return (x + x * total % n * n) % square

        def together(run: Sequence[tuple[Big, int]]) -> list[Big]:
            results, totals = [factor for factor, _ in run], [0] * len(run)
            columns = _digit_columns([exponent for _, exponent in run], window, len(rows))
            for (short, carry), column in zip(rows, columns, strict=True):  # while it is cached
                results = [x * short[d] % square for x, d in zip(results, column, strict=True)]
                totals = [t + carry[d] for t, d in zip(totals, column, strict=True)]
            return [(x + x * t % n * n) % square for x, t in zip(results, totals, strict=True)]

        pairs = list(zip(factors, exponents, strict=True))
        if len(pairs) < _FEW:
            return [alone(*pair) for pair in pairs]
        return in_parallel(together, pairs, len(rows) // 2, square, stepwise=True)

    def _table(self, uses: int) -> tuple[int, list[_Row]]:
        """The cheapest table for these uses and for twice as many as there have been."""
        with self._lock:
            expected, self._uses = uses + 2 * self._uses, self._uses + uses
            if expected > self._planned:
                self._planned = expected + expected // 8
                self._rebuild(min(self._windows(), key=lambda window: self._cost(window, expected)))
            return self._window, self._rows

    def _windows(self) -> list[int]:
        entry = self._square.bit_length() // 8 + 128
        fitting = (w for w in range(1, 16) if (self._height(w) * entry) << w <= _TABLE_BYTES)
        return [self._window, *fitting]

    def _height(self, window: int) -> int:
        return -(-self._bits // window)

    def _cost(self, window: int, uses: int) -> int:
        """In lookups. A squaring, or making an entry, takes about two."""
        if not window:
            return 2 * uses * self._bits
        building = 0 if window == self._window else 2 * (window + (1 << window))
        return self._height(window) * (uses + building)

    def _rebuild(self, window: int) -> None:
        if window != self._window:
            firsts = [self._base]
            while len(firsts) < self._height(window):
                firsts.append(gmpy2.powmod(firsts[-1], 1 << window, self._square))
            self._window, self._rows = window, [self._row(first, 1 << window) for first in firsts]

    def _row(self, first: Big, length: int) -> _Row:
        n, row = self._n, _Row([gmpy2.mpz(1)], [0])
        high, low = divmod(first, n)
        low_inverse = gmpy2.invert(low, n)
        step, inverse = high * low_inverse % n, 1
        for _ in range(length - 1):
            overflow, short = divmod(row.short[-1] * low, n)
            inverse = inverse * low_inverse % n
            row.short.append(short)
            row.carry.append(int((row.carry[-1] + step + overflow * inverse) % n))
        return row


def _digit_columns(exponents: Sequence[int], window: int, count: int) -> Iterable[list[int]]:
    """For each position from the lowest, every exponent's digit in base 2^window."""
    size = window * count // 8 + 3
    data = b"".join(int(exponent).to_bytes(size, "little") for exponent in exponents)
    octets = np.frombuffer(data, np.uint8).reshape(len(exponents), size)
    at, shift = np.divmod(np.arange(count, dtype=np.uint32) * window, 8)
    words = sum(octets[:, at + i].astype(np.uint32) << 8 * i for i in range(3))
    return map(np.ndarray.tolist, (words >> shift & (1 << window) - 1).T)
