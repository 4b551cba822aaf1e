"""What the deployable recommenders are asked, and the form of their answers."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaw import BadInput, Listing, Params, Ratings, RatingTable, World
from whosaw_protocols.recommenders._job import (
    Id,
    Ints,
    Queries,
    ShopParams,
    located,
    prediction_table,
)

MAX_TICKS = 10**9
MAX_DAMPING = 10**6
_DECIMALS = 9


class Top(Params, frozen=True):
    users: list[Id]
    n: int = 10

    def __post_init__(self) -> None:
        if self.n < 1:
            raise ValueError(f"n is the number of items to recommend, at least 1, not {self.n}")


class DeployableParams(ShopParams, frozen=True, kw_only=True):
    users: list[Id] | Literal["shared"]
    """With "shared", the customers whom both shops have, found by set intersection."""
    queries: list[tuple[Id, Id]] | None = None
    top: Top | None = None
    """In place of queries: each user's n best items, of those not rated at the asker."""
    precision: float = 0.01
    """A prediction is rounded to a multiple of this before anyone sees it."""
    damping: float = 0
    """Draws a prediction with little evidence toward the user's mean."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.queries is None) == (self.top is None):
            raise ValueError("give either `queries` or `top`")
        if not self.items:
            raise ValueError("`items` is empty")
        span = self.scale[1] - self.scale[0]
        _check_decimal("precision", self.precision, span / MAX_TICKS, span)
        _check_decimal("damping", self.damping, 0, MAX_DAMPING)
        Request.of(self, [])


def _check_decimal(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high or round(value, _DECIMALS) != value:
        raise ValueError(
            f"{name} must be from {low:g} to {high:g}, with at most {_DECIMALS} decimals, "
            f"not {value}"
        )


def ratings(params: DeployableParams) -> Ratings:
    """The domain of a shop's input."""
    users = None if params.users == "shared" else params.users
    return Ratings(users, params.items, params.scale, params.step)


class Holding(NamedTuple):
    """Users by items. A level counts steps above the bottom of the scale, and is 0 if unrated."""

    rated: NDArray[np.bool_]
    level: NDArray[np.int16]


class Request(NamedTuple):
    """The parameters as rows and columns, once the shops know which users they have in common."""

    params: DeployableParams
    domain: Ratings
    pooled: NDArray[np.bool_]
    """For each row, whether its ratings count. One that is asked about but not shared does not."""
    asked: Queries
    """For the top N, a column of users and a row of all items, which broadcast to a grid."""

    @classmethod
    def of(cls, params: DeployableParams, common: Sequence[Id]) -> "Request":
        if isinstance(params.users, list):
            users, pooled = params.users, np.ones(len(params.users), bool)
        else:
            # Those asked about come first, so that no message's size shows which are shared.
            shared = set(map(str, common))
            users = list(dict.fromkeys([*_named_users(params), *sorted(shared)]))
            pooled = np.array([user in shared for user in users], bool)
        try:
            params.check_size(len(users))
        except ValueError as error:
            raise BadInput(str(error)) from None
        domain = Ratings(users, params.items, params.scale, params.step)
        if params.top is None:
            return cls(params, domain, pooled, located(params.queries or [], domain))
        assert domain.users is not None
        rows = np.array([domain.users.index(user) for user in params.top.users], np.int64)
        grid = Queries(rows[:, None], np.arange(len(params.items))[None, :])
        return cls(params, domain, pooled, grid)

    @property
    def top_level(self) -> int:
        return self.domain.levels - 1

    @property
    def damping(self) -> Fraction:
        return Fraction(str(self.params.damping))

    @property
    def precision(self) -> Fraction:
        return Fraction(str(self.params.precision))

    @property
    def tick_range(self) -> tuple[int, int]:
        """A tick is one unit of the precision. These two cover the scale."""
        low, high = self.domain.low / self.precision, self.domain.high / self.precision
        return math.floor(low), math.ceil(high)

    def part(self, rows: slice) -> "Request":
        """For some of the queries, or of the users of a top N."""
        user, item = self.asked
        return self._replace(asked=Queries(user[rows], item if self.params.top else item[rows]))

    def holding(self, table: RatingTable) -> Holding:
        """A shop's ratings by the users of this request, pooled or not."""
        assert self.domain.users is not None
        rows = np.array([self.domain.users.find(user) for user in table.users], int)[table.user]
        shape, known = (len(self.pooled), len(table.items)), rows >= 0
        own = Holding(np.zeros(shape, bool), np.zeros(shape, np.int16))
        cells = rows[known], table.item[known]
        own.rated[cells], own.level[cells] = True, table.level[known]
        return own

    def contribution(self, own: Holding) -> Holding:
        if self.pooled.all():
            return own
        return Holding(own.rated & self.pooled[:, None], own.level * self.pooled[:, None])

    def in_ticks(self, top: Any, bottom: Any) -> tuple[Any, Any]:
        """A quotient of levels as one of ticks, in whole numbers, shared or plain."""
        low, step = self.domain.low / self.precision, self.domain.step / self.precision
        common = math.lcm(low.denominator, step.denominator)
        return bottom * int(low * common) + top * int(step * common), bottom * common

    def nearest_ticks(self, top: NDArray[Any], bottom: NDArray[Any]) -> NDArray[Any]:
        """A quotient of levels, rounded with ties upward, and clipped."""
        top, bottom = self.in_ticks(top.astype(object), bottom.astype(object))
        return np.asarray(np.clip((2 * top + bottom) // (2 * bottom), *self.tick_range))

    def fallbacks(self, own: Holding) -> NDArray[Any]:
        """For each user asked about, the asker's own mean or else the midpoint, in ticks.

        The mean over both shops would give away the other's rating wherever it has just one.
        """
        counts, sums = (part.sum(axis=1)[self.asked.user] for part in own)
        unknown = counts == 0
        return self.nearest_ticks(sums + unknown * self.top_level, counts + unknown * 2)

    def predictions(self, ticks: NDArray[Any]) -> list[float]:
        low, high, unit = self.domain.low, self.domain.high, self.precision
        rating = cache(lambda tick: float(min(max(tick * unit, low), high)))
        return list(map(rating, ticks.tolist()))

    def recommendations(self, places: Ints, own: Holding) -> list[list[Id]]:
        """Rated items rank last, so they turn up only where too few others are left."""
        items, rows = self.params.items, zip(self.asked.user[:, 0], places, strict=True)
        return [[items[at] for at in best if not own.rated[user, at]] for user, best in rows]


def _named_users(params: DeployableParams) -> list[Id]:
    """The users asked about, each once, as the texts that a shop's table would give them."""
    named = params.top.users if params.top else [user for user, _ in params.queries or []]
    table = Ratings(None, [0]).check([(user, 0, 1) for user in named if str(user).strip()])
    return [str(user) for user in table.users]


def answer_table(output: list[Any], world: World) -> list[Listing]:
    """The answers beside the ids that they are for."""
    params = world.params
    if params.top is None:
        return prediction_table(output, world)
    lists = zip(params.top.users, output, strict=True)
    rows = [[user, rank, item] for user, best in lists for rank, item in enumerate(best, 1)]
    return [Listing("recommendations", ["user", "rank", "item"], rows)]


def small_requests(like: World) -> Any:
    """A strategy for the same shops and options, with a few users, items and questions.

    Half of the worlds leave the ratings to the domain, which seldom gives a user a neighbour.
    In the others each shop rates about half of all cells.
    """
    from hypothesis import strategies as st

    scale, top = getattr(like.params, "scale", (1, 5)), getattr(like.params, "top", None)
    shared = getattr(like.params, "users", None) == "shared"

    @st.composite
    def world(draw: st.DrawFn) -> World:
        users, items = [1, 2, 3][: draw(st.integers(2, 3))], [1, 2, 3, 4][: draw(st.integers(3, 4))]
        params: dict[str, Any] = {"users": "shared" if shared else users, "items": items}
        cells = [(user, item) for user in users for item in items]
        asked = draw(st.lists(st.sampled_from(cells), min_size=1, max_size=2))
        if top:
            params["top"] = {"n": min(top.n, 2), "users": [user for user, _ in asked]}
        else:
            params["queries"] = asked
        rating, inputs = st.sampled_from(scale), {}
        for shop in like.parties("shop") * draw(st.booleans()):
            inputs[shop] = [(*cell, draw(rating)) for cell in cells if draw(st.booleans())]
        resized = like.with_params(**params) if like.params else replace(like, params=params)
        return resized.with_inputs(inputs)

    return world()
