"""Rows of cells, each distinct cell kept once, so that checking a million rows is array work."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whosaw.runtime.errors import BadInput
from whosaw.scenario.settings import LOG, brief

T = TypeVar("T")
Indices = NDArray[np.intp]


class Codes(dict[Any, int]):
    """Numbers its keys as they first appear."""

    def __missing__(self, key: Any) -> int:
        self[key] = code = len(self)
        return code


@dataclass(frozen=True)
class Origin:
    """Where rows came from: a file, in which they have lines, or else a Python value."""

    file: Path | None = None
    separator: str = ""
    decimal: str | None = None

    def error(self, cause: str, line: int | None = None, column: str = "") -> BadInput:
        row = f"row {line}" if line and not self.file else ""
        place = ", ".join(filter(None, (row, column and f"column {column}")))
        return BadInput(f"{place}: {cause}" if place else cause, file=self.file, line=line)

    def note(self, text: str) -> None:
        """Tell the data's owner of something that was left out."""
        LOG.warning("%s", f"{self.file}: {text}" if self.file else text)


@dataclass(frozen=True)
class Column:
    """Cell `i` is `values[codes[i]]`, and stands on `lines[i]`."""

    name: str
    values: list[Any]
    codes: Indices
    lines: Indices
    origin: Origin

    def __len__(self) -> int:
        return len(self.codes)

    def error(self, cause: str, cell: int) -> BadInput:
        return self.origin.error(cause, int(self.lines[cell]), self.name)

    def convert(self, function: Callable[[Any], T]) -> list[T]:
        """The function of each distinct value. Its ValueError is reported at the first cell."""
        results: list[Any] = []
        refused = np.zeros(len(self.values), np.bool_)
        for code, value in enumerate(self.values):
            try:
                results.append(function(value))
            except ValueError as error:
                results.append(str(error))
                refused[code] = True
        if refused.any():
            cell = int(refused[self.codes].argmax())
            raise self.error(results[self.codes[cell]], cell)
        return results

    def array(self, function: Callable[[Any], Any], dtype: DTypeLike) -> NDArray[Any]:
        return np.array(self.convert(function), dtype)[self.codes]

    def take(self, cells: NDArray[Any] | slice) -> Self:
        """Some of the cells, with only the values that they use."""
        codes, used = self.codes[cells], np.zeros(len(self.values), np.bool_)
        used[codes] = True
        values = [self.values[code] for code in np.flatnonzero(used).tolist()]
        codes = (np.cumsum(used) - 1)[codes]
        return replace(self, values=values, codes=codes, lines=self.lines[cells])


@dataclass(frozen=True)
class Sheet:
    """Row `r` has the cells `codes[starts[r]:ends[r]]`. Rows may differ in length."""

    values: list[Any]
    codes: NDArray[np.int32]
    starts: Indices
    ends: Indices
    lines: Indices
    origin: Origin
    names: Sequence[str] | None = None
    """The headings of a data frame. A file's header is one of its rows."""
    dense: bool = False
    """Whether it was given as an array or by columns, rather than row by row."""

    def __len__(self) -> int:
        return len(self.starts)

    def row(self, index: int) -> list[Any]:
        return [self.values[code] for code in self.codes[self.starts[index] : self.ends[index]]]

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return replace(self, starts=self.starts[rows], ends=self.ends[rows], lines=self.lines[rows])

    def error(self, cause: str, row: int) -> BadInput:
        return self.origin.error(cause, int(self.lines[row]))

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        """Which of the values are empty text."""
        return np.array([isinstance(v, str) and not v for v in self.values], np.bool_)

    def filled(self, start: int = 0) -> NDArray[np.bool_]:
        """Which rows have anything in them, from a position on."""
        before = np.zeros(len(self.codes) + 1, np.int32)
        np.cumsum(~self.blank[self.codes], out=before[1:])
        return before[self.ends] > before[np.minimum(self.starts + start, self.ends)]

    def column(self, position: int, name: str) -> Column:
        codes = self.codes[self.starts + position].astype(np.intp)
        return Column(name, self.values, codes, self.lines, self.origin).take(slice(None))

    def cells(self) -> tuple[Indices, Column]:
        """Every cell that is not empty, in reading order, and the row of each."""
        lengths = self.ends - self.starts
        rows = np.repeat(np.arange(len(self)), lengths)
        places = np.arange(len(rows)) + (self.ends - np.cumsum(lengths))[rows]
        codes = self.codes[places].astype(np.intp)
        kept = ~self.blank[codes]
        return rows[kept], Column("", self.values, codes, self.lines[rows], self.origin).take(kept)


def sheet_of(data: Any) -> Sheet:
    """From a data frame, a 2-D array, columns by name, or rows that are lists or mappings."""
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        columns = [data.iloc[:, at].to_numpy() for at in range(len(data.columns))]
        numbered = list(data.columns) == list(range(len(columns)))
        return sheet_of_columns(columns, None if numbered else data.columns)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return sheet_of_columns([data[name] for name in data.dtype.names], data.dtype.names)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return sheet_of_columns(list(data.T), None)
    if isinstance(data, Mapping):
        return sheet_of_columns(list(data.values()), data)
    rows = listed(data, "rows")
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(chain.from_iterable(rows))
        return sheet_of_columns([[row.get(name) for row in rows] for name in names], names)
    rows = [listed(row, "cells in each row") for row in rows]
    return _sheet(*_factorise(list(chain.from_iterable(rows))), [len(row) for row in rows])


def sheet_of_columns(columns: Sequence[Any], names: Iterable[Any] | None) -> Sheet:
    parts = [_factorise(column) for column in columns]
    if any(len(a[1]) != len(b[1]) for a, b in pairwise(parts)):
        raise BadInput("the columns differ in length")
    values: list[Any] = []
    codes = np.empty((len(parts[0][1]) if parts else 0, len(parts)), np.int32)
    for at, (distinct, column) in enumerate(parts):
        codes[:, at] = column + len(values)
        values += distinct
    sheet = _sheet(values, codes.ravel(), np.full(len(codes), len(parts)))
    return replace(sheet, names=None if names is None else [*map(str, names)], dense=True)


def listed(data: Any, what: str) -> list[Any]:
    if isinstance(data, str | bytes | Mapping) or not np.iterable(data):
        raise BadInput(f"expected a list of {what}, not {brief(data)}")
    return list(data.tolist() if hasattr(data, "tolist") else data)


def _sheet(values: list[Any], codes: NDArray[Any], lengths: Any) -> Sheet:
    ends = np.cumsum(lengths, dtype=np.intp)
    starts = ends - np.asarray(lengths, np.intp)
    return Sheet(values, codes.astype(np.int32), starts, ends, np.arange(len(ends)) + 1, Origin())


def _factorise(cells: Any) -> tuple[list[Any], Indices]:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf" and cells.ndim == 1:
        values, codes = np.unique(cells, return_inverse=True)
        return values.tolist(), codes
    seen = Codes()
    try:
        codes = np.fromiter(map(seen.__getitem__, listed(cells, "values")), np.intp)
    except TypeError:
        raise BadInput("a cell must hold one number or text, not a list or a table") from None
    return [_plain(value) for value in seen], codes


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas's, which refuse to be compared
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value.strip() if isinstance(value, str) else value
