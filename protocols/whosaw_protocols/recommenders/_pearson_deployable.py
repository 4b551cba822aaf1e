"""User-based filtering with Pearson's similarity, on the shared union of two shops' ratings.

    w[a, u] = x[a] · x[u] / (‖x[a]‖ ‖x[u]‖)             x[u]: the user's levels less their mean
    p[a, q] = mean[a] + Σ w · x[u, q] / (Σ w + damping)      over the u ≠ a with w > 0 who rated q

With n a user's count, X = n · x is whole, so X[a] · X[u] and its sign are exact. All that is
rounded is two numbers for each user: v = unit / ‖X‖, and v times the user's mean. The weight
X[a] · X[u] · v[u] is then w · ‖X[a]‖ · unit, as precise for the faintest neighbour as for the
closest. The factor ‖X[a]‖ · unit cancels, once the damping is multiplied by it too.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from whosaw import Party, RatingTable, World
from whosaw.primitives import Shared
from whosaw_protocols.recommenders._arithmetic import exact_product, wide_enough
from whosaw_protocols.recommenders._deployable import Answers, answer, deployable, plain_answers
from whosaw_protocols.recommenders._job import Ints
from whosaw_protocols.recommenders._request import Holding, Request, ratings
from whosaw_protocols.recommenders._union import (
    Plain,
    Terms,
    Union,
    merged,
    plain_sums,
    weighted_sums,
)

GUARD = 16
"""Weights are this many times finer than a tick is of the scale: an eighth of a tick is lost."""

pearson = deployable(
    "pearson", "Two shops predict ratings from similar users, and open nothing but the answers."
)


@pearson.role("shop", holds=ratings, count=2)
async def shop(me: Party, table: RatingTable) -> Answers | None:
    return await answer(me, table, model)


@pearson.ideal
def the_asker_learns_the_answers(world: World) -> dict[str, Answers]:
    return plain_answers(world, plain_model)


class Limits(NamedTuple):
    """Public bounds, far tighter than intervals would give, and the scales that follow."""

    norm: int
    """Of any X: half of the items at each end of the scale."""
    fine: int
    """Norms are taken to one part in this many, and each v is about this or more."""
    unit: int
    weight: int
    """By Cauchy and Schwarz."""

    @classmethod
    def of(cls, request: Request) -> "Limits":
        norm = math.isqrt(len(request.params.items) ** 3 * request.top_level**2 // 4) + 1
        low, high = request.tick_range
        fine = GUARD * (high - low)
        return cls(norm, fine, norm * fine, norm**2 * fine)


class Profiles(NamedTuple):
    """Shared, for each user."""

    counts: Shared
    sums: Shared
    norms: Shared
    """‖X‖ · fine, rounded up."""
    factors: Shared
    """v, stacked on −v · mean."""


async def model(request: Request, union: Union, own: Holding) -> Terms[Shared]:
    limits = Limits.of(request)
    with union.me.step("profiles"):
        users = await profiles(request, union, own)

    async def weigh(ordered: Union, count: int, user: Ints) -> Shared:
        dots = await centred_dots(ordered, count, users.counts[user], users.sums[user])
        dots = await dots.assume(-(limits.norm**2), limits.norm**2).maximum(0)
        neighbours = dots * np.not_equal.outer(range(count), range(len(user)))
        weights = await (neighbours * users.factors[:, None, user])
        return await weights.assume(-limits.weight * request.top_level, limits.weight).in_ring(64)

    total, evidence = await weighted_sums(union, request.asked, weigh)
    return _damped(request, total, evidence.assume(0, evidence.bounds[1]), users.norms)


async def profiles(request: Request, union: Union, own: Holding) -> Profiles:
    (me, two, rated, level), limits, top = union, Limits.of(request), request.top_level
    counts, sums = rated.sum(axis=1), level.sum(axis=1)
    _, squares = await merged(me, two, [own.rated, own.level.astype(np.int32) ** 2], top**2)
    spread = await (counts * squares.sum(axis=1)) - await (sums * sums)
    squared = (await (counts * spread)).assume(0, limits.norm**2)
    norms = await (squared * limits.fine**2).sqrt(fraction=0) + 1
    above = two.constant(limits.unit * limits.fine)
    v = await above.divide(norms, fraction=0, clip=(0, limits.unit))
    v_mean = await (await (v * sums)).divide(counts, fraction=0, clip=(0, limits.unit * top))
    return Profiles(counts, sums, norms, two.stack([v, -v_mean]))


async def centred_dots(union: Union, count: int, n: Shared, s: Shared) -> Shared:
    """X[a] · X[u] for the first `count` users a, where X = n · R − s · C.

    Centring comes last, so that the long products are of small numbers in narrow rings.
    """
    common = await union.symmetric(union.rated, count)
    products = await union.symmetric(union.level, count)
    own, theirs = await union.crossed(count)
    by_level, by_rated = union.two.stack([products, theirs]), union.two.stack([own, common])
    level_dot_x, rated_dot_x = await (by_level * n) - await (by_rated * s)
    return await (level_dot_x * n[:count, None]) - await (rated_dot_x * s[:count, None])


def plain_model(request: Request, union: Holding) -> Terms[Plain]:
    limits, (rated, level) = Limits.of(request), union
    counts, sums = rated.sum(axis=1), level.sum(axis=1)
    centred = counts[:, None] * level - sums[:, None] * rated
    n, s = counts.astype(object), sums.astype(object)
    squared = n * (n * np.einsum("uj,uj->u", level, level, dtype=np.int64) - s * s)
    norms = np.array([math.isqrt(value * limits.fine**2) + 1 for value in squared], object)
    v = np.minimum(limits.unit * limits.fine // norms, limits.unit)
    kind = wide_enough(len(rated) * limits.weight * request.top_level)
    v, v_mean = v.astype(kind), (v * s // np.maximum(n, 1)).astype(kind)

    def weigh(rows: Ints) -> tuple[Plain, Plain]:
        dots = np.maximum(exact_product(centred[rows], centred.T), 0).astype(kind)
        dots[np.arange(len(rows)), rows] = 0
        return dots * v, -dots * v_mean

    return _damped(request, *plain_sums(union, request.asked, weigh), norms)


def _damped(request: Request, total: Any, evidence: Any, norms: Any) -> Terms[Any]:
    """mean + total / (evidence + damping · ‖X[a]‖ · unit), in whole numbers."""
    damping, per = request.damping.as_integer_ratio()
    weight = evidence * per + norms[request.asked.user] * (damping * Limits.of(request).norm)
    return Terms(total * per, weight, weight, evidence)
