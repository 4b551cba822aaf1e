"""Products of shared integers. Each is a sum over the last axis of two broadcast arrays."""

import math
from typing import NamedTuple

import numpy as np

from whosaw.primitives.chunks import spans
from whosaw.primitives.shared import circuits, matrices, ring
from whosaw.primitives.shared.link import Terms
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import (
    Secret,
    extremes,
    linear,
    needed,
    product_bounds,
    roomy,
    specified,
)
from whosaw.primitives.shared.transfers import LONG_ROW

_TRANSFER = 32  # one transfer takes as long as this many bytes of a stretched row
_WIDENING = 64  # and one widening as long as this many
_SECONDS_PER_BYTE = 2e-9


class Grouping(NamedTuple):
    """Sorts the leading axes into those of both factors, of x alone and of y alone."""

    shape: tuple[int, ...]
    order: list[int]
    sizes: list[int]

    @classmethod
    def of(cls, x: tuple[int, ...], y: tuple[int, ...]) -> "Grouping":
        if x[-1] != y[-1]:
            raise ValueError(f"cannot sum products over axes of length {x[-1]} and {y[-1]}")
        shape = np.broadcast_shapes(x[:-1], y[:-1])
        xs, ys = ((1,) * (len(shape) + 1 - len(s)) + s[:-1] for s in (x, y))
        groups = [0 if a == b else 1 if b == 1 else 2 for a, b in zip(xs, ys, strict=True)]
        sizes = [
            math.prod(n for n, g in zip(shape, groups, strict=True) if g == i) for i in range(3)
        ]
        return cls(shape, sorted(range(len(shape)), key=groups.__getitem__), sizes)

    def left(self, x: Array) -> Array:
        return self._sorted(x).reshape(self.sizes[0], self.sizes[1], x.shape[-1])

    def right(self, y: Array) -> Array:
        return self._sorted(y).reshape(self.sizes[0], self.sizes[2], y.shape[-1]).swapaxes(1, 2)

    def result(self, product: Array) -> Array:
        places = sorted(range(len(self.order)), key=self.order.__getitem__)
        return product.reshape([self.shape[axis] for axis in self.order]).transpose(places)

    def _sorted(self, x: Array) -> Array:
        return x[(None,) * (len(self.shape) + 1 - x.ndim)].transpose(*self.order, -1)


def ring_dot(x: Array, y: Array, width: int) -> Array:
    axes = Grouping.of(x.shape, y.shape)
    return axes.result(matrices.matmul(axes.left(x), axes.right(y), width))


def dot_public(x: Secret, factor: Array) -> Secret:
    """Local, with bounds as tight as the factor allows."""
    largest = factor.shape[-1] * max(map(abs, extremes(factor))) * max(1, -x.low, x.high)
    exact = factor.astype(np.int64 if max(largest, -x.low, x.high) < 1 << 62 else object)
    above, below = (part(exact, 0).sum(-1, keepdims=True) for part in (np.maximum, np.minimum))
    low, _ = extremes(above * x.low + below * x.high)
    _, high = extremes(above * x.high + below * x.low)
    return linear(lambda width, data: ring_dot(data, factor, width), [x], low, high)


async def multiply(x: Secret, y: Secret, bounds: tuple[int, int] | None = None) -> Secret:
    """Cell by cell, in the wider of the factors' rings. The caller vouches for any `bounds`."""
    low, high = bounds or product_bounds(x.bounds, y.bounds)
    if x is y:
        low = max(low, 0)
    if all((bit.low, bit.high, bit.width, bit.holder) == (0, 1, 1, None) for bit in (x, y)):
        return await both(x, y)
    width = ring.container(max(needed(low, high), min(64, max(x.width, y.width))))
    x, y = (factor.arranged(lambda data: data[..., None]) for factor in (x, y))
    return await _product("multiply", x, y, (low, high), width)


async def dot(x: Secret, y: Secret) -> Secret:
    """Summed over the last axis. The long work is done in the narrowest ring that will do."""
    low, high = sum_bounds(x, y)
    for own, other in ((x, y), (y, x)) if x.link.reads_digits else ():
        if own.holder in (None, other.holder):
            continue
        if group := _terms_in_half_a_word(own, other):
            return await (await _by_digits(own, other, group)).in_ring(roomy(low, high))
        room = (61 - (x.shape[-1] * max(-other.low, other.high)).bit_length()) // 2 * 2
        if needed(low, high) > 64 and min(room, x.shape[-1]) >= 16:
            lower, upper = _cut(own, room)  # so that transfers carry machine words
            total = await dot(lower, other) + (await dot(upper, other) << room)
            return await total.within(low, high).in_ring(roomy(low, high))
    product = await _product("product", x, y, (low, high), ring_of_sums(x, y))
    return await product.in_ring(roomy(low, high))


def sum_bounds(x: Secret, y: Secret) -> tuple[int, int]:
    low, high = product_bounds(x.bounds, y.bounds)
    return x.shape[-1] * low, x.shape[-1] * high


def ring_of_sums(x: Secret, y: Secret) -> int:
    """Past 64 bits, widening the result would cost more than a few spare bits do."""
    width = max(8, needed(*sum_bounds(x, y)))
    return width if width <= 64 else ring.container(width)


async def both(x: Secret, y: Secret) -> Secret:
    """AND."""
    if x.holder is not None or y.holder is not None:
        return await multiply(x, y)

    async def real(x: Secret, y: Secret) -> Secret:
        pairs = np.asarray(await x.residues(1) + 2 * await y.residues(1))
        return Secret(x.link, await circuits.every(x.link, pairs, 2), 1, 0, 1)

    return await specified("and", [x, y], (0, 1), np.bitwise_and, real, 1)


async def select(bit: Secret, one: Secret, zero: Secret) -> Secret:
    low, high = min(one.low, zero.low), max(one.high, zero.high)
    return (zero + await multiply(bit, one - zero)).within(low, high)


def _terms_in_half_a_word(x: Secret, y: Secret) -> int:
    """How many terms `_by_digits` should take at once, or 0 if it would not pay."""
    width, columns = ring_of_sums(x, y), Grouping.of(x.shape, y.shape).sizes[2]
    half = ring.container(width) // 2
    if not (16 < width <= 64 and 2 < x.need <= y.need) or x.link.packed is not None:
        return 0
    group = min(x.shape[-1], ((1 << half - 1) - 1) // (3 * (max(0, y.high) - min(0, y.low))))
    return group if group * half // 8 >= _WIDENING and columns * half // 8 >= LONG_ROW else 0


async def _by_digits(x: Secret, y: Secret, group: int) -> Secret:
    """For an x that has a holder. Transfers carry half as many bytes, at the cost of widenings.

    Each digit of two bits is multiplied apart, by so few terms at a time that the sums are small.
    """
    link, width, (above, weights) = x.link, ring_of_sums(x, y), await x.digits()
    places = range(0, len(weights), 2)
    data = np.stack([above[(None,) * (y.data.ndim - above.ndim)] >> at & 3 for at in places])
    digits, total = Secret(link, data, 8, 0, 3, x.holder), ring.reduce(0, width)
    for terms in link.chunks(spans(x.shape[-1], group)):
        a, b = digits[..., terms], y[..., terms]
        part = await _product("product", a, b, sum_bounds(a, b), ring_of_sums(a, b))
        for place, sums in zip(places, await part.residues(width), strict=True):
            total = total + (sums << place)
    if x.low:
        sums = (await y.residues(width)).sum(-1, ring.dtype(width))
        total = total + sums * ring.reduce(x.low, width)
    return Secret(link, total, width, *sum_bounds(x, y))


def _cut(x: Secret, bits: int) -> tuple[Secret, Secret]:
    """The low bits and the rest of an array that has a holder."""
    upper = Secret(x.link, x.held() >> bits, x.width, x.low >> bits, x.high >> bits, x.holder)
    return (x - (upper << bits)).within(0, (1 << bits) - 1), upper


async def _product(name: str, x: Secret, y: Secret, bounds: tuple[int, int], width: int) -> Secret:
    def specification(a: Array, b: Array) -> Array:
        return ring_dot(a, b, width)

    async def real(x: Secret, y: Secret) -> Secret:
        routes = [(_cost(a, b, width), _shares_of_dot, a, b) for a, b in ((x, y), (y, x))]
        if (packed := x.link.packed) is not None:
            per_byte = _SECONDS_PER_BYTE + packed.seconds_per_byte
            routes += [
                (packed.seconds(a, b, width) / per_byte, packed.shares_of_dot, a, b)
                for a, b in ((x, y), (y, x))
            ]
        _, route, x, y = min(routes, key=lambda route: route[0])
        return Secret(x.link, await route(x, y, terms_of(x, y, width)), width, *bounds)

    return await specified(name, [x, y], bounds, specification, real, width)


def _cost(x: Secret, y: Secret, width: int) -> float:
    """Of choosing by the bits of x, in bytes."""
    cells = math.prod(Grouping.of(x.shape, y.shape).shape) * x.shape[-1]
    bits = max(1, x.need - (x.holder is not None))
    widening = y.data.size * _TRANSFER * (y.holder is None and y.width < width)
    return bits * (x.data.size * _TRANSFER + cells * ring.container(width) // 8) + widening


def terms_of(x: Secret, y: Secret, width: int) -> Terms:
    """(x_0 + x_1)(y_0 + y_1) has a term for each x_i and y_j that is not known to be 0."""
    sides = tuple(i for i in (0, 1) if x.holder != 1 - i and y.holder != i)
    return Terms(width, sides, local=1 - x.link.index not in (x.holder, y.holder))


async def _shares_of_dot(x: Secret, y: Secret, terms: Terms) -> Array:
    link, axes = x.link, Grouping.of(x.shape, y.shape)
    if link.reads_digits:
        right, (left, weights) = await y.residues(terms.width), await x.digits()
        local = terms.local or (x.low != 0 and y.holder != 1 - link.index)
        terms = terms._replace(local=local, weights=weights, low=x.low, joint_top=x.holder is None)
    else:
        right, left = await _for_limbs(y, terms.width), await _for_limbs(x, terms.width)
    return axes.result(await link.product(axes.left(left), axes.right(right), terms))


async def _for_limbs(x: Secret, width: int) -> Array:
    if width > 64 and x.holder is not None and (held := x.held()).dtype == np.int64:
        return held
    return await x.residues(width)
