"""What a sweep is to do: tables, whose cells are changed copies of scenarios."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from whosaw.report.terminal import json_text
from whosaw.runtime.errors import BadInput, unknown
from whosaw.scenario.document import overlay
from whosaw.scenario.settings import parse_settings, under

MAX_CELLS = 10_000
MAX_TRIALS = 1_000_000

_TABLE_NAME = re.compile(r"\w[\w.-]{0,59}")  # it has to be safe as a file's name
_Trials = Annotated[int, Meta(ge=1, le=MAX_TRIALS)]
_Values = dict[tuple[str, ...], Sequence[Any]]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """`[tables.NAME]`. Whatever stands at the top of the file is a default for every table."""

    measure: str
    scenario: str | None = None
    title: str = ""
    party: str | None = None
    trials: _Trials | list[_Trials] = 5
    """A list has a count for each column, so that noisy ones can have more."""
    seed: int = 0
    real: bool = False
    set: dict[str, Any] = {}
    cases: dict[str, dict[str, Any]] = {}
    down: dict[str, Any] = {}
    across: dict[str, Any] = {}
    beside: dict[str, list[list[float]]] = {}
    baseline: str | None = None


@dataclass(frozen=True)
class Cell:
    scenario: Path
    changes: Mapping[str, Any]
    label: str
    trials: int


@dataclass(frozen=True, kw_only=True)
class Plan:
    """One table, before anything is measured."""

    name: str
    settings: Settings
    rows: list[str]
    across: str
    """The setting that the columns vary."""
    columns: list[Any]
    cells: list[Cell]
    """Row after row."""


def plans_of(data: Mapping[str, Any], forced: Mapping[str, Any], folder: Path) -> list[Plan]:
    """The tables of a sweep file. `forced` overrides the settings of each."""
    defaults = dict(data)
    tables = defaults.pop("tables", None)
    parse_settings(Settings, {"measure": "", **defaults}, beside=("tables",))
    if not tables or not isinstance(tables, dict):
        raise BadInput("a sweep file needs at least one [tables.NAME]", key=("tables",))
    plans, taken = [], {"trials"}
    for name, table in tables.items():
        with under("tables", name):
            if not _TABLE_NAME.fullmatch(name):
                raise BadInput(f"{name!r} cannot name a file: use up to 60 letters, digits, . - _")
            if name.casefold() in taken:
                raise BadInput(f"the name {name!r} is taken")
            taken.add(name.casefold())
            given = {**overlay(defaults, table), **forced} if isinstance(table, dict) else table
            plans.append(plan_of(name, given, folder))
    return plans


def plan_of(name: str, given: Any, folder: Path) -> Plan:
    settings = parse_settings(Settings, given)
    with under("down"):
        down = dict(_lists(settings.down))
    with under("across"):
        across = dict(_lists(settings.across))
        if len(across) > 1:
            raise BadInput("one setting goes `across`; put the others under `down`")
        for path in across.keys() & down.keys():
            raise BadInput(f"{'.'.join(path)} goes both `across` and `down`")
    cases = settings.cases or {"": {}}
    path, columns = next(iter(across.items()), ((), [settings.measure]))
    trials = (
        [settings.trials] * len(columns) if isinstance(settings.trials, int) else settings.trials
    )
    if len(trials) != len(columns):
        raise BadInput(f"`trials` is one count, or {len(columns)} for the columns", key=("trials",))
    height = len(cases) * math.prod(map(len, down.values()))
    if height * len(columns) > MAX_CELLS or height * sum(trials) > MAX_TRIALS:
        raise BadInput(
            f"{height * len(columns):,} cells and {height * sum(trials):,} trials are over the "
            f"limit of {MAX_CELLS:,} cells and {MAX_TRIALS:,} trials in a table"
        )
    rows, cells = [], []
    for (case, changes), (labels, by_row) in product(cases.items(), _combinations(down)):
        rows.append(", ".join(filter(None, [case, *labels])))
        for (column, by_column), count in zip(_combinations(across), trials, strict=True):
            layers = [{"scenario": settings.scenario}, *map(_nested, (settings.set, changes))]
            merged: dict[str, Any] = reduce(overlay, [*layers, *by_row, *by_column], {})
            if not isinstance(scenario := merged.pop("scenario", None), str):
                raise BadInput("name a `scenario` file, for the table or for each of its cases")
            label = ", ".join(filter(None, [rows[-1], *column]))
            cells.append(Cell(folder / scenario, merged, label, count))
    _check_comparisons(settings, rows, len(columns))
    return Plan(
        name=name,
        settings=settings,
        rows=rows,
        across=".".join(path),
        columns=list(columns),
        cells=cells,
    )


def written(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)


def _check_comparisons(settings: Settings, rows: list[str], columns: int) -> None:
    for source, figures in settings.beside.items():
        if [len(row) for row in figures] != [columns] * len(rows):
            cause = f"beside.{source} must be {len(rows)} lists of {columns} figures; nan is a gap"
            raise BadInput(cause, key=("beside", source))
    if settings.baseline is not None and settings.baseline not in rows:
        raise BadInput(unknown("row", settings.baseline, rows), key=("baseline",))


def _lists(
    table: Mapping[str, Any], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Sequence[Any]]]:
    for key, value in table.items():
        path = (*above, key) if above else tuple(key.split("."))
        if isinstance(value, Mapping):
            yield from _lists(value, path)
        elif isinstance(value, list) and value:
            yield path, value
        else:
            raise BadInput(f"{'.'.join(path)} needs a list of the values to try", key=path)


def _combinations(lists: _Values) -> list[tuple[list[str], list[dict[str, Any]]]]:
    """Each choice of one value for every setting: in words, and as changes to a scenario."""
    choices = [list(zip(lists, values, strict=True)) for values in product(*lists.values())]
    return [
        (
            [f"{path[-1]} = {written(value)}" for path, value in choice],
            [_at(path, value) for path, value in choice],
        )
        for choice in choices
    ]


def _nested(changes: Mapping[str, Any]) -> dict[str, Any]:
    """A key such as "deal.rows" means the same with its quotes as without."""
    return reduce(overlay, (_at(key.split("."), value) for key, value in changes.items()), {})


def _at(path: Sequence[str], value: Any) -> dict[str, Any]:
    return {path[0]: _at(path[1:], value) if path[1:] else value}
