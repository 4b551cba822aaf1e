"""Sums of products of two encrypted arrays, after Elmehdwi, Samanthula and Jiang (2014).

The key holder gets u = x − r and v = y − s, and encrypts Σ u·v. The evaluator, who knows r and s,
adds what is missing: x·y = u·v + x·s + y·r − r·s. An operand is lent once, however often it is
broadcast, and a whole sum takes one encryption.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from whosaw.primitives.encrypted import _link
from whosaw.primitives.encrypted._link import Cells, Evaluator, Holder, Link
from whosaw.primitives.paillier._groups import Group
from whosaw.primitives.paillier._kernels import Big
from whosaw.primitives.paillier._plain import Objects, Range, Shape, flat


def specification(x: Objects, y: Objects) -> Objects:
    return np.asarray((x * y).sum(axis=-1), object)


def bounds_of_dot(x: Cells, y: Cells) -> Range:
    count = np.broadcast_shapes(x.shape, y.shape)[-1]
    return x.bounds.times(y.bounds).times((count, count))


async def dot(link: Evaluator, x: Cells, y: Cells) -> Cells:
    x, bounds = replace(x, foreign=x.foreign or y.foreign), bounds_of_dot(x, y)
    if link.ideal:
        return await link.specified(specification, [x, y], bounds)
    r, s = await link.lend(x), await link.lend(y)
    group = x.group
    sums: list[Big] = []
    for run, rows in _rows(link, x.elements, y.elements, r, s):
        missing = await link.me.compute(_cross_terms, group, rows)
        sums += group.add(await link.answers(group, run), missing)
    return x.holding(sums, np.broadcast_shapes(x.shape, y.shape)[:-1], bounds)


async def help_dot(link: Holder, left: Shape, right: Shape) -> None:
    if link.ideal:
        return await link.specified()
    u, v = await link.borrow(left), await link.borrow(right)
    for _, rows in _rows(link, u, v):
        await link.answer(specification(*rows))
    return None


def _rows(link: Link, *arrays: Objects) -> Iterator[tuple[slice, list[Objects]]]:
    """Runs of results, each with its terms from every array as a matrix."""
    shape = (1, *np.broadcast_shapes(*(array.shape for array in arrays)))
    size = max(1, _link.CHUNK // max(1, shape[-1]))
    for run in link.runs("products", math.prod(shape[:-1]), size):
        places = np.unravel_index(np.arange(run.start, run.stop), shape[:-1])
        yield run, [np.broadcast_to(array, shape)[places] for array in arrays]


def _cross_terms(group: Group, rows: list[Objects]) -> list[Big]:
    x, y, r, s = rows
    if x.shape[1] == 1:
        terms = group.add(group.scale(flat(x), flat(s)), group.scale(flat(y), flat(r)))
    else:
        lines = zip(np.hstack([s, r]), np.hstack([x, y]), strict=True)
        terms = [group.combine(weights[None], bases[:, None])[0] for weights, bases in lines]
    return group.add(terms, group.embed(flat(-specification(r, s))))
