"""Arithmetic and indexing on ciphertexts that hold several values each, without their bounds."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from whosaw.primitives.paillier._groups import Group
from whosaw.primitives.paillier._kernels import Big
from whosaw.primitives.paillier._layout import Layout
from whosaw.primitives.paillier._plain import Objects, Range, Shape, flat, objects
from whosaw.runtime.randomness import Random


@dataclass(frozen=True, eq=False, repr=False)
class Packed:
    """Each choice of layout here depends on shapes alone, since the receiver sees the layout."""

    group: Group
    layout: Layout
    shape: Shape
    elements: Objects
    junk: int = 0
    """A bound on the neighbours that a spread value has, or that a packed one would have."""
    foreign: bool = False
    """Whether some noise was made by another library."""

    @classmethod
    def encrypt(cls, group: Group, layout: Layout, values: Objects, random: Random) -> "Packed":
        plaintexts = layout.pack(values)
        elements = objects(group.encrypt(flat(plaintexts), random), plaintexts.shape)
        return cls(group, layout, values.shape, elements)

    def open(self, group: Group, bounds: Range, *, whole: bool) -> tuple[Objects, list[int]]:
        """What `Layout.unpack` gives. Unless `whole`, short plaintexts take half the work."""
        blocks = self.elements.shape
        bias = group.embed(flat(self.layout.bias(self.shape, bounds.low), blocks))
        biased = objects(group.add(flat(self.elements), bias), (self.elements.size,))
        used = self.layout.bits_used(self.shape, bounds.span)
        lengths = np.array(flat(used, blocks), int)
        for bits in set(flat(used)):
            alike = lengths == bits
            biased[alike] = group.decrypt(flat(biased[alike]), group.bits if whole else bits)
        return self.layout.unpack(biased.reshape(blocks), self.shape)

    def masked(self, random: Random) -> "Packed":
        """With the neighbours hidden. After that they are too large for any more arithmetic."""
        if not self.layout.guard or self.junk > self.layout.junk_limit:
            return self
        masks = self.group.embed(self.layout.junk_masks(self.elements.size, random))
        elements = objects(self.group.add(flat(self.elements), masks), self.shape)
        return replace(self, elements=elements, junk=1 << self.layout.width)

    def blinded(self, random: Random) -> "Packed":
        elements = self.group.blind(flat(self.elements), random, foreign=self.foreign)
        return replace(self, elements=objects(elements, self.elements.shape))

    def plus_plain(self, values: Objects) -> "Packed":
        shape = np.broadcast_shapes(self.shape, values.shape)
        plaintexts = flat(self.layout.pack(np.broadcast_to(values, shape)))
        own = flat(self.elements, self.layout.blocks(shape))
        return self._holding(self.group.add(own, self.group.embed(plaintexts)), shape, self.junk)

    def plus(self, other: "Packed") -> "Packed":
        shape = np.broadcast_shapes(self.shape, other.shape)
        left, right = aligned([self, other])
        blocks = left.layout.blocks(shape)
        sums = self.group.add(flat(left.elements, blocks), flat(right.elements, blocks))
        return left._holding(sums, shape, left.junk + right.junk)

    def times(self, factors: Objects) -> "Packed":
        shape, axis = np.broadcast_shapes(self.shape, factors.shape), self.layout.axis
        if self.layout.packed and factors.ndim >= -axis and factors.shape[axis] > 1:
            return self.spread().times(factors)
        blocks = self.layout.blocks(shape)
        products = self.group.scale(flat(self.elements, blocks), flat(factors, blocks))
        return self._holding(products, shape, self.junk * Range.of(factors.flat).magnitude)

    def contract(self, weights: Objects, axis: int, gain: int) -> "Packed":
        """Replace a negative `axis` by its products with each row of `weights`.

        `gain` bounds the sum of the magnitudes in a row.
        """
        source, layout, group = self, self.layout, self.group
        across = layout.packed and axis == layout.axis
        if across and len(weights) * layout.slots > self.shape[axis]:
            source, across = self.spread(), False
        lines = source.elements.swapaxes(axis, 0)
        rows = lines.reshape(len(lines), math.prod(lines.shape[1:]))
        if across:  # Horner's rule shifts each of a few results, and none of the many terms
            source = replace(self, layout=layout.spread())
            sums = group.combine(weights[:, :: layout.slots], rows)
            for slot in range(1, layout.slots):
                part = weights[:, slot :: layout.slots]
                shifted = group.scale(sums, [1 << layout.width] * len(sums))
                sums = group.add(shifted, group.combine(part, rows[: part.shape[1]]))
        else:
            sums = group.combine(weights, rows)
        shape = list(self.shape)
        shape[axis] = len(weights)
        elements = objects(sums, (len(weights), *lines.shape[1:])).swapaxes(axis, 0)
        return source._holding(elements.flat, tuple(shape), self.junk * gain)

    def take(self, index: Any) -> "Packed":
        parts = index if isinstance(index, tuple) else (index,)
        if not any(part is Ellipsis for part in parts):
            parts = (*parts, Ellipsis)  # so that one entry comes back as an array too
        if not self.layout.packed:
            elements = self.elements[parts]
            return self._holding(elements.flat, elements.shape, self.junk)
        if not _leaves_whole(parts, len(self.shape), self.layout.axis):
            return self._gather(self._positions()[parts])
        shape, elements = np.broadcast_to(False, self.shape)[parts].shape, self.elements[parts]
        axis = next(at for at in range(-len(shape), 0) if shape[at] != elements.shape[at])
        return self._along(axis)._holding(elements.flat, shape, self.junk)

    def transposed(self) -> "Packed":
        source = (
            self._along(-1 - len(self.shape) - self.layout.axis) if self.layout.packed else self
        )
        return source._holding(self.elements.T.flat, self.shape[::-1], self.junk)

    def reshaped(self, shape: Shape) -> "Packed":
        source = self.spread()
        elements = source.elements.reshape(shape)
        return source._holding(elements.flat, elements.shape, self.junk)

    def spread(self) -> "Packed":
        """With a ciphertext for each value."""
        return self._gather(self._positions()) if self.layout.packed else self

    def _positions(self) -> Any:
        """Each value's ciphertext, counted in order, times the slots, plus its slot."""
        axis, slots = self.layout.axis, self.layout.slots
        block, slot = np.divmod(np.arange(self.shape[axis]), slots)
        numbers = np.arange(self.elements.size).reshape(self.elements.shape).take(block, axis)
        return numbers * slots + slot.reshape((-1,) + (1,) * (-axis - 1))

    def _gather(self, positions: Any) -> "Packed":
        """Shift the wanted slots to the middle. Slots of one ciphertext share the shifting."""
        layout, slots = self.layout.spread(), self.layout.slots
        current, found = flat(self.elements), {}
        reached = [slots - 1] * len(current)
        wanted = np.unique(positions)
        for slot in reversed(range(slots)):
            blocks = (wanted[wanted % slots == slot] // slots).tolist()
            shifts = [1 << (reached[block] - slot) * layout.width for block in blocks]
            shifted = self.group.scale([current[block] for block in blocks], shifts)
            for block, element in zip(blocks, shifted, strict=True):
                current[block] = found[block * slots + slot] = element
                reached[block] = slot
        picked = (found[position] for position in positions.ravel().tolist())
        return replace(self, layout=layout)._holding(picked, positions.shape, self.junk)

    def _along(self, axis: int) -> "Packed":
        return replace(self, layout=msgspec.structs.replace(self.layout, axis=axis))

    def _holding(self, elements: Iterable[Big], shape: Shape, junk: int) -> "Packed":
        if self.layout.guard and junk > self.layout.junk_limit:
            raise OverflowError(
                "the values packed beside this one could outgrow their masks; declare a greater "
                "`largest`, or none if a result is to be sent and then computed on again"
            )
        blocks = objects(elements, self.layout.blocks(shape))
        return Packed(self.group, self.layout, shape, blocks, junk, self.foreign)


def aligned(arrays: Sequence[Packed]) -> list[Packed]:
    """The same arrays in one layout, with the greatest room that any of them has."""
    first = arrays[0]
    if any(array.group.n != first.group.n for array in arrays):
        raise ValueError("these arrays are encrypted under different keys")
    if len({array.layout.modular for array in arrays}) > 1:
        raise ValueError("an array modulo n does not mix with one that has bounds")
    forms = {(a.layout.width, a.layout.slots, a.layout.axis, a.layout.guard) for a in arrays}
    lengths = {a.shape[a.layout.axis] for a in arrays if a.layout.packed}
    if len(forms) > 1 or len(lengths) > 1:
        dense = any(a.layout.packed and not a.layout.movable for a in arrays)
        if dense or len({a.layout.width for a in arrays if not a.layout.bare}) > 1:
            raise ValueError(
                "these arrays are packed differently; encrypt them with equal `largest`, "
                "`scale`, `along` and `shares`, and equally long along the packed axis"
            )
        arrays = [array.spread() for array in arrays]
    layout = max((array.layout for array in arrays), key=lambda x: (x.guard, x.room.span))
    foreign = any(array.foreign for array in arrays)

    def moved(array: Packed) -> Packed:
        elements, junk = array.elements, 0 if array.layout.bare else array.junk
        if slots := layout.guard - array.layout.guard:
            shifts = [1 << slots * layout.width] * elements.size
            elements = objects(array.group.scale(flat(elements), shifts), elements.shape)
        return Packed(array.group, layout, array.shape, elements, junk, foreign)

    return [moved(array) for array in arrays]


def joined(arrays: Sequence[Packed], axis: int) -> Packed:
    """Concatenate along a negative axis."""
    arrays = aligned([a.spread() if a.layout.axis == axis else a for a in arrays])
    shape = np.concatenate([np.broadcast_to(False, array.shape) for array in arrays], axis).shape
    elements = np.concatenate([array.elements for array in arrays], axis)
    return arrays[0]._holding(elements.flat, shape, max(array.junk for array in arrays))


def _leaves_whole(parts: tuple[Any, ...], ndim: int, axis: int) -> bool:
    """Whether an index, which has an ellipsis, takes all of `axis` by `:` or by that ellipsis."""

    def axes_taken(part: Any) -> int:
        if part is None or part is Ellipsis:
            return 0
        return np.ndim(part) if np.asarray(part).dtype == bool else 1

    rest = ndim - sum(map(axes_taken, parts))
    by_axis = [p for p in parts for _ in range(rest if p is Ellipsis else axes_taken(p))]
    part = by_axis[axis]
    return part is Ellipsis or (isinstance(part, slice) and part == slice(None))
