"""What the domains have in common: one path from files and from Python data to a value."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import BadInput
from whosaw.runtime.room import require_memory
from whosaw.scenario.reading.columns import Field
from whosaw.scenario.reading.frames import sheet_of
from whosaw.scenario.reading.options import ReadOptions
from whosaw.scenario.reading.sheet import Column, Indices, Sheet
from whosaw.scenario.reading.splitting import read_sheet
from whosaw.scenario.settings import parse_settings

LISTED_UP_TO = 10_000
"""Cells. A larger value is stored as arrays of places, which are quicker but mean less to read."""


class Tabular(Domain):
    """A domain whose values are written as rows of cells."""

    options: ClassVar[type[ReadOptions]] = ReadOptions

    @abstractmethod
    def from_sheet(self, sheet: Sheet, options: Any) -> Any:
        """The checked value."""

    def to_sheet(self, value: Any) -> Sheet:
        return sheet_of(value)

    def splits_on_spaces(self) -> bool:
        """Whether spaces may separate the cells of a file that has no other separator."""
        return True

    def check(self, value: Any) -> Any:
        return self.from_sheet(self.to_sheet(value), self.options())

    def check_with(self, value: Any, options: Mapping[str, Any]) -> Any:
        """`check`, under the reader options that stand beside `holds.value`."""
        return self.from_sheet(self.to_sheet(value), self._parsed(options))

    def read(self, file: Path, options: Mapping[str, Any]) -> Any:
        parsed = self._parsed(options)
        return self.from_sheet(read_sheet(file, parsed, spaces=self.splits_on_spaces()), parsed)

    def _parsed(self, options: Mapping[str, Any]) -> ReadOptions:
        return parse_settings(self.options, options, beside=("file", "value"))


class Scalar(Tabular):
    """A domain that can also describe each cell of a column, in a table or a record."""

    @abstractmethod
    def field(self, name: str) -> Field: ...

    @abstractmethod
    def from_column(self, column: Column) -> NDArray[Any]: ...

    @abstractmethod
    def span(self) -> tuple[int, int]:
        """The least and the greatest of the integers that stand for a cell in a `Grid`."""

    @abstractmethod
    def from_codes(self, codes: NDArray[Any]) -> NDArray[Any]: ...

    @abstractmethod
    def to_codes(self, values: NDArray[Any]) -> NDArray[Any]: ...


class Divisible(Tabular):
    """A domain of independent rows, so that one data set can be dealt out to parties."""

    @abstractmethod
    def take(self, value: Any, rows: Indices) -> Any:
        """The value that has only these rows."""

    def joined(self, first: Any, second: Any) -> Any:
        """The value that has the rows of both."""
        raise BadInput(f"{type(self).__name__} is dealt from one file", key=("file",))

    def questions(self, value: Any) -> list[Any]:
        """Held-out rows as a list parameter, without what is to be predicted."""
        raise BadInput(f"{type(self).__name__} cannot be a parameter; give them to a party")

    def answers(self, value: Any) -> list[Any]:
        """What is to be predicted of each held-out row."""
        return []


class Arrays:
    """A base for checked values, which are frozen dataclasses that compare by content."""

    def __post_init__(self) -> None:
        for part in vars(self).values():
            for array in part.values() if isinstance(part, dict) else [part]:
                if isinstance(array, np.ndarray):
                    array.flags.writeable = False

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and _equal(vars(self), vars(other))


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_equal(a[key], b[key]) for key in a)
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    return bool(a == b)


def one_for_each_key(
    keys: Indices, values: NDArray[Any], column: Column, duplicates: str, what: str
) -> Indices:
    """The row to keep for each key, in the keys' order. Rows that agree are no conflict."""
    order = np.argsort(keys)
    if not (repeats := np.diff(keys[order]) == 0).any():
        return order
    order = np.argsort(keys, kind="stable")
    clashes = np.flatnonzero(repeats & (values[order[1:]] != values[order[:-1]]))
    if duplicates == "error" and clashes.size:
        at = clashes[order[clashes + 1].argmin()]
        earlier = f"{'line' if column.origin.file else 'row'} {column.lines[order[at]]}"
        cause = f'{earlier} gives {what} another value; set `duplicates` to "first" or "last"'
        raise column.error(cause, int(order[at + 1]))
    kept = np.ones(len(order), np.bool_)
    kept[slice(None, -1) if duplicates == "last" else slice(1, None)] = ~repeats
    return order[kept]


def filled_matrix(shape: tuple[int, int], fill: Any, dtype: DTypeLike) -> NDArray[Any]:
    needed = shape[0] * shape[1] * np.dtype(dtype).itemsize
    require_memory(needed, f"a matrix of {shape[0]:,} by {shape[1]:,}")
    return np.full(shape, fill, dtype) if fill else np.zeros(shape, dtype)


def restored_places(stored: Any, bound: int, *, least: int = 0) -> Indices:
    """An array that `dump` wrote, of integers below `bound`."""
    places = np.asarray(stored)
    if places.ndim != 1 or (
        places.size
        and not (places.dtype.kind in "iu" and least <= places.min() <= places.max() < bound)
    ):
        raise BadInput("the stored places are not those of this catalogue")
    return places.astype(np.intp)


def check_size(count: int, most: int, what: str, sheet: Sheet) -> None:
    if count > most:
        raise sheet.origin.error(f"{count:,} {what} are more than the public maximum of {most:,}")
