"""The half of a shared array's interface that needs no messages."""

import math
from collections.abc import Awaitable, Callable, Generator, Sequence
from typing import Any, Generic, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from whosaw.primitives.shared.opaque import Opaque
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import Secret, joined, linear
from whosaw.primitives.shared.shares import Kind, checked, ratio
from whosaw.runtime.errors import ProtocolError

T = TypeVar("T")
Public = Any
"""A number, or an array of numbers, that both parties know."""
Axes = int | tuple[int, ...] | None


class Pending(Generic[T]):
    """An operation that needs messages. Unlike a coroutine, it cannot pass for true in an `if`."""

    __slots__ = ("_start",)

    def __init__(self, start: Callable[[], Awaitable[T]]) -> None:
        self._start = start

    def __await__(self) -> Generator[Any, None, T]:
        return self._start().__await__()

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ProtocolError("this result is not yet computed: `await` it first")

    __bool__ = __array__ = __getitem__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"`{name}` needs a result that is not yet computed: `await` it first")


class Local(Opaque):
    """Shared integers that count units of 2^-fraction."""

    __slots__ = ("_boolean", "_units", "fraction")

    def __init__(self, units: Secret, fraction: int = 0, boolean: bool = False) -> None:
        self._units, self.fraction, self._boolean = units, checked(fraction), boolean

    def __repr__(self) -> str:
        return f"<shared array of shape {self.shape}, {self._kind}>"

    @property
    def shape(self) -> tuple[int, ...]:
        return self._units.shape

    def broadcast_to(self, shape: int | tuple[int, ...]) -> Self:
        return self._arranged(lambda data: np.broadcast_to(data, shape))

    def __add__(self, other: Public) -> Self:
        x, y = self._aligned([self, other])
        return x._like(x._units + y._units)

    __radd__ = __add__

    def __sub__(self, other: Public) -> Self:
        x, y = self._aligned([self, other])
        return x._like(x._units - y._units)

    def __rsub__(self, other: Public) -> Self:
        return self._lift(other) - self

    def __neg__(self) -> Self:
        return self._like(-self._units)

    def __invert__(self) -> Self:
        return self._truth(~self._bit())

    def __xor__(self, other: Public) -> Self:
        bits = [self._bit(), self._lift(other)._bit()]
        x, y = (Secret(b.link, b.data, 1, 0, 1, b.holder) for b in bits)
        parity = x.data ^ y.data
        return self._truth(
            Secret(x.link, parity, 1, 0, 1, x.holder if x.holder == y.holder else None)
        )

    __rxor__ = __xor__

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Self:
        axes = range(self.ndim) if axis is None else np.atleast_1d(axis)
        count, x = math.prod(self.shape[i] for i in axes), self._units

        def add(_: int, data: Array) -> Any:
            return data.sum(axis, data.dtype, keepdims=keepdims)

        return self._like(linear(add, [x], count * x.low, count * x.high))

    def cumsum(self, axis: int | None = None) -> Self:
        return self._like(self._units.cumsum(axis))

    def assume(self, low: Public, high: Public) -> Self:
        """Tighten the bounds by a fact that they cannot show, such as that a count is positive.

        This is a promise. Opening checks it, and so does every operation in an audit.
        """
        kind = Kind.of((low, high), self.fraction)
        return self._like(self._units.within(kind.low, kind.high), self._boolean)

    @property
    def _kind(self) -> Kind:
        return Kind(self._units.low, self._units.high, self.fraction, self._boolean)

    def _like(self, units: Secret, boolean: bool = False) -> Self:
        return type(self)(units, self.fraction, boolean)

    def _truth(self, bits: Secret) -> Self:
        return type(self)(bits, 0, True)

    def _arranged(self, move: Callable[[Array], Any]) -> Self:
        return self._like(self._units.arranged(move), self._boolean)

    def _bit(self) -> Secret:
        if self.fraction or self._units.low < 0 or self._units.high > 1:
            raise ProtocolError(f"expected booleans, not numbers from {self._kind}")
        return self._units

    def _lift(self, other: Public) -> Self:
        if not isinstance(other, Local):
            units, fraction = dyadic(other)
            boolean = np.asarray(other).dtype == bool
            return type(self)(self._units.constant(units), fraction, boolean)
        if other._units.link.parties != self._units.link.parties:
            raise ProtocolError("these arrays are shared between different pairs of parties")
        return other  # type: ignore[return-value]

    def _aligned(self, operands: Sequence[Public]) -> list[Self]:
        """At the finest of their scales, which loses nothing."""
        arrays = [self._lift(operand) for operand in operands]
        finest = max(array.fraction for array in arrays)
        return [type(self)(a._units << finest - a.fraction, finest, a._boolean) for a in arrays]

    def _joined(self, join: Callable[[Sequence[Array]], Array], parts: Sequence[Public]) -> Self:
        arrays = self._aligned(parts)
        units = joined(join, [array._units for array in arrays])
        return arrays[0]._like(units, all(array._boolean for array in arrays))


def dyadic(values: ArrayLike) -> tuple[Array, int]:
    """Public numbers as units and bits after the point. A float counts at its exact value."""
    units, denominator = ratio(values)
    if denominator & (denominator - 1):
        raise ProtocolError(
            f"a multiple of 1/{denominator} has no exact binary form: use `divide`, or round it "
            "with `plain.fixed`"
        )
    return units, denominator.bit_length() - 1
