"""What every recommender is told: the catalogues, the scale, the queries and who asks."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaw import BadInput, Listing, Party, Ratings, World
from whosaw.primitives import PaillierParams

Ints = NDArray[np.int64]
Id = int | str

MAX_ITEMS = 20_000
MAX_CELLS = 100_000_000
MAX_LEVELS = 10_001


class ShopParams(PaillierParams, frozen=True, kw_only=True):
    items: list[Id]
    scale: tuple[float, float] = (1, 5)
    step: float = 1
    asker: str | None = None
    """The shop that gets the answers: the first, unless named."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if Ratings(None, self.items, self.scale, self.step).levels > MAX_LEVELS:
            raise ValueError(f"`scale` and `step` allow over {MAX_LEVELS:,} different ratings")

    def check_size(self, users: int) -> None:
        if len(self.items) > MAX_ITEMS or len(self.items) * users > MAX_CELLS:
            raise ValueError(
                f"{users:,} users by {len(self.items):,} items is over the limit of "
                f"{MAX_ITEMS:,} items and {MAX_CELLS:,} cells"
            )


class RecommenderParams(ShopParams, frozen=True, kw_only=True):
    users: list[Id]
    queries: list[tuple[Id, Id]]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_size(len(self.users))
        queries(self)


def ratings(params: RecommenderParams) -> Ratings:
    """The domain of a shop's input."""
    return Ratings(params.users, params.items, params.scale, params.step)


class Queries(NamedTuple):
    """Positions in the catalogues, one of each for every query."""

    user: Ints
    item: Ints


def queries(params: RecommenderParams) -> Queries:
    return located(params.queries, ratings(params))


def located(pairs: Iterable[tuple[Id, Id]], domain: Ratings) -> Queries:
    assert domain.users is not None
    found, row, column = [], cache(domain.users.index), cache(domain.items.index)
    for number, (user, item) in enumerate(pairs, 1):
        try:
            found.append((row(user), column(item)))
        except ValueError as error:
            raise ValueError(f"query {number}: {error}") from None
    return Queries(*np.array(found, np.int64).reshape(-1, 2).T)


def asker(cast: Party | World) -> str:
    shops, named = cast.parties("shop"), cast.params.asker
    if named is not None and named not in shops:
        raise BadInput(f"asker must be {shops[0]!r} or {shops[1]!r}, not {named!r}")
    return str(named or shops[0])


def side(cast: Party | World, shop: str) -> int:
    """0 for the first shop and 1 for the second."""
    return cast.parties("shop").index(shop)


def other(cast: Party | World, shop: str) -> str:
    return cast.parties("shop")[1 - side(cast, shop)]


def prediction_table(output: list[float], world: World) -> list[Listing]:
    rows = [[*query, value] for query, value in zip(world.params.queries, output, strict=True)]
    return [Listing("predictions", ["user", "item", "prediction"], rows)]
