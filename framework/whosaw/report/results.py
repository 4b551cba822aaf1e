"""A run's outputs and costs, for people and for programs."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from whosaw.report.listings import Listing, by_value
from whosaw.report.terminal import aligned, counted, json_text, size
from whosaw.runtime.disclosures import Audience, Disclosure, Nth, Together
from whosaw.runtime.runner import Run
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Scenario

_MOST_ITEMS, _MOST_TEXT = 20, 200


def run_json(scenario: Scenario, run: Run) -> str:
    return json_text(
        {
            "outputs": run.outputs,
            "rounds": run.rounds,
            "bytes": run.bytes,
            "messages": run.messages,
            "seconds": round(run.seconds, 3),
            "protocol": run.protocol.name,
            "folder": str(run.folder),
            "unaccepted": [disclosure.name for disclosure in scenario.unaccepted()],
        }
    )


def describe_run(run: Run) -> str:
    costs = f"{counted(run.rounds, 'round')}, {counted(run.messages, 'message')}, {size(run.bytes)}"
    return f"{run.protocol.name}: {costs}, {run.seconds:.1f} s; saved in {run.folder}"


def describe_disclosure(scenario: Scenario, disclosure: Disclosure) -> str:
    unlisted = "The scenario does not list that under [privacy] accept"
    return f"{who_learns(scenario, disclosure)}. {unlisted}"


def who_learns(scenario: Scenario, disclosure: Disclosure) -> str:
    learners = "; ".join(filter(None, (_audience(to, scenario.world) for to in disclosure.to)))
    return f"{scenario.protocol.name} discloses {disclosure.name!r} to {learners}"


def _audience(audience: Audience, world: World) -> str:
    if isinstance(audience, Together):
        return " with ".join(_audience(member, world) for member in audience.members) + " together"
    if isinstance(audience, Nth):
        return "".join(world.parties(audience.role)[audience.index :][:1])
    return ", ".join(world.parties(audience)) or f"the {audience}"


def output_lines(
    outputs: Mapping[str, Any], scenario: Scenario | None = None, *, abridged: bool | None = None
) -> Iterator[str]:
    """Each output once, under the parties that got it. A terminal gets the start of long ones."""
    layout = Layout(sys.stdout.isatty() if abridged is None else abridged)
    for names, value in by_value(outputs):
        if value is not None and scenario and scenario.protocol.lay_out:
            tables = scenario.protocol.lay_out(value, scenario.world)
            yield from layout.listings(", ".join(names), tables)
        else:
            yield from layout.lines(", ".join(names), "no output" if value is None else value)
    if layout.cut:
        yield "(abridged: --json prints everything, and the run's folder has PARTY.output.json)"


class Layout:
    """Lays plain data out: lists of records as tables, and the rest on one line each."""

    def __init__(self, abridged: bool) -> None:
        self._items = _MOST_ITEMS if abridged else None
        self._text = _MOST_TEXT if abridged else None
        self.cut = False

    def lines(self, label: str, value: Any) -> Iterator[str]:
        if _is_table(value):
            rows = ([self._cell(row[name]) for name in value[0]] for row in value[: self._items])
            inner = [*aligned(list(value[0]), rows), *self._rest(value)]
        elif isinstance(value, dict) and any(isinstance(v, dict | list) for v in value.values()):
            entries = islice(value.items(), self._items)
            inner = [
                *(line for entry in entries for line in self.lines(*entry)),
                *self._rest(value),
            ]
        else:
            yield f"{label}: {self.inline(value)}"
            return
        yield f"{label}:"
        yield from (f"  {line}" for line in inner)

    def listings(self, label: str, tables: Iterable[Listing]) -> Iterator[str]:
        yield f"{label}:"
        for table in tables:
            self.cut |= self._items is not None and len(table.rows) > self._items
            yield from (f"  {line}" for line in table.lines(self._items))

    def inline(self, value: Any) -> str:
        if isinstance(value, dict):
            entries = (f"{k}: {self.inline(v)}" for k, v in islice(value.items(), self._items))
            return f"{{{', '.join([*entries, *self._rest(value)])}}}"
        if isinstance(value, list):
            return f"[{', '.join([*map(self.inline, value[: self._items]), *self._rest(value)])}]"
        text = value if isinstance(value, str) else _scalar(value)
        if self._text is not None and len(text) > self._text:
            self.cut = True
            return f"{text[: self._text]}... {len(text) - self._text:,} more"
        return text

    def _cell(self, value: Any) -> str:
        return self.inline(value)[1:-1] if isinstance(value, list) else self.inline(value)

    def _rest(self, value: Any) -> list[str]:
        if self._items is None or len(value) <= self._items:
            return []
        self.cut = True
        return [f"... {len(value) - self._items:,} more"]


def _scalar(value: Any) -> str:
    return hex(value) if isinstance(value, int) and value.bit_length() > 4096 else str(value)


def _is_table(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(row, dict) and row and row.keys() == value[0].keys() for row in value)
    )
