"""Slope One on two shops' overlapping ratings, as Memiş (2016, chapter 4) gives it.

The same parties learn the same values as in the thesis, which is much more than the predictions.
This is for study and audit, not for deployment.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw import Cost, Message, Party, RatingTable, World
from whosaw.primitives import Encrypted, PaillierKey, paillier_bytes, paillier_key
from whosaw_protocols.recommenders._job import (
    Ints,
    Queries,
    asker,
    other,
    queries,
    ratings,
    side,
)
from whosaw_protocols.recommenders._preprocessing import (
    PublishedParams,
    Votes,
    as_ratings,
    pooled,
    top_tick,
    user_means,
)
from whosaw_protocols.recommenders._products import (
    Mixture,
    Product,
    Sums,
    open_cells,
    share_products,
)
from whosaw_protocols.recommenders._schemes import preparation_cost, prepare, prepared_in, published
from whosaw_protocols.recommenders._slope_one import (
    Deviations,
    deviations,
    prediction_sums,
    quotients,
)
from whosaw_protocols.recommenders._slope_one_attack import PARTIAL_SUMS, solve_partial_sums
from whosaw_protocols.recommenders._worlds import newcomers, small_worlds


class SlopeOneParams(PublishedParams, frozen=True, kw_only=True):
    @property
    def preprocesses(self) -> bool:
        """The ultimate scheme has no use for means (section 4.2)."""
        return not self.removes_overlaps


slope_one_published = published(
    "slope-one-published",
    SlopeOneParams,
    "Two shops' Slope One predictions as Memiş (2016) computes them, leaks included",
)
slope_one_published.worlds(functools.partial(small_worlds, newcomers))
slope_one_published.attack(solve_partial_sums)

R, C = 0, 1  # a shop's factors: its ratings, and their binary clone
_ITEMS_A_BATCH = 100


class HeldDeviations(Message):
    """A row for each partner item, and a column for each item asked about."""

    num: Encrypted
    card: Encrypted


@slope_one_published.role("shop", holds=ratings, count=2)
async def shop(me: Party, table: RatingTable) -> list[float] | None:
    asking, asked = me.name == asker(me), queries(me.params)
    key = await paillier_key(me)
    votes, statistics = await prepare(me, key, table)
    means = user_means(statistics, me.params)
    with me.step("PrivateDevs"):
        held = await private_devs(me, key, votes)
    sums = np.zeros((2, len(asked.item)), np.int64)
    with me.progress("predicting", len(asked.item)) as advance:
        for batch in batches(asked):
            with me.step("PrivatePreds"):
                some = Queries(asked.user[batch], asked.item[batch])
                sums[:, batch] = await private_preds(me, key, votes, held, some)
            advance(len(batch))
    return as_ratings(quotients(sums, asked, means), me.params) if asking else None


async def private_devs(me: Party, key: PaillierKey, votes: Votes) -> Deviations:
    """Leave each shop with num and card for half of the pairs of items.

    With M = R_Bᵀ C_A − C_Bᵀ R_A and N = C_Bᵀ C_A, num is M − Mᵀ and card is N + Nᵀ, plus what each
    shop can work out alone. M and N say more than the thesis reveals, so they stay in shares.
    """
    m, n = await share_products(me, key, list(votes), mixture(me.params))
    own, size = await me.compute(deviations, votes), len(me.params.items)
    shares = [
        m.holding(m.values - m.values.T + own.num),
        n.holding(n.values + n.values.T + own.card),
    ]
    del m, n, own
    num, card = await open_cells(me, shares, lambda shop: np.triu(pairs_of(shop, size)))
    me.note("deviations", {"num": num, "card": card})
    return Deviations(num - num.T, card + card.T)


async def private_preds(
    me: Party, key: PaillierKey, votes: Votes, held: Deviations, asked: Queries
) -> Ints:
    """The thesis's steps 2 to 7. The asker ends with the predictions' whole sums."""
    peer, items = other(me, me.name), np.unique(asked.item)
    sums = prediction_sums(held, votes, asked)  # step 2

    await me.send(peer, await me.compute(encrypt_held, me, key, held, items))  # step 3
    theirs = await me.receive(peer, HeldDeviations)
    crossed = await me.compute(apply_votes, theirs, votes, asked, partners(me, peer, items))

    async def decrypted() -> Ints:
        reply = await me.receive(peer, Sums)
        return np.array(await me.compute(reply.decrypted, key), np.int64)

    if me.name == asker(me):
        await me.send(peer, crossed)  # step 4
        return sums + await decrypted()  # step 7
    partial = await decrypted()  # step 5
    me.note(PARTIAL_SUMS, [*asked, held.num[items], held.card[items], partial], keep=True)
    sums += partial
    totals = Sums(crossed.numerators + sums[0], crossed.denominators + sums[1])
    await me.send(peer, totals)  # step 6
    return sums


def encrypt_held(me: Party, key: PaillierKey, held: Deviations, items: Ints) -> HeldDeviations:
    (most_num, most_card), packing = deviation_bounds(me.params), held_packing(me.params)
    cells = np.ix_(items, partners(me, me.name, items))
    return HeldDeviations(
        key.encrypt(held.num[cells].T, bounds=(-most_num, most_num), **packing),
        key.encrypt(held.card[cells].T, bounds=(0, most_card), **packing),
    )


def apply_votes(theirs: HeldDeviations, votes: Votes, asked: Queries, columns: Ints) -> Sums:
    """`prediction_sums` of the other shop's encrypted deviations and this shop's votes."""
    users, user = np.unique(asked.user, return_inverse=True)
    _, item = np.unique(asked.item, return_inverse=True)
    ticks, rated = (matrix[np.ix_(users, columns)] for matrix in votes)
    numerators, denominators = rated @ theirs.num + ticks @ theirs.card, rated @ theirs.card
    return Sums(numerators[user, item], denominators[user, item])


def deviation_bounds(params: SlopeOneParams) -> tuple[int, int]:
    """Of |num| and of card. A user with both items at both shops counts four times."""
    most_card = 4 * len(params.users)
    return most_card * top_tick(params), most_card


def mixture(params: SlopeOneParams) -> Mixture:
    """M and N of `private_devs`."""
    most_num, most_card = deviation_bounds(params)
    return Mixture(
        (len(params.users), len(params.items)),
        [(0, top_tick(params)), (0, 1)],
        [
            Product({(R, C): 1, (C, R): -1}, opens_within=(-most_num, most_num)),
            Product({(C, C): 1}, opens_within=(0, most_card)),
        ],
    )


def held_packing(params: SlopeOneParams) -> dict[str, Any]:
    """A prediction's sums have two terms an item, from each of two shops."""
    return {"largest": 4 * deviation_bounds(params)[0] * len(params.items), "along": None}


def batches(asked: Queries) -> list[Ints]:
    """The queries, in groups whose items are all even or all odd, and so have the same partners."""
    groups = []
    for parity in (0, 1):
        items = np.unique(asked.item[asked.item % 2 == parity])
        for start in range(0, len(items), _ITEMS_A_BATCH):
            groups.append(np.flatnonzero(np.isin(asked.item, items[start:][:_ITEMS_A_BATCH])))
    return groups


def pairs_of(shop: int, size: int) -> NDArray[np.bool_]:
    """The pairs of different items that shop 0 or 1 holds: they are dealt out alternately."""
    odd = np.arange(size) % 2 == 1
    return np.asarray(((odd[:, None] ^ odd) == shop) & ~np.eye(size, dtype=bool))


def partners(cast: Party | World, holder: str, items: Ints) -> Ints:
    """The items whose pairs with a batch's `items` are dealt to `holder`."""
    return np.arange((items[0] + side(cast, holder)) % 2, len(cast.params.items), 2)


@slope_one_published.costs
def costs(world: World, name: str) -> Cost:
    if world.roles[name] != "shop":  # a dealer, which this protocol leaves idle
        return Cost()
    params, asked = world.params, queries(world.params)
    before = preparation_cost(world, name)
    model = mixture(params).cost(params.key_bits, side(world, name), opened=1 / 4)
    sealed = paillier_bytes(params.key_bits, asked.item.shape)
    for batch in batches(asked):
        items = np.unique(asked.item[batch])
        shape = len(partners(world, other(world, name), items)), len(items)
        sealed += paillier_bytes(params.key_bits, shape, **held_packing(params))
    return Cost(
        memory=before.memory + model.memory, received=before.received + model.received + 2 * sealed
    )


@slope_one_published.ideal
def the_asker_learns_the_predictions(world: World) -> dict[str, list[float]]:
    prepared, asked = prepared_in(world), queries(world.params)
    sums = whole_sums({shop: own.votes for shop, own in prepared.items()}, asked)
    means = user_means(prepared[asker(world)].statistics, world.params)
    return {asker(world): as_ratings(quotients(sums, asked, means), world.params)}


@slope_one_published.discloses("deviations", to="shop")
def exact_deviations_and_counts_for_half_of_the_item_pairs(world: World, learner: str) -> Any:
    return list(held_by(world, learner, votes_in(world)))


@slope_one_published.discloses("partial-sums", to="shop")
def sums_of_the_askers_ratings_under_known_weights(world: World, learner: str) -> Any:
    if learner == asker(world):
        return None
    votes = votes_in(world)
    held = held_by(world, learner, votes)
    return prediction_sums(held, votes[asker(world)], queries(world.params))


@slope_one_published.discloses("numerators-and-denominators", to="shop")
def both_terms_of_each_prediction(world: World, learner: str) -> Any:
    return whole_sums(votes_in(world), queries(world.params)) if learner == asker(world) else None


def votes_in(world: World) -> dict[str, Votes]:
    return {shop: own.votes for shop, own in prepared_in(world).items()}


def whole_sums(votes: dict[str, Votes], asked: Queries) -> Ints:
    both = pooled(votes.values())
    return prediction_sums(deviations(both), both, asked)


def held_by(world: World, holder: str, votes: dict[str, Votes]) -> Deviations:
    pairs = pairs_of(side(world, holder), len(world.params.items))
    return deviations(pooled(votes.values())).only(pairs)
