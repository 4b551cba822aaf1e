"""The run's messages: a sequence diagram, and totals by step, by party and by field."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple, TypeVar

from whosaw.audit.results import Audit, Exposure, Finding, Traffic
from whosaw.report.html.folding import Group, cut, grouped
from whosaw.runtime.steps import step_name

_MOST_LANES, _MOST_ARROWS, _MOST_PARTIES = 8, 48, 12
MOST_ROWS = 14
_FINEST_FIRST = [(depth, typed) for depth in (None, 3, 2, 1, 0) for typed in (True, False)]
"""How much of a step's path is kept, and whether message types stay apart."""
_ARROWS_FINEST_FIRST = [
    *((depth, typed, 2) for depth, typed in _FINEST_FIRST if depth != 0),
    *((depth, typed, ends) for depth in (1, 0) for ends in (1, 0) for typed in (True, False)),
]
"""The same, and whether both ends stay apart, or senders, or neither. Steps are given up last."""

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


class _Stroke(NamedTuple):
    step: str
    ends: tuple[int, ...]
    message: str
    leaks: bool


@dataclass(frozen=True)
class Arrow:
    """One line of the diagram, which may have several tails and heads."""

    step: str
    links: set[tuple[int, ...]] = field(default_factory=set)
    """The lanes of each sender and receiver."""
    total: Total = field(default_factory=Total)
    findings: set[int] = field(default_factory=set)

    @property
    def middle(self) -> float:
        return (min(map(min, self.links)) + max(map(max, self.links))) / 2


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
    marks: dict[tuple[str, ...], list[int]] = {}
    for number, f in enumerate(findings, 1):
        marks.setdefault((step_name(f.step), f.sender, f.receiver, f.message), []).append(number)

    def numbers(row: Traffic) -> list[int]:
        return marks.get((row.step, row.sender, row.receiver, row.message), [])

    def exact(row: Traffic) -> _Stroke:
        ends = lane[row.sender], lane[row.receiver]
        return _Stroke(row.step, ends, row.message, bool(numbers(row)))

    strokes = set(map(exact, rows))
    for depth, typed, ends in _ARROWS_FINEST_FIRST:
        merged = {
            s: _Stroke(cut(s.step, depth), s.ends[:ends], s.message * typed, False)
            for s in strokes
            if not s.leaks
        }
        if len(set(merged.values())) <= _MOST_ARROWS:
            break
    arrows: dict[_Stroke, Arrow] = {}
    for row in rows:
        stroke = exact(row)
        if (key := merged.get(stroke, stroke)) not in arrows:
            arrows[key] = Arrow(key.step)
        arrows[key].total.add(row)
        arrows[key].links.add(stroke.ends)
        arrows[key].findings.update(numbers(row))
    return list(arrows.values()), depth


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
