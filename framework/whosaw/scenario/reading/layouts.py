"""The three ways in which baskets are kept: one a line, transaction and item, or a 0/1 table."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.scenario.reading.catalogue import SKIP_UNKNOWN, Catalogue, Id, as_id, in_order
from whosaw.scenario.reading.columns import ITEM, TOP, Field, fold, pick, used_positions
from whosaw.scenario.reading.numerals import is_missing, is_number, number
from whosaw.scenario.reading.options import BasketOptions
from whosaw.scenario.reading.sheet import Codes, Column, Indices, Sheet
from whosaw.scenario.settings import brief

Cells = tuple[int, Indices, Indices]
"""The count of baskets; and for each item bought, its basket and its place, or -1 if skipped."""

_TRANSACTION = Field(
    "transaction",
    {"transaction", "trans", "tid", "txn", "basket", "order", "invoice", "receipt", "bill", "id"},
)
_ITEM = replace(ITEM, aliases={*ITEM.aliases, "description", "itemdescription", "stock"})
_LINE_HEADING = re.compile(r"(items?|products?|baskets?|transactions?|column)\d*")
_LINES_OR_PAIRS = (
    "each row could be a basket of two items, or a transaction and an item; "
    'set `layout` to "lines" or "pairs"'
)
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "x"), True) | dict.fromkeys(
    ("false", "f", "no", "n"), False
)


def basket_cells(sheet: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    rows = sheet.take(sheet.filled()) if sheet.origin.file else sheet
    layout = options.layout or _layout(rows, items, options)
    if layout == "pairs":
        return _pairs(sheet, items, options)
    if layout == "matrix":
        return _matrix(rows, items, options)
    return _lines(sheet, rows, items, options)


def survey(sheet: Sheet, options: BasketOptions) -> tuple[str, list[Id]]:
    """A file's layout and items, where there is no catalogue yet to tell them by."""
    rows = sheet.take(sheet.filled())
    headings = _flag_headings(rows)
    layout = options.layout or _layout_unaided(rows, bool(headings), options)
    if layout == "matrix":
        return layout, [as_id(name) for name in headings if name not in options.ignore]
    if layout == "pairs":
        cells = pick(sheet, [_TRANSACTION, _ITEM], options)["item"]
        return layout, _spellings(cells.take(_bought(cells)))
    rows = replace(rows, starts=np.minimum(rows.starts + bool(options.ignore), rows.ends))
    start = _titles(rows) if options.header is None else int(options.header)
    return layout, _spellings(rows.take(slice(start, None)).cells()[1])


def _titles(rows: Sheet) -> int:
    """`_first_basket`, with what stands below each row for a catalogue."""
    for at in range(min(TOP, len(rows) - 1)):
        below = _spellings(rows.take(slice(at + 1, None)).cells()[1])
        if not _first_basket(rows.take(slice(at, None)), Catalogue(below, "item", any_case=True)):
            return at
        first, alone = next(filter(None, rows.row(at))), rows.lines[at + 1] > rows.lines[at] + 1
        marked = first.startswith(("#", "sep=")) or _LINE_HEADING.fullmatch(fold(first))
        worded = len(" ".join(rows.row(at)).split()) > 2
        if not (marked or (alone and worded) or all(map(is_number, below))):
            raise rows.error("this could be a title or a basket; set `header` to true or false", at)
    return min(TOP, len(rows) - 1)


def _layout_unaided(rows: Sheet, has_flags: bool, options: BasketOptions) -> str:
    if has_flags:
        return "matrix"
    if options.columns or _has_pair_headings(rows):
        return "pairs"
    body, top = rows.take(slice(1, None)), rows.row(0)
    if ((body.ends - body.starts) == len(top)).all() and len(top) > 1:
        named = set(filter(_ITEM.answers_to, top)) - set(body.cells()[1].values)
        if named and not all(_LINE_HEADING.fullmatch(fold(cell)) for cell in top):
            return "pairs"
    if len(body) < 2 or ((body.ends - body.starts) != 2).any() or not body.filled(1).all():
        return "lines"
    first, second = (body.column(at, "").values for at in (0, 1))
    coded = [all(any(map(str.isdigit, cell)) for cell in column) for column in (first, second)]
    if coded[0] and not coded[1] and set(first).isdisjoint(second):
        return "pairs"
    if coded[0] or set(first).isdisjoint(second):
        raise rows.error(_LINES_OR_PAIRS, 0)
    return "lines"


def _flag_headings(rows: Sheet) -> list[str]:
    """The items of a 0/1 table, which are numbered if it has no header; or else none."""
    for at in range(min(TOP, len(rows))):
        names, below = rows.row(at), rows.take(slice(at + 1, None))
        if not len(below) or ((below.ends - below.starts) != len(names)).any():
            continue
        flags_only = _all_flags(below.cells()[1])
        start = int(_TRANSACTION.answers_to(names[0]) or not names[0] or not flags_only)
        rest = replace(below, starts=np.minimum(below.starts + start, below.ends)).cells()[1]
        titled = not rows.take(slice(at)).filled(1).any() or not any(map(is_number, names))
        if titled and len(names) > start + 1 and len(rest) and _all_flags(rest):
            if any(_flag(name) is None for name in names[start:]):
                return [name for name in names[start:] if name]
            return [str(number + 1) for number in range(len(names))] * (not start)
    return []


def _spellings(cells: Column) -> list[Id]:
    """The distinct items, each in its most usual letter case."""
    ids, spelt = cells.convert(as_id), dict[str, Id]()
    for code, _ in Counter(cells.codes.tolist()).most_common():
        spelt.setdefault(" ".join(str(ids[code]).casefold().split()), ids[code])
    return in_order(spelt.values())


def _layout(rows: Sheet, items: Catalogue, options: BasketOptions) -> str:
    if rows.names is not None:
        return "matrix" if _is_matrix(rows, rows.names, items) else "pairs"
    if not len(rows) or (rows.origin.file is None and not rows.dense):
        return "lines"
    if options.columns or _has_pair_headings(rows):
        return "pairs"
    if _matrix_header(rows, items) is not None:
        return "matrix"
    lengths = (rows.ends - rows.starts)[len(rows) > 2 :]  # the first row may be a title
    if (lengths == len(items)).all() and _all_flags(rows.cells()[1]) and _unlike_lines(rows, items):
        return "matrix"
    if len(rows) > 2 and (lengths == 2).all() and _may_be_pairs(rows.take(slice(1, None)), items):
        if all(items.find(cell) < 0 for cell in rows.take(slice(1, None)).column(0, "").values):
            return "pairs"
        raise rows.error(_LINES_OR_PAIRS, 0)
    return "lines"


def _has_pair_headings(rows: Sheet) -> bool:
    top = [rows.row(at) for at in range(min(TOP, len(rows)))]
    return any(all(any(map(f.answers_to, row)) for f in (_TRANSACTION, _ITEM)) for row in top)


def _may_be_pairs(rows: Sheet, items: Catalogue) -> bool:
    """Whether the first column has transactions' ids: no items, or else numbers that repeat."""
    first = rows.column(0, "")
    known = [items.find(cell) >= 0 for cell in first.values]
    if not rows.filled(1).all():
        return False
    return not any(known) or (all(map(is_number, first.values)) and len(first.values) < len(first))


def _unlike_lines(rows: Sheet, items: Catalogue) -> bool:
    """Rows of 0 and 1 are baskets only if those are items, and then they do not repeat."""
    return len(items) > 2 or not all(items.find(cell) >= 0 for cell in rows.cells()[1].values)


def _matrix_header(rows: Sheet, items: Catalogue) -> int | None:
    for at in range(min(TOP, len(rows) - 1)):
        names, below = rows.row(at), rows.take(slice(at + 1, None))
        if not all(_flag(name) is not None for name in names) and _is_matrix(below, names, items):
            return at
    return None


def _is_matrix(body: Sheet, names: Any, items: Catalogue) -> bool:
    """Whether most of what stands under the headings that are items is 0 or 1."""
    known = [at for at, name in enumerate(names) if items.find(name) >= 0]
    top = body.take(slice(TOP))
    if not known or ((top.ends - top.starts) <= known[-1]).any():
        return False
    cells = [row[at] for row in map(top.row, range(len(top))) for at in known]
    flags = [_flag(cell) is not None for cell in cells if not _is_padding(cell)]
    if body.names is not None:
        return 2 * sum(flags) >= len(flags)
    strangers = [cell for cell in cells if _flag(cell) is not None and items.find(cell) < 0]
    # Where 0 and 1 are items themselves, baskets would not be all flags, nor repeat them.
    evident = not all(map(_is_padding, strangers)) or (
        all(flags) and len(known) > 2 and _repeats(top)
    )
    return 2 * sum(flags) > len(flags) and evident


def _repeats(rows: Sheet) -> bool:
    return any(sum(cell != "" for cell in rows.row(at)) > 2 for at in range(len(rows)))


def _all_flags(cells: Column) -> bool:
    return all(_flag(cell) is not None for cell in cells.values)


def _flag(cell: Any) -> bool | None:
    if _is_padding(cell):
        return False
    if is_number(cell) and "," not in str(cell):
        return {0: False, 1: True}.get(number(cell))
    return _FLAGS.get(str(cell).lower())


def _checked_flag(cell: Any) -> bool:
    if (flag := _flag(cell)) is None:
        raise ValueError(f"expected 0 or 1, not {brief(cell)}")
    return flag


def _pairs(sheet: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    columns = pick(sheet, [_TRANSACTION, replace(_ITEM, catalogue=items)], options)
    transactions, baskets = columns["transaction"], Codes()
    basket = transactions.array(
        lambda cell: baskets[as_id(None if is_missing(cell) else cell)], np.intp
    )
    firsts = np.full(len(baskets), len(basket))
    np.minimum.at(firsts, basket, np.arange(len(basket)))
    basket = np.argsort(np.argsort(firsts))[basket]  # numbered as they first appear
    bought = _bought(columns["item"])  # a transaction with no item is an empty basket
    return len(baskets), basket[bought], _places(columns["item"].take(bought), items, options)


def _matrix(rows: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    names = rows.names
    at = 0 if options.header else None if options.header is False else _matrix_header(rows, items)
    if names is None and at is not None and len(rows):
        names, rows = rows.row(at), rows.take(slice(at + 1, None))
    if not len(rows):
        return 0, np.empty(0, np.intp), np.empty(0, np.intp)
    names = names or [str(item) for item in items.ids]
    positions = [at for at in used_positions(rows, names, options) if names[at]]
    for position in [p for p in positions if items.find(names[p]) < 0]:
        if _TRANSACTION.answers_to(names[position]) or not _all_flags(rows.column(position, "")):
            positions.remove(position)
            rows.origin.note(f"left out the column {brief(names[position])}, which is no item")
    line = np.full(len(positions), max(1, rows.lines[0] - 1))
    headings = Column("", [names[p] for p in positions], np.arange(len(line)), line, rows.origin)
    places = _places(headings, items, options)
    bought = [
        np.flatnonzero(rows.column(position, repr(names[position])).array(_checked_flag, np.bool_))
        for position in positions
    ]
    basket = np.concatenate([np.empty(0, np.intp), *bought])
    return len(rows), basket, np.repeat(places, [len(column) for column in bought])


def _lines(sheet: Sheet, rows: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    if sheet.origin.file is not None and len(rows):
        start = _first_basket(rows, items) if options.header is None else int(options.header)
        if start:
            sheet = sheet.take(sheet.lines > rows.lines[start - 1])
            rows = rows.take(slice(start, None))
            rows.origin.note(f"took the first {start} of its rows for a title or header")
        if options.blank == "basket":
            rows = sheet
        elif options.blank is None and len(rows):
            blank = int(((sheet.lines > rows.lines[0]) & ~sheet.filled()).sum())
            if blank:
                fix = 'to count them as empty baskets, set `blank` to "basket"'
                rows.origin.note(f"left out {blank:,} blank rows; {fix}")
    for column in options.ignore:
        if column != 1:
            raise rows.origin.error("with one basket a line, only column 1 can be ignored")
        rows = replace(rows, starts=np.minimum(rows.starts + 1, rows.ends))
    basket, cells = rows.cells()
    bought = _bought(cells)
    return len(rows), basket[bought], _places(cells.take(bought), items, options)


def _first_basket(rows: Sheet, items: Catalogue) -> int:
    """How many rows at the top are plainly no baskets. Any other stranger is an unknown item."""
    for at in range(min(TOP, len(rows))):
        cells = [cell for cell in rows.row(at) if cell]
        words = sum(len(cell.split()) for cell in cells if items.find(cell) < 0)
        alone = at + 1 < len(rows) and rows.lines[at + 1] > rows.lines[at] + 1
        heading = all(_LINE_HEADING.fullmatch(fold(cell)) for cell in cells)
        sentence = len(cells) == 1 or rows.origin.separator == " "
        title = sentence and not is_number(cells[0]) and (alone or words > 2 or ":" in cells[0])
        if items.find(cells[0]) >= 0 or not (
            heading or title or cells[0].startswith(("#", "sep="))
        ):
            return at
    return int(len(rows) == 1 and heading)


def _bought(column: Column) -> NDArray[np.bool_]:
    return ~column.array(_is_padding, np.bool_)


def _is_padding(cell: Any) -> bool:
    return is_missing(cell, frozenset([""]))


def _places(column: Column, items: Catalogue, options: BasketOptions) -> Indices:
    return items.indices(column, skip=options.unknown == "skip", fix=SKIP_UNKNOWN)
