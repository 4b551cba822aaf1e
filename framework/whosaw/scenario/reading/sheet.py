"""Rows of cells, each distinct cell kept once, so that checking a million rows is array work."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, repeat
from operator import eq
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whosaw.runtime.errors import BadInput
from whosaw.runtime.room import require_memory
from whosaw.scenario.settings import LOG

T = TypeVar("T")
Indices = NDArray[np.intp]
Narrow = NDArray[np.integer[Any]]
"""Integers in as few bytes as hold them. They serve as indices, and arithmetic may overflow."""
Mask = NDArray[np.bool_]

_LISTED_CELL = 24  # bytes, by the time a domain has made something of it


def numbering() -> defaultdict[Any, int]:
    """A dict that numbers its keys as they first appear."""
    return defaultdict(count().__next__)


def narrowed(places: NDArray[Any], bound: int) -> Narrow:
    """Integers from 0 to `bound`."""
    return places.astype(np.min_scalar_type(bound) if bound < 1 << 32 else np.intp, copy=False)


def picked(values: Sequence[T], places: NDArray[Any]) -> list[T]:
    return list(map(values.__getitem__, places.tolist()))


def all_of_type(values: Iterable[Any], *kinds: type) -> bool:
    return set(map(type, values)).issubset(kinds)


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
    codes: Narrow
    lines: Narrow
    origin: Origin

    def __len__(self) -> int:
        return len(self.codes)

    def error(self, cause: str, cell: int) -> BadInput:
        return self.origin.error(cause, int(self.lines[cell]), self.name)

    def convert(self, function: Callable[[Any], T]) -> list[T]:
        """The function of each distinct value. Its ValueError is reported at the first cell."""
        with suppress(ValueError):
            return list(map(function, self.values))
        results: list[Any] = []
        refused = np.zeros(len(self.values), np.bool_)
        for code, value in enumerate(self.values):
            try:
                results.append(function(value))
            except ValueError as error:
                results.append(str(error))
                refused[code] = True
        cell = int(refused[self.codes].argmax())
        raise self.error(results[self.codes[cell]], cell)

    def array(self, function: Callable[[Any], Any], dtype: DTypeLike) -> NDArray[Any]:
        return np.array(self.convert(function), dtype)[self.codes]

    def take(self, cells: NDArray[Any] | slice) -> Self:
        """Some of the cells, with only the values that they use."""
        if _is_everything(cells):
            return self
        values, codes = in_use(self.values, self.codes[cells])
        return replace(self, values=values, codes=codes, lines=self.lines[cells])


@dataclass(frozen=True)
class Sheet:
    """Row `r` has the cells `codes[starts[r]:ends[r]]`. Rows ascend, and may differ in length."""

    values: list[Any]
    blank: Mask
    """Which of the values are empty text."""
    codes: Narrow
    starts: Narrow
    ends: Narrow
    lines: Narrow
    origin: Origin
    names: Sequence[str] | None = None
    """The headings of a data frame. A file's header is one of its rows."""
    dense: bool = False
    """Whether it was given as an array or by columns, rather than row by row."""

    @classmethod
    def of(
        cls, values: list[Any], codes: Narrow, lengths: Narrow, lines: Narrow, origin: Origin
    ) -> Self:
        """From the cells of all rows, end to end."""
        bounds: Narrow = np.zeros(len(lengths) + 1, np.int32 if len(codes) < 1 << 30 else np.intp)
        np.cumsum(lengths, out=bounds[1:], dtype=bounds.dtype)
        blank = np.fromiter(map(eq, values, repeat("")), np.bool_, len(values))
        return cls(values, blank, codes, bounds[:-1], bounds[1:], lines, origin)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Narrow:
        return self.ends - self.starts

    def row(self, index: int) -> list[Any]:
        return picked(self.values, self.codes[self.starts[index] : self.ends[index]])

    def take(self, rows: NDArray[Any] | slice) -> Self:
        if _is_everything(rows):
            return self
        return replace(self, starts=self.starts[rows], ends=self.ends[rows], lines=self.lines[rows])

    def below(self, row: int) -> Self:
        return self.take(slice(row + 1, None))

    def from_position(self, position: int) -> Self:
        """Each row without its cells to the left of that."""
        return replace(self, starts=np.minimum(self.starts + position, self.ends))

    def error(self, cause: str, row: int) -> BadInput:
        return self.origin.error(cause, int(self.lines[row]))

    def filled(self, start: int = 0) -> Mask:
        """Which rows have anything in them, from a position on."""
        filled = self.lengths > start
        if self.blank.any():  # most rows show it in their first cell
            doubtful = filled.copy()
            doubtful[filled] = self.blank[self.codes[self.starts[filled] + start]]
            rows = self.take(doubtful).from_position(start)
            lengths = rows.lengths
            written = ~self.blank[rows._codes()]
            filled[doubtful] = np.logical_or.reduceat(written, np.cumsum(lengths) - lengths)
        return filled

    def column(self, position: int, name: str) -> Column:
        codes = self.codes[self.starts + position]
        return Column(name, *in_use(self.values, codes), self.lines, self.origin)

    def distinct(self) -> list[Any]:
        """The values in these rows, but for the empty one."""
        return picked(
            self.values, np.flatnonzero(_marked(self.values, self._codes()) & ~self.blank)
        )

    def cells(self) -> tuple[Narrow, Column]:
        """Every cell that is not empty, in reading order, and the row of each."""
        codes = self._codes()
        self.require_memory(_LISTED_CELL * len(codes))
        rows = np.repeat(np.arange(len(self), dtype=self.starts.dtype), self.lengths)
        if self.blank.any():
            kept = ~self.blank[codes]
            rows, codes = rows[kept], codes[kept]
        return rows, Column("", *in_use(self.values, codes), self.lines[rows], self.origin)

    def require_memory(self, needed: int) -> None:
        require_memory(needed, f"checking {len(self):,} rows", file=self.origin.file)

    def _codes(self) -> Narrow:
        """Those of all rows, end to end."""
        if not len(self):
            return self.codes[:0]
        span = self.codes[self.starts[0] : self.ends[-1]]
        if np.array_equal(self.starts[1:], self.ends[:-1]):
            return span
        runs = np.diff(np.column_stack([self.starts, self.ends]).ravel())
        inside: Mask = np.repeat(np.resize([True, False], len(runs)), runs)
        return span[inside]


def _is_everything(chosen: NDArray[Any] | slice) -> bool:
    return isinstance(chosen, np.ndarray) and chosen.dtype == np.bool_ and bool(chosen.all())


def _marked(values: Sequence[Any], codes: Narrow) -> Mask:
    used = np.zeros(len(values), np.bool_)
    used[codes] = True
    return used


def in_use(values: Sequence[Any], codes: Narrow) -> tuple[list[Any], Narrow]:
    """The values that these codes stand for, and the codes among those alone."""
    used = np.flatnonzero(_marked(values, codes))
    if len(used) == len(values):
        return list(values), codes
    ranks = narrowed(np.arange(len(used)), len(used))
    renumbered = np.empty(len(values), ranks.dtype)
    renumbered[used] = ranks
    return picked(values, used), renumbered[codes]
