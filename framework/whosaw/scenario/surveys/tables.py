"""Works out a table's columns from a sample of it, for `whosaw draft`."""

import math
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from whosaw.runtime.errors import BadInput, unknown
from whosaw.scenario.reading.catalogue import Id, usual_spellings
from whosaw.scenario.reading.columns import Field, fold, used_positions
from whosaw.scenario.reading.numerals import is_missing, is_number, missing_among, numbers_in
from whosaw.scenario.reading.options import TableOptions
from whosaw.scenario.reading.sheet import Column, Sheet

_LABEL_HEADINGS = ("class", "label", "target", "outcome", "diagnosis")
_ID = Field("id", {"id", "uid", "index", "key", "name", "email", "phone", "patient", "customer"})
_FEW = 20


class Schema(NamedTuple):
    """What `Table` takes, as plain data."""

    label: str
    classes: list[Id]
    columns: dict[str, Any]


@dataclass(frozen=True)
class _Seen:
    """A column of the sample, without its gaps."""

    name: str
    cells: Column

    @property
    def is_numeric(self) -> bool:
        """A few words among many numbers are mistakes, for the reader to point out."""
        numbers = np.array([is_number(value) for value in self.cells.values])
        return bool(numbers.all() or (numbers.sum() > _FEW and numbers.mean() > 0.9))

    @property
    def names_rows(self) -> bool:
        """Whether its values nearly all differ, so that listing them would publish the rows."""
        distinct, count = len(self.cells.values), len(self.cells)
        if _ID.answers_to(self.name):
            return 2 * distinct > count
        return not self.is_numeric and distinct > max(_FEW, count // 2)

    def bounds(self) -> dict[str, int | float]:
        """Round numbers that leave room for other rows, and do not show the extreme ones."""
        numbers = numbers_in(self.cells).values
        low, high = Decimal(min(numbers)), Decimal(max(numbers))
        span = high - low or abs(high) or Decimal(1)
        step = Decimal(10) ** span.adjusted()
        below, above = math.floor((low - span) / step), math.ceil((high + span) / step)
        ends = step * (0 if 0 <= low < 10 * span else below), step * above
        low_end, high_end = (int(e) if e == int(e) and abs(e) < 2**53 else float(e) for e in ends)
        return {"min": low_end, "max": high_end}


def survey_table(
    sheet: Sheet, options: TableOptions, label: str | None
) -> tuple[Schema, dict[str, Any]]:
    """The columns, and the reader options under which the file has them."""
    markers, rows = frozenset(map(str.lower, options.missing)), _below_title(sheet)
    header = _has_header(rows) if options.header is None else options.header
    names, body = (rows.row(0), rows.below(0)) if header else (None, rows)
    if isinstance(options.columns, list):
        names = options.columns
    elif options.columns:
        if options.columns.keys() != {"class"}:
            raise BadInput("for a draft, `columns` lists all the names, or places `class` alone")
        label = label or str(options.columns["class"])
    if not len(body):
        raise sheet.origin.error("there is no row in it to draft from")
    seen: dict[int, _Seen] = {}
    for at in (used := used_positions(body, names, options)):
        column = body.column(at, name := names[at] if names else f"column{at + 1}")
        known = ~missing_among(column.values, markers)[column.codes]
        if name and known.any():
            seen[at] = _Seen(name, column.take(known))
    if repeated := [n for n, times in Counter(c.name for c in seen.values()).items() if times > 1]:
        raise sheet.origin.error(f"two columns are headed {repeated[0]!r}; `ignore` one of them")
    if len(seen) < 2:
        raise sheet.origin.error("a table to learn from needs a label and at least one more column")
    labels = seen.pop(place := _label_place(seen, label))
    if len(labels.cells.values) > max(_FEW, len(labels.cells) // 2):
        cause = f"nearly every value in {labels.name!r} differs, so it is no column of classes"
        raise sheet.origin.error(f"{cause}; choose one with --label")
    for at in [at for at, column in seen.items() if column.names_rows]:
        sheet.origin.note(f"left out {seen.pop(at).name!r}, which looks like an id")
    settled: dict[str, Any] = {"header": header}
    if isinstance(options.columns, dict):
        settled["columns"] = {}
    if not names:
        settled["columns"] = {"class": place + 1}
        if dropped := [at + 1 for at in used if at not in seen and at != place]:
            settled["ignore"] = [*options.ignore, *dropped]
    columns = {
        c.name: c.bounds() if c.is_numeric else usual_spellings(c.cells) for c in seen.values()
    }
    return Schema(
        labels.name if names else "class", usual_spellings(labels.cells), columns
    ), settled


def _below_title(sheet: Sheet) -> Sheet:
    """From the first row that is as long as most, and has more than one cell filled."""
    rows = sheet.take(sheet.filled())
    lengths = rows.lengths
    usual = Counter(lengths[::-1].tolist()).most_common(1)[0][0]
    fitting = (lengths == usual) if sheet.origin.separator == " " else (lengths >= usual)
    return rows.take(slice(int((fitting & rows.filled(1)).argmax()), None))


def _has_header(rows: Sheet) -> bool:
    """Headings are words, and unlike categories they do not come again below."""
    top, below = rows.row(0), rows.below(0)
    below = below.take(below.lengths >= len(top))
    cells = [(cell, below.column(at, "").values) for at, cell in enumerate(top) if cell]
    if any(not is_missing(c) and not is_number(c) and _all_numbers(rest) for c, rest in cells):
        return True
    return not any(is_number(cell) or cell in rest for cell, rest in cells)


def _all_numbers(values: list[str]) -> bool:
    return {is_number(value) for value in values if not is_missing(value)} == {True}


def _label_place(seen: dict[int, _Seen], label: str | None) -> int:
    """Unless one is named or has a usual heading: the last, or the first if only it is short."""
    places = {fold(column.name): at for at, column in seen.items()}
    if label is not None:
        place = places.get(fold(label), int(label) - 1 if label.isdecimal() else -1)
        if place not in seen:
            raise BadInput(unknown("column", label, [column.name for column in seen.values()]))
        return place
    first, last = min(seen), max(seen)
    end = first if len(seen[first].cells.values) <= _FEW < len(seen[last].cells.values) else last
    return next((places[name] for name in _LABEL_HEADINGS if name in places), end)
