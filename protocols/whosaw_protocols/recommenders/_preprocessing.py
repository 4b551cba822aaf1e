"""The thesis's preprocessing (section 3.4.1): default votes, then each user's statistics.

Ratings are counted in ticks above the bottom of the scale, so that all arithmetic is exact.
"""

from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from whosaw import Message, Party, Random, RatingTable, World
from whosaw_protocols.recommenders._job import Ints, RecommenderParams, other, ratings

TICKS = 100
"""In one step of the scale. A default vote is rounded to a whole tick."""

_COINS = "default votes"


class PublishedParams(RecommenderParams, frozen=True, kw_only=True):
    scheme: Literal["plain"] = "plain"
    theta: float = 20
    """The level of filling: a shop adds up to this many default votes for every 100 ratings."""
    default_vote: Literal["row", "column", "overall"] = "row"
    """Which mean of a shop's own ratings fills a cell: the user's, the item's, or that of all."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.theta <= 100:
            raise ValueError(f"theta is a percentage from 0 to 100, not {self.theta:g}")


class Votes(NamedTuple):
    """Two matrices of users by items, both 0 where there is no vote."""

    ticks: Ints
    rated: Ints
    """The thesis's binary clone."""


class Statistics(Message):
    """For each user, over one shop's votes."""

    counts: Ints
    sums: Ints
    squares: Ints

    @classmethod
    def of(cls, votes: Votes) -> "Statistics":
        return cls(votes.rated.sum(axis=1), votes.ticks.sum(axis=1), (votes.ticks**2).sum(axis=1))


def top_tick(params: RecommenderParams) -> int:
    return (ratings(params).levels - 1) * TICKS


def as_ratings(ticks: list[Fraction], params: RecommenderParams) -> list[float]:
    domain = ratings(params)
    return [float(domain.low + value * domain.step / TICKS) for value in ticks]


def filled(me: Party, table: RatingTable) -> Votes:
    return _fill(table, me.params, me.coins(_COINS))


def filled_in(world: World) -> dict[str, Votes]:
    """What `filled` gives each shop."""
    return {
        shop: _fill(world.inputs[shop], world.params, world.coins(shop, _COINS))
        for shop in world.parties("shop")
    }


def _fill(table: RatingTable, params: PublishedParams, coins: Random) -> Votes:
    """Draw β from [0, θ], and put default votes in β% as many unrated cells as there are ratings.

    The overall mean stands in for that of a user or an item without ratings.
    """
    ticks, rated = table.dense(table.level * TICKS), table.rated().astype(np.int64)
    count = round(coins.uniform() * params.theta / 100 * len(table))
    if count:
        unrated = np.flatnonzero(rated == 0)
        cells = np.unravel_index(unrated[coins.permutation(len(unrated))[:count]], table.shape)
        axis = {"row": 1, "column": 0, "overall": None}[params.default_vote]
        sums, counts = ticks.sum(axis, keepdims=True), rated.sum(axis, keepdims=True)
        means = np.where(counts, sums / np.maximum(counts, 1), ticks.sum() / len(table))
        ticks[cells], rated[cells] = np.rint(np.broadcast_to(means, table.shape)[cells]), 1
    return Votes(ticks, rated)


async def exchange_statistics(me: Party, votes: Votes) -> list[Statistics]:
    """Mine and the other shop's."""
    peer, mine = other(me, me.name), Statistics.of(votes)
    await me.send(peer, mine)
    return [mine, await me.receive(peer, Statistics)]


def user_means(statistics: list[Statistics], params: RecommenderParams) -> list[Fraction]:
    """In ticks. A user whom neither shop knows gets the middle of the scale."""
    counts, sums = np.sum([(part.counts, part.sums) for part in statistics], axis=0).tolist()
    middle = Fraction(top_tick(params), 2)
    return [Fraction(s, n) if n else middle for s, n in zip(sums, counts, strict=True)]
