"""Tells which way baskets are kept: one a line, transaction and item, or a 0/1 table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from whosaw.runtime.errors import BadInput
from whosaw.scenario.reading.catalogue import Catalogue
from whosaw.scenario.reading.columns import ITEM, TOP, Field, fold
from whosaw.scenario.reading.numerals import is_missing, is_number, number
from whosaw.scenario.reading.options import BasketOptions
from whosaw.scenario.reading.sheet import Sheet

TRANSACTION = Field(
    "transaction",
    {"transaction", "trans", "tid", "txn", "basket", "order", "invoice", "receipt", "bill", "id"},
)
PURCHASE = replace(ITEM, aliases={*ITEM.aliases, "description", "itemdescription", "stock"})
PADDING = frozenset([""])

_LINE_HEADING = re.compile(r"(items?|products?|baskets?|transactions?|column)\d*")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "x"), True) | dict.fromkeys(
    ("false", "f", "no", "n"), False
)


def layout_of(rows: Sheet, items: Catalogue, options: BasketOptions) -> str:
    if options.layout:
        return options.layout
    if rows.names is not None:
        return "matrix" if _is_matrix(rows, rows.names, items) else "pairs"
    if not len(rows) or (rows.origin.file is None and not rows.dense):
        return "lines"
    if names_pairs(rows, options):
        return "pairs"
    if matrix_header(rows, items) is not None:
        return "matrix"
    lengths = rows.lengths[len(rows) > 2 :]  # the first row may be a title
    if (lengths == len(items)).all() and _are_flags_and_no_baskets(rows.distinct(), items):
        return "matrix"
    if not is_two_columns(rows):
        return "lines"
    first = rows.below(0).column(0, "")
    if all(items.find(cell) < 0 for cell in first.values):
        return "pairs"
    if all(map(is_number, first.values)) and len(first.values) < len(first):
        raise lines_or_pairs(rows)  # numbers that repeat, as transactions' do
    return "lines"


def names_pairs(rows: Sheet, options: BasketOptions) -> bool:
    """Whether the options or a header name a transaction's column and an item's."""
    top = map(rows.row, range(min(TOP, len(rows))))
    headed = (all(any(map(f.answers_to, row)) for f in (TRANSACTION, PURCHASE)) for row in top)
    return bool(options.columns) or any(headed)


def is_two_columns(rows: Sheet) -> bool:
    """Below the first row, which may be a title."""
    body = rows.below(0)
    return len(body) > 1 and bool((body.lengths == 2).all() and body.filled(1).all())


def lines_or_pairs(rows: Sheet) -> BadInput:
    cause = "each row could be a basket of two items, or a transaction and an item"
    return rows.error(f'{cause}; set `layout` to "lines" or "pairs"', 0)


def matrix_header(rows: Sheet, items: Catalogue) -> int | None:
    for at in range(min(TOP, len(rows) - 1)):
        if not all_flags(names := rows.row(at)) and _is_matrix(rows.below(at), names, items):
            return at
    return None


def first_basket(rows: Sheet, items: Catalogue) -> int:
    """How many rows at the top are plainly no baskets. Any other stranger is an unknown item."""
    for at in range(min(TOP, len(rows))):
        if not (cells := [cell for cell in rows.row(at) if cell]):
            return at
        words = sum(len(cell.split()) for cell in cells if items.find(cell) < 0)
        heading = all(map(is_line_heading, cells))
        sentence = len(cells) == 1 or rows.origin.separator == " "
        worded = stands_apart(rows, at) or words > 2 or ":" in cells[0]
        title = sentence and not is_number(cells[0]) and worded
        if items.find(cells[0]) >= 0 or not (heading or title or is_remark(cells[0])):
            return at
    return int(len(rows) == 1 and heading)


def stands_apart(rows: Sheet, at: int) -> bool:
    """Whether a blank line follows the row."""
    return at + 1 < len(rows) and bool(rows.lines[at + 1] > rows.lines[at] + 1)


def is_line_heading(cell: str) -> bool:
    return bool(_LINE_HEADING.fullmatch(fold(cell)))


def is_remark(cell: str) -> bool:
    return cell.startswith(("#", "sep="))


def flag(cell: Any) -> bool | None:
    if is_missing(cell, PADDING):
        return False
    if is_number(cell) and "," not in str(cell):
        return {0: False, 1: True}.get(number(cell))
    return _FLAGS.get(str(cell).lower())


def all_flags(cells: Sequence[Any]) -> bool:
    return all(flag(cell) is not None for cell in cells)


def _are_flags_and_no_baskets(cells: list[Any], items: Catalogue) -> bool:
    """Rows of 0 and 1 are baskets only if those are items, and then they do not repeat."""
    return all_flags(cells) and (len(items) > 2 or any(items.find(cell) < 0 for cell in cells))


def _is_matrix(body: Sheet, names: Any, items: Catalogue) -> bool:
    """Whether most of what stands under the headings that are items is 0 or 1."""
    known = [at for at, name in enumerate(names) if items.find(name) >= 0]
    top = body.take(slice(TOP))
    if not known or (top.lengths <= known[-1]).any():
        return False
    rows = list(map(top.row, range(len(top))))
    cells = Counter(row[at] for row in rows for at in known if not is_missing(row[at], PADDING))
    flags = [cell for cell in cells if flag(cell) is not None]
    excess = 2 * sum(cells[cell] for cell in flags) - cells.total()
    if body.names is not None:
        return excess >= 0
    # Where 0 and 1 are items themselves, baskets would not be all flags, nor repeat them.
    repeats = any(sum(cell != "" for cell in row) > 2 for row in rows)
    evident = any(items.find(cell) < 0 for cell in flags) or (
        len(flags) == len(cells) and len(known) > 2 and repeats
    )
    return excess > 0 and evident
