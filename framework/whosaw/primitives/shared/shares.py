"""Numbers on their way into and out of shared arrays, and shares that travel in messages."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from whosaw.primitives.shared import plain, ring
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import MAX_BITS, extremes, needed, roomy
from whosaw.runtime.errors import BadInput, PeerError, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.wiretypes import Contents, Modular, WireType

Bounds = tuple[Any, Any]
"""The least and the greatest value, both included. (False, True) makes a boolean array."""


class Kind(NamedTuple):
    """All that is public about an array but its shape. `low` and `high` count units."""

    low: int
    high: int
    fraction: int
    """A unit is 2^-fraction."""
    boolean: bool

    @classmethod
    def of(cls, bounds: Bounds, fraction: int) -> "Kind":
        unit, ends = 1 << checked(fraction), tuple(bounds)
        if len(ends) != 2 or not -math.inf < ends[0] <= ends[1] < math.inf:
            raise ProtocolError(f"bounds must be the least and the greatest value, not {bounds}")
        low, high = (
            end * unit if type(end) is int else int(plain.fixed(end, fraction) * unit)
            for end in ends
        )
        needed(low, high)
        return cls(low, high, fraction, not fraction and all(type(end) is bool for end in ends))

    @property
    def bounds(self) -> Bounds:
        low, high = (
            Fraction(end, 1 << self.fraction) if self.fraction else end for end in self[:2]
        )
        return low, high

    @property
    def width(self) -> int:
        return 1 if self.boolean else roomy(self.low, self.high)

    def __str__(self) -> str:
        low, high = (f"{float(end):g}" if self.fraction else end for end in self.bounds)
        return f"{low} to {high}" + (f" in steps of 2^-{self.fraction}" if self.fraction else "")

    def encode(self, values: Any) -> Array:
        """Private values as whole units. A refusal names the bound, and never the value."""
        try:
            array = as_array(values)
            units = _units(array, self.fraction)
        except (ArithmeticError, TypeError, ValueError):
            raise BadInput("a shared array takes finite numbers in a regular shape") from None
        if not self.fraction and array.dtype.kind not in "biu" and np.any(units != array):
            raise BadInput("a value is not whole; give `fraction`, the bits after the point")
        low, high = extremes(units)
        if units.size and not self.low <= low <= high <= self.high:
            raise BadInput(f"a value is outside the bounds {self}")
        return units

    def decode(self, units: Array) -> Any:
        """The plainest type that holds every possible value exactly."""
        if self.boolean:
            values = units.astype(bool)
        elif not self.fraction:
            values = units
        elif max(-self.low, self.high) <= 1 << 53:
            values = np.asarray(np.ldexp(units.astype(np.float64), -self.fraction))
        else:
            values = np.asarray(plain.exact(units) / 2**self.fraction, object)
        return values if values.ndim else values.item()


def _units(array: Array, fraction: int) -> Array:
    """`plain.fixed` times 2^fraction, without fractions where numpy is exact."""
    if array.dtype.kind in "biu":
        return np.asarray(array.astype(object) << fraction, object) if fraction else array.copy()
    if array.dtype.kind == "f" and np.all(abs(array.astype(np.float64)) < 2.0 ** (62 - fraction)):
        return np.asarray(np.rint(np.ldexp(array.astype(np.float64), fraction)), np.int64)
    return np.asarray(plain.fixed(array, fraction) * 2**fraction // 1, object)


def checked(fraction: int) -> int:
    if not (isinstance(fraction, int) and 0 <= fraction <= MAX_BITS):
        raise ProtocolError(
            f"a shared number can have 0 to {MAX_BITS} bits after the point, not {fraction!r}"
        )
    return fraction


def as_array(values: Any) -> Array:
    """Like `np.asarray`, which would turn some lists of integers into floats."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and isinstance(values, Sequence) and np.any(abs(array) >= 2**53):
        return np.array(values, object)
    return array


def ratio(values: Any) -> tuple[Array, int]:
    """Public numbers, exactly, as integers over one denominator."""
    array = as_array(values)
    if array.dtype.kind in "biu":
        return array.copy(), 1
    fractions = np.asarray(plain.exact(array), object)
    denominator = math.lcm(*(value.denominator for value in fractions.flat))
    return np.asarray(fractions * denominator // 1, object), denominator


@dataclass(frozen=True, eq=False)
class Share(WireType, name="share"):
    """One of the two additive shares of an array, as a field of a message."""

    values: Array
    width: int
    """The shares add up modulo 2^width."""
    kind: Kind

    def to_wire(self) -> dict[str, Any]:
        packed = (
            self.values.view(bool) if self.width == 1 else ring.to_limbs(self.values, self.width)
        )
        return {"values": packed, "width": self.width, "kind": list(self.kind)}

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        width, kind, packed = fields["width"], Kind(*fields["kind"]), fields["values"]
        if [type(part) for part in (width, *kind)] != [int, int, int, int, bool] or not (
            -(1 << MAX_BITS) < kind.low <= kind.high < 1 << MAX_BITS
            and needed(kind.low, kind.high) <= width <= 2 * MAX_BITS
            and 0 <= kind.fraction <= MAX_BITS
        ):
            raise ValueError("a share whose ring cannot hold its bounds")
        found = (packed.shape[-1:], packed.dtype) if width > 1 else packed.dtype
        limbs, word = ring.limb_layout(width)
        if found != (((limbs,), word) if width > 1 else bool):
            raise ValueError(f"a share whose values do not have {width} bits")
        return cls(_residues(fields), width, kind)

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        shape = fields["values"].shape
        return Contents(math.prod(shape if fields["width"] == 1 else shape[:-1]))

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        return fields | {"values": Modular(_residues(fields), 1 << fields["width"])}


def _residues(fields: dict[str, Any]) -> Array:
    packed, width = fields["values"], fields["width"]
    return ring.reduce(packed, 1) if width == 1 else ring.from_limbs(packed, width)


class Shares(Message):
    share: Share


def split(me: Party, values: Any, *, bounds: Bounds, fraction: int = 0) -> tuple[Share, Share]:
    """Two shares of this party's values, one for each computing party to `join`."""
    kind = Kind.of(bounds, fraction)
    residues = ring.reduce(kind.encode(values), kind.width)
    mask = ring.uniform(me.random, residues.shape, kind.width)
    rest = ring.reduce(residues - mask, kind.width)
    return Share(mask, kind.width, kind), Share(rest, kind.width, kind)


def combine(first: Share, second: Share) -> Any:
    """The values of which these are the two shares."""
    forms = [f"shape {s.values.shape}, {s.kind}, {s.width} bits" for s in (first, second)]
    if forms[0] != forms[1] or first.kind != second.kind:
        raise PeerError(f"these are not shares of one array: {forms[0]}; {forms[1]}")
    kind, total = first.kind, ring.reduce(first.values + second.values, first.width)
    return kind.decode(ring.lift(total, first.width, kind.low, kind.high))


async def send_input(
    me: Party, computers: Sequence[str], values: Any, *, bounds: Bounds, fraction: int = 0
) -> None:
    """Give values to two computing parties, which call `input` with this party's name."""
    shares = split(me, values, bounds=bounds, fraction=fraction)
    for computer, share in zip(computers, shares, strict=True):
        await me.send(computer, Shares(share))


async def receive_output(me: Party, computers: Sequence[str]) -> Any:
    """The array that two computing parties `open` to this party."""
    first, second = [(await me.receive(computer, Shares)).share for computer in computers]
    values = combine(first, second)
    me.note("opened", values)
    return values
