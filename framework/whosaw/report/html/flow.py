"""The run's messages: a sequence diagram, and totals by step, by party and by field."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeVar

from whosaw.audit.results import Audit, Exposure, Finding, Traffic
from whosaw.report.html.folding import Group, cut, grouped
from whosaw.runtime.steps import step_name

_MOST_LANES, _MOST_ARROWS, _MOST_PARTIES = 8, 48, 12
MOST_ROWS = 14
_FINEST_FIRST = [(depth, typed) for depth in (None, 3, 2, 1, 0) for typed in (True, False)]
"""How much of a step's path is kept, and whether message types stay apart."""

_Key = TypeVar("_Key", bound=Hashable)


@dataclass
class Total:
    count: int = 0
    bytes: int = 0
    first_round: int = 0
    last_round: int = 0
    types: dict[str, None] = field(default_factory=dict)

    def add(self, row: Traffic) -> None:
        self.first_round = min(self.first_round, row.first_round) if self.count else row.first_round
        self.last_round = max(self.last_round, row.last_round)
        self.count += row.count
        self.bytes += row.bytes
        self.types[row.message] = None


@dataclass(frozen=True)
class Arrow:
    step: str
    start: int
    end: int
    """The lanes of the sender and of the receiver."""
    total: Total
    findings: tuple[int, ...]


@dataclass(frozen=True)
class Flow:
    lanes: list[Group]
    bands: list[tuple[str, list[Arrow]]]
    """The arrows under each outermost step."""
    depth: int | None
    """Where the steps' paths were cut, if they were."""
    unmarked: list[int]
    """Findings that point to no recorded message."""
    total: Total
    steps: dict[str, Total]
    parties: list[tuple[Group, Total, Total]]
    """What each sent, and what it received."""


def flow_of(audit: Audit, findings: Sequence[Finding]) -> Flow | None:
    if not (rows := audit.traffic):
        return None
    notable = [name for f in findings for name in (f.sender, f.receiver, *f.observer)]
    lanes = grouped(audit.roles, notable, _MOST_LANES)
    arrows, depth = _arrows(rows, _places(lanes), findings)
    marked = {number for arrow in arrows for number in arrow.findings}
    groups = grouped(audit.roles, notable, _MOST_PARTIES)
    places = _places(groups)
    sent = _totals(rows, lambda row: places[row.sender])
    received = _totals(rows, lambda row: places[row.receiver])
    return Flow(
        lanes=lanes,
        bands=_bands(arrows),
        depth=depth,
        unmarked=[number for number in range(1, len(findings) + 1) if number not in marked],
        total=_totals(rows, lambda _: None)[None],
        steps=_steps(rows),
        parties=[(g, sent.get(i, Total()), received.get(i, Total())) for i, g in enumerate(groups)],
    )


def _places(groups: Sequence[Group]) -> dict[str, int]:
    return {name: place for place, group in enumerate(groups) for name in group.parties}


def _totals(rows: Iterable[Traffic], key: Callable[[Traffic], _Key]) -> dict[_Key, Total]:
    totals: dict[_Key, Total] = {}
    for row in rows:
        if (at := key(row)) not in totals:
            totals[at] = Total()
        totals[at].add(row)
    return totals


def _arrows(
    rows: Sequence[Traffic], lane: dict[str, int], findings: Sequence[Finding]
) -> tuple[list[Arrow], int | None]:
    """A leaking message keeps an arrow of its own. The others merge until the diagram fits."""
    marks: dict[tuple[str, ...], tuple[int, ...]] = {}
    for number, f in enumerate(findings, 1):
        spot = step_name(f.step), f.sender, f.receiver, f.message
        marks[spot] = (*marks.get(spot, ()), number)

    def exact(row: Traffic) -> tuple[str, int, int, str, tuple[int, ...]]:
        numbers = marks.get((row.step, row.sender, row.receiver, row.message), ())
        return row.step, lane[row.sender], lane[row.receiver], row.message, numbers

    keys = set(map(exact, rows))
    for depth, typed in _FINEST_FIRST:
        merged = {k: k if k[4] else (cut(k[0], depth), k[1], k[2], k[3] * typed, ()) for k in keys}
        if len({key for key in merged.values() if not key[4]}) <= _MOST_ARROWS:
            break
    totals = _totals(rows, lambda row: merged[exact(row)])
    return [Arrow(*key[:3], total, key[4]) for key, total in totals.items()], depth


def _bands(arrows: Sequence[Arrow]) -> list[tuple[str, list[Arrow]]]:
    """Steps in the order in which they began, so that concurrent ones do not interleave."""
    ordered = sorted(arrows, key=lambda arrow: arrow.total.first_round)
    began: dict[str | int, int] = {}
    places = [began.setdefault(cut(a.step, 1) or i, i) for i, a in enumerate(ordered)]
    ordered = [a for _, a in sorted(zip(places, ordered, strict=True), key=lambda pair: pair[0])]
    return [(step, list(band)) for step, band in groupby(ordered, lambda a: cut(a.step, 1))]


def _steps(rows: Sequence[Traffic]) -> dict[str, Total]:
    """Totals by step and sub-step if they fit, or by outermost step with the heaviest first."""
    steps = _totals(rows, lambda row: cut(row.step, 2))
    if len(steps) > MOST_ROWS:
        steps = _totals(rows, lambda row: cut(row.step, 1))
    if len(steps) > MOST_ROWS:
        return dict(sorted(steps.items(), key=lambda entry: -entry[1].bytes))
    return steps


def received(rows: Sequence[Exposure]) -> list[tuple[str, list[Exposure]]]:
    """An observer's exposure from all senders together, by field or by step as room allows."""
    for depth, typed in _FINEST_FIRST:
        groups: dict[tuple[str, ...], list[Exposure]] = {}
        for row in rows:
            key = (cut(row.step, depth), *(row.message, row.field) * typed)
            groups.setdefault(key, []).append(row)
        if len(groups) <= MOST_ROWS:
            break
    return [(key[0], group) for key, group in groups.items()]
