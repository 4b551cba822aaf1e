"""What both deployable recommenders do around their model: pool, divide, and open the answer."""

from collections.abc import Awaitable, Callable
from typing import Any

import numpy as np

from whosaw import Party, Protocol, RatingTable, World
from whosaw.primitives import Shared, intersect, pair, plain_intersection, runs
from whosaw_protocols.recommenders._decoys import decoy_customers
from whosaw_protocols.recommenders._draft import draft_recommender
from whosaw_protocols.recommenders._job import Id, asker, other
from whosaw_protocols.recommenders._request import (
    DeployableParams,
    Holding,
    Request,
    answer_table,
    small_requests,
)
from whosaw_protocols.recommenders._union import (
    QUOTIENT,
    Plain,
    Terms,
    Union,
    at_once,
    merged,
    plain_union,
    users_at_once,
)

Predict = Callable[[Request], Awaitable[Terms[Shared]]]
"""Takes a part of the request."""
Model = Callable[[Request, Union, Holding], Awaitable[Predict]]
"""Also takes this shop's own part of the union."""
PlainModel = Callable[[Request, Holding], Terms[Plain]]
Answers = list[float] | list[list[Id]]


def deployable(name: str, summary: str) -> Protocol:
    """A protocol with all that follows from calling `answer`."""
    protocol = Protocol(name, params=DeployableParams, summary=summary)
    protocol.worlds(small_requests)
    protocol.listings(answer_table)
    protocol.drafts(draft_recommender)
    protocol.attack(decoy_customers)
    protocol.discloses(
        "shared-users", to=("shop", "dealer", "network"), when=lambda p: p.users == "shared"
    )(shared_users)
    return protocol


def shared_users(world: World, learner: str) -> Any:
    """How many customers each shop has and how many take part; to a shop, which are at both."""
    common = _common_users(world)
    counts = [len(world.inputs[shop].users) for shop in world.parties("shop")]
    rows = len(Request.of(world.params, common).pooled)
    return counts, rows, common if learner in world.parties("shop") else None


async def answer(me: Party, table: RatingTable, model: Model) -> Answers | None:
    asks, common = me.name == asker(me), []
    if me.params.users == "shared":
        with me.step("shared users"):
            common = await intersect(me, other(me, me.name), table.users) or []
    request = Request.of(me.params, common)
    if not request.asked.user.size:
        return [] if asks else None
    two, own = await pair(me), request.holding(table)
    with me.step("union"):
        contribution = request.contribution(own)
        union = await merged(me, two, contribution, request.top_level)
    with me.step("model"):
        predict = await model(request, union, contribution)
    opened = []
    for rows in runs(me, "users", len(request.asked.user), users_at_once(request)):
        with me.step("model"):
            terms = await predict(part := request.part(rows))
        with me.step("answers"):
            opened += await _open_answers(part, union, terms, own)
    if not asks:
        return None
    if me.params.top:
        return request.recommendations(np.concatenate(opened), own)
    return request.predictions(np.concatenate(opened))


async def _open_answers(
    request: Request, union: Union, terms: Terms[Shared], own: Holding
) -> list[Any]:
    """The one thing that is opened: ticks, or for the top N the places of the greatest."""
    me, two, user, top = union.me, union.two, request.asked.user, request.params.top
    counts, sums = union.rated.sum(axis=1)[user], union.level.sum(axis=1)[user]
    fallbacks = await two.input(asker(me), request.fallbacks(own), bounds=request.tick_range)
    opened, width = [], QUOTIENT * terms.total.size // len(user)
    for at in runs(me, "answers", len(user), at_once(width)):
        total, pull, weight, evidence = (term[at] for term in terms)
        above, below = request.in_ticks(
            await (total * counts[at]) + await (pull * sums[at]), await (weight * counts[at])
        )
        blank = await (evidence == 0)
        below = (below + blank).assume(1, below.bounds[1] + 1)
        ticks = await above.divide(below, fraction=0, nearest=True, clip=request.tick_range)
        result = await blank.select(fallbacks[at], ticks)
        if top:
            seen = await two.input(asker(me), own.rated[user[at, 0]], bounds=(False, True))
            scores = await seen.select(request.tick_range[0] - 1, result)
            result = await scores.top(min(top.n, scores.shape[1]))
        opened.append(await result.open(to=asker(me)))
    return opened


def plain_answers(world: World, model: PlainModel) -> dict[str, Answers]:
    shop, top = asker(world), world.params.top
    request = Request.of(world.params, _common_users(world))
    if not (user := request.asked.user).size:
        return {shop: []}
    own, theirs = (request.holding(world.inputs[name]) for name in (shop, other(world, shop)))
    union = request.contribution(plain_union(own, theirs))
    total, pull, weight, evidence = model(request, union)
    counts, sums = (plane.sum(axis=1)[user].astype(object) for plane in union)
    blank = evidence == 0
    ticks = request.nearest_ticks(total * counts + pull * sums, weight * counts + blank)
    ticks = np.where(blank, request.fallbacks(own), ticks)
    if not top:
        return {shop: request.predictions(ticks)}
    scores = np.where(own.rated[user[:, 0]], -1, ticks - request.tick_range[0]).astype(np.int64)
    return {shop: request.recommendations(np.argsort(-scores, kind="stable")[:, : top.n], own)}


def _common_users(world: World) -> list[Id]:
    if world.params.users != "shared":
        return []
    return plain_intersection(*(world.inputs[shop].users for shop in world.parties("shop")))
