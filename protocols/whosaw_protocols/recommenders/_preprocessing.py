"""The thesis's preprocessing (section 3.4.1): default votes, then each user's statistics.

Ratings are counted in ticks above the bottom of the scale, so that all arithmetic is exact.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from whosaw import Message, Party, Random, RatingTable, World
from whosaw_protocols.recommenders._job import Ints, RecommenderParams, other, ratings

TICKS = 100
"""In one step of the scale. A default vote is rounded to a whole tick."""

_COINS = "default votes"

DefaultVote = Literal["row", "column", "overall"]


class PublishedParams(RecommenderParams, frozen=True, kw_only=True):
    scheme: Literal["plain", "ultimate"] = "plain"
    """The ultimate scheme removes overlaps, which the plain one counts twice."""
    theta: float = 20
    """The level of filling: a shop adds up to this many default votes for every 100 ratings."""
    default_vote: DefaultVote = "row"
    """Which mean of a shop's own ratings fills a cell: the user's, the item's, or that of all."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.theta <= 100:
            raise ValueError(f"theta is a percentage from 0 to 100, not {self.theta:g}")

    @property
    def removes_overlaps(self) -> bool:
        return self.scheme == "ultimate"

    @property
    def preprocesses(self) -> bool:
        """Whether the shops add default votes and exchange statistics."""
        return True


class Votes(NamedTuple):
    """Two matrices of users by items, both 0 where there is no vote."""

    ticks: Ints
    rated: Ints
    """The thesis's binary clone."""

    @classmethod
    def of(cls, table: RatingTable) -> "Votes":
        return cls(table.dense(table.level * TICKS), table.dense(np.int64(1)))


def pooled(votes: Iterable[Votes]) -> Votes:
    """A cell that both shops hold counts twice."""
    first, second = votes
    return Votes(first.ticks + second.ticks, first.rated + second.rated)


class Statistics(Message):
    """For each user, over one shop's votes or both shops'."""

    counts: Ints
    sums: Ints
    squares: Ints

    @classmethod
    def of(cls, votes: Votes) -> "Statistics":
        ticks, rated = votes
        return cls(rated.sum(axis=1), ticks.sum(axis=1), np.einsum("uj,uj->u", ticks, ticks))

    def __add__(self, more: "Statistics") -> "Statistics":
        return Statistics(
            self.counts + more.counts, self.sums + more.sums, self.squares + more.squares
        )


def top_tick(params: RecommenderParams) -> int:
    return (ratings(params).levels - 1) * TICKS


def as_ratings(ticks: list[Fraction], params: RecommenderParams) -> list[float]:
    domain = ratings(params)
    (a, b), (c, d) = domain.low.as_integer_ratio(), (domain.step / TICKS).as_integer_ratio()
    ratios = (value.as_integer_ratio() for value in ticks)
    return [(a * d * den + b * c * num) / (b * d * den) for num, den in ratios]  # rounded once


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
    ticks, rated = Votes.of(table)
    count = round(coins.uniform() * params.theta / 100 * len(table))
    if count and params.preprocesses:
        unrated = np.flatnonzero(rated == 0)
        if count < len(unrated):  # those with the least keys, which is far quicker than a shuffle
            unrated = unrated[np.argpartition(coins.words(len(unrated)), count)[:count]]
        cells = np.unravel_index(unrated, table.shape)
        axis = {"row": 1, "column": 0, "overall": None}[params.default_vote]
        sums, counts = ticks.sum(axis, keepdims=True), rated.sum(axis, keepdims=True)
        means = np.where(counts, sums / np.maximum(counts, 1), ticks.sum() / len(table))
        ticks[cells], rated[cells] = np.rint(np.broadcast_to(means, table.shape)[cells]), 1
    return Votes(ticks, rated)


async def exchange_statistics(me: Party, mine: Statistics) -> Statistics:
    peer = other(me, me.name)
    await me.send(peer, mine)
    return await me.receive(peer, Statistics)


def user_means(statistics: Statistics, params: RecommenderParams) -> list[Fraction]:
    """In ticks. A user without votes gets the middle of the scale."""
    middle = Fraction(top_tick(params), 2)
    pairs = zip(statistics.sums.tolist(), statistics.counts.tolist(), strict=True)
    return [Fraction(s, n) if n else middle for s, n in pairs]
