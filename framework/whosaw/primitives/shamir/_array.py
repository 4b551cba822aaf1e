"""An array of which each member holds a share, with the bounds that keep its arithmetic exact."""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from whosaw.primitives.shamir._field import Array
from whosaw.primitives.shared.local import Axes, Pending, Public, dyadic
from whosaw.primitives.shared.opaque import Opaque
from whosaw.primitives.shared.secret import extremes, product_bounds
from whosaw.primitives.shared.shares import Kind, checked
from whosaw.runtime.errors import ProtocolError

if TYPE_CHECKING:
    from whosaw.primitives.shamir._scheme import Shamir


class ShamirShared(Opaque):
    """All members make the same calls in the same order, with the same public operands.

    A product of two shared arrays is awaited. All other arithmetic is local, and nothing rounds.
    """

    __slots__ = ("_form", "_points", "_scheme")

    def __init__(self, scheme: "Shamir", points: Any, kind: Kind) -> None:
        self._scheme, self._form = scheme, kind
        self._points = np.asarray(points, scheme._field.dtype)

    def __repr__(self) -> str:
        return f"<Shamir-shared array of shape {self.shape}, {self._kind}>"

    def __eq__(self, other: object) -> NoReturn:
        raise ProtocolError("Shamir-shared arrays cannot be compared: `open` them first")

    @property
    def shape(self) -> tuple[int, ...]:
        return self._points.shape

    @property
    def _kind(self) -> Kind:
        return self._form

    def _arranged(self, move: Callable[[Array], Any]) -> Self:
        return type(self)(self._scheme, move(self._points), self._kind)

    def __add__(self, other: Public) -> "ShamirShared":
        y = self._lift(other)
        fraction = max(self._kind.fraction, y._kind.fraction)
        x, y = self._at(fraction), y._at(fraction)
        kind = self._fitting((x._kind.low + y._kind.low, x._kind.high + y._kind.high), fraction)
        return ShamirShared(self._scheme, self._scheme._field.add(x._points, y._points), kind)

    __radd__ = __add__

    def __neg__(self) -> "ShamirShared":
        return self._times(self._lift(-1))

    def __sub__(self, other: Public) -> "ShamirShared":
        return self + -self._lift(other)

    def __rsub__(self, other: Public) -> "ShamirShared":
        return self._lift(other) + -self

    def __mul__(self, other: Public) -> Any:
        return self._product(ShamirShared._times, other)

    __rmul__ = __mul__

    def __matmul__(self, other: Public) -> Any:
        return self._product(ShamirShared._matmul, other)

    def __rmatmul__(self, other: Public) -> "ShamirShared":
        return self._lift(other)._matmul(self)

    def sum(self, axis: Axes = None) -> "ShamirShared":
        ndim, (low, high, fraction, _) = len(self.shape), self._kind
        axes = normalize_axis_tuple(range(ndim) if axis is None else axis, ndim)
        count = math.prod(self.shape[at] for at in axes)
        kind = self._fitting((count * low, count * high), fraction)
        return ShamirShared(self._scheme, self._scheme._field.sum(self._points, axes), kind)

    async def open(self, *, to: str | Sequence[str] | None = None) -> Any:
        """Reveal the values to these parties, or by default to the members. Others get None.

        A party that is not a member calls `receive_output`.
        """
        return await self._scheme._open(self, to)

    def _product(
        self, local: Callable[["ShamirShared", "ShamirShared"], "ShamirShared"], other: Public
    ) -> Awaitable["ShamirShared"]:
        scheme, factor = self._scheme, self._lift(other)
        if not isinstance(other, ShamirShared):
            return local(self, factor)
        if len(scheme.members) <= 2 * scheme.threshold:
            raise ProtocolError(
                f"a product at threshold {scheme.threshold} needs {2 * scheme.threshold + 1} "
                f"members, not {len(scheme.members)}"
            )

        async def product() -> ShamirShared:
            doubled = await scheme._me.compute(local, self, factor)
            return ShamirShared(scheme, await scheme._reduced(doubled._points), doubled._kind)

        return Pending(product)

    def _times(self, other: "ShamirShared") -> "ShamirShared":
        kind, field = self._kind_of_product(other, 1), self._scheme._field
        return ShamirShared(self._scheme, field.multiply(self._points, other._points), kind)

    def _matmul(self, other: "ShamirShared") -> "ShamirShared":
        if not self.shape or self.shape[-1:] != (other.shape[-2:-1] or other.shape):
            raise ProtocolError(f"@ cannot pair shapes {self.shape} and {other.shape}")
        kind, field = self._kind_of_product(other, self.shape[-1]), self._scheme._field
        return ShamirShared(self._scheme, field.matmul(self._points, other._points), kind)

    def _kind_of_product(self, other: "ShamirShared", terms: int) -> Kind:
        low, high = product_bounds(self._kind[:2], other._kind[:2])
        fraction = self._kind.fraction + other._kind.fraction
        return self._fitting((terms * low, terms * high), fraction)

    def _fitting(self, units: tuple[int, int], fraction: int) -> Kind:
        return self._scheme._fitting(Kind(*units, checked(fraction), False))

    def _at(self, fraction: int) -> "ShamirShared":
        if not (places := fraction - self._kind.fraction):
            return self
        finer = self._times(self._lift(1 << places))
        return ShamirShared(self._scheme, finer._points, finer._kind._replace(fraction=fraction))

    def _lift(self, other: Public) -> "ShamirShared":
        """A public number is its own share, on a polynomial of degree 0."""
        ours = self._scheme
        if not isinstance(other, ShamirShared):
            units, fraction = dyadic(other)
            points: Array = ours._field.reduce(units)
            return ShamirShared(ours, points, Kind(*extremes(units), fraction, False))
        if len({(s.members, s.threshold, s._field) for s in (ours, other._scheme)}) > 1:
            raise ProtocolError("these arrays are shared with different members, threshold or bits")
        return other
