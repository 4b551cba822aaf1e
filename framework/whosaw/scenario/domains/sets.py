"""Sets of ids, and ids that each carry a number."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np

from whosaw.runtime.domain import Grid, Rows
from whosaw.runtime.errors import BadInput
from whosaw.scenario.domains.numbers import Numbers
from whosaw.scenario.domains.tabular import LISTED_UP_TO, Divisible, check_size, one_for_each_key
from whosaw.scenario.reading.catalogue import (
    SKIP_UNKNOWN,
    Catalogue,
    Id,
    as_id,
    compact,
    id_texts,
    in_order,
    ranked,
    unfloated,
)
from whosaw.scenario.reading.columns import ID_HEADINGS, Field, pick
from whosaw.scenario.reading.frames import sheet_of, sheet_of_columns
from whosaw.scenario.reading.options import KeyedOptions, SetOptions
from whosaw.scenario.reading.sheet import Column, Indices, Mask, Sheet, all_of_type, picked
from whosaw.scenario.reading.single import single_column

_ANY_TEXTS = "any texts"
_GENERATED_IDS = "abcdefgh"  # few, so that generated sets overlap
_VALUE_HEADINGS = frozenset({"value", "amount", "count", "score", "total"})


class IdSet(frozenset[Id]):
    """A frozenset that iterates in sorted order. Python's own order of texts differs from one
    process to the next, and a replay would differ with it."""

    among: Sequence[Id] | None = None
    """What its members have been checked against."""

    @cached_property
    def _sorted(self) -> list[Id]:
        return in_order(super().__iter__())

    def __iter__(self) -> Iterator[Id]:
        return iter(self._sorted)

    def __deepcopy__(self, memo: object) -> "IdSet":
        """Filled in sorted order, or sets made from a role's copy would show its file's order."""
        copy = IdSet(self._sorted)
        copy.among, copy._sorted = self.among, list(self._sorted)
        return copy


class _OfIds(Divisible):
    def __init__(self, ids: Iterable[Id] | None, max_size: int, private_size: bool) -> None:
        self.ids = None if ids is None else Catalogue(ids, "id")
        self.max_size, self.private_size = max_size, private_size

    def splits_on_spaces(self) -> bool:
        return self.ids is not None and not self.ids.has_spaces

    def public_size(self, value: Any) -> Hashable:
        return None if self.private_size else len(value)

    def _identify(self, column: Column, unknown: str) -> tuple[list[Id], Mask]:
        """The ids of the cells that are not skipped, and which those are."""
        if self.ids is not None:
            places = self.ids.indices(column, skip=unknown == "skip", fix=SKIP_UNKNOWN)
            return self.ids.take(places[places >= 0]), places >= 0
        texts = id_texts(column)
        # Free text keeps its form, unless the whole column is integers saved as floats.
        if "." in "".join(texts) and all(isinstance(unfloated(as_id(t)), int) for t in texts):
            texts = [str(unfloated(text)) for text in texts]
        return picked(texts, column.codes), np.ones(len(column), np.bool_)

    def _pool(self, like: Iterable[Id] | None) -> Catalogue:
        """The ids from which values are generated."""
        if self.ids is not None:
            return self.ids
        return Catalogue(dict.fromkeys([*_GENERATED_IDS, *map(str, like or ())]).keys(), "id")


class Sets(_OfIds):
    """A set of ids out of a public list or range; or, with no `ids`, of any texts.

    The role receives a frozenset, which iterates in sorted order. Repeats count once.
    """

    options = SetOptions

    def __init__(
        self,
        ids: Iterable[Id] | None = None,
        *,
        max_size: int = 100_000_000,
        private_size: bool = False,
    ) -> None:
        super().__init__(ids, max_size, private_size)

    def check(self, value: Any) -> IdSet:
        own = isinstance(value, IdSet) and value.among == self._among
        checked: IdSet = value if own and len(value) <= self.max_size else super().check(value)
        return checked

    def to_sheet(self, value: Any) -> Sheet:
        if hasattr(value, "columns"):
            return sheet_of(value)
        return sheet_of_columns([value], None)

    def from_sheet(self, sheet: Sheet, options: SetOptions) -> IdSet:
        column = single_column(sheet, "id", options, self.ids)
        members = self._checked(self._identify(column, options.unknown)[0])
        check_size(len(members), self.max_size, "ids", sheet)
        return members

    def take(self, value: IdSet, rows: Indices) -> IdSet:
        return self._checked(picked(list(value), rows))

    def questions(self, value: IdSet) -> list[Any]:
        return list(value)

    def grid(self, like: IdSet | None = None) -> Grid:
        pool = self._pool(like)
        return Grid(
            columns=[(0, pool.size - 1)],
            fewest=0,
            most=min(self.max_size, pool.size),
            build=lambda rows: IdSet(pool.ids[row[0]] for row in rows),
            split=lambda value: [[pool.index(id_)] for id_ in value],
            ordered=False,
        )

    def dump(self, value: IdSet) -> Any:
        return compact(list(value))

    def cells(self, value: Set[Id]) -> Mapping[Hashable, Any]:
        return dict.fromkeys(value, True)

    @property
    def _among(self) -> Sequence[Id]:
        return _ANY_TEXTS if self.ids is None else self.ids.ids

    def _checked(self, ids: list[Id]) -> IdSet:
        members = IdSet(ids)
        members.among = self._among
        return members


class Keyed(_OfIds):
    """Distinct ids, as in `Sets`, each with one of `values`: a dict, sorted by id."""

    options = KeyedOptions

    def __init__(
        self,
        ids: Iterable[Id] | None,
        values: Numbers,
        *,
        max_size: int = 100_000_000,
        private_size: bool = False,
    ) -> None:
        super().__init__(ids, max_size, private_size)
        if not isinstance(values, Numbers) or values.shape != ():
            raise BadInput("each id carries one number: give Integers or Reals, with no shape")
        self.values = values

    def splits_on_spaces(self) -> bool:
        return self.ids is None or not self.ids.has_spaces

    def to_sheet(self, value: Any) -> Sheet:
        if hasattr(value, "items") and not hasattr(value, "columns"):  # a dict, or a Series
            keys, cells = value.keys(), [cell for _, cell in value.items()]
            flat = all_of_type(cells, int, float) or not any(map(np.iterable, cells))
            if flat or all(isinstance(cell, str) for cell in cells):
                return sheet_of_columns([keys, cells], None)
        return sheet_of(value)

    def from_sheet(self, sheet: Sheet, options: KeyedOptions) -> dict[Id, Any]:
        fields = [Field("id", ID_HEADINGS, self.ids), Field("value", _VALUE_HEADINGS, numeric=True)]
        columns = pick(sheet, fields, options)
        values = self.values.from_column(columns["value"])
        found, known = self._identify(columns["id"], options.unknown)
        (ids, keys), values, column = ranked(found), values[known], columns["value"].take(known)
        kept = one_for_each_key(keys, values, column, options.duplicates, "this id")
        check_size(len(kept), self.max_size, "ids", sheet)
        return dict(zip(ids, values[kept].tolist(), strict=True))

    def take(self, value: dict[Id, Any], rows: Indices) -> dict[Id, Any]:
        return {id_: value[id_] for id_ in picked(list(value), np.sort(rows))}

    def questions(self, value: dict[Id, Any]) -> list[Any]:
        return list(value)

    def answers(self, value: dict[Id, Any]) -> list[Any]:
        return list(value.values())

    def grid(self, like: dict[Id, Any] | None = None) -> Grid:
        pool = self._pool(like)

        def build(rows: Rows) -> dict[Id, Any]:
            codes = {pool.ids[place]: code for place, code in rows}
            ids = in_order(codes)
            values = self.values.from_codes(np.array([codes[id_] for id_ in ids], object))
            return dict(zip(ids, values.tolist(), strict=True))

        def split(value: dict[Id, Any]) -> Rows:
            codes = self.values.to_codes(np.array(list(value.values()), self.values.dtype))
            return list(zip(map(pool.index, value), codes.tolist(), strict=True))

        return Grid(
            columns=[(0, pool.size - 1), self.values.span()],
            fewest=0,
            most=min(self.max_size, pool.size),
            build=build,
            split=split,
            ordered=False,
        )

    def dump(self, value: dict[Id, Any]) -> Any:
        if 2 * len(value) <= LISTED_UP_TO:
            return [list(entry) for entry in value.items()]
        return {"id": compact(list(value)), "value": np.array([*value.values()], self.values.dtype)}

    def cells(self, value: dict[Id, Any]) -> Mapping[Hashable, Any]:
        return dict(value.items())
