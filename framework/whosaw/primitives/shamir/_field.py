"""Arrays modulo a prime, and the polynomials that Shamir's scheme puts through them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.chunks import spans
from whosaw.primitives.shared import matrices
from whosaw.primitives.shared.secret import MAX_BITS
from whosaw.runtime.randomness import Random

Array = NDArray[Any]

WORD_BITS = 61
_LIMB = 21
_EXACT_TERMS = 1 << 53 - 2 * _LIMB  # this many products of limbs add up exactly in a float64


class Field:
    """The integers modulo the greatest prime below 2^bits, as Python integers."""

    dtype: Any = object

    def __init__(self, bits: int) -> None:
        self.bits, self.prime = bits, int(gmpy2.prev_prime(1 << bits))

    def reduce(self, values: Any) -> Array:
        return np.asarray(np.asarray(values).astype(object) % self.prime, self.dtype)

    def uniform(self, random: Random, shape: tuple[int, ...]) -> Array:
        return random.below(self.prime, shape).astype(self.dtype, copy=False)

    def add(self, a: Array, b: Array) -> Array:
        return np.asarray((a + b) % self.prime, object)

    def multiply(self, a: Array, b: Array) -> Array:
        return np.asarray(a * b % self.prime, object)

    def matmul(self, a: Array, b: Array) -> Array:
        if a.ndim == b.ndim == 2:  # exact in a ring wide enough for it, which goes through BLAS
            width = 2 * self.bits + a.shape[1].bit_length()
            return self.reduce(matrices.matmul(a[None], b[None], width)[0])
        return np.asarray(a @ b % self.prime, object)

    def sum(self, a: Array, axes: tuple[int, ...]) -> Array:
        return np.asarray(a.sum(axes) % self.prime, object)

    def deal(self, secrets: Array, degree: int, count: int, random: Random) -> list[Array]:
        """f(1), ..., f(count), for uniform polynomials f of this degree with f(0) = secrets.

        What is drawn is f's forward differences at 0, so each next value takes additions alone.
        """
        differences, points = [secrets, *self.uniform(random, (degree, len(secrets)))], []
        for _ in range(count):
            differences[:-1] = map(self.add, differences, differences[1:])
            points.append(differences[0])
        return points

    def interpolate(self, places: Sequence[int], points: Sequence[Array]) -> Array:
        """f(0), for the polynomials of least degree through these points."""
        weights = _lagrange(tuple(places), self.prime)
        total = self.reduce(0)
        for weight, values in zip(weights, points, strict=True):
            total = self.add(total, self.multiply(values, self.reduce(weight)))
        return total


class _WordField(Field):
    """Modulo 2^61 − 1, where 2^61 is 1 and everything fits machine words."""

    dtype = np.uint64

    def reduce(self, values: Any) -> Array:
        array = np.asarray(values)
        if array.dtype in (np.int64, np.uint64):
            return np.asarray(array % self.prime).view(np.uint64)
        return super().reduce(array)

    def add(self, a: Array, b: Array) -> Array:
        total = a + b
        return np.asarray(np.minimum(total, np.subtract(total, np.uint64(self.prime))))

    def multiply(self, a: Array, b: Array) -> Array:
        a_high, a_low, b_high, b_low = a >> 31, a & (1 << 31) - 1, b >> 31, b & (1 << 31) - 1
        middle = a_high * b_low + a_low * b_high
        total = (a_high * b_high << 1) + self._shifted(middle, 31) + a_low * b_low
        return self.add(total >> WORD_BITS, total & self.prime)

    def matmul(self, a: Array, b: Array) -> Array:
        """numpy's integer product is slow and wraps, so limbs go through BLAS."""
        total = self.reduce(0)
        for terms in spans(max(1, a.shape[-1]), _EXACT_TERMS):
            rights = _limbs(b[terms] if b.ndim == 1 else b[..., terms, :])
            for i, left in enumerate(_limbs(a[..., terms])):
                for j, right in enumerate(rights):
                    part = np.asarray(left @ right).astype(np.uint64)
                    total = self.add(total, self._shifted(part, _LIMB * (i + j) % WORD_BITS))
        return total

    def sum(self, a: Array, axes: tuple[int, ...]) -> Array:
        high, low = (self.reduce(half.sum(axes)) for half in (a >> 31, a & (1 << 31) - 1))
        return self.add(self._shifted(high, 31), low)

    def _shifted(self, a: Array, places: int) -> Array:
        """Times 2^places: a rotation, which leaves a residue reduced."""
        return np.asarray((np.left_shift(a, places) & self.prime) + (a >> WORD_BITS - places))


def is_size(bits: object) -> bool:
    return type(bits) is int and (bits == WORD_BITS or 64 < bits <= MAX_BITS)


@cache
def field_of(bits: int) -> Field:
    return _WordField(bits) if bits == WORD_BITS else Field(bits)


@cache
def _lagrange(places: tuple[int, ...], prime: int) -> list[int]:
    def weight(x: int) -> int:
        others = [other for other in places if other != x]
        return math.prod(others) * pow(math.prod(other - x for other in others), -1, prime) % prime

    return [weight(x) for x in places]


def _limbs(a: Array) -> list[Array]:
    return [(a >> at & (1 << _LIMB) - 1).astype(np.float64) for at in range(0, WORD_BITS, _LIMB)]
