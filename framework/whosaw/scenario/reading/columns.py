"""Finds a domain's fields in a sheet: below any title, by heading or else by position."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from whosaw.runtime.errors import BadInput, unknown
from whosaw.scenario.reading.catalogue import Catalogue
from whosaw.scenario.reading.numerals import has_digit, is_missing, is_number
from whosaw.scenario.reading.options import ReadOptions
from whosaw.scenario.reading.sheet import Column, Sheet
from whosaw.scenario.settings import brief

TOP = 30
"""Titles and headers are looked for in this many rows."""

SHAPES: tuple[Callable[[str], bool], ...] = (is_number, lambda cell: "@" in cell, has_digit)
"""What the ids in a column may all have, and its heading not."""

_ROW, _CELL = 24, 10  # bytes, by the time a domain has made something of them
_ID_SUFFIX = re.compile(r"(?<=...)(id|no|nr|number|name|code|key)$")


@dataclass(frozen=True)
class Field:
    """A column that a domain needs. What it holds tells its cells from its heading."""

    name: str
    aliases: Collection[str] = ()
    """Other usual headings. They also match with an ending such as "id" or "name"."""
    catalogue: Catalogue | None = None
    numeric: bool = False
    optional: bool = False

    def answers_to(self, cell: object) -> bool:
        heading = fold(cell)
        named = {heading, _ID_SUFFIX.sub("", heading), heading.removesuffix("s")}
        return heading == fold(self.name) or not named.isdisjoint(self.aliases)

    def holds(self, cell: object) -> bool:
        if self.catalogue is not None:
            return self.catalogue.find(cell) >= 0
        return self.numeric and is_number(cell)


USER = Field("user", {"user", "customer", "client", "member", "reviewer", "uid"})
ITEM = Field("item", {"item", "product", "movie", "film", "book", "article", "sku", "isbn"})
ID_HEADINGS = {*USER.aliases, *ITEM.aliases, "id", "key", "name", "email", "phone", "patient"}


def fold(heading: object) -> str:
    """A heading without its letter case, spaces and punctuation."""
    text = unicodedata.normalize("NFKC", str(heading)).casefold()
    return re.sub(r"[\W_]+", "", text) or text


def pick(
    sheet: Sheet,
    fields: Sequence[Field],
    options: ReadOptions,
    *,
    spare: bool = False,
    names: Sequence[str] | None = None,
) -> dict[str, Column]:
    """The fields' columns. `spare` lets a table without headings have more to their right.

    `names` are the headings, if they have been split off already.
    """
    names, body = (names, sheet) if names else split_header(sheet, fields, options)
    if not len(body):
        return {field.name: body.column(0, "") for field in fields}
    places = _places(fields, names, used_positions(body, names, options), options, body, spare)
    body.require_memory(len(body) * (_ROW + _CELL * len(places)))
    return {name: body.column(at, label(names, at)) for name, at in places.items()}


def label(names: Sequence[str] | None, position: int) -> str:
    return repr(names[position]) if names and names[position] else str(position + 1)


def split_header(
    sheet: Sheet, fields: Sequence[Field], options: ReadOptions
) -> tuple[Sequence[str] | None, Sheet]:
    """The headings, if there are any, and the rows of data."""
    names = sheet.names
    if sheet.origin.file is not None:
        sheet = without_title(sheet.take(sheet.filled()), fields)
        header = options.header
        if len(sheet) and (_is_header(sheet, fields, options) if header is None else header):
            names, sheet = sheet.row(0), sheet.below(0)
            while not names[-1]:
                names.pop()
    if isinstance(options.columns, list) and sorted(map(fold, names or ())) != sorted(
        map(fold, options.columns)
    ):
        names = options.columns
    return names, sheet


def without_title(sheet: Sheet, fields: Sequence[Field]) -> Sheet:
    """Drop leading rows that are narrower than the table and begin with words, not with data."""
    rows = [[cell for cell in sheet.row(at) if cell] for at in range(min(TOP, len(sheet)))]
    width, start = max(map(len, rows[-3:]), default=0), 0
    for at, row in enumerate(rows[:-1]):
        words = _is_words(row[0]) and not any(field.holds(row[0]) for field in fields)
        spaced = sheet.origin.separator == " " and len(row) != width
        remarks = rows[at + 1 :] if row[0].startswith("# ") else []
        below = next((r for r in remarks if not r[0].startswith("# ")), rows[at + 1])
        lone = width == 1 and any(field.answers_to(below[0]) for field in fields)
        data = sum(any(field.holds(cell) for field in fields) for cell in row)
        if data > 1 and not spaced:
            break  # a row with a gap, under a first cell that is misspelt or ignored
        if not words or _names_in(row, fields) >= min(2, len(fields)) > 0:
            break
        if len(row) < width or spaced or lone:
            start = at + 1
        elif _names_in(rows[at + 1], fields) > _names_in(row, fields):
            start = at + 1  # a title that happens to have as many cells as the header below it
        else:
            break
    # Free ids cannot be told from words, so a short row of them may be data with a gap.
    free = any(field.catalogue is None and not field.numeric for field in fields)
    if start and free and all(_is_lone_word(row) for row in rows[:start]):
        return sheet.take(slice(start, None)) if _names_in(rows[start], fields) else sheet
    if start:
        line = sheet.lines[start - 1]
        sheet.origin.note(f"took {'line' if start == 1 else 'all up to line'} {line} for a title")
    return sheet.take(slice(start, None))


def _is_lone_word(row: list[str]) -> bool:
    return len(row) == 1 and " " not in row[0]


def _is_words(cell: str) -> bool:
    return not is_missing(cell) and not is_number(cell) and not re.match(r"[+-]?\d\S*$", cell)


def _names_in(row: Sequence[str], fields: Sequence[Field]) -> int:
    return sum(any(f.answers_to(cell) and not f.holds(cell) for cell in row) for f in fields)


def _is_header(sheet: Sheet, fields: Sequence[Field], options: ReadOptions) -> bool:
    row, given = [cell for cell in sheet.row(0) if cell], options.columns or ()
    stated = [*(given.values() if isinstance(given, dict) else given), *options.ignore]
    if {fold(name) for name in stated if isinstance(name, str)} & set(map(fold, row)):
        return not isinstance(given, list) or _names_in(row, fields) > 0
    if _names_in(row, fields) >= min(2, len(fields)) > 0:
        return True
    if len(sheet) > 1 and row == [str(at) for at in range(len(row))] and not sheet.row(0)[0]:
        return True  # a data frame's default headings, beside its index
    if not all(map(_is_words, row)) or any(f.holds(cell) for f in fields for cell in row):
        return False
    if any(f.numeric for f in fields) or sum(f.catalogue is not None for f in fields) > 1:
        sheet.origin.note(f"took line {sheet.lines[0]} for a header")
        return True
    below = [cell for at in range(1, min(TOP, len(sheet))) for cell in sheet.row(at)[:1]]
    if below and any(all(map(shape, below)) and not shape(row[0]) for shape in SHAPES):
        cause = f"{brief(row[0])} could be a heading or data; set `header` to true or false"
        raise sheet.error(cause, 0)
    return False


def used_positions(body: Sheet, names: Sequence[str] | None, options: ReadOptions) -> list[int]:
    """Check that the rows are of one width, and list the columns that are not left out."""
    lengths = body.lengths
    width = len(names) if names else int(np.bincount(lengths).argmax())
    if (wrong := np.flatnonzero((lengths < width) | body.filled(width))).size:
        others = "there are headings for" if names else "other rows have"
        cause = f"this row has {lengths[wrong[0]]} cells, but {others} {width}"
        raise body.error(cause + _separated(body), int(wrong[0]))
    ignored = {_position(column, names, width, "ignore") for column in options.ignore}
    return [
        at
        for at in range(width)
        if at not in ignored
        and ((names and names[at]) or not body.blank[body.codes[body.starts + at]].all())
    ]


def _separated(sheet: Sheet) -> str:
    separator = sheet.origin.separator
    return f" (with {separator!r} as the `separator`)" if separator else ""


def _position(column: str | int, names: Sequence[str] | None, width: int, option: str) -> int:
    if isinstance(column, int):
        if not 1 <= column <= width:
            raise BadInput(f"there is no column {column}: they are 1 to {width}", key=(option,))
        return column - 1
    names = names or []
    found = [at for at, name in enumerate(names) if name == column]
    found = found or [at for at, name in enumerate(names) if fold(name) == fold(column)]
    if len(found) != 1:
        cause = f"two columns are {column!r}" if found else unknown("column", column, names)
        raise BadInput(cause, key=(option,))
    return found[0]


def _places(
    fields: Sequence[Field],
    names: Sequence[str] | None,
    free: list[int],
    options: ReadOptions,
    body: Sheet,
    spare: bool,
) -> dict[str, int]:
    places: dict[str, int] = {}
    for name, column in (options.columns if isinstance(options.columns, dict) else {}).items():
        if name not in (known := [field.name for field in fields]):
            raise BadInput(unknown("field", name, known), key=("columns",))
        places[name] = _position(column, names, max(free, default=0) + 1, "columns")
    if len(set(places.values())) < len(places):
        raise BadInput("two fields are given one column", key=("columns",))
    stated = set(places)
    for match in (_same, _alike, Field.answers_to) if names else ():
        for field in (field for field in fields if field.name not in places):
            assert names
            found = [at for at in free if at not in places.values() and match(field, names[at])]
            if len(found) > 1:
                both = " and ".join(label(names, at) for at in found[:2])
                cause = f"columns {both} could each be {field.name!r}; choose with `columns`"
                raise body.origin.error(cause)
            places |= dict.fromkeys([field.name][: len(found)], *found)
    rest = [field for field in fields if field.name not in places]
    left = [at for at in free if at not in places.values() and (not names or names[at])]
    if names or len(left) < len(rest):
        rest = [field for field in rest if not field.optional]
    # Headings that are not the fields' are trusted only where fields go by many names, and
    # only while those that did match agree with the usual order.
    usual = dict(zip((f.name for f in fields), sorted([*left, *places.values()]), strict=False))
    in_order = all(usual.get(name) == at for name, at in places.items() if name not in stated)
    guessable = not names or (all(f.aliases for f in rest) and (in_order or len(left) == 1))
    fitting = len(left) == len(rest) or (spare and not names and len(left) > len(rest))
    if rest and not (guessable and fitting):
        raise _not_found(rest, names, len(left), body)
    return places | dict(zip((field.name for field in rest), left, strict=False))


def _same(field: Field, heading: str) -> bool:
    return heading == field.name


def _alike(field: Field, heading: str) -> bool:
    return fold(heading) == fold(field.name)


def _not_found(rest: list[Field], names: Sequence[str] | None, left: int, body: Sheet) -> BadInput:
    if names:
        headings = ", ".join(map(brief, names[:20]))
        cause = f"no column is headed {rest[0].name!r}, among {headings}; name it in `columns`"
        return body.origin.error(cause)
    wanted = ", ".join(field.name for field in rest[:20])
    cause = f"found {left} columns{_separated(body)} without headings for {len(rest)} ({wanted})"
    return body.error(f"{cause}; say which is which with `columns` or `ignore`", 0)
