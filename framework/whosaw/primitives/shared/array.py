"""Shared arrays as a protocol's author sees them."""

import math
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from whosaw.primitives.shared import chosen, functions, order, products, ring
from whosaw.primitives.shared.local import Axes, Local, Pending, Public, dyadic
from whosaw.primitives.shared.plain import FRACTION
from whosaw.primitives.shared.secret import MAX_BITS, Secret, product_bounds, tighter
from whosaw.primitives.shared.shares import (
    Bounds,
    Kind,
    Share,
    Shares,
    as_array,
    checked,
    combine,
    ratio,
)
from whosaw.runtime.errors import ProtocolError

Number = int | float | np.ndarray[Any, Any] | np.generic | list[Any]


class Shared(Local):
    """An array of numbers or booleans of which each of two parties holds a share.

    Both parties make the same calls in the same order. What needs messages is awaited. Nothing is
    rounded unless a method says so, and `plain` has the specification of each one that does.
    """

    __slots__ = ()

    @overload
    def __mul__(self, other: "Shared") -> Pending["Shared"]: ...
    @overload
    def __mul__(self, other: Number) -> "Shared": ...
    def __mul__(self, other: Public) -> Awaitable["Shared"]:
        if isinstance(other, Shared):
            return self._product(products.multiply, other)
        units, fraction = dyadic(other)
        return Shared(self._units * units, self.fraction + fraction)

    def __rmul__(self, other: Number) -> "Shared":
        return self * other

    async def multiply(self, other: "Shared", *, bounds: Bounds) -> "Shared":
        """`(self * other).assume(*bounds)`, in a ring that is no wider than those bounds need."""
        x, y = self._units, (other := self._lift(other))._units
        kind = Kind.of(bounds, checked(self.fraction + other.fraction))
        units = await products.multiply(x, y, tighter(product_bounds(x.bounds, y.bounds), kind[:2]))
        return Shared(units, kind.fraction)

    def __pow__(self, exponent: int) -> Pending["Shared"]:
        if not isinstance(exponent, int) or exponent < 1:
            raise ProtocolError(f"the exponent must be a positive integer, not {exponent!r}")

        async def power() -> Shared:
            result = self
            for digit in f"{exponent:b}"[1:]:
                result = await (result * result)
                if digit == "1":
                    result = await (result * self)
            return result

        return Pending(power)

    @overload
    def dot(self, other: "Shared") -> Pending["Shared"]: ...
    @overload
    def dot(self, other: Number) -> "Shared": ...
    def dot(self, other: Public) -> Awaitable["Shared"]:
        """Sum products over the last axis and broadcast the others, as `numpy.vecdot` does."""
        if not self.ndim or not np.ndim(other._units.data if isinstance(other, Shared) else other):
            raise ProtocolError("a sum of products needs arrays, not scalars")
        if isinstance(other, Shared):
            return self._product(products.dot, other)
        units, fraction = dyadic(other)
        return Shared(products.dot_public(self._units, units), self.fraction + fraction)

    async def dot_rows(self, other: "Shared", rows: ArrayLike, columns: ArrayLike) -> "Shared":
        """`(self @ other.T)[..., rows, columns]`, at the cost of those cells alone.

        The cells must be public beyond the pair: a dealer is told them, and traffic shows much.
        """
        other = self._lift(other)
        cells = chosen.cells_of(self.shape, other.shape, rows, columns)
        stack = self.reshape(math.prod(self.shape[:-2]), *self.shape[-2:])
        product = await stack._product(partial(chosen.dot_rows, cells=cells), other)
        return product.reshape(*self.shape[:-2], cells.shape[1])

    @overload
    def __matmul__(self, other: "Shared") -> Pending["Shared"]: ...
    @overload
    def __matmul__(self, other: Number) -> "Shared": ...
    def __matmul__(self, other: Public) -> Awaitable["Shared"]:
        rows, columns = _facing(self, other)
        product: Awaitable[Shared] = rows.dot(columns)
        return product

    def __rmatmul__(self, other: Number) -> "Shared":
        rows, columns = _facing(other, self)
        product: Shared = columns.dot(rows)
        return product

    def __and__(self, other: Public) -> Pending["Shared"]:
        x, y = self._bit(), self._lift(other)._bit()
        if not isinstance(other, Shared):
            return Pending(lambda: self._truth(x * dyadic(other)[0]))
        return self._decided(lambda: products.both(x, y))

    __rand__ = __and__

    def __or__(self, other: Public) -> Pending["Shared"]:
        async def either() -> Shared:
            common = await (self & other)
            return self.__xor__(other).__xor__(common)

        return Pending(either)

    __ror__ = __or__

    def __lt__(self, other: Public) -> Pending["Shared"]:
        return self._decided(lambda: order.negative(self._less(other, or_equal=False)))

    def __le__(self, other: Public) -> Pending["Shared"]:
        return self._decided(lambda: order.negative(self._less(other, or_equal=True)))

    def __gt__(self, other: Public) -> Pending["Shared"]:
        return _negated(self <= other)

    def __ge__(self, other: Public) -> Pending["Shared"]:
        return _negated(self < other)

    def __eq__(self, other: Public) -> Pending["Shared"]:  # type: ignore[override]
        if isinstance(other, Shared):
            return self._decided(lambda: order.is_zero((self - other)._units))
        floor, whole = self._on_scale(other)
        targets = np.where(whole, floor, np.asarray(self._units.high + 1, object))
        return self._decided(lambda: order.is_zero(self._units - targets))

    def __ne__(self, other: Public) -> Pending["Shared"]:  # type: ignore[override]
        return _negated(self == other)

    async def any(self, axis: Axes = None) -> "Shared":
        return await ((await (self != 0)).sum(axis) > 0)

    async def all(self, axis: Axes = None) -> "Shared":
        return await ((await (self == 0)).sum(axis) == 0)

    async def select(self, if_true: Public, if_false: Public) -> "Shared":
        """`numpy.where` with this array as the condition."""
        one, zero = self._aligned([if_true, if_false])
        units = await products.select(self._bit(), one._units, zero._units)
        return one._like(units, one._boolean and zero._boolean)

    async def maximum(self, other: Public) -> "Shared":
        x, y = self._aligned([self, other])
        return x._like(await order.maximum(x._units, y._units), x._boolean and y._boolean)

    async def minimum(self, other: Public) -> "Shared":
        x, y = self._aligned([self, other])
        return x._like(await order.minimum(x._units, y._units), x._boolean and y._boolean)

    async def clip(self, low: Public, high: Public) -> "Shared":
        return await (await self.maximum(low)).minimum(high)

    def __abs__(self) -> Pending["Shared"]:
        async def magnitude() -> Shared:
            x = self._units
            signless = await products.select(await order.negative(x), -x, x)
            return self._like(signless.within(max(0, x.low, -x.high), signless.high))

        return Pending(magnitude)

    async def max(self, axis: int | None = None) -> "Shared":
        return self._like(await order.tournament(self._along(axis), places=False), self._boolean)

    async def min(self, axis: int | None = None) -> "Shared":
        return self._like(-await order.tournament(-self._along(axis), places=False), self._boolean)

    async def argmax(self, axis: int | None = None) -> "Shared":
        """The first place in a tie, as in numpy."""
        return Shared(await order.tournament(self._along(axis), places=True))

    async def argmin(self, axis: int | None = None) -> "Shared":
        return await (-self).argmax(axis)

    async def top(self, count: int) -> "Shared":
        """The places of the `count` greatest along the last axis, best first, ties in order."""
        if not 0 < count <= self.shape[-1]:
            raise ProtocolError(f"cannot take the top {count} of {self.shape[-1]}")
        left, beaten = Shared(self._units), self._units.low - 1
        places = [await left.argmax(-1)]
        while len(places) < count:
            taken = await (places[-1][..., None] == np.arange(self.shape[-1]))
            left = await taken.select(beaten, left)
            places.append(await left.argmax(-1))
        return self._joined(lambda parts: np.stack(parts, axis=-1), places)

    async def take(self, places: "Shared") -> "Shared":
        """`self[..., place]` at secret places, which broadcast against the other axes."""
        length, x = self.shape[-1], self._units
        if places.fraction or not 0 <= places.bounds[0] <= places.bounds[1] < length:
            raise ProtocolError(f"places from {places._kind} cannot index an axis of {length}")
        chosen = await (places[..., None] == np.arange(length))
        return self._like((await chosen.dot(self))._units.within(x.low, x.high), self._boolean)

    async def truncate(self, fraction: int = 0) -> "Shared":
        """Round down to `fraction` bits after the point: `plain.truncate`."""
        return Shared(await order.shift(self._units, checked(fraction) - self.fraction), fraction)

    async def round(self, fraction: int = 0) -> "Shared":
        """To the nearest, and upward in a tie: `plain.round`."""
        half = 1 << max(0, self.fraction - checked(fraction)) >> 1
        return await self._like(self._units + half).truncate(fraction)

    async def divide(
        self,
        other: Public,
        *,
        fraction: int = FRACTION,
        nearest: bool = False,
        clip: Bounds | None = None,
    ) -> "Shared":
        """`plain.divide`. The cost grows with the bits of the result, which `clip` can cut."""
        limits = None if clip is None else Kind.of(clip, fraction)[:2]
        places = checked(fraction) - self.fraction
        if isinstance(other, Shared):
            places += self._lift(other).fraction
            top, bottom = self._units << max(0, places), other._units << max(0, -places)
            return Shared(await functions.divide(top, bottom, nearest, limits), fraction)
        divisors, denominator = ratio(other)
        top = self._units * (denominator << max(0, places))
        divisors = np.asarray(divisors.astype(object) << max(0, -places), object)
        quotient = await functions.divide_by_public(top, divisors, nearest)
        return Shared(await order.clip(quotient, *limits) if limits else quotient, fraction)

    def __truediv__(self, other: Public) -> Pending["Shared"]:
        return Pending(lambda: self.divide(other))

    def __rtruediv__(self, other: Number) -> Pending["Shared"]:
        return self._lift(other) / self

    def __floordiv__(self, other: Public) -> Pending["Shared"]:
        return Pending(lambda: self.divide(other, fraction=0))

    def __rfloordiv__(self, other: Number) -> Pending["Shared"]:
        return self._lift(other) // self

    async def sqrt(self, *, fraction: int = FRACTION) -> "Shared":
        """`plain.sqrt`."""
        scaled = await order.shift(self._units, 2 * checked(fraction) - self.fraction)
        return Shared(await functions.square_root(scaled), fraction)

    async def log(self, *, fraction: int = FRACTION) -> "Shared":
        """`plain.log`."""
        units = await functions.logarithm(self._units, self.fraction, checked(fraction))
        return Shared(units, fraction)

    async def in_ring(self, bits: int) -> "Shared":
        """The same array, shared modulo 2^bits or in the least word above.

        Only speed depends on this. Sums that fit a ring need no widening, and a cellwise product
        stays in the wider of its factors' rings.
        """
        width = ring.container(max(min(bits, MAX_BITS), self._units.need))
        return self._like(await self._units.in_ring(width), self._boolean)

    async def share(self) -> Share:
        """This party's share, masked afresh, for a message. `combine` joins the two."""
        link, own = self._units.link, await self._own()
        if link.index:
            limbs, word = ring.limb_layout(own.width)
            (sent,) = await link.receive([((*self.shape, limbs), word)])
            values = own.values - ring.from_limbs(sent, own.width)
        else:
            mask = ring.uniform(link.me.random, self.shape, own.width)
            await link.send([ring.to_limbs(mask, own.width)])
            values = own.values + mask
        return Share(ring.reduce(values, own.width), own.width, own.kind)

    async def open(self, *, to: str | Sequence[str] | None = None) -> Any:
        """Reveal the values to these parties, or by default to the two. Others get None.

        A party outside the pair calls `receive_output`.
        """
        link = self._units.link
        me = link.me
        receivers = dict.fromkeys(
            link.parties if to is None else [to] if isinstance(to, str) else to
        )
        own = await (self._own() if receivers.keys() <= set(link.parties) else self.share())
        for receiver in receivers:
            if receiver != me.name:
                await me.send(receiver, Shares(own))
        if me.name not in receivers:
            return None
        values = combine(own, (await me.receive(link.peer, Shares)).share)
        me.note("opened", values)
        return values

    async def _own(self) -> Share:
        x = self._units
        width = 1 if self._boolean else max(x.width, x.need)
        return Share(await x.residues(width), width, self._kind)

    def _product(
        self, operation: Callable[[Secret, Secret], Awaitable[Secret]], other: "Shared"
    ) -> Pending["Shared"]:
        fraction = checked(self.fraction + self._lift(other).fraction)

        async def product() -> Shared:
            return Shared(await operation(self._units, other._units), fraction)

        return Pending(product)

    def _decided(self, decide: Callable[[], Awaitable[Secret]]) -> Pending["Shared"]:
        async def truth() -> Shared:
            return self._truth(await decide())

        return Pending(truth)

    def _less(self, other: Public, *, or_equal: bool) -> Secret:
        """Integers that are negative where the comparison holds."""
        if isinstance(other, Shared):
            return (self - other)._units - int(or_equal)
        floor, whole = self._on_scale(other)
        return self._units - np.where(whole & (not or_equal), floor, np.asarray(floor + 1, object))

    def _on_scale(self, other: Public) -> tuple[ring.Array, ring.Array]:
        """Public numbers as whole units, moved to just outside the bounds, and which were whole."""
        numerators, denominator = ratio(other)
        scaled = np.asarray(numerators.astype(object) << self.fraction, object)
        low, high = (np.asarray(end, object) for end in (self._units.low - 1, self._units.high + 1))
        floor = np.clip(np.asarray(scaled // denominator, object), low, high)
        return np.asarray(floor, object), np.asarray(scaled % denominator == 0, bool)

    def _along(self, axis: int | None) -> Secret:
        if axis is None:
            return self.reshape(-1)._units
        return self._units.arranged(lambda data: np.moveaxis(data, axis, 0))


def _negated(comparison: Pending[Shared]) -> Pending[Shared]:
    async def negation() -> Shared:
        return ~await comparison

    return Pending(negation)


def _facing(left: Public, right: Public) -> tuple[Any, Any]:
    """The factors of a matrix product, arranged for `dot`."""
    left, right = (x if isinstance(x, Shared) else as_array(x) for x in (left, right))
    if right.ndim < 2:
        return left, right
    columns = right.transpose(*range(right.ndim - 2), -1, -2)
    return (left, columns) if left.ndim < 2 else (left[..., None, :], columns[..., None, :, :])
