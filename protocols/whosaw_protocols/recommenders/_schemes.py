"""What both published recommenders do before they build a model, and what that discloses."""

from typing import Any, NamedTuple

from whosaw import Cost, Party, Protocol, RatingTable, World
from whosaw.primitives import PaillierKey
from whosaw_protocols.recommenders._draft import draft_recommender
from whosaw_protocols.recommenders._job import other, prediction_table
from whosaw_protocols.recommenders._overlaps import (
    halves,
    match_and_remove,
    matching_traffic,
    overlaps_found,
    without,
)
from whosaw_protocols.recommenders._preprocessing import (
    PublishedParams,
    Statistics,
    Votes,
    exchange_statistics,
    filled,
    filled_in,
)


class Prepared(NamedTuple):
    """What a shop takes into the model."""

    votes: Votes
    statistics: Statistics
    """Over both shops' votes, or with no preprocessing over this shop's ratings."""


async def prepare(me: Party, key: PaillierKey, table: RatingTable) -> Prepared:
    """Figures 3.2 and 4.1, up to the model."""
    with me.step("preprocessing"):
        votes = await me.compute(filled, me, table)
        statistics = Statistics.of(votes)
        if me.params.preprocesses:
            statistics += await exchange_statistics(me, statistics)
    if me.params.removes_overlaps:
        with me.step("MatchAndRemove"):
            votes = await match_and_remove(me, key, table)
    return Prepared(votes, statistics)


def prepared_in(world: World) -> dict[str, Prepared]:
    """What `prepare` gives each shop."""
    votes = filled_in(world)
    statistics = {shop: Statistics.of(own) for shop, own in votes.items()}
    if world.params.preprocesses:
        first, second = statistics.values()
        statistics = dict.fromkeys(votes, first + second)
    if world.params.removes_overlaps:
        votes = {shop: without(world.inputs[shop], overlaps_found(world, shop)) for shop in votes}
    return {shop: Prepared(votes[shop], statistics[shop]) for shop in votes}


def preparation_cost(world: World, shop: str) -> Cost:
    """A shop keeps two matrices of votes, and receives three statistics for each user."""
    params, users = world.params, len(world.params.users)
    matching = matching_traffic(world, shop) if params.removes_overlaps else 0
    return Cost(
        memory=2 * 8 * users * len(params.items),
        received=3 * 8 * users * params.preprocesses + matching,
    )


def published(name: str, params: type[PublishedParams], summary: str) -> Protocol:
    """A protocol with all that follows from calling `prepare`."""
    protocol = Protocol(name, params=params, summary=summary)
    protocol.drafts(draft_recommender)
    protocol.listings(prediction_table)
    protocol.measure(overlaps)
    protocol.measure(lone_votes)
    protocol.discloses("user-statistics", to="shop", when=lambda p: p.preprocesses)(
        each_users_count_sum_and_sum_of_squares_at_the_other_shop
    )
    protocol.discloses("overlaps", to="shop", when=lambda p: p.removes_overlaps)(
        which_cells_in_one_half_both_shops_have_rated
    )
    protocol.discloses("rating-counts", to=["shop", "network"], when=lambda p: p.removes_overlaps)(
        how_many_ratings_each_shop_has_in_each_half
    )
    return protocol


def each_users_count_sum_and_sum_of_squares_at_the_other_shop(world: World, learner: str) -> Any:
    theirs = Statistics.of(filled_in(world)[other(world, learner)])
    return [theirs.counts, theirs.sums, theirs.squares]


def which_cells_in_one_half_both_shops_have_rated(world: World, learner: str) -> Any:
    return overlaps_found(world, learner).tolist()


def how_many_ratings_each_shop_has_in_each_half(world: World) -> Any:
    return [len(half) for shop in world.parties("shop") for half in halves(world.inputs[shop])]


def overlaps(world: World) -> float:
    """Table 3.1: of the cells with a vote at either shop, the percentage with one at both."""
    first, second = (votes.rated for votes in filled_in(world).values())
    return 100 * int((first & second).sum()) / max(1, int((first | second).sum()))


def lone_votes(world: World) -> float:
    """How many users' sums at the first shop are nothing but one true rating."""
    shop = world.parties("shop")[0]
    lone = Statistics.of(filled_in(world)[shop]).counts == 1
    return float(lone[world.inputs[shop].user].sum())
