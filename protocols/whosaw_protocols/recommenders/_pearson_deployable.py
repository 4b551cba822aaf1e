"""User-based filtering with Pearson's similarity, on the shared union of two shops' ratings.

    w[a, u] = x[a] · x[u] / (‖x[a]‖ ‖x[u]‖)             x[u]: the user's levels less their mean
    p[a, q] = mean[a] + Σ w · x[u, q] / (Σ w + damping)      over the u ≠ a with w > 0 who rated q

With n a user's count, X = n · x is whole, so X[a] · X[u] and its sign are exact. All that is
rounded is two numbers for each user: v = unit / ‖X‖, and v times the user's mean. The weight
X[a] · X[u] · v[u] is then w · ‖X[a]‖ · unit, as precise for the faintest neighbour as for the
closest. The factor ‖X[a]‖ · unit cancels, once the damping is multiplied by it too.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from whosaw import Cost, Party, RatingTable, World
from whosaw.primitives import Shared, Traffic, runs
from whosaw_protocols.recommenders import _costs
from whosaw_protocols.recommenders._arithmetic import exact_product, wide_enough
from whosaw_protocols.recommenders._deployable import (
    Answers,
    Predict,
    answer,
    deployable,
    plain_answers,
)
from whosaw_protocols.recommenders._job import Ints
from whosaw_protocols.recommenders._neighbours import Neighbours, plain_sums, weighted_sums
from whosaw_protocols.recommenders._request import Holding, Request, ratings
from whosaw_protocols.recommenders._union import (
    RING,
    Plain,
    Terms,
    Union,
    at_once,
    summed_squares,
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


async def model(request: Request, union: Union, own: Holding) -> Predict:
    limits, top = Limits.of(request), request.top_level
    with union.me.step("profiles"):
        users = await profiles(request, union, own)
        if _centres_first(request, dealt=bool(union.me.parties("dealer"))):
            dots = partial(dots_of_centred, await centred(union, users))
        else:
            dots = partial(centred_dots, union, users)

    async def between(a: Ints, u: Ints) -> Shared:
        alike = await (await dots(a, u)).assume(-(limits.norm**2), limits.norm**2).maximum(0)
        return alike * ~np.eye(len(a), dtype=bool) if a is u else alike

    async def weigh(alike: Shared, u: Ints) -> tuple[Shared, Shared]:
        bounds = -limits.weight * top, limits.weight
        w, d = await alike.multiply(users.factors[:, None, u], bounds=bounds)
        return w.assume(0, bounds[1]), d.assume(bounds[0], 0)

    async def terms(part: Request) -> Terms[Shared]:
        neighbours = Neighbours(between, lambda alike: alike.T, weigh)
        return _damped(part, *await weighted_sums(union, part.asked, neighbours), users.norms)

    return terms


async def profiles(request: Request, union: Union, own: Holding) -> Profiles:
    (me, two, rated, level), limits, top = union, Limits.of(request), request.top_level
    counts, sums = rated.sum(axis=1), level.sum(axis=1)
    counts, sums = await counts.in_ring(64), await sums.in_ring(64)
    spread = await (counts * await summed_squares(me, two, own, top)) - await (sums * sums)
    squared = (await (counts * spread)).assume(0, limits.norm**2)
    norms = await (squared * limits.fine**2).sqrt(fraction=0) + 1
    above = two.constant(limits.unit * limits.fine)
    v = await above.divide(norms, fraction=0, clip=(0, limits.unit))
    v_mean = await (await (v * sums)).divide(counts, fraction=0, clip=(0, limits.unit * top))
    return Profiles(counts, sums, norms, two.stack([v, -v_mean]))


async def centred_dots(union: Union, users: Profiles, a: Ints, u: Ints) -> Shared:
    """X[a] · X[u], where X = n · R − s · C.

    Centring comes last, so that the long products are of small numbers in narrow rings.
    """
    (n, s), (common, own, theirs) = users[:2], await union.overlaps(a, u)
    products = await (union.level[a] @ union.level[u].T)
    by_level, by_rated = union.two.stack([products, theirs]), union.two.stack([own, common])
    level_dot_x, rated_dot_x = await (by_level * n[u]) - await (by_rated * s[u])
    return await (level_dot_x * n[a, None]) - await (rated_dot_x * s[a, None])


def _centres_first(request: Request, *, dealt: bool) -> bool:
    """A dealer's products cost little more for large numbers, so one of X can replace four."""
    return dealt and 8 * len(np.unique(request.asked.user)) >= len(request.params.items)


async def centred(union: Union, users: Profiles) -> Shared:
    """X."""
    (me, two, rated, level), parts = union, []
    n, s = [await column[:, None].in_ring(RING) for column in users[:2]]
    for rows in runs(me, "users", len(rated), at_once(4 * rated.shape[1])):
        x = await (n[rows] * level[rows]) - await (s[rows] * rated[rows])
        parts.append(await x.in_ring(64))
    return two.concatenate(parts)


async def dots_of_centred(x: Shared, a: Ints, u: Ints) -> Shared:
    return await (x[a] @ x[u].T)


@pearson.costs
def costs(world: World, party: str) -> Cost:
    return _costs.cost(world, party, _stage, _once)


def _once(request: Request, traffic: Traffic, asker: str) -> tuple[float, float]:
    limits, users, items = Limits.of(request), len(request.pooled), len(request.params.items)
    unit, top = limits.unit.bit_length(), request.top_level
    squares = (items * top**2).bit_length() + 1
    received = traffic.product((users, 1, items, 1), bits=1, width=squares, holder=asker)
    received += traffic.divide(users, bits=3 * unit // 2, digits=unit)  # costs what the root does
    received += traffic.divide(users, bits=2 * unit, digits=unit)
    received += traffic.divide(users, bits=unit + items.bit_length(), digits=unit)
    if not _centres_first(request, dealt=traffic.dealt):
        return received, 0
    received += 2 * traffic.product((users, 1, 1, items), bits=top.bit_length(), width=RING)
    return received + traffic.widen(users * items), 8 * users * items


def _stage(request: Request, traffic: Traffic) -> _costs.Stage:
    limits, top, items = Limits.of(request), request.top_level, len(request.params.items)
    sizes = _costs.Sizes.of(len(request.pooled), items, request.asked)
    tiles, received = sizes.tiles(), 0.0
    if _centres_first(request, dealt=traffic.dealt):
        for count, a, u, _ in tiles:
            received += count * (traffic.product((1, a, items, u), bits=1) + traffic.widen(a * u))
    else:
        received = _costs.profile_products(traffic, sizes, top, levels=True)
        for count, a, u, _ in tiles:
            for shape in ((u, 1, 1, 2 * a), (a, 1, 1, u)):
                received += 2 * count * traffic.product(shape, bits=items.bit_length())
    pairs = sum(count * a * u for count, a, u, _ in tiles)
    received += traffic.compare(pairs, 2 * limits.norm.bit_length()) + traffic.select(pairs)
    received += traffic.product((sizes.users, 2, 1, sizes.rows), bits=limits.unit.bit_length())
    bits = (2 * sizes.users * limits.weight * top).bit_length() + 1
    received += _costs.sums(traffic, sizes, top, bits)
    return _costs.Stage(received, _costs.tile_memory(sizes, planes=1), bits)


def plain_model(request: Request, union: Holding) -> Terms[Plain]:
    limits, (rated, level) = Limits.of(request), union
    counts, sums = rated.sum(axis=1), level.sum(axis=1)
    centred = counts[:, None] * level - sums[:, None] * rated
    n, s = counts.astype(object), sums.astype(object)
    squared = n * (n * np.einsum("uj,uj->u", level, level, dtype=np.int64) - s * s)
    norms = np.array([math.isqrt(value * limits.fine**2) + 1 for value in squared], object)
    v = np.minimum(limits.unit * limits.fine // norms, limits.unit)
    kind = wide_enough(limits.weight * request.top_level)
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
