"""Works out the layout and the items of a sample of baskets, for `whosaw draft`.

The reader tells layouts apart by the catalogue. These are the signs that are left without one.
"""

from whosaw.scenario.reading.catalogue import Catalogue, Id, as_id, usual_spellings
from whosaw.scenario.reading.columns import TOP, pick
from whosaw.scenario.reading.layouts import (
    PURCHASE,
    TRANSACTION,
    all_flags,
    first_basket,
    is_line_heading,
    is_remark,
    is_two_columns,
    lines_or_pairs,
    names_pairs,
    stands_apart,
)
from whosaw.scenario.reading.numerals import has_digit, is_number
from whosaw.scenario.reading.options import BasketOptions
from whosaw.scenario.reading.purchases import bought
from whosaw.scenario.reading.sheet import Sheet


def survey_baskets(sheet: Sheet, options: BasketOptions) -> tuple[str, list[Id]]:
    rows = sheet.take(sheet.filled())
    headings = _flag_headings(rows)
    layout = options.layout or ("matrix" if headings else _lines_or_pairs(rows, options))
    if layout == "matrix":
        return layout, [as_id(name) for name in headings if name not in options.ignore]
    if layout == "pairs":
        cells = pick(rows, [TRANSACTION, PURCHASE], options)["item"]
        return layout, usual_spellings(cells.take(bought(cells)))
    rows = rows.from_position(bool(options.ignore))
    start = _titles(rows) if options.header is None else int(options.header)
    return layout, usual_spellings(rows.take(slice(start, None)).cells()[1])


def _flag_headings(rows: Sheet) -> list[str]:
    """The items of a 0/1 table, which are numbered if it has no header; or else none."""
    for at in range(min(TOP, len(rows))):
        names, below = rows.row(at), rows.below(at)
        if not len(below) or (below.lengths != len(names)).any():
            continue
        start = int(
            TRANSACTION.answers_to(names[0]) or not names[0] or not all_flags(below.distinct())
        )
        rest = below.from_position(start).distinct()
        titled = not rows.take(slice(at)).filled(1).any() or not any(map(is_number, names))
        if titled and len(names) > start + 1 and rest and all_flags(rest):
            if not all_flags(names[start:]):
                return [name for name in names[start:] if name]
            return [str(number + 1) for number in range(len(names))] * (not start)
    return []


def _lines_or_pairs(rows: Sheet, options: BasketOptions) -> str:
    if names_pairs(rows, options):
        return "pairs"
    body, top = rows.below(0), rows.row(0)
    if (body.lengths == len(top)).all() and len(top) > 1:
        named = set(filter(PURCHASE.answers_to, top)).difference(body.distinct())
        if named and not all(map(is_line_heading, top)):
            return "pairs"
    if not is_two_columns(rows):
        return "lines"
    first, second = (body.column(at, "").values for at in (0, 1))
    coded, apart = all(map(has_digit, first)), set(first).isdisjoint(second)
    if coded and apart and not all(map(has_digit, second)):
        return "pairs"
    if coded or apart:
        raise lines_or_pairs(rows)
    return "lines"


def _titles(rows: Sheet) -> int:
    """`first_basket`, with what stands below each row for a catalogue."""
    for at in range(min(TOP, len(rows) - 1)):
        below = usual_spellings(rows.below(at).cells()[1])
        if not first_basket(rows.take(slice(at, None)), Catalogue(below, "item", any_case=True)):
            return at
        first = next(filter(None, rows.row(at)))
        worded = stands_apart(rows, at) and len(" ".join(rows.row(at)).split()) > 2
        if not (is_remark(first) or is_line_heading(first) or worded or all(map(is_number, below))):
            raise rows.error("this could be a title or a basket; set `header` to true or false", at)
    return min(TOP, len(rows) - 1)
