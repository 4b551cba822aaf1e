"""Weighted Slope One (Lemire and Maclachlan 2005) on the shared union of two shops' ratings.

    p[a, q] = Σ (R[u, q] − R[u, j] + R[a, j]) / Σ 1     over the users u and the items j ≠ q
                                                        where u rated both, and a rated j

Summing over j first gives each user u the weight W = C[a] · C[u] and the shift
D = R[a] · C[u] − C[a] · R[u]. The formula is the same with users and items swapped, and then W and
D are the textbook's counts and deviations. Whichever needs fewer rows is computed.
"""

from functools import partial
from typing import Any

import numpy as np

from whosaw import Cost, Party, RatingTable, World
from whosaw.primitives import Shared, Traffic
from whosaw_protocols.recommenders import _costs
from whosaw_protocols.recommenders._arithmetic import exact_product
from whosaw_protocols.recommenders._deployable import (
    Answers,
    Predict,
    answer,
    deployable,
    plain_answers,
)
from whosaw_protocols.recommenders._job import Ints, Queries
from whosaw_protocols.recommenders._neighbours import Neighbours, plain_sums, weighted_sums
from whosaw_protocols.recommenders._request import Holding, Request, ratings
from whosaw_protocols.recommenders._union import RING, Plain, Terms, Union

slope_one = deployable(
    "slope-one", "Two shops predict ratings by Slope One, and open nothing but the answers."
)


@slope_one.role("shop", holds=ratings, count=2)
async def shop(me: Party, table: RatingTable) -> Answers | None:
    return await answer(me, table, model)


@slope_one.ideal
def the_asker_learns_the_answers(world: World) -> dict[str, Answers]:
    return plain_answers(world, plain_model)


async def model(request: Request, union: Union, own: Holding) -> Predict:
    return partial(terms, union)


async def terms(union: Union, request: Request) -> Terms[Shared]:
    user, item = request.asked
    if _by_items(request.asked):
        total, evidence = (x.T for x in await _sums(union.transposed(), Queries(item.T, user.T)))
    else:
        total, evidence = await _sums(union, request.asked)
    itself = union.two.stack([union.level[user, item], union.rated[user, item]])
    surplus = await (itself * union.rated.sum(axis=0)[item])  # the terms for j = q
    evidence = (evidence - surplus[1]).assume(0, union.rated.size)
    return _damped(request, total - surplus[0], evidence)


async def _sums(union: Union, asked: Queries) -> tuple[Shared, Shared]:
    async def between(a: Ints, u: Ints) -> Shared:
        common, own, theirs = await union.overlaps(a, u)
        return union.two.stack([common, own - theirs])

    def mirrored(both: Shared) -> Shared:
        return union.two.stack([both[0].T, -both[1].T])

    async def weigh(both: Shared, _: Ints) -> tuple[Shared, Shared]:
        return both[0].assume(0, union.rated.shape[1]), both[1]

    return await weighted_sums(union, asked, Neighbours(between, mirrored, weigh))


def _by_items(asked: Queries) -> bool:
    return len(np.unique(asked.item)) < len(np.unique(asked.user))


@slope_one.costs
def costs(world: World, party: str) -> Cost:
    return _costs.cost(world, party, _stage)


def _stage(request: Request, traffic: Traffic) -> _costs.Stage:
    (user, item), top = request.asked, request.top_level
    users, items = len(request.pooled), len(request.params.items)
    swapped = items, users, Queries(item.T, user.T)
    sizes = _costs.Sizes.of(*swapped if _by_items(request.asked) else (users, items, request.asked))
    bits = (2 * users * items * top).bit_length() + 1
    received = _costs.profile_products(traffic, sizes, top, levels=False)
    received += _costs.sums(traffic, sizes, top, bits)
    received += traffic.product((sizes.answers, 1, 1, 2), bits=top.bit_length(), width=RING)
    return _costs.Stage(received, _costs.tile_memory(sizes, planes=2), bits)


def plain_model(request: Request, union: Holding) -> Terms[Plain]:
    (rated, level), (user, item) = union, request.asked

    def weigh(rows: Ints) -> tuple[Plain, Plain]:
        own, theirs = exact_product(level[rows], rated.T), exact_product(rated[rows], level.T)
        return exact_product(rated[rows], rated.T), own - theirs

    total, evidence = plain_sums(union, request.asked, weigh)
    raters = rated.sum(axis=0)[item]
    total, evidence = total - level[user, item] * raters, evidence - rated[user, item] * raters
    return _damped(request, total, evidence)


def _damped(request: Request, total: Any, evidence: Any) -> Terms[Any]:
    """(total + damping · mean) / (evidence + damping), in whole numbers."""
    damping, unit = request.damping.as_integer_ratio()
    return Terms(total * unit, evidence * 0 + damping, evidence * unit + damping, evidence)
