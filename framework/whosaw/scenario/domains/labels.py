"""One label out of several, and a piece of text."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.domain import Domain, Grid
from whosaw.runtime.errors import BadInput
from whosaw.scenario.domains.tabular import Scalar
from whosaw.scenario.reading.catalogue import Catalogue, Id
from whosaw.scenario.reading.columns import Field
from whosaw.scenario.reading.frames import sheet_of
from whosaw.scenario.reading.options import ListOptions, TextOptions
from whosaw.scenario.reading.sheet import Column, Sheet
from whosaw.scenario.reading.single import single_column
from whosaw.scenario.reading.text import ENCODING_FIX, read_text
from whosaw.scenario.settings import brief, parse_settings

_PRINTABLE = "".join(map(chr, range(ord(" "), ord("~") + 1)))
_ALPHABET = "".join(sorted(_PRINTABLE, key=lambda c: (not c.islower(), not c.isalnum())))


class Choice(Scalar):
    """One of some public labels, which the role receives as it stands in `labels`."""

    options = ListOptions

    def __init__(self, labels: Iterable[Id]) -> None:
        self.labels = Catalogue(labels, "label", any_case=True)
        if not self.labels.size:
            raise BadInput("a choice needs at least one label")

    def check(self, value: Any) -> Id:
        try:
            return self.labels.ids[self.labels.index(value)]
        except ValueError as error:
            raise BadInput(str(error)) from None

    def to_sheet(self, value: Any) -> Sheet:
        return sheet_of([[value]])

    def splits_on_spaces(self) -> bool:
        return False

    def from_sheet(self, sheet: Sheet, options: ListOptions) -> Any:
        column = single_column(sheet, "choice", options, self.labels)
        if len(column) != 1:
            raise sheet.origin.error(f"expected one label, not {len(column):,}")
        return self.from_column(column)[0]

    def grid(self, like: Any = None) -> Grid:
        return Grid(
            columns=[self.span()],
            fewest=1,
            most=1,
            build=lambda rows: self.labels.ids[rows[0][0]],
            split=lambda value: [[self.labels.index(value)]],
        )

    def cells(self, value: Id) -> Mapping[Hashable, Any]:
        return {"choice": value}

    def field(self, name: str) -> Field:
        return Field(name, catalogue=self.labels)

    def from_column(self, column: Column) -> NDArray[Any]:
        return self.from_codes(self.labels.indices(column))

    def span(self) -> tuple[int, int]:
        return 0, self.labels.size - 1

    def from_codes(self, codes: NDArray[Any]) -> NDArray[Any]:
        return np.array(self.labels.take(codes), object)

    def to_codes(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.array([self.labels.index(value) for value in values], np.intp)


@dataclass(frozen=True)
class Text(Domain):
    """A `str`. Its length, in bytes of UTF-8, is public unless `private_length` is set."""

    _: KW_ONLY
    min_length: int = 0
    max_length: int = 1_000_000
    private_length: bool = False

    def check(self, value: Any) -> str:
        if not isinstance(value, str):
            raise BadInput(f"expected text, not {brief(value)}; put it in quotes")
        try:
            length = len(value.encode())
        except UnicodeEncodeError:
            raise BadInput("the text holds a lone surrogate, which is no character") from None
        if not self.min_length <= length <= self.max_length:
            limits = f"{self.min_length:,} to {self.max_length:,}"
            raise BadInput(f"the text has {length:,} bytes, outside the public limits of {limits}")
        return str(value)

    def read(self, file: Path, options: Mapping[str, Any]) -> str:
        encoding = parse_settings(TextOptions, options, beside=("file", "value")).encoding
        return self.check(read_text(file, encoding, fix=ENCODING_FIX).removesuffix("\n"))

    def grid(self, like: str | None = None) -> Grid:
        alphabet = list(dict.fromkeys(_ALPHABET + (like or "")))

        def build(rows: Any) -> str:
            data = "".join(alphabet[row[0]] for row in rows).encode()[: self.max_length]
            text = data.decode(errors="ignore")  # the cut may have split a character
            return text + "a" * (self.min_length - len(text.encode()))

        return Grid(
            columns=[(0, len(alphabet) - 1)],
            fewest=self.min_length,
            most=self.max_length,
            build=build,
            split=lambda text: [[alphabet.index(c) if c in alphabet else 0] for c in text],
        )

    def public_size(self, value: str) -> Hashable:
        return None if self.private_length else len(value.encode())

    def cells(self, value: str) -> Mapping[Hashable, Any]:
        return {"text": value}
