"""Ids, and the public lists that they come from."""

import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from whosaw.runtime.errors import BadInput, unknown
from whosaw.scenario.reading.sheet import Column, Indices, listed
from whosaw.scenario.settings import brief

Id = int | str

SKIP_UNKNOWN = ' (to leave such ones out, set `unknown` to "skip")'

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_FLOATED = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_SUGGEST_AMONG = 50_000


def as_id(cell: Any) -> Id:
    """The one form of an id: 1 and "1" are the integer, while "007" and "1e3" stay text."""
    if type(cell) is int and cell.bit_length() < 300:
        return cell
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if isinstance(cell, str | numbers.Integral | np.bool_):
        text = unicodedata.normalize("NFC", str(cell).strip())
        if text:
            return int(text) if _INTEGER.fullmatch(text) else text
    if cell is None or isinstance(cell, str) or (isinstance(cell, float) and cell != cell):
        raise ValueError("an id is missing")
    raise ValueError(f"an id is a text or an integer, not {brief(cell)}")


def unfloated(id_: Id) -> Id:
    """7 for "7.0", which is how a data frame with gaps writes an integer."""
    floated = _FLOATED.fullmatch(id_) if isinstance(id_, str) else None
    return as_id(floated[1]) if floated else id_


def in_order(ids: Iterable[Id]) -> list[Id]:
    return sorted(ids, key=lambda id_: (isinstance(id_, str), id_))


def compact(ids: list[Id]) -> Any:
    """Ids as plain data that is quick to store."""
    small = all(type(id_) is int and abs(id_) < 1 << 63 for id_ in ids)
    return np.array(ids, np.int64) if small and len(ids) > 1000 else ids


def own_ids(column: Column) -> tuple[tuple[Id, ...], Indices]:
    """With no catalogue: the distinct ids in order, and each cell's place among them."""
    ids = column.convert(lambda cell: unfloated(as_id(cell)))
    places = {id_: place for place, id_ in enumerate(in_order(set(ids)))}
    return tuple(places), np.array([places[id_] for id_ in ids], np.intp)[column.codes]


class Catalogue:
    """A public list of ids. With `any_case`, labels match in another letter case too."""

    def __init__(self, ids: Iterable[Id], what: str, *, any_case: bool = False) -> None:
        self.ids: Sequence[Id] = ids if isinstance(ids, range) else tuple(listed(ids, "ids"))
        self.what, self._any_case = what, any_case

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def size(self) -> int:
        """`len`, also of a range of 2^64 ids."""
        if isinstance(self.ids, range):
            return self.ids.index(self.ids[-1]) + 1 if self.ids else 0
        return len(self.ids)

    @cached_property
    def has_spaces(self) -> bool:
        return not isinstance(self.ids, range) and any(" " in str(id_) for id_ in self._places)

    def find(self, cell: Any) -> int:
        """The cell's place in the list, or -1."""
        try:
            id_ = as_id(cell)
        except ValueError:
            return -1
        place = self._place(id_)
        if place < 0 and isinstance(id_, str):
            if (whole := unfloated(id_)) != id_:
                return self._place(whole)
            return self._folded.get(_fold(id_), -1) if self._any_case else -1
        return place

    def index(self, cell: Any) -> int:
        if (place := self.find(cell)) < 0:
            raise ValueError(self._refusal(as_id(cell)))
        return place

    def indices(self, column: Column, *, skip: bool = False, fix: str = "") -> Indices:
        """Each cell's place. An unknown id is an error, or with `skip` is counted and gets -1."""
        kind = np.intp if self.size < 2**63 else object
        places = np.array([self.find(value) for value in column.values], kind)[column.codes]
        if not (strangers := np.flatnonzero(places < 0)).size:
            return places
        first = column.take(strangers[:1])
        [example] = first.convert(as_id)
        if not skip:
            raise first.error(self._refusal(example) + fix, 0)
        cells = f"{strangers.size:,} of {len(column):,}"
        column.origin.note(f"skipped {cells} for an unknown {self.what}, such as {brief(example)}")
        return places

    def take(self, places: Indices) -> list[Id]:
        return [self.ids[place] for place in places.tolist()]

    def _place(self, id_: Id) -> int:
        if isinstance(self.ids, range):
            return self.ids.index(id_) if isinstance(id_, int) and id_ in self.ids else -1
        return self._places.get(id_, -1)

    @cached_property
    def _places(self) -> dict[Id, int]:
        places: dict[Id, int] = {}
        for place, id_ in enumerate(self.ids):
            try:
                if places.setdefault(as_id(id_), place) != place:
                    raise ValueError(f"{brief(id_)} is there twice")
            except ValueError as error:
                raise BadInput(f"in the public {self.what} list, {error}") from None
        return places

    @cached_property
    def _folded(self) -> dict[str, int]:
        folded: dict[str, int] = {}
        for id_, place in () if isinstance(self.ids, range) else self._places.items():
            folded[_fold(str(id_))] = -1 if _fold(str(id_)) in folded else place
        return folded

    def _refusal(self, id_: Id) -> str:
        if isinstance(id_, int) or isinstance(self.ids, range):
            return f"unknown {self.what} {brief(id_)}"
        return unknown(self.what, id_[:60], map(str, self.ids[:_SUGGEST_AMONG]))


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
