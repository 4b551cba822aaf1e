"""`Encrypted`: numpy's operators on ciphertexts, with the bookkeeping that keeps them exact."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from whosaw.primitives.paillier._keyring import key_fields, remember
from whosaw.primitives.paillier._layout import SLACK, Layout, draw_masks
from whosaw.primitives.paillier._packed import Packed, aligned, joined
from whosaw.primitives.paillier._plain import Numbers, Objects, Range, Shape, flat, objects
from whosaw.primitives.paillier._wire import MAX_SCALE, ArrayFields
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Contents, WireType

if TYPE_CHECKING:
    from whosaw.primitives.paillier._keys import PaillierPublicKey

_ANY_COUNT = (0, 1 << 32)


@dataclass(eq=False, repr=False)
class Encrypted(WireType, name="paillier"):
    """An array under a Paillier key. Make one with a key's `encrypt`.

    It has two sets of bounds. `_reach` follows the plaintexts that this party really applied,
    decides whether a result fits, and never leaves. `_bounds` is what travels, and depends on no
    plaintext's value.
    """

    _packed: Packed
    _bounds: Range
    _reach: Range
    scale: int = 1
    """Values are multiples of 1/scale."""
    _unit: int = 1
    """The scale that it was encrypted at, to which real factors are rounded."""
    _selected: bool = False
    """Whether its shape came from an index, which may be private: `_bounds` must not show it."""
    _unsent_in: Random | None = field(default=None, init=False)
    """The stream that encrypted it, until its first journey: that one needs no new noise."""
    _masks: bool = True
    _blinds: bool = True

    __array_ufunc__ = None  # numpy then leaves `plain @ encrypted` and the like to us

    def __post_init__(self) -> None:
        if not self._packed.layout.guard:
            self._packed = replace(self._packed, junk=self._reach.magnitude)

    def __repr__(self) -> str:
        return f"<Encrypted {self.shape} in {self._packed.elements.size} ciphertexts>"

    @property
    def key(self) -> "PaillierPublicKey":
        from whosaw.primitives.paillier._keys import PaillierPublicKey

        return PaillierPublicKey(self._packed.group)

    @property
    def shape(self) -> Shape:
        return self._packed.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bounds(self) -> tuple[Fraction, Fraction]:
        """All that a receiver is told of the values."""
        return Fraction(self._bounds.low, self.scale), Fraction(self._bounds.high, self.scale)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an encrypted number has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Encrypted"]:
        rows, packed = range(len(self)), self._packed
        source = self._rearranged(packed.spread()) if packed.layout.axis == -self.ndim else self
        return (source[at] for at in rows)

    def __bool__(self) -> bool:
        raise TypeError("an encrypted value is neither true nor false")

    def __getitem__(self, index: Any) -> "Encrypted":
        taken = self._rearranged(self._packed.take(index))
        taken._selected |= any(map(_selects, index if isinstance(index, tuple) else (index,)))
        return taken

    @property
    def T(self) -> "Encrypted":  # noqa: N802
        return self._rearranged(self._packed.transposed())

    def reshape(self, *shape: Any) -> "Encrypted":
        return self._rearranged(self._packed.reshaped(shape[0] if len(shape) == 1 else shape))

    @staticmethod
    def concatenate(arrays: Sequence["Encrypted"], axis: int = 0) -> "Encrypted":
        if not arrays:
            raise ValueError("there is no array to concatenate")
        parts = _at_one_scale(arrays)
        axis = normalize_axis_index(axis, parts[0].ndim) - parts[0].ndim
        packed = joined([part._packed for part in parts], axis)
        bounds = Range.of(end for part in parts for end in part._bounds)
        reach = Range.of(end for part in parts for end in part._reach)
        return parts[0]._result(lambda: packed, bounds, reach, layout=packed.layout)

    @staticmethod
    def stack(arrays: Sequence["Encrypted"]) -> "Encrypted":
        return Encrypted.concatenate([array[None] for array in arrays])

    def __add__(self, other: Any) -> "Encrypted":
        if isinstance(other, Encrypted):
            a, b = _at_one_scale([self, other])
            left, right = aligned([a._packed, b._packed])
            bounds, reach = a._bounds.plus(b._bounds), a._reach.plus(b._reach)
            return a._result(lambda: left.plus(right), bounds, reach, layout=left.layout)
        return self._plus(Numbers(other).fixed(self.scale))

    __radd__ = __add__

    def __neg__(self) -> "Encrypted":
        return self._times_public(-1, self.scale)

    def __sub__(self, other: Any) -> "Encrypted":
        if isinstance(other, Encrypted):
            return self + other._unchecked_negative()
        return self._plus(np.asarray(-Numbers(other).fixed(self.scale), object))

    def __rsub__(self, other: Any) -> "Encrypted":
        return self._unchecked_negative().__add__(other)

    def _unchecked_negative(self) -> "Encrypted":
        """Half of a subtraction, whose result may fit where the negative alone would not."""
        packed = self._packed.times(objects([-1], ()))
        bounds, reach = self._bounds.times((-1, -1)), self._reach.times((-1, -1))
        return Encrypted(packed, bounds, reach, self.scale, self._unit, self._selected)

    def __mul__(self, other: Any) -> "Encrypted":
        factors, scale = self._factors(other)
        bounds = self._bounds.times(self._packed.layout.operand)
        reach = self._reach.times(Range.of(factors.flat))
        return self._result(lambda: self._packed.times(factors), bounds, reach, scale)

    __rmul__ = __mul__

    def __matmul__(self, other: Any) -> "Encrypted":
        weights, scale = self._factors(other)
        return self._product(weights.T, -1, scale)

    def __rmatmul__(self, other: Any) -> "Encrypted":
        weights, scale = self._factors(other)
        return self._product(weights, -2 if self.ndim > 1 else -1, scale)

    def sum(self, axis: int | tuple[int, ...] | None = None) -> "Encrypted":
        axes = normalize_axis_tuple(range(self.ndim) if axis is None else axis, self.ndim)
        total, last = self, self._packed.layout.axis + self.ndim  # the packed axis costs most
        for at in sorted(axes, key=lambda at: at == last):
            total = total._summed(at - self.ndim)
        return total[tuple(0 if at in axes else slice(None) for at in range(self.ndim))]

    def within(self, low: Any, high: Any) -> "Encrypted":
        """With these public bounds, which let a receiver go on computing. They are checked."""
        return self._result(lambda: self._packed, fixed_range(low, high, self.scale), self._reach)

    def into_shares(self) -> tuple["Encrypted", Objects]:
        """Split into an array for the key's owner to decrypt, and the share to keep.

        The two add up to the values times `scale`, as Python integers. The owner's share is within
        statistical distance 2^-40 of one that is independent of the values.
        """
        packed, layout = self._packed, self._packed.layout
        if layout.modular:
            masks = draw_masks(packed.group.n, self.shape, packed.group.random())
            return self + masks, objects((-x % packed.group.n for x in masks.flat), self.shape)
        size = max(1, self._bounds.span << SLACK)
        room = self._bounds.plus(Range(0, size - 1))
        if room.span >> layout.width:
            raise OverflowError("its slots have no room for masks; encrypt with `shares=True`")
        masks = draw_masks(size, self.shape, packed.group.random())
        masked = replace(
            packed.plus_plain(masks), layout=msgspec.structs.replace(layout, room=room)
        )
        return Encrypted(masked, room, room), np.asarray(-masks, object)

    def _plus(self, terms: Objects) -> "Encrypted":
        bounds = self._bounds.plus(self._packed.layout.operand)
        reach = self._reach.plus(Range.of(terms.flat))
        return self._result(lambda: self._packed.plus_plain(terms), bounds, reach)

    def _factors(self, other: Any) -> tuple[Objects, int]:
        """A plaintext factor as integers, and the product's scale, which follows from its type."""
        if isinstance(other, Encrypted):
            raise TypeError("Paillier multiplies a ciphertext by a plaintext, not by a ciphertext")
        numbers = Numbers(other)
        unit = self._unit if numbers.real else 1
        return numbers.fixed(unit), self.scale * unit

    def _times_public(self, factor: int, scale: int) -> "Encrypted":
        bounds, reach = self._bounds.times((factor, factor)), self._reach.times((factor, factor))
        return self._result(lambda: self._packed.times(objects([factor], ())), bounds, reach, scale)

    def _product(self, weights: Objects, axis: int, scale: int) -> "Encrypted":
        if not self.ndim or weights.ndim not in (1, 2):
            raise ValueError("@ takes an encrypted array and a plaintext vector or matrix")
        if (count := self.shape[axis]) != weights.shape[-1]:
            raise ValueError(f"@ cannot pair {count} encrypted entries with {weights.shape[-1]}")
        matrix = np.atleast_2d(weights)
        totals, sizes = matrix.sum(axis=1), abs(matrix).sum(axis=1)
        ups, downs = (sizes + totals) // 2, (totals - sizes) // 2
        low, high = self._reach
        reach = Range.of([*(ups * low + downs * high), *(ups * high + downs * low)])
        bounds = self._bounds.times(self._packed.layout.operand).times(self._counts(axis))
        gain = max(sizes, default=0)
        result = self._result(
            lambda: self._packed.contract(matrix, axis, gain), bounds, reach, scale
        )
        return result if weights.ndim == 2 else result[(..., 0) + (slice(None),) * (-axis - 1)]

    def _summed(self, axis: int) -> "Encrypted":
        count = self.shape[axis]
        bounds, reach = self._bounds.times(self._counts(axis)), self._reach.times((count, count))
        ones = np.ones((1, count), object)
        return self._result(lambda: self._packed.contract(ones, axis, count), bounds, reach)

    def _counts(self, axis: int) -> tuple[int, int]:
        """What others may know of the number of terms along an axis."""
        return _ANY_COUNT if self._selected else (self.shape[axis], self.shape[axis])

    def _rearranged(self, packed: Packed) -> "Encrypted":
        return Encrypted(packed, self._bounds, self._reach, self.scale, self._unit, self._selected)

    def _result(
        self,
        compute: Callable[[], Packed],
        bounds: Range,
        reach: Range,
        scale: int | None = None,
        *,
        layout: Layout | None = None,
    ) -> "Encrypted":
        """Refuse a result that could overflow, and only then do the work."""
        layout, scale = layout or self._packed.layout, scale or self.scale
        if layout.modular:
            bounds = reach = layout.room
        if scale > MAX_SCALE:
            raise OverflowError("too many real factors: the scale has outgrown 2^1000")
        if not (bounds := bounds.meet(layout.room)).holds(reach):
            raise OverflowError(_overflow(reach, layout, scale))
        return Encrypted(compute(), bounds, reach, scale, self._unit, self._selected)

    async def for_sending(self, me: Party, peer: str) -> Self:
        remember(me, self._packed.group)
        random = me.random
        if self._unsent_in is random:
            self._unsent_in = None
            return self
        return await me.compute(self._sealed, random)

    def _sealed(self, random: Random) -> Self:
        packed = self._packed.masked(random) if self._masks else self._packed
        return replace(self, _packed=packed.blinded(random) if self._blinds else packed)

    def to_wire(self) -> dict[str, Any]:
        packed = self._packed
        return key_fields(packed.group) | {
            "shape": self.shape,
            "layout": msgspec.structs.astuple(packed.layout),
            "bounds": self._bounds,
            "scale": self.scale,
            "unit": self._unit,
            "foreign": packed.foreign,
            "data": packed.group.dump(flat(packed.elements)),
        }

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        parsed = ArrayFields.read(fields)
        packed = parsed.packed(parsed.group(me))
        if not packed.group.all_valid(flat(packed.elements)):
            raise ValueError("it holds a number that is no ciphertext under its key")
        return cls(packed, parsed.bounds, parsed.bounds, parsed.scale, parsed.unit)

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        return ArrayFields.read(fields).contents()

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        return ArrayFields.read(fields).view(keys)


def fixed_range(low: Any, high: Any, scale: int) -> Range:
    ends = Range(*flat(Numbers([low, high]).fixed(scale)))
    if ends.span < 0:
        raise ValueError(f"no value lies from {low} to {high}")
    return ends


def _selects(part: Any) -> bool:
    """Whether this part of an index decides the length of an axis."""
    if isinstance(part, slice):
        return part != slice(None)
    return bool(np.ndim(part)) or isinstance(part, bool | np.bool_)


def _at_one_scale(arrays: Sequence[Encrypted]) -> list[Encrypted]:
    """The first of them also stands for the rest in what a result inherits."""
    scale = math.lcm(*(array.scale for array in arrays))
    first, *rest = (
        a if a.scale == scale else a._times_public(scale // a.scale, scale) for a in arrays
    )
    unit, selected = math.lcm(*(a._unit for a in arrays)), any(a._selected for a in arrays)
    return [replace(first, _unit=unit, _selected=selected), *rest]


def _overflow(reach: Range, layout: Layout, scale: int) -> str:
    """The size is rounded: it derives from private plaintexts, and is no bound to declare."""
    size = f"2^{(reach.magnitude // scale).bit_length()}"
    if layout.room.holds(reach):
        advice = "" if layout.declared else "; operands beyond 2^256 need a declared `largest`"
        return f"the result could reach about {size}, outside the bounds stated for it{advice}"
    if not layout.declared:
        return f"the result could reach about {size}, which is more than the key holds"
    low, high = (Fraction(end, scale) for end in layout.room)
    return (
        f"the result could reach about {'' if reach.high > layout.room.high else 'minus '}{size}, "
        f"but the array holds {low} to {high}; widen `largest` or `smallest`, or have whoever "
        "sent it state closer bounds with `within`"
    )
