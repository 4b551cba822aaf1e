"""The reader options that stand beside `holds.file`."""

from typing import Annotated, Literal, Self

import msgspec

MISSING = ("", "?", "NA", "N/A", "#N/A", "NaN", "null")


class TextOptions(msgspec.Struct, frozen=True, kw_only=True):
    encoding: str = "utf-8"


class ReadOptions(TextOptions, frozen=True, kw_only=True):
    """What every file can be told. Each option settles something that is otherwise worked out."""

    separator: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    """Any text. A space stands for any run of spaces and tabs."""
    decimal: Literal[".", ","] | None = None
    skip: Annotated[int, msgspec.Meta(ge=0)] = 0
    """Lines to pass over at the top."""
    comment: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    header: bool | None = None
    columns: list[str] | dict[str, str | int] | None = None
    """Names for all of the file's columns, or for each field its heading or number from 1."""
    ignore: list[str | int] = []
    strip: str = ""
    """Characters to take off the end of every cell."""
    replace: dict[str, str] = {}


class IdOptions(ReadOptions, frozen=True, kw_only=True):
    unknown: Literal["error", "skip"] = "error"


class KeyedOptions(IdOptions, frozen=True, kw_only=True):
    duplicates: Literal["error", "first", "last"] = "error"


class ListOptions(ReadOptions, frozen=True, kw_only=True):
    column: str | int | None = None
    """The heading, or the number from 1, of the one column to take."""

    def choosing(self, name: str) -> Self:
        """These options, with `column` given to the field of this name."""
        if self.column is None:
            return self
        return msgspec.structs.replace(self, columns={name: self.column})


class SetOptions(ListOptions, frozen=True, kw_only=True):
    unknown: Literal["error", "skip"] = "error"


class BasketOptions(IdOptions, frozen=True, kw_only=True):
    layout: Literal["lines", "pairs", "matrix"] | None = None
    blank: Literal["skip", "basket"] | None = None


class TableOptions(ReadOptions, frozen=True, kw_only=True):
    missing: tuple[str, ...] = MISSING
    incomplete: Literal["keep", "drop"] = "keep"
