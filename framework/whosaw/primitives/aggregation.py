"""Secure aggregation with pairwise masks.

Every two parties share a seed. One adds its expansion and the other subtracts it, so the masks
cancel in the sum and in no smaller one: whoever sees the masked values, in coalition with any of
the parties, learns only the sum over the parties outside the coalition.

Seeds travel over the parties' private channels, and nobody may drop out.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.masked import Masked, limbs_for
from whosaw.runtime.cost import Cost
from whosaw.runtime.errors import PeerError, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Modular
from whosaw.runtime.world import WIRETAP

CROWD = 8
"""Among more parties than this, an audit's replays take their masks from a stand-in."""

_SEED = 32
_SEED_MESSAGE, _HEADER = 62, 54  # bytes
_CHANNEL = 800  # bytes of memory for each peer

Form = tuple[tuple[int, ...], int]
"""A shape, and the bits of the ring."""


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
    least = _least_bits(bound, len(parties))
    if bits is not None and bits < least:
        raise ProtocolError(f"the sum of {len(parties)} such values needs {least} bits, not {bits}")
    if me.name not in parties or len(set(parties)) < len(parties):
        raise ProtocolError(f"{me.name} must be among the parties that mask, and each only once")
    array, width = _integers(values, bound), bits or least
    with me.step("masks"):
        if len(parties) > CROWD and me.stand_ins is not None and me.stand_ins.covers("masks"):
            place = parties.index(me.name)  # which the seeds' directions would show
            ideal, sizes = partial(_shares_of_zero, width), [place, width, *array.shape]
            mask = await me.stand_ins.compute(
                me, "masks", parties, [array, width], ideal, broken_by=[[WIRETAP]], sizes=sizes
            )
            return Masked.of(array, width) + Masked.of(mask.values, width)
        seeds = await _seeds(me, parties, array.shape, width)
        if me.stand_ins is not None:  # an audit cannot expand a seed, so it is shown the masks
            for peer, (seed, _) in seeds.items():
                mask = Masked.of(np.zeros_like(array), width, [(Random(seed), np.add)])
                me.note(f"mask with {peer}", Modular(mask.residues(), 1 << width))
        masks = [(Random(seed), combine) for seed, combine in seeds.values()]
        return await me.compute(Masked.of, array, width, masks)


async def _seeds(
    me: Party, parties: Sequence[str], shape: tuple[int, ...], bits: int
) -> dict[str, tuple[bytes, np.ufunc]]:
    """Each peer's seed, and what this party does with its expansion."""
    at, seeds = parties.index(me.name), dict[str, tuple[bytes, np.ufunc]]()
    for peer in parties[at + 1 :]:
        seeds[peer] = (seed := me.random.bytes(_SEED)), np.add
        await me.send(peer, MaskSeed(seed, list(shape), bits))
    for peer in parties[:at]:
        offer = await me.receive(peer, MaskSeed)
        _agree(peer, (tuple(offer.shape), offer.bits), me.name, (shape, bits))
        if len(offer.seed) != _SEED:
            raise PeerError(f"{peer} sent a malformed seed")
        seeds[peer] = offer.seed, np.subtract
    return seeds


def _agree(first: str, form: Form, second: str, other: Form) -> None:
    if form[0] != other[0]:
        shapes = f"{first} has shape {form[0]} and {second} has {other[0]}"
        raise PeerError(f"summands must have one shape, but {shapes}")
    if form[1] != other[1]:
        raise PeerError(f"{first} masks with another bound than {second}")


def _shares_of_zero(bits: int, given: Mapping[str, Any], hidden: Random) -> dict[str, Modular]:
    """What each party's pairwise masks add up to, for work that grows only as the parties do."""
    (first, (like, width)), *others = given.items()
    rest, masks = Masked.of(np.zeros_like(like), bits), {}
    for name, (array, its_width) in others:
        _agree(first, (like.shape, width), name, (array.shape, its_width))
        masks[name], rest = rest.split(hidden)
    masks[first] = rest
    return {name: Modular(mask.residues(), 1 << bits) for name, mask in masks.items()}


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


def aggregation_cost(parties: int, place: int, values: int, *, bound: int) -> Cost:
    """Of `aggregate` with every party a receiver, for the party at this place among them."""
    array = 4 * limbs_for(_least_bits(bound, parties)) * values
    received = place * _SEED_MESSAGE + (array + _HEADER) * (1 if place else parties - 1)
    return Cost(memory=2 * array + 8 * values + parties * _CHANNEL, received=received)


def _least_bits(bound: int, parties: int) -> int:
    return (bound * parties).bit_length() + 1


def _integers(values: Any, bound: int) -> NDArray[Any]:
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    if array.dtype == object and all(hasattr(value, "__index__") for value in array.flat):
        array = np.array([int(value) for value in array.flat], object).reshape(array.shape)
    elif array.dtype.kind not in "biu":
        raise ProtocolError("only integers can be masked; scale and round other numbers first")
    if array.size and not -bound <= int(array.min()) <= int(array.max()) <= bound:
        raise ProtocolError(f"a value to be masked is beyond its public bound, {bound}")
    return array if array.dtype in (object, np.uint64) else array.astype(np.int64, copy=False)
