"""A plain list in a file: one value a line, all on one line, or one column of a table."""

from whosaw.scenario.reading.catalogue import Catalogue
from whosaw.scenario.reading.columns import ID_HEADINGS, Field, fold, pick
from whosaw.scenario.reading.options import ListOptions
from whosaw.scenario.reading.sheet import Column, Sheet


def single_column(
    sheet: Sheet, name: str, options: ListOptions, catalogue: Catalogue | None = None
) -> Column:
    field = Field(name, ID_HEADINGS | {fold(name).removesuffix("s")}, catalogue)
    rows = sheet.take(sheet.filled())
    in_a_row = sheet.origin.file and len(rows) == 1 and not any(map(field.answers_to, rows.row(0)))
    if in_a_row and options.column is None and not options.header:
        return rows.cells()[1]
    return pick(sheet, [field], options.choosing(name))[name]
