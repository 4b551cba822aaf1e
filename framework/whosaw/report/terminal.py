"""The way out to a terminal or a pipe, on which users' names and data stay text."""

import json
import logging
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

Line = str | Iterable[str]
"""A line that may be too long to hold comes in pieces."""

_WIDEST_COLUMN, _FIRST_SCREEN = 48, 100


def safe(text: str) -> str:
    """Spell out what a terminal would act on or hide: controls, and marks of text direction."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def emit(lines: Iterable[Line]) -> None:
    """Write a result to standard output, each line as it comes."""
    for number, line in enumerate(lines):
        if isinstance(line, str):
            sys.stdout.write(f"{safe(line)}\n")
        else:
            sys.stdout.writelines(map(safe, line))
            sys.stdout.write("\n")
        if number < _FIRST_SCREEN:  # a pager or `head` must not wait for a full buffer
            sys.stdout.flush()


def tell(message: str) -> None:
    """Write a message to standard error, after whatever results precede it."""
    sys.stdout.flush()
    print(*map(safe, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(f"note: {record.getMessage()}")


def json_text(value: Any) -> str:
    """Strict JSON on one line, in which whatever `safe` would change is already escaped."""
    from whosaw.runtime.plain import to_json

    text = to_json(value).decode()
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else json.dumps(c, ensure_ascii=True)[1:-1] for c in text)


def aligned(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    table = [[safe(cell) for cell in row] for row in (headings, *rows)]
    widths = [min(_WIDEST_COLUMN, max(map(_width, column))) for column in zip(*table, strict=True)]
    for row in table:
        cells = (cell + " " * (w - _width(cell)) for cell, w in zip(row, widths, strict=True))
        yield "  ".join(cells).rstrip()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def size(count: int) -> str:
    for unit, scale in (("PB", 1e15), ("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return f"{count} B"
