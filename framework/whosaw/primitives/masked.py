"""Integers of any width in machine words, as masked values travel and are added."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.chunks import spans
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Contents, Modular, WireType

_LIMB = 32
_FULL = (1 << _LIMB) - 1
_CHUNK = 1 << 16  # limbs that are worked on at once, to stay in cache

Limbs = NDArray[np.uint32]


@dataclass(frozen=True, eq=False, repr=False)
class Masked(WireType, name="masked"):
    """Integers modulo 2^bits. Add those of all the parties, then `open` the sum.

    `limbs[k]` holds bits 32k to 32k + 31. Limbs are one number, with carries: were each summed
    by itself, their totals would say more than the total does.
    """

    limbs: Limbs
    bits: int

    @classmethod
    def of(
        cls, values: NDArray[Any], bits: int, masks: Sequence[tuple[Random, np.ufunc]] = ()
    ) -> "Masked":
        """Integers, with the expansion of each stream added or subtracted."""
        count, flat = limbs_for(bits), values.reshape(-1)
        limbs = np.empty((count, flat.size), np.uint32)
        for here in _in_cache(limbs):
            rest = flat[here]
            wide = np.empty((count, rest.size), np.int64)  # room for the carries of 2^30 masks
            for row in wide:
                row[:], rest = rest & _FULL, rest >> _LIMB
            for stream, combine in masks:
                combine(wide, stream.words(wide.shape, np.uint32), out=wide)
            limbs[:, here] = _carried(wide, bits)
        return cls(limbs.reshape(count, *values.shape), bits)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.limbs.shape[1:]

    def __add__(self, other: "Masked") -> "Masked":
        if (other.shape, other.bits) != (self.shape, self.bits):
            raise ValueError(f"cannot add {other} to {self}")
        return self._with(np.add, other)

    def __radd__(self, zero: int) -> "Masked":
        return self if zero == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"masked values of shape {self.shape} and {self.bits} bits"

    def split(self, random: Random) -> tuple["Masked", "Masked"]:
        """Two additive shares, each uniform by itself."""
        first = Masked.of(np.zeros(self.shape, np.int64), self.bits, [(random, np.add)])
        return first, self._with(np.subtract, first)

    def residues(self) -> NDArray[Any]:
        """The values from 0 to 2^bits - 1: uint64, or Python integers where those are wider."""
        kind = np.uint64 if self.bits <= 64 else object
        rows = self.limbs.reshape(len(self.limbs), -1).astype(kind)
        joined = sum((row << _LIMB * place for place, row in enumerate(rows[1:], 1)), rows[0])
        return np.asarray(joined).reshape(self.shape)

    def open(self) -> Any:
        """The signed values: an int, or an array that is int64 if they all fit."""
        rows = self.limbs.reshape(len(self.limbs), -1)
        spare = -self.bits % _LIMB
        values = ((rows[-1] << spare).view(np.int32) >> spare).astype(np.int64)
        for row in rows[-2::-1]:
            if values.dtype != object and values.size and _magnitude(values) >> _LIMB - 1:
                values = values.astype(object)
            values <<= _LIMB
            values |= row
        return values.reshape(self.shape) if self.shape else int(values[0])

    def to_wire(self) -> dict[str, Any]:
        return {"limbs": self.limbs, "bits": self.bits}

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        limbs, bits = fields["limbs"], fields["bits"]
        if type(bits) is not int or bits < 1 or limbs.dtype != np.uint32:
            raise ValueError("masked values need a width, and limbs of 32 bits")
        if len(limbs) != limbs_for(bits) or int(limbs[-1].max(initial=0)) > _top(bits):
            raise ValueError(f"masked values do not fit their {bits} bits")
        return cls(limbs, bits)

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        return Contents(math.prod(fields["limbs"].shape[1:]))

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        masked = cls(fields["limbs"], fields["bits"])
        return {"values": Modular(masked.residues(), 1 << masked.bits), "bits": masked.bits}

    def _with(self, combine: np.ufunc, other: "Masked") -> "Masked":
        left, right = (x.limbs.reshape(len(x.limbs), -1) for x in (self, other))
        limbs = np.empty_like(left)
        for here in _in_cache(limbs):
            wide = combine(left[:, here], right[:, here], dtype=np.int64)
            limbs[:, here] = _carried(wide, self.bits)
        return Masked(limbs.reshape(self.limbs.shape), self.bits)


def limbs_for(bits: int) -> int:
    return -(-bits // _LIMB)


def _in_cache(limbs: Limbs) -> list[slice]:
    return spans(limbs.shape[1], max(1, _CHUNK // len(limbs)))


def _carried(wide: NDArray[np.int64], bits: int) -> NDArray[np.int64]:
    """In place. The low 32 bits of each limb are then final."""
    for place in range(1, len(wide)):
        wide[place] += wide[place - 1] >> _LIMB
    wide[-1] &= _top(bits)
    return wide


def _top(bits: int) -> int:
    return _FULL >> -bits % _LIMB


def _magnitude(values: NDArray[np.int64]) -> int:
    """Below 2^k exactly if all the values fit k + 1 signed bits."""
    return max(int(values.max()), ~int(values.min()))
