"""Reads which basket has which item, out of a sheet in any of the three layouts."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from whosaw.scenario.reading.catalogue import SKIP_UNKNOWN, Catalogue, as_id, id_texts
from whosaw.scenario.reading.columns import SHAPES, pick, used_positions
from whosaw.scenario.reading.layouts import (
    PADDING,
    PURCHASE,
    TRANSACTION,
    all_flags,
    first_basket,
    flag,
    layout_of,
    matrix_header,
)
from whosaw.scenario.reading.numerals import is_missing, missing_among
from whosaw.scenario.reading.options import BasketOptions
from whosaw.scenario.reading.sheet import Column, Indices, Mask, Narrow, Sheet, narrowed, numbering
from whosaw.scenario.settings import brief

Cells = tuple[int, Narrow, Indices]
"""The count of baskets; and for each item bought, its basket and its place, or -1 if skipped."""

_UNIT = re.compile(r"[\W_]*|\(.*\)|\[.*\]")


def basket_cells(sheet: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    rows = sheet.take(sheet.filled()) if sheet.origin.file else sheet
    layout = layout_of(rows, items, options)
    if layout == "pairs":
        return _pairs(rows, items, options)
    if layout == "matrix":
        return _matrix(rows, items, options)
    return _lines(sheet, rows, items, options)


def bought(column: Column) -> Mask:
    return ~missing_among(column.values, PADDING)[column.codes]


def _pairs(rows: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    columns = pick(rows, [TRANSACTION, replace(PURCHASE, catalogue=items)], options)
    transactions, purchases = columns["transaction"], columns["item"]

    def is_empty(row: int) -> bool:
        cell = purchases.values[purchases.codes[row]]
        return items.find(cell) < 0 and (options.unknown == "skip" or is_missing(cell, PADDING))

    kept = _without_margins(transactions, is_empty, options)
    transactions, purchases = transactions.take(kept), purchases.take(kept)
    count, basket = _in_order_of_appearance(transactions)
    real = bought(purchases)  # a transaction with no item is an empty basket
    return count, basket[real], _places(purchases.take(real), items, options)


def _in_order_of_appearance(transactions: Column) -> tuple[int, Narrow]:
    """The count of transactions, and the number of each row's."""
    if missing_among(transactions.values).any():
        transactions.convert(lambda cell: as_id(None if is_missing(cell) else cell))
    codes, texts = transactions.codes, id_texts(transactions)
    if not "".join(texts).isascii():  # digits may be typed in full width
        texts = [unicodedata.normalize("NFKC", text) for text in texts]
    if (count := len(set(texts))) < len(texts):  # one id is written in several ways
        codes = np.fromiter(map(numbering().__getitem__, texts), np.uint32)[codes]
    changes = np.flatnonzero(np.append(True, codes[1:] != codes[:-1])[: len(codes)])
    firsts = np.full(count, len(codes))
    np.minimum.at(firsts, codes[changes], changes)
    return count, narrowed(np.argsort(np.argsort(firsts)), count)[codes]


def _without_margins(ids: Column, is_empty: Callable[[int], bool], options: BasketOptions) -> Mask:
    """Which rows of a file are baskets: not one of units at the top, nor of totals at the foot.

    Such a row has no item, like an empty basket, which would count towards every support. What
    tells it from one is an id unlike all the others.
    """
    kept = np.ones(len(ids), np.bool_)
    if ids.origin.file is None or options.blank == "basket" or len(ids) < 2:
        return kept
    lone = {
        row: ids.values[ids.codes[row]]
        for row in (0, len(ids) - 1)
        if is_empty(row) and (ids.codes == ids.codes[row]).sum() == 1
    }
    others = [cell for cell in ids.values if cell not in lone.values()] if lone else []
    shapes = (*SHAPES, _is_no_unit)
    for row, cell in lone.items():
        if others and any(not shape(cell) and all(map(shape, others)) for shape in shapes):
            kept[row] = False
            ids.origin.note(
                f"left out line {ids.lines[row]}, where {brief(cell)} has no item and is unlike "
                'the other ids; to count it as an empty basket, set `blank` to "basket"'
            )
    return kept


def _is_no_unit(cell: str) -> bool:
    return not _UNIT.fullmatch(cell)


def _matrix(rows: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    names = rows.names
    at = 0 if options.header else None if options.header is False else matrix_header(rows, items)
    if names is None and at is not None and len(rows):
        names, rows = rows.row(at), rows.below(at)
    if not len(rows):
        return 0, np.empty(0, np.intp), np.empty(0, np.intp)
    names = names or [str(item) for item in items.ids]
    positions = [at for at in used_positions(rows, names, options) if names[at]]
    for position in [p for p in positions if items.find(names[p]) < 0]:
        if TRANSACTION.answers_to(names[position]) or not all_flags(
            rows.column(position, "").values
        ):
            positions.remove(position)
            rows.origin.note(f"left out the column {brief(names[position])}, which is no item")
    line = np.full(len(positions), max(1, int(rows.lines[0]) - 1))
    headings = Column("", [names[p] for p in positions], np.arange(len(line)), line, rows.origin)
    places = _places(headings, items, options)
    if positions and positions[0]:  # the first column names the baskets
        rows = _without_empty_margins(rows, positions, options)
    baskets = [
        np.flatnonzero(rows.column(position, repr(names[position])).array(_checked_flag, np.bool_))
        for position in positions
    ]
    basket = np.concatenate([np.empty(0, np.intp), *baskets])
    return len(rows), basket, np.repeat(places, [len(column) for column in baskets])


def _without_empty_margins(rows: Sheet, positions: list[int], options: BasketOptions) -> Sheet:
    def is_empty(row: int) -> bool:
        return not any(map(rows.row(row).__getitem__, positions))

    return rows.take(_without_margins(rows.column(0, ""), is_empty, options))


def _checked_flag(cell: Any) -> bool:
    if (found := flag(cell)) is None:
        raise ValueError(f"expected 0 or 1, not {brief(cell)}")
    return found


def _lines(sheet: Sheet, rows: Sheet, items: Catalogue, options: BasketOptions) -> Cells:
    if sheet.origin.file is not None and len(rows):
        start = first_basket(rows, items) if options.header is None else int(options.header)
        if start:
            sheet = sheet.take(sheet.lines > rows.lines[start - 1])
            rows = rows.take(slice(start, None))
            rows.origin.note(f"took the first {start} of its rows for a title or header")
        if options.blank == "basket":
            rows = sheet
        elif options.blank is None and len(rows):
            blank = int((sheet.lines >= rows.lines[0]).sum()) - len(rows)
            if blank:
                fix = 'to count them as empty baskets, set `blank` to "basket"'
                rows.origin.note(f"left out {blank:,} blank rows; {fix}")
    for column in options.ignore:
        if column != 1:
            raise rows.origin.error("with one basket a line, only column 1 can be ignored")
        rows = rows.from_position(1)
    basket, cells = rows.cells()
    real = bought(cells)
    return len(rows), basket[real], _places(cells.take(real), items, options)


def _places(column: Column, items: Catalogue, options: BasketOptions) -> Indices:
    return items.indices(column, skip=options.unknown == "skip", fix=SKIP_UNKNOWN)
