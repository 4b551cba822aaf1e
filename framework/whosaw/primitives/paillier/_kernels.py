"""Modular arithmetic on many numbers at once, which is where all of Paillier's time goes."""

import heapq
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import gmpy2
import numpy as np

T = TypeVar("T")
U = TypeVar("U")
Big: TypeAlias = Any
"""gmpy2's mpz."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_TABLE_BYTES = 100 << 20
_BATCH = 4096  # powers that advance through a table together, one cached row after another
_THREAD_WORK = 2000 * 4096**2  # products times bits squared: about 7 ms, worth starting a thread
_BITS_A_THREAD = 1024  # a smaller product ends too soon for one more thread to pass the GIL around


def in_parallel(
    function: Callable[[Sequence[T]], Iterable[U]], items: Sequence[T], products: int, modulus: Big
) -> list[U]:
    """Map over runs of `items`, each item costing about `products` modular products."""
    bits = modulus.bit_length()
    worth = len(items) * products * bits**2 // _THREAD_WORK
    threads = min(CORES, len(items), worth, bits // _BITS_A_THREAD + 1)
    if threads < 2:
        return list(function(items))
    size = min(_BATCH, -(-len(items) // threads))
    runs = [items[start : start + size] for start in range(0, len(items), size)]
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


class FixedBase:
    """Powers of one base, from a table that widens as its use repays the building.

    Row i holds base^(d · 2^(window · i)) for every digit d, so a power takes one product for each
    digit of its exponent and no squaring.
    """

    def __init__(self, base: Big, modulus: Big, exponent_bits: int) -> None:
        self._base, self._modulus, self._bits = base, modulus, exponent_bits
        self._window = 0
        self._rows: list[list[Big]] = []
        self._uses = 0
        self._lock = threading.Lock()

    def times_powers(self, factors: Sequence[Big], exponents: Sequence[int]) -> list[Big]:
        """factor · base^exponent for each pair."""
        modulus = self._modulus
        window, rows = self._table(len(exponents))
        if not window:
            return times(factors, gmpy2.powmod_exp_list(self._base, exponents, modulus), modulus)

        def advance(run: Sequence[tuple[Big, int]]) -> list[Big]:
            results = [factor for factor, _ in run]
            digits = _digits([exponent for _, exponent in run], window, len(rows))
            for row, column in zip(rows, digits, strict=True):
                results = [x * row[d] % modulus for x, d in zip(results, column, strict=True)]
            return results

        return in_parallel(advance, list(zip(factors, exponents, strict=True)), len(rows), modulus)

    def _table(self, uses: int) -> tuple[int, list[list[Big]]]:
        """The table that would serve as many powers again as so far most cheaply."""
        entry = self._modulus.bit_length() // 8 + 64

        def height(window: int) -> int:
            return -(-self._bits // window)

        def cost(window: int) -> int:
            if not window:
                return self._uses * self._bits
            return height(window) * (self._uses + (0 if window == self._window else 1 << window))

        with self._lock:
            self._uses += uses
            fitting = [w for w in range(1, 16) if (height(w) * entry) << w <= _TABLE_BYTES]
            if (best := min([self._window, *fitting], key=cost)) != self._window:
                self._window, self._rows = best, self._build(best, height(best))
            return self._window, self._rows

    def _build(self, window: int, height: int) -> list[list[Big]]:
        modulus, firsts = self._modulus, [self._base]
        while len(firsts) < height:
            firsts.append(gmpy2.powmod(firsts[-1], 1 << window, modulus))

        def row(first: Big) -> list[Big]:
            entries = [gmpy2.mpz(1), first]
            for _ in range((1 << window) - 2):
                entries.append(entries[-1] * first % modulus)
            return entries

        return in_parallel(lambda run: map(row, run), firsts, 1 << window, modulus)


def _digits(exponents: Sequence[int], window: int, count: int) -> Iterable[list[int]]:
    """For each position from the lowest, every exponent's digit in base 2^window."""
    size = window * count // 8 + 3
    data = b"".join(int(exponent).to_bytes(size, "little") for exponent in exponents)
    octets = np.frombuffer(data, np.uint8).reshape(len(exponents), size).T
    at, shift = np.divmod(np.arange(count, dtype=np.uint32) * window, 8)
    words = sum(octets[at + i].astype(np.uint32) << 8 * i for i in range(3))
    return map(np.ndarray.tolist, words >> shift[:, None] & (1 << window) - 1)
