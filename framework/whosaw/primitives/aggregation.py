"""Secure aggregation with pairwise masks.

Every two parties share a seed. One adds its expansion and the other subtracts it, so the masks
cancel in the sum and in no smaller one: whoever sees the masked values, in coalition with any of
the parties, learns only the sum over the parties outside the coalition.

Seeds travel over the parties' private channels, and nobody may drop out.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.errors import PeerError, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Contents, Modular, WireType

_LIMB = 32
_FULL = (1 << _LIMB) - 1
_SEED = 32
_CHUNK = 1 << 16  # limbs of mask made at a time, so that they are added while in the cache

Limbs = NDArray[np.uint32]


@dataclass(frozen=True, eq=False, repr=False)
class Masked(WireType, name="masked"):
    """Integers modulo 2^bits. Add those of all the parties, then `open` the sum.

    `limbs[k]` holds bits 32k to 32k + 31. Limbs are one number, with carries: were each summed
    by itself, their totals would say more than the total does.
    """

    limbs: Limbs
    bits: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.limbs.shape[1:]

    def __add__(self, other: "Masked") -> "Masked":
        if (other.shape, other.bits) != (self.shape, self.bits):
            raise ValueError(f"cannot add {other} to {self}")
        return _carried(self.limbs.astype(np.int64) + other.limbs, self.bits)

    def __radd__(self, zero: int) -> "Masked":
        return self if zero == 0 else NotImplemented

    def __repr__(self) -> str:
        return f"masked values of shape {self.shape} and {self.bits} bits"

    def split(self, random: Random) -> tuple["Masked", "Masked"]:
        """Two additive shares, each uniform by itself."""
        first = _carried(random.words(self.limbs.shape, np.uint32).astype(np.int64), self.bits)
        return first, _carried(self.limbs.astype(np.int64) - first.limbs, self.bits)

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
            values = values << _LIMB | row.astype(values.dtype)
        return values.reshape(self.shape) if self.shape else int(values[0])

    def to_wire(self) -> dict[str, Any]:
        return {"limbs": self.limbs, "bits": self.bits}

    @classmethod
    def from_wire(cls, fields: dict[str, Any], me: Party) -> Self:
        limbs, bits = fields["limbs"], fields["bits"]
        if type(bits) is not int or bits < 1 or limbs.dtype != np.uint32:
            raise ValueError("masked values need a width, and limbs of 32 bits")
        if len(limbs) != -(-bits // _LIMB) or int(limbs[-1].max(initial=0)) > _top(bits):
            raise ValueError(f"masked values do not fit their {bits} bits")
        return cls(limbs, bits)

    @classmethod
    def contents(cls, fields: dict[str, Any]) -> Contents:
        return Contents(math.prod(fields["limbs"].shape[1:]))

    @classmethod
    def view(cls, fields: dict[str, Any], keys: Mapping[str, Any]) -> Any:
        masked = cls(fields["limbs"], fields["bits"])
        return {"values": Modular(masked.residues(), 1 << masked.bits), "bits": masked.bits}


class MaskSeed(Message):
    seed: bytes
    shape: list[int]
    bits: int


class Summand(Message):
    masked: Masked


class Total(Message):
    total: Masked


async def mask_pairwise(
    me: Party, parties: Sequence[str], values: Any, *, bound: int, bits: int | None = None
) -> Masked:
    """Mask integers of magnitude at most `bound`, with all of `parties` doing the same.

    The ring is the least that holds every possible sum, or has `bits` bits.
    """
    least = (bound * len(parties)).bit_length() + 1
    if bits is not None and bits < least:
        raise ProtocolError(f"the sum of {len(parties)} such values needs {least} bits, not {bits}")
    if me.name not in parties or len(set(parties)) < len(parties):
        raise ProtocolError(f"{me.name} must be among the parties that mask, and each only once")
    array, width = _integers(values, bound), bits or least
    at, shape = parties.index(me.name), list(array.shape)
    with me.step("masks"):
        seeds: dict[str, tuple[bytes, np.ufunc]] = {}
        for peer in parties[at + 1 :]:
            seeds[peer] = (seed := me.random.bytes(_SEED)), np.add
            await me.send(peer, MaskSeed(seed, shape, width))
        for peer in parties[:at]:
            offer = await me.receive(peer, MaskSeed)
            if offer.shape != shape:
                shapes = f"{peer} has shape {tuple(offer.shape)} and {me.name} has {array.shape}"
                raise PeerError(f"summands must have one shape, but {shapes}")
            if offer.bits != width or len(offer.seed) != _SEED:
                raise PeerError(f"{peer} masks with another bound, or sent a malformed seed")
            seeds[peer] = offer.seed, np.subtract
        if me.stand_ins is not None:  # an audit cannot expand a seed, so it is shown the masks
            for peer, (seed, _) in seeds.items():
                mask = _masked(np.zeros_like(array), width, [(seed, np.add)])
                me.note(f"mask with {peer}", Modular(mask.residues(), 1 << width))
        return await me.compute(_masked, array, width, seeds.values())


async def aggregate(
    me: Party, parties: Sequence[str], values: Any, *, bound: int, to: Sequence[str] | None = None
) -> Any:
    """The sum of the `values` of `parties`, for those in `to` (by default, for them all).

    A receiver that adds nothing calls this too, with None. Whoever is not in `to` gets None.
    """
    collector, *others = receivers = parties if to is None else to
    total = await mask_pairwise(me, parties, values, bound=bound) if me.name in parties else None
    with me.step("sum"):
        if me.name != collector:
            if total is not None:
                await me.send(collector, Summand(total))
            return (await me.receive(collector, Total)).total.open() if me.name in others else None
        for peer in parties:
            if peer != me.name:
                masked = (await me.receive(peer, Summand)).masked
                total = masked if total is None else total + masked
        assert total is not None
        for peer in receivers[1:]:
            await me.send(peer, Total(total))
        return total.open()


def _integers(values: Any, bound: int) -> NDArray[Any]:
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    if array.dtype == object and all(hasattr(value, "__index__") for value in array.flat):
        array = np.array([int(value) for value in array.flat], object).reshape(array.shape)
    elif array.dtype.kind not in "biu":
        raise ProtocolError("only integers can be masked; scale and round other numbers first")
    if array.size and not -bound <= int(array.min()) <= int(array.max()) <= bound:
        raise ProtocolError(f"a value to be masked is beyond its public bound, {bound}")
    return array if array.dtype in (object, np.uint64) else array.astype(np.int64, copy=False)


def _masked(array: NDArray[Any], bits: int, seeds: Iterable[tuple[bytes, np.ufunc]]) -> Masked:
    streams = [(Random(seed), combine) for seed, combine in seeds]
    count, flat = -(-bits // _LIMB), array.reshape(-1)
    limbs, step = np.empty((count, flat.size), np.uint32), max(1, _CHUNK // count)
    for start in range(0, flat.size, step):
        rest = flat[start : start + step]
        wide = np.empty((count, rest.size), np.int64)  # room for the carries of 2^30 masks
        for row in wide:
            row[:], rest = rest & _FULL, rest >> _LIMB
        for stream, combine in streams:
            combine(wide, stream.words(wide.shape, np.uint32), out=wide)
        limbs[:, start : start + step] = _carried(wide, bits).limbs
    return Masked(limbs.reshape(count, *array.shape), bits)


def _carried(wide: NDArray[np.int64], bits: int) -> Masked:
    for place in range(1, len(wide)):
        wide[place] += wide[place - 1] >> _LIMB
    wide[-1] &= _top(bits)
    return Masked(wide.astype(np.uint32), bits)


def _top(bits: int) -> int:
    return _FULL >> -bits % _LIMB


def _magnitude(values: NDArray[np.int64]) -> int:
    """Below 2^k exactly if all the values fit k + 1 signed bits."""
    return max(int(values.max()), ~int(values.min()))
