"""A table of user, item and rating."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.domain import Grid, Rows
from whosaw.runtime.errors import BadInput
from whosaw.scenario.domains.tabular import (
    LISTED_UP_TO,
    Arrays,
    Divisible,
    check_size,
    filled_matrix,
    one_for_each_key,
    restored_places,
)
from whosaw.scenario.reading.catalogue import SKIP_UNKNOWN, Catalogue, Id, compact, own_ids
from whosaw.scenario.reading.columns import ITEM, USER, Field, pick
from whosaw.scenario.reading.frames import sheet_of
from whosaw.scenario.reading.numerals import Number, numbers_in, within
from whosaw.scenario.reading.options import KeyedOptions
from whosaw.scenario.reading.sheet import Indices, Sheet, narrowed, picked

RATING = Field("rating", frozenset({"rating", "score", "stars", "vote", "grade"}), numeric=True)
_GENERATED_USERS = 4


@dataclass(frozen=True, eq=False)
class RatingTable(Arrays):
    """Entry `k` says that `users[user[k]]` gave `items[item[k]]` `low + level[k] * step`.

    Entries are sorted by user and item, and no pair occurs twice.
    """

    users: Sequence[Id] = field(repr=False)
    items: Sequence[Id] = field(repr=False)
    user: Indices
    item: Indices
    level: NDArray[np.int64]
    low: Fraction
    step: Fraction

    def __len__(self) -> int:
        return len(self.level)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @property
    def rating(self) -> NDArray[np.float64]:
        """Each entry's rating, as the nearest float."""
        unit = self.low.denominator * self.step.denominator
        return (int(self.low * unit) + self.level * int(self.step * unit)) / unit

    def dense(self, values: Any, fill: Any = 0) -> NDArray[Any]:
        """A matrix of users by items, with one of `values` for each entry and `fill` elsewhere."""
        matrix = filled_matrix(self.shape, fill, np.result_type(np.asarray(values), fill))
        matrix[self.user, self.item] = values
        return matrix

    def rated(self) -> NDArray[np.bool_]:
        return self.dense(True, False)

    def triples(self) -> list[tuple[Id, Id, float]]:
        users, items = picked(self.users, self.user), picked(self.items, self.item)
        return list(zip(users, items, self.rating.tolist(), strict=True))


class Ratings(Divisible):
    """Ratings by public `users` of public `items`, on `scale` in steps of `step`.

    The role receives a `RatingTable`. How many ratings it has is private. With `users=None` the
    users are the holder's own affair, and the table lists those that occur in it.
    """

    options = KeyedOptions

    def __init__(
        self,
        users: Iterable[Id] | None,
        items: Iterable[Id],
        scale: Sequence[Number] = (1, 5),
        step: Number = 1,
        *,
        max_ratings: int = 100_000_000,
    ) -> None:
        self.users = None if users is None else Catalogue(users, "user")
        self.items, self.max_ratings = Catalogue(items, "item"), max_ratings
        try:
            self.low, self.high, self.step = (Fraction(str(part)) for part in (*scale, step))
        except (ValueError, TypeError):
            raise BadInput("`scale` is two numbers, and `step` is one") from None
        span = self.high - self.low
        if self.step <= 0 or span <= 0 or span % self.step:
            raise BadInput(f"steps of {step} do not lead from {scale[0]} up to {scale[1]}")
        self.levels = int(span / self.step) + 1

    def check(self, value: Any) -> RatingTable:
        if isinstance(value, Mapping) and value.keys() == {"users", "places"}:
            with suppress(BadInput, TypeError, ValueError):  # or else two users are so named
                value = self._restored(value["users"], *value["places"])
        if isinstance(value, RatingTable):
            users = value.users if self.users is None else self.users.ids
            same = value == self._table(users, value.user, value.item, value.level)
            if same and len(value) <= self.max_ratings and (value.level < self.levels).all():
                return value
        checked: RatingTable = super().check(value)
        return checked

    def to_sheet(self, value: Any) -> Sheet:
        if isinstance(value, RatingTable):
            return sheet_of(value.triples())
        if isinstance(value, Mapping) and all(isinstance(key, tuple) for key in value):
            return sheet_of([(*pair, rating) for pair, rating in value.items()])
        if isinstance(value, Mapping) and all(isinstance(v, Mapping) for v in value.values()):
            return sheet_of([(u, *entry) for u, rated in value.items() for entry in rated.items()])
        return sheet_of(value)

    def from_sheet(self, sheet: Sheet, options: KeyedOptions) -> RatingTable:
        fields = [
            replace(USER, catalogue=self.users),
            replace(ITEM, catalogue=self.items),
            RATING,
        ]
        columns, skip = pick(sheet, fields, options, spare=True), options.unknown == "skip"
        level = numbers_in(columns["rating"]).array(self._level, np.int64)
        item = self.items.indices(columns["item"], skip=skip, fix=SKIP_UNKNOWN)
        if self.users is None:
            users, user = own_ids(columns["user"])
        else:
            user = self.users.indices(columns["user"], skip=skip, fix=SKIP_UNKNOWN)
        if not (known := (user >= 0) & (item >= 0)).all():
            user, item, level = user[known], item[known], level[known]
        ratings, what = columns["rating"].take(known), "this user and item"
        kept = one_for_each_key(_keys(user, item), level, ratings, options.duplicates, what)
        check_size(len(kept), self.max_ratings, "ratings", sheet)
        listed = users if self.users is None else self.users.ids
        return self.take(self._table(listed, user, item, level), kept, ordered=True)

    def take(self, value: RatingTable, rows: Indices, *, ordered: bool = False) -> RatingTable:
        rows = rows if ordered else np.sort(rows)
        users, user = value.users, value.user[rows]
        if self.users is None:
            present, user = np.unique(user, return_inverse=True)
            users = tuple(picked(users, present))
        return replace(
            value, users=users, user=user, item=value.item[rows], level=value.level[rows]
        )

    def grid(self, like: RatingTable | None = None) -> Grid:
        users = self.users or Catalogue(range(1, _GENERATED_USERS + 1), "user")
        if self.users is None and like is not None and len(like.users) > 0:
            users = Catalogue([*dict.fromkeys([*users.ids, *like.users])], "user")

        def build(rows: Rows) -> RatingTable:
            entries = sorted({(user, item): level for user, item, level in rows}.items())
            table = np.array([(*pair, level) for pair, level in entries], np.intp).reshape(-1, 3)
            built = self._table(users.ids, *table.T)
            return built if self.users is not None else self.check(built.triples())

        def split(value: RatingTable) -> Rows:
            user = value.user.tolist()
            if self.users is None:
                user = [users.index(value.users[place]) for place in user]
            return [*zip(user, value.item.tolist(), value.level.tolist(), strict=True)]

        return Grid(
            columns=[(0, len(users) - 1), (0, len(self.items) - 1), (0, self.levels - 1)],
            fewest=0,
            most=min(self.max_ratings, len(users) * len(self.items)),
            build=build,
            split=split,
            ordered=False,
        )

    def dump(self, value: RatingTable) -> Any:
        if 3 * len(value) <= LISTED_UP_TO:
            user, item = picked(value.users, value.user), picked(value.items, value.item)
            return {"user": user, "item": item, "rating": value.rating}
        return {
            "users": compact(list(value.users)) if self.users is None else None,
            "places": [narrowed(p, p.max()) for p in (value.user, value.item, value.level)],
        }

    def cells(self, value: RatingTable) -> Mapping[Hashable, Any]:
        return {(user, item): rating for user, item, rating in value.triples()}

    def questions(self, value: RatingTable) -> list[Any]:
        return [[user, item] for user, item, _ in value.triples()]

    def answers(self, value: RatingTable) -> list[Any]:
        return list(value.rating.tolist())

    def _table(self, users: Sequence[Id], user: Any, item: Any, level: Any) -> RatingTable:
        return RatingTable(users, self.items.ids, user, item, level, self.low, self.step)

    def _restored(self, own: Any, user: Any, item: Any, level: Any) -> RatingTable:
        users = Catalogue(own, "user") if self.users is None else self.users
        user, item = restored_places(user, users.size), restored_places(item, self.items.size)
        level = restored_places(level, self.levels)
        if not len(user) == len(item) == len(level) or (np.diff(_keys(user, item)) <= 0).any():
            raise BadInput("the stored ratings are out of order")
        return self._table(users.ids, user, item, level)

    def _level(self, rating: Number) -> int:
        steps = (Fraction(within(rating, float(self.low), float(self.high))) - self.low) / self.step
        if abs(steps - round(steps)) > 1e-5:  # a float32 is that close to the rating it means
            raise ValueError(f"{rating} is not on the scale, whose `step` is {float(self.step):g}")
        return round(steps)


def _keys(user: Indices, item: Indices) -> Indices:
    """An integer for each pair, in the pairs' order."""
    if (int(user.max(initial=0)) + 1) * (int(item.max(initial=0)) + 1) >= 1 << 63:
        user, item = (np.unique(places, return_inverse=True)[1] for places in (user, item))
    return user * (int(item.max(initial=0)) + 1) + item
