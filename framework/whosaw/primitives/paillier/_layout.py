"""Where an array's values sit inside plaintexts.

A plaintext is the sum of value · 2^(width · slot) over its slots. Values may be negative: a slot
borrows from the next, and subtracting the public lower bound from each undoes all borrowing.

    bare      one value to a ciphertext
    dense     as many slots as fit, along one axis, whose entries can then never meet
    movable   half as many, and wider, so that a shift can take any slot to the middle
    spread    what that shift leaves: one value, and `guard` slots of its neighbours on each side
"""

import math
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from whosaw.primitives.paillier._plain import Objects, Range, Shape, flat, objects
from whosaw.runtime.randomness import Random

MAX_MASKED = 1 << 24
SLACK = 40 + 24
"""Bits by which a mask outgrows what it hides: 40, and log2 of the most that an array masks."""

Along = int | Literal["auto"] | None

_JUNK_BITS = SLACK + 4  # signs, and two masks to a value
_ORDINARY = 1 << 256


class Layout(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    room: Range
    """The results that it was made to hold."""
    width: int
    slots: int = 1
    axis: int = -1
    """Counted from the end, which broadcasting does not disturb."""
    movable: bool = False
    guard: int = 0
    declared: bool = True
    """Whether the author chose the room."""
    modular: bool = False
    """Whether values wrap around modulo n, in place of having bounds."""

    @classmethod
    def undeclared(cls, bits: int) -> "Layout":
        return cls(Range.around_zero(1 << bits - SLACK - 3), bits - 1, declared=False)

    @classmethod
    def modulo(cls, n: int) -> "Layout":
        return cls(Range(0, n - 1), n.bit_length(), modular=True)

    @classmethod
    def choose(cls, room: Range, shape: Shape, bits: int, along: Along, shares: bool) -> "Layout":
        usable = bits - 1
        width = max(1, room.span + (room.span << SLACK) * shares).bit_length()
        if max(width, room.magnitude.bit_length()) > usable:
            raise OverflowError(f"results of {width} bits do not fit a key of {bits} bits")
        if along == "auto":
            along = 0 if len(shape) > 1 else None
        if along is None:
            axis, width = -1, room.magnitude.bit_length() + _JUNK_BITS
            slots = (usable // width + 1) // 2
        else:
            axis, slots = normalize_axis_index(along, len(shape)) - len(shape), usable // width
        slots = min(slots, shape[axis] if shape else 1)
        return cls(room, width, slots, axis, along is None) if slots > 1 else cls(room, usable)

    @property
    def packed(self) -> bool:
        return self.slots > 1

    @property
    def bare(self) -> bool:
        return not (self.packed or self.guard)

    @property
    def operand(self) -> Range:
        """What others must assume of a plaintext operand, whose real size is private."""
        return Range.around_zero(2 * self.room.magnitude + 1 if self.declared else _ORDINARY)

    @property
    def junk_limit(self) -> int:
        """The largest neighbour that the masks of a spread value still hide."""
        return 1 << self.width - _JUNK_BITS

    def spread(self) -> "Layout":
        if not self.movable:
            raise ValueError(
                f"this would separate or mix entries along axis {self.axis}, which share "
                "ciphertexts; encrypt with `along=` another axis, or with `along=None`"
            )
        return Layout(self.room, self.width, guard=self.slots - 1)

    def check(self, shape: Shape, n: int) -> None:
        """Refuse a layout that the constructors could not have led to."""
        used = self.width * (2 * self.slots - 1 if self.movable else self.slots + 2 * self.guard)
        sound = (
            min(self.width, self.slots) > 0
            and used < n.bit_length()
            and 0 <= self.room.span < 1 << self.width
            and self.room.magnitude < n
            and (self.guard == 0 if self.packed else self.guard >= 0 and not self.movable)
            and (self.width > _JUNK_BITS or not (self.movable or self.guard))
            and (
                -len(shape) <= self.axis < 0 and shape[self.axis] >= self.slots
                if self.packed
                else True
            )
        )
        if not (self == Layout.modulo(n) if self.modular else sound):
            raise ValueError("its packing does not fit its key and shape")

    def blocks(self, shape: Shape) -> Shape:
        """The shape of the ciphertexts that hold an array of this shape."""
        if not self.packed:
            return shape
        at = len(shape) + self.axis
        return (*shape[:at], -(-shape[at] // self.slots), *shape[at + 1 :])

    def pack(self, values: Objects) -> Objects:
        if not self.packed:
            return objects((x << self.guard * self.width for x in flat(values)), values.shape)
        lines = values.swapaxes(self.axis, -1)
        plaintexts = np.zeros((*lines.shape[:-1], -(-lines.shape[-1] // self.slots)), object)
        for slot in range(self.slots):
            entries = lines[..., slot :: self.slots]
            plaintexts[..., : entries.shape[-1]] += entries << slot * self.width
        return plaintexts.swapaxes(self.axis, -1)

    def bias(self, shape: Shape, low: int) -> Objects:
        """What to add to the plaintexts so that every part of them is at least 0."""
        if self.packed:
            line = (shape[self.axis],) + (1,) * (-self.axis - 1)
            return self.pack(np.full(line, -low, object))
        offset = self.guard * self.width
        around = (1 << offset - 1) + (1 << 2 * offset + self.width - 2) if self.guard else 0
        return objects([(-low << offset) + around], ())

    def bits_used(self, shape: Shape, span: int) -> Objects:
        """For each ciphertext, a bound on the length of its biased plaintext."""
        if not self.packed:
            whole = (2 * self.guard + 1) * self.width
            return objects([whole if self.guard else span.bit_length()], ())
        starts = range(0, shape[self.axis], self.slots)
        filled = [min(self.slots, shape[self.axis] - start) * self.width for start in starts]
        return objects(filled, (len(filled),) + (1,) * (-self.axis - 1))

    def unpack(self, biased: Objects, shape: Shape) -> tuple[Objects, list[int]]:
        """Each value above its lower bound, and the parts of the plaintexts that hold none."""
        if self.bare:
            return biased, []
        slot_mask = (1 << self.width) - 1
        if self.guard:
            offset, entries = self.guard * self.width, flat(biased)
            rest = [part for x in entries for part in (x % (1 << offset), x >> offset + self.width)]
            return objects((x >> offset & slot_mask for x in entries), shape), rest
        values = np.empty(shape, object)
        lines, remaining = values.swapaxes(self.axis, -1), biased.swapaxes(self.axis, -1).copy()
        for slot in range(self.slots):
            entries_at = lines[..., slot :: self.slots]
            blocks = remaining[..., : entries_at.shape[-1]]
            entries_at[...] = blocks & slot_mask
            blocks >>= self.width
        return values, flat(remaining)

    def junk_masks(self, count: int, random: Random) -> Sequence[int]:
        """Plaintexts that drown the neighbours of spread values, and leave the values alone."""
        offset = self.guard * self.width
        masks = draw_masks(1 << offset - 2, (count,), random, each=2)
        return [below + (above << offset + self.width) for below, above in masks]


def draw_masks(bound: int, shape: Shape, random: Random, *, each: int = 0) -> Objects:
    if math.prod(shape) > MAX_MASKED:
        raise ValueError(f"an array can mask at most {MAX_MASKED:,} values; work in parts")
    return random.below(bound, (*shape, each) if each else shape).astype(object)
