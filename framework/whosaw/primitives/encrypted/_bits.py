"""Bit decomposition, after Samanthula, Chun and Jiang (2013).

The lowest bit of a value is the parity of its masked form, which the key holder encrypts, XOR the
parity of the mask. The evaluator subtracts that bit and goes on to the next. Two things differ from
the published form. Masks never wrap modulo n, so no bit is ever wrong and nothing is verified or
repeated. And the value is not halved, which would take an exponent as long as n: the mask is
doubled instead.
"""

import numpy as np

from whosaw.primitives.encrypted._link import Cells, Evaluator, Holder
from whosaw.primitives.paillier._groups import Group
from whosaw.primitives.paillier._kernels import Big
from whosaw.primitives.paillier._plain import Objects, Range, Shape, flat

BIT = Range(0, 1)


def bit_count(bounds: Range) -> int:
    """In two's complement, if the bounds allow a negative value."""
    low, high = bounds
    return max(1, high.bit_length()) if low >= 0 else max(~low, high).bit_length() + 1


def specification(values: Objects, places: range) -> Objects:
    return np.asarray(values[..., None] >> np.array(places, object) & 1)


async def decompose(link: Evaluator, cells: Cells, lowest: int = 0) -> Cells:
    """The bits from the place `lowest` upward, along a new last axis."""
    group, count, (low, high) = cells.group, bit_count(cells.bounds), cells.bounds
    if link.ideal:
        return await link.specified(lambda x: specification(x, range(lowest, count)), [cells], BIT)
    rest, found = cells.elements.flatten(), []
    for turn in link.runs("bits", count, 1):
        place = turn.start
        bounds = Range(low >> place << place, high >> place << place)
        masks = await link.lend(cells.holding(flat(rest), rest.shape, bounds), zeros=place)
        flips = flat(masks >> place & 1)
        bits: list[Big] = []
        for run in link.runs("parities", len(rest)):
            parities = await link.answers(group, run)
            bits += await link.me.compute(_flipped, group, parities, flips[run])
            rest[run] = await link.me.compute(_less, group, flat(rest[run]), bits[run], place)
        if place >= lowest:
            found.append(bits)
    by_value = [bit for bits in zip(*found, strict=True) for bit in bits]
    return cells.holding(by_value, (*cells.shape, count - lowest), BIT)


async def help_decompose(link: Holder, shape: Shape, count: int) -> None:
    if link.ideal:
        return await link.specified()
    for place in range(count):
        await link.answer_all((await link.borrow(shape)).reshape(-1) >> place & 1)
    return None


def _flipped(group: Group, bits: list[Big], flips: list[int]) -> list[Big]:
    return group.add(group.scale(bits, [1 - 2 * flip for flip in flips]), group.embed(flips))


def _less(group: Group, values: list[Big], bits: list[Big], place: int) -> list[Big]:
    return group.add(values, group.scale(bits, [-1 << place] * len(bits)))
