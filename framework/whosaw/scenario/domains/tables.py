"""A table of numeric and nominal columns, with or without a label."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.domain import Grid, Rows
from whosaw.runtime.errors import BadInput
from whosaw.scenario.domains.labels import Choice
from whosaw.scenario.domains.numbers import Integers, Numbers, Reals
from whosaw.scenario.domains.tabular import (
    LISTED_UP_TO,
    Arrays,
    Divisible,
    check_size,
    restored_places,
)
from whosaw.scenario.reading.catalogue import Id
from whosaw.scenario.reading.columns import pick
from whosaw.scenario.reading.frames import sheet_of
from whosaw.scenario.reading.numerals import missing_among
from whosaw.scenario.reading.options import TableOptions
from whosaw.scenario.reading.sheet import Column, Indices, Sheet, picked

_DROP = 'to leave such rows out, set `incomplete` to "drop"'


@dataclass(frozen=True, eq=False)
class TableRows(Arrays):
    """One array for each column: `rows["age"]`.

    A nominal column, the label included, holds places in `categories[name]`, and -1 where a cell
    is missing. A numeric column has NaN there.
    """

    columns: dict[str, NDArray[Any]]
    categories: dict[str, Sequence[Id]] = field(repr=False)
    label: str | None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    @property
    def labels(self) -> NDArray[Any]:
        """Each row's place among the classes."""
        if self.label is None:
            raise AttributeError("this table has no label column")
        return self.columns[self.label]

    def matrix(self) -> NDArray[Any]:
        """Rows by columns, without the label."""
        return np.stack([cells for name, cells in self.columns.items() if name != self.label], 1)

    def values(self, name: str) -> list[Any]:
        """A column as it was written, with None where a cell is missing."""
        cells = self.columns[name].tolist()
        if (categories := self.categories.get(name)) is not None:
            return [None if place < 0 else categories[place] for place in cells]
        return [None if cell != cell else cell for cell in cells]


class Table(Divisible):
    """Rows of public `columns`. The role receives a `TableRows`.

    A column is `Reals`, `Integers` or a `Choice`; or, as parameters give them, a list of
    categories or anything with `min` and `max`. `label` names one more column, of `classes`. With
    `labelled=False` the data may have that column, and the role does not get it. `missing`
    allows gaps, except in the label; `Integers` columns are then floats.
    """

    options = TableOptions

    def __init__(
        self,
        columns: Mapping[str, Any],
        *,
        label: str | None = None,
        classes: Iterable[Id] | None = None,
        labelled: bool = True,
        missing: bool = False,
        max_size: int = 100_000_000,
        private_size: bool = True,
    ) -> None:
        self.columns = {name: _column_domain(name, given) for name, given in columns.items()}
        if not self.columns or (label is None) != (classes is None) or label in self.columns:
            raise BadInput("a table needs columns, and a `label` is one more, with its `classes`")
        self._fields = [domain.field(name) for name, domain in self.columns.items()]
        self.label = label if labelled else None
        if label is not None:
            choice = _column_domain(label, classes)
            self._fields.append(replace(choice.field(label), optional=not labelled))
            self.columns |= {label: choice} if labelled else {}
        self.missing, self.max_size, self.private_size = missing, max_size, private_size
        self._categories = {
            name: d.labels.ids for name, d in self.columns.items() if isinstance(d, Choice)
        }

    def check(self, value: Any) -> TableRows:
        if isinstance(value, Mapping) and isinstance(value.get("places"), Mapping):
            value = self._restored(value["places"], value.get("numbers"))
        if isinstance(value, TableRows) and self._is_sound(value):
            return self._rows({name: value[name] for name in self.columns})
        checked: TableRows = super().check(value)
        return checked

    def to_sheet(self, value: Any) -> Sheet:
        if isinstance(value, TableRows):
            return sheet_of({name: value.values(name) for name in value.columns})
        return sheet_of(value)

    def from_sheet(self, sheet: Sheet, options: TableOptions) -> TableRows:
        found = pick(sheet, self._fields, options)
        markers = frozenset(marker.lower() for marker in options.missing)
        gaps = {name: self._gaps(name, found[name], markers) for name in self.columns}
        kept = ~np.any(list(gaps.values()), 0) | (options.incomplete != "drop")
        if not kept.all():
            sheet.origin.note(f"left out {(~kept).sum():,} of {len(kept):,} rows as incomplete")
        check_size(int(kept.sum()), self.max_size, "rows", sheet)
        columns = {}
        for name, domain in self.columns.items():
            column, gap = found.pop(name).take(kept), gaps.pop(name)[kept]
            if gap.any() and not self._may_lack(name):
                raise column.error(f"a value is missing; {_DROP}", int(gap.argmax()))
            read = domain.labels.indices if isinstance(domain, Choice) else domain.from_column
            columns[name] = self._with_gaps(name, read(column.take(~gap)), gap)
        return self._rows(columns)

    def take(self, value: TableRows, rows: Indices) -> TableRows:
        return replace(value, columns={name: cells[rows] for name, cells in value.columns.items()})

    def joined(self, first: TableRows, second: TableRows) -> TableRows:
        return self._rows({n: np.concatenate([first[n], second[n]]) for n in self.columns})

    def questions(self, value: TableRows) -> list[Any]:
        columns = (value.values(name) for name in value.columns if name != value.label)
        return [list(row) for row in zip(*columns, strict=True)]

    def answers(self, value: TableRows) -> list[Any]:
        return [] if value.label is None else value.values(value.label)

    def grid(self, like: Any = None) -> Grid:
        """The integer after a column's greatest stands for a missing cell."""
        spans = {name: domain.span() for name, domain in self.columns.items()}

        def build(rows: Rows) -> TableRows:
            table, columns = np.array(rows, object).reshape(len(rows), len(spans)), {}
            for (name, domain), codes in zip(self.columns.items(), table.T, strict=True):
                gap = codes > spans[name][1]
                cells = (
                    codes[~gap] if isinstance(domain, Choice) else domain.from_codes(codes[~gap])
                )
                columns[name] = self._with_gaps(name, cells, gap)
            return self._rows(columns)

        def split(value: TableRows) -> Rows:
            table = np.empty((len(value), len(spans)), object)
            for (name, domain), codes in zip(self.columns.items(), table.T, strict=True):
                cells = value[name][present := self._present(name, value[name])]
                codes[:] = spans[name][1] + 1
                known = domain.to_codes(cells) if isinstance(domain, Reals) else cells
                codes[present] = [int(code) for code in known]
            return list(table.tolist())

        return Grid(
            columns=[(low, high + self._may_lack(name)) for name, (low, high) in spans.items()],
            fewest=0,
            most=self.max_size,
            build=build,
            split=split,
            ordered=self.label is None,
        )

    def public_size(self, value: TableRows) -> Hashable:
        return None if self.private_size else len(value)

    def dump(self, value: TableRows) -> Any:
        numbers = {n: cells for n, cells in value.columns.items() if n not in value.categories}
        if len(value) * len(value.columns) <= LISTED_UP_TO:
            return {n: numbers[n] if n in numbers else value.values(n) for n in value.columns}
        places = {
            name: value[name].astype(np.min_scalar_type(-len(categories)))
            for name, categories in value.categories.items()
        }
        return {"places": places, "numbers": numbers}

    def cells(self, value: TableRows) -> Mapping[Hashable, Any]:
        return {(row, n): cell for n in value.columns for row, cell in enumerate(value.values(n))}

    def _rows(self, columns: dict[str, NDArray[Any]]) -> TableRows:
        return TableRows(columns, self._categories, self.label)

    def _restored(self, places: Mapping[str, Any], numbers: Any) -> TableRows:
        try:
            columns = {
                name: restored_places(places[name], domain.labels.size, least=-1)
                if isinstance(domain, Choice)
                else np.array(numbers[name])
                for name, domain in self.columns.items()
            }
            if len({cells.shape for cells in columns.values()}) == 1:
                return self._rows(columns)
        except (KeyError, TypeError):
            pass
        raise BadInput("`places` and `numbers` do not describe a table of these columns")

    def _may_lack(self, name: str) -> bool:
        return self.missing and name != self.label

    def _dtype(self, name: str) -> type:
        domain = self.columns[name]
        if isinstance(domain, Choice):
            return np.int64
        return np.float64 if self.missing else domain.dtype

    def _gaps(self, name: str, column: Column, markers: frozenset[str]) -> NDArray[np.bool_]:
        domain = self.columns[name]
        gaps = missing_among(column.values, markers)
        if isinstance(domain, Choice):  # a category may be named like a gap
            gaps[gaps] = [
                domain.labels.find(c) < 0 for c in picked(column.values, np.flatnonzero(gaps))
            ]
        return gaps[column.codes]

    def _with_gaps(self, name: str, cells: NDArray[Any], gap: NDArray[np.bool_]) -> NDArray[Any]:
        if not gap.any():
            return cells.astype(self._dtype(name), copy=False)
        fill = -1 if name in self._categories else np.nan
        column: NDArray[Any] = np.full(len(gap), fill, self._dtype(name))
        column[~gap] = cells
        return column

    def _present(self, name: str, cells: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(cells >= 0 if name in self._categories else cells == cells, np.bool_)

    def _is_sound(self, value: TableRows) -> bool:
        """Whether rows that some table has checked hold for this one too."""
        for name, domain in self.columns.items():
            cells = value.columns.get(name)
            if cells is None or value.categories.get(name) != self._categories.get(name):
                return False
            present = self._present(name, cells)
            known = cells if present.all() else cells[present]
            if cells.dtype != self._dtype(name) or (len(known) < len(cells)) > self._may_lack(name):
                return False
            if isinstance(domain, Numbers) and len(known):
                whole = not isinstance(domain, Integers) or (known % 1 == 0).all()
                if not (whole and domain.low <= known.min() <= known.max() <= domain.high):
                    return False
        return len(value) <= self.max_size


def _column_domain(name: str, given: Any) -> Numbers | Choice:
    try:
        if isinstance(given, Choice) or (isinstance(given, Numbers) and given.shape == ()):
            return given
        if isinstance(given, Mapping) and given.keys() == {"min", "max"}:
            return Reals(given["min"], given["max"])
        if np.iterable(given) and not isinstance(given, Mapping):
            return Choice(given)
        if hasattr(given, "min") and hasattr(given, "max"):
            return Reals(given.min, given.max)
        raise BadInput("expected a list of categories, or `min` and `max`")
    except BadInput as error:
        raise BadInput(f"column {name!r}: {error}") from None
