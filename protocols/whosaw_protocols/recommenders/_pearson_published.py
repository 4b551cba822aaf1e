"""Pearson's user-based filtering on two shops' overlapping ratings, after Memiş (2016, chapter 3).

The same parties learn the same values as in the thesis, which is much more than the predictions.
This is for study and audit, not for deployment.
"""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw import Cost, Message, Party, RatingTable, World
from whosaw.primitives import Encrypted, PaillierKey, paillier_bytes, paillier_key
from whosaw_protocols.recommenders._arithmetic import wide_enough
from whosaw_protocols.recommenders._job import (
    Ints,
    Queries,
    asker,
    other,
    queries,
    ratings,
    side,
)
from whosaw_protocols.recommenders._pearson import (
    Centred,
    Limits,
    dot_products,
    prediction_sums,
    predictions,
    weights,
)
from whosaw_protocols.recommenders._preprocessing import (
    DefaultVote,
    PublishedParams,
    Statistics,
    as_ratings,
    pooled,
)
from whosaw_protocols.recommenders._products import (
    Mixture,
    Product,
    Sums,
    open_cells,
    share_products,
)
from whosaw_protocols.recommenders._schemes import preparation_cost, prepare, prepared_in, published
from whosaw_protocols.recommenders._worlds import small_worlds, two_who_agree

MAX_USERS = 10_000
_QUERIES_A_BATCH = 32


class PearsonParams(PublishedParams, frozen=True, kw_only=True):
    default_vote: DefaultVote = "column"

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.users) > MAX_USERS:
            raise ValueError(f"{len(self.users):,} users are over the limit of {MAX_USERS:,}")


pearson_published = published(
    "pearson-published",
    PearsonParams,
    "Two shops' Pearson predictions as Memiş (2016) computes them, leaks included",
)
pearson_published.worlds(partial(small_worlds, two_who_agree))


class Operands(Message):
    """The asker's. Each has a row for every possible neighbour."""

    weights: Encrypted
    """A column for each user asked about."""
    votes: Encrypted
    """A column for each item asked about."""
    clone: Encrypted


@pearson_published.role("shop", holds=ratings, count=2)
async def shop(me: Party, table: RatingTable) -> list[float] | None:
    asking, asked, limits = me.name == asker(me), queries(me.params), Limits.of(me.params)
    key = await paillier_key(me)
    votes, statistics = await prepare(me, key, table)
    centred = Centred.of(votes, statistics)
    with me.step("PrivateSims"):
        held = weights(await private_sims(me, key, centred), statistics, limits)  # step 1
    sums = await me.compute(prediction_sums, held, centred, asked, limits)
    with me.progress("predicting", len(asked.user)) as advance:
        for batch in batches(asked):
            some = Queries(asked.user[batch], asked.item[batch])
            with me.step("PrivatePreds"):
                if asking:
                    sums[:, batch] += await ask(me, key, held, centred, some)  # step 11
                else:
                    await answer(me, held, centred, some, sums[:, batch])
            advance(len(batch))
    if not asking:
        return None
    return as_ratings(predictions(sums, asked, statistics, me.params), me.params)  # step 12


async def private_sims(me: Party, key: PaillierKey, centred: Centred) -> NDArray[Any]:
    """Leave each shop with every user's dot products with half of the users.

    With M = X_B X_Aᵀ they are M + Mᵀ, plus what each shop can work out alone. M says more than the
    thesis reveals, so it stays in shares.
    """
    size = len(me.params.users)
    [m] = await share_products(me, key, [centred.votes.T], mixture(me.params))
    share = m.holding(m.values + m.values.T + await me.compute(dot_products, centred))
    del m
    [dots] = await open_cells(me, [share], lambda holder: pairs_of(holder, size))
    me.note("similarities", dots)
    return dots


async def ask(me: Party, key: PaillierKey, held: Ints, centred: Centred, asked: Queries) -> Ints:
    """PrivatePreds at the asker: the part of each sum that it cannot work out alone."""
    peer, limits = other(me, me.name), Limits.of(me.params)
    mine, theirs = (neighbours(side(me, shop), len(held)) for shop in (me.name, peer))
    users, items = np.unique(asked.user), np.unique(asked.item)

    def encrypted(matrix: Ints, low: int, high: int) -> Encrypted:
        return key.encrypt(matrix, bounds=(low, high), **operand_packing(me.params))

    def operands() -> Operands:
        return Operands(
            encrypted(held[users, mine].T, 0, limits.weight),
            encrypted(centred.votes[theirs, items], -limits.vote, limits.vote),
            encrypted(centred.clone[theirs, items], 0, limits.clone),
        )

    await me.send(peer, await me.compute(operands))  # steps 4 and 5
    reply = await me.receive(peer, Sums)
    return np.array(await me.compute(reply.decrypted, key), wide_enough(limits.total))


async def answer(me: Party, held: Ints, centred: Centred, asked: Queries, own: Ints) -> None:
    """PrivatePreds at the other shop, steps 6 to 10."""
    peer = other(me, me.name)
    mine, theirs = (neighbours(side(me, shop), len(held)) for shop in (me.name, peer))
    users, user = np.unique(asked.user, return_inverse=True)
    items, item = np.unique(asked.item, return_inverse=True)
    given = await me.receive(peer, Operands)

    def total(plain: Ints, encrypted: Encrypted, local: Ints) -> Encrypted:
        by_their_weights = (plain[theirs, items].T @ given.weights)[item, user]
        by_my_weights = (held[users, mine] @ encrypted)[user, item]
        return by_their_weights + by_my_weights + local

    numerators = await me.compute(total, centred.votes, given.votes, own[0])
    await me.send(
        peer, Sums(numerators, await me.compute(total, centred.clone, given.clone, own[1]))
    )


def mixture(params: PearsonParams) -> Mixture:
    """M of `private_sims`."""
    limits = Limits.of(params)
    return Mixture(
        (len(params.items), len(params.users)),
        [(-limits.vote, limits.vote)],
        [Product({(0, 0): 1}, opens_within=(-limits.dot, limits.dot))],
    )


def operand_packing(params: PearsonParams) -> dict[str, Any]:
    limits = Limits.of(params)
    return {"largest": 2 * len(params.users) * limits.weight * limits.vote, "along": None}


def neighbours(holder: int, users: int) -> slice:
    """The users whose similarity to every other is given to shop 0 or 1."""
    return slice(users // 2, users) if holder else slice(0, users // 2)


def pairs_of(holder: int, users: int) -> NDArray[np.bool_]:
    pairs = np.zeros((users, users), np.bool_)
    pairs[:, neighbours(holder, users)] = True
    np.fill_diagonal(pairs, False)
    return pairs


def batches(asked: Queries) -> list[Ints]:
    """A batch costs its users times its items, so queries for one user go together."""
    order = np.lexsort((asked.item, asked.user))
    return [order[at : at + _QUERIES_A_BATCH] for at in range(0, len(order), _QUERIES_A_BATCH)]


@pearson_published.costs
def costs(world: World, name: str) -> Cost:
    if world.roles[name] != "shop":  # a dealer, which this protocol leaves idle
        return Cost()
    params, asked = world.params, queries(world.params)
    before = preparation_cost(world, name)
    model = mixture(params).cost(params.key_bits, side(world, name), opened=1 / 2)
    size, packing = partial(paillier_bytes, params.key_bits), operand_packing(params)
    if name == asker(world):
        sealed = 2 * size(asked.user.shape)
    else:
        widths = Counter(
            len(set(ids[batch].tolist()))
            for batch in batches(asked)
            for ids in (asked.user, asked.item, asked.item)
        )
        half = len(params.users) // 2
        sealed = sum(count * size((half, width), **packing) for width, count in widths.items())
    return Cost(
        memory=2 * before.memory + model.memory,  # the votes are also held centred
        received=before.received + model.received + sealed,
    )


@pearson_published.ideal
def the_asker_learns_the_predictions(world: World) -> dict[str, list[float]]:
    (centred, statistics), asked = pooled_in(world), queries(world.params)
    sums = whole_sums(centred, statistics, asked, Limits.of(world.params))
    return {
        asker(world): as_ratings(predictions(sums, asked, statistics, world.params), world.params)
    }


@pearson_published.discloses("similarities", to="shop")
def every_users_exact_similarity_to_half_of_the_users(world: World, learner: str) -> Any:
    held = pairs_of(side(world, learner), len(world.params.users))
    return dot_products(pooled_in(world)[0]) * held


@pearson_published.discloses("numerators-and-denominators", to="shop")
def both_terms_of_each_prediction(world: World, learner: str) -> Any:
    if learner != asker(world):
        return None
    return whole_sums(*pooled_in(world), queries(world.params), Limits.of(world.params))


def pooled_in(world: World) -> tuple[Centred, Statistics]:
    first, second = prepared_in(world).values()
    return Centred.of(pooled([first.votes, second.votes]), first.statistics), first.statistics


def whole_sums(centred: Centred, statistics: Statistics, asked: Queries, limits: Limits) -> Ints:
    everyone = weights(dot_products(centred), statistics, limits)
    return prediction_sums(everyone, centred, asked, limits)
