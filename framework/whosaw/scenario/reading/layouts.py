"""The three ways in which baskets are kept: one a line, transaction and item, or a 0/1 table."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.scenario.reading.catalogue import SKIP_UNKNOWN, Catalogue, as_id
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


def _layout(rows: Sheet, items: Catalogue, options: BasketOptions) -> str:
    if rows.names is not None:
        return "matrix" if _is_matrix(rows, rows.names, items) else "pairs"
    if not len(rows) or (rows.origin.file is None and not rows.dense):
        return "lines"
    top = [rows.row(at) for at in range(min(TOP, len(rows)))]
    named = (all(any(map(f.answers_to, row)) for f in (_TRANSACTION, _ITEM)) for row in top)
    if options.columns or any(named):
        return "pairs"
    if _matrix_header(rows, items) is not None:
        return "matrix"
    lengths = (rows.ends - rows.starts)[len(rows) > 2 :]  # the first row may be a title
    if (lengths == len(items)).all() and _all_flags(rows, 0) and _unlike_lines(rows, items):
        return "matrix"
    if len(rows) > 2 and (lengths == 2).all() and _may_be_pairs(rows.take(slice(1, None)), items):
        if all(items.find(cell) < 0 for cell in rows.take(slice(1, None)).column(0, "").values):
            return "pairs"
        cause = "each row could be a basket of two items, or a transaction and an item"
        raise rows.error(f'{cause}; set `layout` to "lines" or "pairs"', 0)
    return "lines"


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
    known = [items.find(name) >= 0 for name in names]
    if not any(known) or (len(body) and (body.ends - body.starts).min() < sum(known)):
        return False
    start = known.index(True)
    return _all_flags(body.take(slice(TOP)), start) and (
        body.names is not None or _unlike_lines(body.take(slice(TOP)), items)
    )


def _all_flags(rows: Sheet, start: int) -> bool:
    cells = replace(rows, starts=np.minimum(rows.starts + start, rows.ends)).cells()[1]
    return all(_flag(cell) is not None for cell in cells.values)


def _flag(cell: Any) -> bool | None:
    if is_missing(cell):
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
    basket = transactions.array(lambda cell: baskets[as_id(cell)], np.intp)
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
    if positions and items.find(first := names[positions[0]]) < 0:
        flags = _all_flags(replace(rows, ends=rows.starts + positions[0] + 1), positions[0])
        positions = positions[_TRANSACTION.answers_to(first) or not flags :]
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
    """The cells that are not padding."""
    padding = [v is None or v != v or v == "" for v in column.values]
    return ~np.array(padding, np.bool_)[column.codes]


def _places(column: Column, items: Catalogue, options: BasketOptions) -> Indices:
    return items.indices(column, skip=options.unknown == "skip", fix=SKIP_UNKNOWN)
