"""Weighted Slope One (Lemire and Maclachlan 2005) on the shared union of two shops' ratings.

    p[a, q] = Σ (R[u, q] − R[u, j] + R[a, j]) / Σ 1     over the users u and the items j ≠ q
                                                        where u rated both, and a rated j

Summing over j first gives each user u the weight W = C[a] · C[u] and the shift
D = R[a] · C[u] − C[a] · R[u]. The formula is the same with users and items swapped, and then W and
D are the textbook's counts and deviations. Whichever needs fewer rows is computed.
"""

from typing import Any

import numpy as np

from whosaw import Party, RatingTable, World
from whosaw.primitives import Shared
from whosaw_protocols.recommenders._arithmetic import exact_product
from whosaw_protocols.recommenders._deployable import Answers, answer, deployable, plain_answers
from whosaw_protocols.recommenders._job import Ints, Queries
from whosaw_protocols.recommenders._request import Holding, Request, ratings
from whosaw_protocols.recommenders._union import Plain, Terms, Union, plain_sums, weighted_sums

slope_one = deployable(
    "slope-one", "Two shops predict ratings by Slope One, and open nothing but the answers."
)


@slope_one.role("shop", holds=ratings, count=2)
async def shop(me: Party, table: RatingTable) -> Answers | None:
    return await answer(me, table, model)


@slope_one.ideal
def the_asker_learns_the_answers(world: World) -> dict[str, Answers]:
    return plain_answers(world, plain_model)


async def model(request: Request, union: Union, own: Holding) -> Terms[Shared]:
    user, item = request.asked

    async def weigh(ordered: Union, count: int, _: Ints) -> Shared:
        common = await ordered.symmetric(ordered.rated, count)
        own, theirs = await ordered.crossed(count)
        return union.two.stack([common, own - theirs])

    if len(np.unique(item)) < len(np.unique(user)):
        sums = await weighted_sums(union.transposed(), Queries(item.T, user.T), weigh)
        total, evidence = (part.T for part in sums)
    else:
        total, evidence = await weighted_sums(union, request.asked, weigh)
    itself = union.two.stack([union.level[user, item], union.rated[user, item]])
    surplus = await (itself * union.rated.sum(axis=0)[item])  # the terms for j = q
    evidence = (evidence - surplus[1]).assume(0, union.rated.size)
    return _damped(request, total - surplus[0], evidence)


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
