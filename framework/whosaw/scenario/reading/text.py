"""Splits a text file into a sheet. Every cell stays text until a domain says what it is."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path

import numpy as np

from whosaw.runtime.errors import BadInput
from whosaw.scenario.reading.options import ReadOptions
from whosaw.scenario.reading.sheet import Codes, Origin, Sheet

MAX_FILE = 2**31 - 1
ENCODING_FIX = ', or give its `encoding`, such as "cp1252" or "utf-16"'

_SEPARATORS = ",;\t|"
_SAMPLE_LINES, _SAMPLE_SIZE = 100, 50_000
_UNIT = "\x1f"  # stands in for a separator of several characters, which `csv` does not take

_kept: ContextVar[dict[str, Sheet]] = ContextVar("kept")


def read_text(file: Path, encoding: str = "utf-8", *, most: int = MAX_FILE, fix: str = "") -> str:
    try:
        if file.stat().st_size > most:
            raise ValueError(f"it is over the limit of {(most + 1) >> 20} MiB")
        text = file.read_text("utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        cause = f"this is not {encoding.upper()} text; save it as UTF-8{fix}"
        raise BadInput(cause, file=file, line=line) from None
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read {file}: {getattr(error, 'strerror', error)}") from None
    except LookupError:
        raise BadInput(f"unknown encoding {encoding!r}", key=("encoding",)) from None
    if "\0" in text:
        cause = f"this is not text, for it has a zero byte; save it as UTF-8{fix}"
        raise BadInput(cause, file=file, line=text.count("\n", 0, text.index("\0")) + 1)
    return text


@contextmanager
def keeping_sheets() -> Iterator[None]:
    """Split each file only once in this block, for work that loads a scenario many times."""
    token = _kept.set({})
    try:
        yield
    finally:
        _kept.reset(token)


def read_sheet(file: Path, options: ReadOptions, *, spaces: bool = True) -> Sheet:
    """One row for each line, blank ones too. `spaces` says whether they might separate cells."""
    sheets, key = _kept.get({}), repr((file, options, spaces))
    if key not in sheets:
        sheets[key] = _split_file(file, options, spaces)
    return sheets[key]


def _split_file(file: Path, options: ReadOptions, spaces: bool) -> Sheet:
    lines = read_text(file, options.encoding, fix=ENCODING_FIX).removesuffix("\n").split("\n")
    numbers = np.arange(len(lines))[options.skip :] + 1
    del lines[: options.skip]
    if options.comment:
        kept = [not line.lstrip().startswith(options.comment) for line in lines]
        lines, numbers = [line for line, k in zip(lines, kept, strict=True) if k], numbers[kept]
    separator = options.separator or _sniff(
        lines, _SEPARATORS.replace(options.decimal or ".", ""), spaces
    )
    seen, origin = Codes(), Origin(file, separator, options.decimal)
    codes: list[int] = []
    ends, lasts = [0], [0]
    reader = csv.reader(
        _prepared(lines, separator),
        delimiter=separator if len(separator) == 1 else _UNIT,
        skipinitialspace=True,
        strict=True,  # or else a stray quote would swallow the rest of the file
    )
    try:
        code = seen.__getitem__
        for row in reader:
            codes += map(code, row)
            ends.append(len(codes))
            lasts.append(reader.line_num)
    except csv.Error as error:
        cause = f"a quoted cell does not end properly, or a cell is too long ({error})"
        raise origin.error(cause, int(numbers[lasts[-1]])) from None
    cleaned = (cell.strip().rstrip(options.strip) for cell in seen)
    values = [options.replace.get(cell, cell) for cell in cleaned]
    bounds = np.array(ends, np.intp)
    return Sheet(
        values, np.array(codes, np.int32), bounds[:-1], bounds[1:], numbers[lasts[:-1]], origin
    )


def _sniff(lines: list[str], marks: str, spaces: bool) -> str:
    """The separator, or "" if each line is one cell."""
    marked = re.compile(f"[{marks}]").search
    top = [line.strip() for line in lines[:_SAMPLE_LINES]]
    spaced = sum(" " in line and not marked(line) for line in top)
    sample = list(islice(filter(marked, map(str.strip, lines)), _SAMPLE_LINES))
    if not sample or (spaces and spaced > len(sample)):
        return " " if spaces else ""
    if len(found := [mark for mark in marks if any(mark in line for line in sample)]) == 1:
        return found[0]

    from clevercsv import Detector

    dialect = Detector().detect("\n".join(sample)[:_SAMPLE_SIZE], delimiters=found)
    return (dialect and dialect.delimiter) or found[0]


def _prepared(lines: Iterable[str], separator: str) -> Iterator[str]:
    padding = re.compile(f'" +(?={re.escape(separator or _UNIT)}|$)')
    for line in lines:
        if separator == " ":
            yield line.replace("\t", " ").strip() + "\n"
            continue
        tight = padding.sub('"', line) if '" ' in line else line
        yield (tight.replace(separator, _UNIT) if len(separator) > 1 else tight) + "\n"
