"""Ids, and the public lists that they come from."""

import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import compress
from operator import eq, ne
from typing import Any

import numpy as np

from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.room import require_memory
from whosaw.scenario.reading.frames import listed
from whosaw.scenario.reading.sheet import Column, Indices, all_of_type, picked
from whosaw.scenario.settings import brief

Id = int | str

SKIP_UNKNOWN = ' (to leave such ones out, set `unknown` to "skip")'

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_FLOATED = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_WRITTEN = (str, numbers.Integral, np.bool_)
_SUGGEST_AMONG = 50_000
_INDEXED = 80  # bytes for each id


def as_id(cell: Any) -> Id:
    """The one form of an id: 1 and "1" are the integer, while "007" and "1e3" stay text."""
    if type(cell) is int and cell.bit_length() < 300:
        return cell
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if isinstance(cell, _WRITTEN):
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


def id_texts(column: Column) -> list[str]:
    """The id of each of the column's values, as text."""
    if all_of_type(column.values, str):
        texts = list(map(str.strip, column.values))
        if all(texts) and unicodedata.is_normalized("NFC", "\n".join(texts)):
            return texts
    return list(map(str, column.convert(as_id)))


def in_order(ids: Iterable[Id]) -> list[Id]:
    given = list(ids)
    return sorted(given, key=None if _are_alike(given) else _integers_first)


def _are_alike(ids: list[Id]) -> bool:
    return len(set(map(type, ids))) < 2


def _integers_first(id_: Id) -> tuple[bool, Id]:
    return isinstance(id_, str), id_


def compact(ids: list[Any]) -> Any:
    """Ids as plain data that is quick to store."""
    small = len(ids) > 1000 and all_of_type(ids, int) and max(map(abs, ids)) < 1 << 63
    return np.array(ids, np.int64) if small else ids


def ranked(ids: list[Id]) -> tuple[list[Id], Indices]:
    """The distinct ids in order, and the place of each given one among them."""
    keys: list[Any] = ids if _are_alike(ids) else list(map(_integers_first, ids))
    order = sorted(range(len(ids)), key=keys.__getitem__)
    ordered = list(map(ids.__getitem__, order))
    new = list(map(ne, ordered, [None, *ordered]))
    places = np.empty(len(ids), np.intp)
    places[order] = np.cumsum(new) - 1
    return list(compress(ordered, new)), places


def own_ids(column: Column) -> tuple[tuple[Id, ...], Indices]:
    """With no catalogue: the distinct ids in order, and each cell's place among them."""
    ids, places = ranked(column.convert(lambda cell: unfloated(as_id(cell))))
    return tuple(ids), places[column.codes]


def usual_spellings(column: Column) -> list[Id]:
    """The distinct ids in order, each in its commonest letter case."""
    ids, spelt = column.convert(as_id), dict[str, Id]()
    for id_ in picked(ids, np.argsort(-np.bincount(column.codes), kind="stable")):
        spelt.setdefault(" ".join(str(id_).casefold().split()), id_)
    return in_order(spelt.values())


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
        return self._span is None and any(" " in str(id_) for id_ in self._places)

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
        found = np.array(list(map(self.find, column.values)), kind)
        places = found[column.codes]
        if (found >= 0).all():
            return places
        strangers = np.flatnonzero(places < 0)
        first = column.take(strangers[:1])
        [example] = first.convert(as_id)
        if not skip:
            raise first.error(self._refusal(example) + fix, 0)
        cells = f"{strangers.size:,} of {len(column):,}"
        column.origin.note(f"skipped {cells} for an unknown {self.what}, such as {brief(example)}")
        return places

    def take(self, places: Indices) -> list[Id]:
        return picked(self.ids, places)

    def _place(self, id_: Id) -> int:
        if (span := self._span) is not None:
            return span.index(id_) if isinstance(id_, int) and id_ in span else -1
        return self._places.get(id_, -1)

    @cached_property
    def _span(self) -> range | None:
        """The ids as a range, if they are one. Such a list needs no index, however long."""
        ids: Any = self.ids
        if isinstance(ids, range):
            return ids
        if not ids or not all_of_type(ids, int) or abs(ids[0]) >= 1 << 64:
            return None
        span = range(ids[0], ids[0] + len(ids))
        return span if all(map(eq, ids, span)) else None

    @cached_property
    def _places(self) -> dict[Id, int]:
        require_memory(_INDEXED * len(self), f"looking ids up among {len(self):,}")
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
        for id_, place in self._places.items() if self._span is None else ():
            folded[_fold(str(id_))] = -1 if _fold(str(id_)) in folded else place
        return folded

    def _refusal(self, id_: Id) -> str:
        if isinstance(id_, int) or isinstance(self.ids, range):
            return f"unknown {self.what} {brief(id_)}"
        return unknown(self.what, id_[:60], map(str, self.ids[:_SUGGEST_AMONG]))


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
