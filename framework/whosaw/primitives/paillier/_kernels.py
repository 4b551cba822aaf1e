"""Modular arithmetic on many numbers at once, which is where all of Paillier's time goes."""

import heapq
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import gmpy2

from whosaw.primitives.chunks import spans

T = TypeVar("T")
U = TypeVar("U")
Big: TypeAlias = Any
"""gmpy2's mpz."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_LONGEST_RUN = 4096
_THREAD_WORK = 2000 * 4096**2  # products times bits squared: about 7 ms, worth starting a thread
_BITS_A_THREAD = 3072  # a smaller product ends too soon for one more thread to pass the GIL around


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
    runs = [items[span] for span in spans(len(items), size)]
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
