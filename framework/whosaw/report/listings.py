"""An output as named tables, for a terminal and for the files that `--save` writes."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import Any

from whosaw.report.terminal import aligned, json_text
from whosaw.runtime.errors import BadInput
from whosaw.runtime.plain import plain
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.transcript.chain import create_private
from whosaw.runtime.world import World

_FORMULA_STARTS = tuple("=+-@\t\r\n")


@dataclass(frozen=True)
class Listing:
    """One table of an output, as a function under `@protocol.listings` returns it.

    A cell is a number, a text, None, or a list of those.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def lines(self, most: int | None = None) -> Iterator[str]:
        yield f"{self.title} ({len(self.rows):,}):"
        if self.rows:
            cells = zip(*map(_readable_column, self._by_column(most)), strict=True)
            yield from (f"  {line}" for line in aligned(self.columns, cells))
        if most is not None and len(self.rows) > most:
            yield f"  ... {len(self.rows) - most:,} more"

    def _by_column(self, most: int | None = None) -> list[list[Any]]:
        """The cells, in the form in which a long table is quick to format."""
        rows = self.rows[:most]
        if set(map(len, rows)) - {len(self.columns)}:
            raise ValueError(f"the rows of {self.title!r} do not fit its columns")
        return [list(map(itemgetter(at), rows)) for at in range(len(self.columns))]


def _readable_column(cells: list[Any]) -> Iterable[str]:
    return map(str if set(map(type, cells)) <= {int, str} else _readable, cells)


def _readable(cell: Any) -> str:
    if isinstance(cell, list | tuple):
        return ", ".join(map(_readable, cell))
    if isinstance(cell, float):
        return f"{cell:.4f}" if abs(cell) >= 0.001 or not cell else f"{cell:.2e}"
    return "" if cell is None else str(cell)


def by_value(outputs: Mapping[str, Any]) -> list[tuple[list[str], Any]]:
    """Each distinct output as plain data, with the parties that got it."""
    groups: list[tuple[list[str], Any]] = []
    for party, output in outputs.items():
        value = plain(output)
        if (names := next((names for names, same in groups if same == value), None)) is None:
            groups.append((names := [], value))
        names.append(party)
    return groups


def check_target(file: Path) -> None:
    """Refuse before the run what `save` would refuse after it."""
    if file.suffix.lower() not in (".csv", ".json"):
        raise BadInput("a result is saved as a file that ends in .csv or .json", file=file)
    if file.is_symlink() or file.exists():
        raise BadInput("it exists already, and is not overwritten", file=file)
    if not file.parent.is_dir():
        raise BadInput(f"there is no folder {file.parent}", file=file)


def save(file: Path, outputs: Mapping[str, Any], protocol: Protocol, world: World) -> None:
    """Write the parties' output to a new file: once if they agree, and else by party."""
    groups = [(names, value) for names, value in by_value(outputs) if value is not None]
    if file.suffix.lower() == ".json":
        each = {name: value for names, value in groups for name in names}
        text = json_text(groups[0][1] if len(groups) == 1 else each) + "\n"
    else:
        lay_out = protocol.lay_out or _as_found
        text = csv_text(
            [(", ".join(n), table) for n, value in groups for table in lay_out(value, world)]
        )
    try:
        with create_private(file) as stream:
            stream.write(text.encode())
    except OSError as error:
        raise BadInput(f"cannot save the result: {error.strerror}", file=file) from None


def csv_text(tables: Sequence[tuple[str, Listing]]) -> str:
    """One rectangle. Leading columns tell parties and tables apart, where there are several."""
    keys = [{"party": parties, "table": table.title} for parties, table in tables]
    leading = [name for name in ("party", "table") if len({key[name] for key in keys}) > 1]
    columns = list(dict.fromkeys(name for _, table in tables for name in table.columns))
    writer = csv.writer(text := io.StringIO())
    writer.writerow(map(_as_text, [*leading, *columns]))
    for key, (_, table) in zip(keys, tables, strict=True):
        own, count = (
            dict(zip(table.columns, map(_as_texts, table._by_column()), strict=True)),
            len(table.rows),
        )
        keyed = [repeat(_as_text(key[name]), count) for name in leading]
        writer.writerows(
            zip(*keyed, *(own.get(n, repeat(None, count)) for n in columns), strict=True)
        )
    return text.getvalue()


def _as_texts(cells: list[Any]) -> Iterable[Any]:
    return cells if set(map(type, cells)) <= {int, float} else map(_as_text, cells)


def _as_text(cell: Any) -> Any:
    """A spreadsheet must not take a user's text for a formula. Lists are written as JSON."""
    if isinstance(cell, list | tuple | dict):
        return json_text(cell)
    is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _as_found(value: Any, world: World, title: str = "output") -> list[Listing]:
    """The tables in the output of a protocol that declares none."""
    if isinstance(value, dict):
        if value and all(isinstance(part, list) for part in value.values()):
            return [table for name, part in value.items() for table in _as_found(part, world, name)]
        return [Listing(title, ["name", "value"], list(value.items()))]
    rows = value if isinstance(value, list) else [value]
    if rows and all(isinstance(row, dict) for row in rows):
        names = list(dict.fromkeys(name for row in rows for name in row))
        return [Listing(title, names, [[row.get(name) for name in names] for row in rows])]
    if rows and all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        return [Listing(title, [str(at + 1) for at in range(len(rows[0]))], rows)]
    return [Listing(title, ["value"], list(zip(rows, strict=True)))]
