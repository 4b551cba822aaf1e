"""Splits a text file into a sheet. Every cell stays text until a domain says what it is."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, compress, islice, repeat, tee
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whosaw.runtime.room import require_memory
from whosaw.scenario.reading.options import ReadOptions
from whosaw.scenario.reading.sheet import Narrow, Origin, Sheet, narrowed, numbering
from whosaw.scenario.reading.text import ENCODING_FIX, text_blocks

_SEPARATORS = ",;\t|"
_SAMPLE_LINES, _SAMPLE_SIZE = 100, 50_000
_UNIT = "\x1f"  # stands in for a separator of several bytes
_STRETCH = 1 << 21  # characters between two estimates of memory
_CODE, _ROW, _VALUE = 4, 32, 140  # bytes: for each byte of a code, each row, each distinct cell

_kept: ContextVar[dict[str, Sheet]] = ContextVar("kept")


class _Block(NamedTuple):
    text: str
    """Whole lines."""
    lines: Narrow


class _Rows(NamedTuple):
    cells: list[str]
    lengths: Narrow
    lines: Narrow
    characters: int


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
    blocks, separator = _blocks(file, options), options.separator
    if separator is None:
        marks = _SEPARATORS.replace(options.decimal or ".", "")
        blocks, separator = _sniffed(blocks, marks, spaces)
    origin, seen, forecast = Origin(file, separator, options.decimal), numbering(), _Forecast(file)
    codes, lengths, lines = (list[Narrow]([np.empty(0, np.uint8)]) for _ in range(3))
    for block in blocks:
        rows = _unquoted(block, separator) or _quoted(block, blocks, origin)
        found = np.fromiter(map(seen.__getitem__, rows.cells), np.uint32, len(rows.cells))
        codes.append(narrowed(found, len(seen)))
        lengths.append(narrowed(rows.lengths, rows.lengths.max()))
        lines.append(rows.lines)
        forecast.add(rows.characters, _CODE * codes[-1].nbytes + _ROW * len(rows.lines), len(seen))
    values = list(map(str.strip, seen))
    del seen
    if options.strip:
        values = list(map(str.rstrip, values, repeat(options.strip)))
    if options.replace:
        values = [options.replace.get(cell, cell) for cell in values]
    numbers = np.concatenate(lines, dtype=np.int32)
    return Sheet.of(values, np.concatenate(codes), np.concatenate(lengths), numbers, origin)


class _Forecast:
    """Refuses a file as soon as its beginning shows that the rest cannot fit in memory.

    Rows and cells go on as they began. New values keep thinning out as they have done lately.
    """

    def __init__(self, file: Path) -> None:
        self._file, self._read, self._bytes = file, 0, 0
        self._last = (0, 0)  # characters and distinct values, where the last stretch ended
        self._rate = 0.0  # of new values to characters, in that stretch

    def add(self, characters: int, taken: int, distinct: int) -> None:
        self._read, self._bytes = self._read + characters, self._bytes + taken
        if (stretch := self._read - self._last[0]) < _STRETCH:
            return
        earlier, self._rate = self._rate, (distinct - self._last[1]) / stretch
        self._last = self._read, distinct
        left = max(self._file.stat().st_size - self._read, stretch)  # a pipe has no size
        thinning = min(1, self._rate / earlier) if earlier else 0
        values = self._rate * stretch * (thinning ** np.arange(1, left // stretch + 1)).sum()
        needed = self._bytes * left / self._read + _VALUE * values
        require_memory(needed, "reading the rest of this file", file=self._file)


def _blocks(file: Path, options: ReadOptions) -> Iterator[_Block]:
    """The lines that are neither skipped nor comments."""
    for first, text in text_blocks(file, options.encoding, fix=ENCODING_FIX):
        ended = text if text.endswith("\n") else text + "\n"
        block = _Block(ended, np.arange(first, first + ended.count("\n"), dtype=np.int32))
        if first <= options.skip or (options.comment and options.comment in text):
            kept = block.lines > options.skip
            if options.comment:
                kept &= [not line.lstrip().startswith(options.comment) for line in _lines(ended)]
            block = _Block("".join(compress(_lines(ended), kept)), block.lines[kept])
        if block.text:
            yield block


def _lines(text: str) -> Iterator[str]:
    """Unlike `splitlines`, this parts them at "\\n" alone."""
    return io.StringIO(text)


def _sniffed(blocks: Iterator[_Block], marks: str, spaces: bool) -> tuple[Iterator[_Block], str]:
    """The same blocks, and their separator, or "" if each line is one cell."""
    blocks, for_top, for_sample = tee(blocks, 3)
    marked = re.compile(f"[{marks}]").search
    top = islice(_stripped(for_top), _SAMPLE_LINES)
    spaced = sum(" " in line and not marked(line) for line in top)
    likely = (block for block in for_sample if any(mark in block.text for mark in marks))
    sample = list(islice(filter(marked, _stripped(likely)), _SAMPLE_LINES))
    if not sample or (spaces and spaced > len(sample)):
        return blocks, " " if spaces else ""
    if len(found := [mark for mark in marks if any(mark in line for line in sample)]) == 1:
        return blocks, found[0]

    from clevercsv import Detector

    dialect = Detector().detect("\n".join(sample)[:_SAMPLE_SIZE], delimiters=found)
    return blocks, (dialect and dialect.delimiter) or found[0]


def _stripped(blocks: Iterable[_Block]) -> Iterator[str]:
    return chain.from_iterable(map(str.strip, _lines(block.text)) for block in blocks)


def _delimiter(separator: str) -> str:
    return separator if len(separator.encode()) == 1 else _UNIT


def _prepared(text: str, separator: str) -> str:
    """The lines with `_delimiter` between their cells."""
    if separator == " ":
        return "\n".join(map(str.strip, text.replace("\t", " ").split("\n")))
    if '" ' in text:
        text = re.sub(f'" +(?={re.escape(separator or _UNIT)}|\\n)', '"', text)
    return text.replace(separator, _delimiter(separator)) if separator else text


def _unquoted(block: _Block, separator: str) -> _Rows | None:
    """What `_quoted` gives, in a third of the time, unless a cell is quoted or overlong."""
    if '"' in block.text:
        return None
    text, delimiter = _prepared(block.text, separator), _delimiter(separator)
    while separator == " " and "  " in text:
        text = text.replace("  ", " ")
    data = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
    ends = np.flatnonzero((data == ord(delimiter)) | (data == ord("\n")))
    sizes = np.diff(ends, prepend=-1) - 1
    if sizes.max() > csv.field_size_limit():
        return None
    lasts = np.flatnonzero(data[ends] == ord("\n"))
    lengths = np.diff(lasts, prepend=-1)
    if (empty := (lengths == 1) & (sizes[lasts] == 0)).any():
        text, lengths = "".join(compress(_lines(text), (~empty).tolist())), lengths - empty
    cells = text.replace("\n", delimiter).split(delimiter)
    cells.pop()
    return _Rows(cells, lengths, block.lines, len(block.text))


def _quoted(first: _Block, further: Iterator[_Block], origin: Origin) -> _Rows:
    """The rows of a block, and of as many more as a quoted cell runs on into."""
    separator, numbers, sizes = origin.separator, list[int](), list[int]()

    def lines(block: _Block) -> Iterator[str]:
        numbers.extend(block.lines.tolist())
        sizes.append(len(block.text))
        return _lines(_prepared(block.text, separator))

    reader = csv.reader(
        chain.from_iterable(map(lines, chain([first], further))),
        delimiter=_delimiter(separator),
        skipinitialspace=True,
        strict=True,  # or else a stray quote would swallow the rest of the file
    )
    cells, lengths, starts, start = list[str](), list[int](), list[int](), 0
    try:
        for row in reader:
            cells += row
            lengths.append(len(row))
            starts.append(numbers[start])
            if (start := reader.line_num) == len(numbers):
                break
    except csv.Error as error:
        cause = f"a quoted cell does not end properly, or a cell is too long ({error})"
        raise origin.error(cause, numbers[start]) from None
    if separator and _delimiter(separator) != separator:
        cells = [cell.replace(_UNIT, separator) for cell in cells]
    return _Rows(cells, np.array(lengths), np.array(starts, np.int32), sum(sizes))
