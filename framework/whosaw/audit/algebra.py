"""Linear dependencies among rows of integers: exact, and modulo any number."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import gmpy2
import numpy as np

Vector = Sequence[int]
WORD = 1 << 64


def integer_kernel(rows: Sequence[Vector], modulus: int = 0) -> list[list[int]]:
    """Generators of all integer combinations of the rows that vanish (modulo `modulus`)."""
    count, width = len(rows), len(rows[0]) if rows else 0
    live = [[*row, *(int(i == k) for k in range(count))] for i, row in enumerate(rows)]
    for column in range(width):
        if modulus:
            live.append([modulus * (k == column) for k in range(width + count)])
        busy = [row for row in live if row[column]]
        live = [row for row in live if not row[column]]
        while len(busy) > 1:  # Euclid's algorithm, on whole rows
            pivot, *rest = sorted(busy, key=lambda row: abs(row[column]))
            rest = [_less(row, row[column] // pivot[column], pivot) for row in rest]
            live += [row for row in rest if not row[column]]
            busy = [pivot, *(row for row in rest if row[column])]
    return _shortened([row[width:] for row in live if any(row[width:])])


def _less(row: Vector, times: int, other: Vector) -> list[int]:
    return [a - times * b for a, b in zip(row, other, strict=True)]


def _shortened(basis: list[list[int]]) -> list[list[int]]:
    """Reduce vectors against each other, so that a step along one stays within small bounds."""
    for _ in range(3 if len(basis) <= 24 else 0):
        for i in range(len(basis)):
            for other in basis[:i] + basis[i + 1 :]:
                if norm := sum(b * b for b in other):
                    dot = sum(a * b for a, b in zip(basis[i], other, strict=True))
                    basis[i] = _less(basis[i], (2 * dot + norm) // (2 * norm), other)
    return [vector for vector in basis if any(vector)]


@lru_cache(maxsize=1024)
def prime_powers(modulus: int) -> tuple[int, ...]:
    """Coprime factors: powers of small primes, and a cofactor that is treated as a prime."""
    parts, prime = [], 2
    while prime < 1000 and modulus > 1:
        modulus, exponent = gmpy2.remove(modulus, prime)
        parts += [prime**exponent] if exponent else []
        prime = int(gmpy2.next_prime(prime))
    return tuple(int(part) for part in (*parts, modulus) if part > 1)


def modular_kernel(rows: Sequence[Vector], modulus: int, *, targets: int = 0) -> list[list[int]]:
    """Combinations of the rows that vanish modulo a prime power.

    The ring is no field, so the pivot is the entry that shares least with the modulus, and the
    pivot's row stays in play, multiplied until that entry vanishes.

    With `targets`, only combinations that hold exactly one of the last `targets` rows are sought.
    """
    count, width = len(rows), len(rows[0])
    native = WORD % modulus == 0 or modulus < 1 << 32
    dtype: Any = np.uint64 if native else object
    ring = modulus if native else gmpy2.mpz(modulus)
    matrix = np.array([[value % ring for value in row] for row in rows], dtype)
    matrix = np.hstack([matrix, np.eye(count, dtype=np.int64).astype(dtype)])
    may_pivot = np.arange(count) < count - targets
    for column in range(width):
        entries = matrix[:, 0].tolist()
        shared, at = modulus, None
        for index, entry in enumerate(entries):
            if entry and may_pivot[index] and (common := math.gcd(entry, modulus)) < shared:
                shared, at = common, index
                if shared == 1:
                    break
        keep = np.array([entry % shared == 0 for entry in entries], bool)
        if at is not None:
            inverse = int(gmpy2.gcdext(entries[at] // shared, modulus)[1])
            factors = [-(entry // shared) * inverse % ring for entry in entries]
            factors[at], keep[at] = modulus // shared - 1, shared > 1
            used = np.flatnonzero(matrix[at])
            updated = matrix[:, used] + np.outer(np.array(factors, dtype), matrix[at, used])
            matrix[:, used] = updated if modulus == WORD else updated % ring
        matrix, may_pivot = matrix[keep, 1:], may_pivot[keep]
        if not np.count_nonzero(matrix[:, : width - column - 1]):
            break
    found = matrix[~may_pivot] if targets else matrix
    return [list(map(int, row)) for row in found[:, -count:].tolist() if any(row)]


def xor_kernel(rows: Sequence[int]) -> list[int]:
    """Sets of rows, as bit masks, whose exclusive or is zero. Each row is one long bit string."""
    basis: dict[int, tuple[int, int]] = {}
    found = []
    for index, row in enumerate(rows):
        members = 1 << index
        while row and row.bit_length() in basis:
            other, its_members = basis[row.bit_length()]
            row, members = row ^ other, members ^ its_members
        if row:
            basis[row.bit_length()] = row, members
        else:
            found.append(members)
    return found


def lattice_index(rows: Sequence[Vector]) -> int:
    """A number that every modulus divides under which the rows are dependent.

    It is the gcd of a few maximal minors, by Bareiss's elimination, and so reveals a modulus that
    no draw or constant gave away. Rows that are dependent over the integers are passed over.
    """
    live, previous = [[gmpy2.mpz(value) for value in row] for row in rows], gmpy2.mpz(1)
    index = gmpy2.mpz(0)
    while live := [row for row in live if any(row)]:
        pivot, *rest = live
        at = next(k for k, value in enumerate(pivot) if value)
        index = gmpy2.gcd(*pivot, 0)
        live = [
            [(a * pivot[at] - b * row[at]) // previous for a, b in zip(row, pivot, strict=True)]
            for row in rest
        ]
        previous = pivot[at]
    return int(index)
