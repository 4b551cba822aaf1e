"""What every recommender is told: the catalogues, the scale, the queries and who asks."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaw import BadInput, Party, Ratings, World
from whosaw.primitives import PaillierParams

Ints = NDArray[np.int64]
Id = int | str

MAX_ITEMS = 20_000
MAX_CELLS = 100_000_000
MAX_LEVELS = 10_001


class RecommenderParams(PaillierParams, frozen=True, kw_only=True):
    users: list[Id]
    items: list[Id]
    queries: list[tuple[Id, Id]]
    scale: tuple[float, float] = (1, 5)
    step: float = 1
    asker: str | None = None
    """The shop that gets the answers: the first, unless named."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.items) > MAX_ITEMS or len(self.items) * len(self.users) > MAX_CELLS:
            raise ValueError(
                f"{len(self.users):,} users by {len(self.items):,} items is over the limit of "
                f"{MAX_ITEMS:,} items and {MAX_CELLS:,} cells"
            )
        if ratings(self).levels > MAX_LEVELS:
            raise ValueError(f"`scale` and `step` allow over {MAX_LEVELS:,} different ratings")
        queries(self)


def ratings(params: RecommenderParams) -> Ratings:
    """The domain of a shop's input."""
    return Ratings(params.users, params.items, params.scale, params.step)


class Queries(NamedTuple):
    """Positions in the catalogues, one of each for every query."""

    user: Ints
    item: Ints


def queries(params: RecommenderParams) -> Queries:
    domain, found = ratings(params), []
    assert domain.users is not None
    for number, (user, item) in enumerate(params.queries, 1):
        try:
            found.append((domain.users.index(user), domain.items.index(item)))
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


def small_worlds(like: World) -> Any:
    """A strategy for the same shops and options, with a few users, items and queries."""
    from hypothesis import strategies as st

    def of_size(size: tuple[int, int]) -> Any:
        users, items = (list(range(1, count + 1)) for count in size)
        query = st.tuples(st.sampled_from(users), st.sampled_from(items))
        return st.lists(query, min_size=1, max_size=2).map(
            lambda asked: resized({"users": users, "items": items, "queries": asked})
        )

    def resized(params: dict[str, Any]) -> World:
        return like.with_params(**params) if like.params else replace(like, params=params)

    return st.sampled_from([(2, 3), (3, 3), (2, 4)]).flatmap(of_size)
