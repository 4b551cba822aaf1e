"""A sample of someone's data, read with no catalogue, from which a protocol drafts parameters."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar

from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import BadInput
from whosaw.scenario.domains.baskets import BasketList, Baskets
from whosaw.scenario.domains.ratings import RATING, Ratings, RatingTable
from whosaw.scenario.reading.catalogue import own_ids
from whosaw.scenario.reading.columns import ITEM, USER, pick
from whosaw.scenario.reading.numerals import is_number, numbers_in
from whosaw.scenario.reading.options import BasketOptions, KeyedOptions, ReadOptions, TableOptions
from whosaw.scenario.reading.sheet import Sheet
from whosaw.scenario.reading.splitting import read_sheet
from whosaw.scenario.settings import parse_settings
from whosaw.scenario.surveys.baskets import survey_baskets
from whosaw.scenario.surveys.tables import Schema, survey_table

Options = TypeVar("Options", bound=ReadOptions)


@dataclass(frozen=True, kw_only=True)
class Draft:
    """The parameters that a function under `@protocol.drafts` proposes."""

    params: Mapping[str, Any] = field(default_factory=dict)
    reveals: Mapping[str, str] = field(default_factory=dict)
    """For each parameter that was taken from the sample, what it makes public."""
    advice: Mapping[str, str] = field(default_factory=dict)
    """A comment to stand above a parameter."""


class Sample:
    """A data file to be read as one kind of input, with the catalogues that it needs."""

    def __init__(self, file: Path, options: Mapping[str, Any], label: str | None = None) -> None:
        self.file, self.options, self._label = file, dict(options), label
        self.value: Any = None
        """What the file was last read as."""

    def read(self, domain: Domain) -> Any:
        """The file as a scenario would read it, with the reader options settled so far."""
        self.value = domain.read(self.file, self.options)
        return self.value

    def sheet(self, kind: type[Options]) -> tuple[Sheet, Options]:
        """The file's cells. With another separator in it, spaces part only cells of numbers."""
        options = parse_settings(kind, self.options)
        sheet = read_sheet(self.file, options)
        if not sheet.filled().any():
            raise BadInput("there is nothing in it to draft from", file=self.file)
        if sheet.origin.separator == " " and 2 * sum(map(is_number, sheet.values)) < len(
            sheet.values
        ):
            unspaced = read_sheet(self.file, options, spaces=False)
            sheet = unspaced if unspaced.origin.separator else sheet
        return sheet, options

    def baskets(self) -> BasketList:
        """The baskets, over a catalogue of the items that occur in them."""
        sheet, options = self.sheet(BasketOptions)
        self.options["layout"], items = survey_baskets(sheet, options)
        self.options["separator"] = sheet.origin.separator
        baskets: BasketList = self.read(Baskets(items))
        return baskets

    def table(self) -> Schema:
        """The label, the classes and the other columns of a table to learn from."""
        sheet, options = self.sheet(TableOptions)
        schema, settled = survey_table(sheet, options, self._label)
        self.options |= {**settled, "separator": sheet.origin.separator}
        return schema

    def ratings(self) -> tuple[RatingTable, Ratings]:
        """The ratings, and the least domain that has their users, items and values."""
        sheet, options = self.sheet(KeyedOptions)
        columns = pick(sheet, [USER, ITEM, RATING], options, spare=True)
        seen = numbers_in(columns["rating"]).convert(lambda number: Fraction(str(number)))
        if not seen:
            raise BadInput("there is no rating in it to draft from", file=self.file)
        step = Fraction(1, math.lcm(*(rating.denominator for rating in seen)))
        scale = min(seen), max(*seen, min(seen) + step)
        users, items = (own_ids(columns[name])[0] for name in ("user", "item"))
        domain = Ratings(users, items, scale, step)
        return self.read(domain), domain
