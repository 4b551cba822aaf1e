"""Who learns what: observers against the parties' data. No cell claims more than was tried."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from whosaw.audit.results import Audit, Finding, ObserverReport, Reconstruction
from whosaw.report.html.folding import Group, grouped

_GRAVEST_FIRST = "leak determined outputs open inconclusive untested partly clear unasked own"
_STATES = _GRAVEST_FIRST.split()
_MOST_COLUMNS, _MOST_ROWS, _MOST_ALONE = 8, 20, 8


@dataclass(frozen=True)
class Cell:
    state: str
    """The gravest among the pairs of an observer and a party that the cell stands for."""
    count: int
    pairs: int
    score: Reconstruction | None
    findings: list[int]


@dataclass(frozen=True)
class Grid:
    columns: list[Group]
    rows: list[tuple[list[ObserverReport], list[Cell]]]

    @property
    def states(self) -> list[str]:
        used = {cell.state for _, cells in self.rows for cell in cells}
        return [state for state in _STATES if state in used]


def grid_of(audit: Audit, findings: Sequence[Finding]) -> Grid:
    notable = [audit.about or "", *(name for finding in findings for name in finding.about)]
    columns = grouped({name: audit.roles[name] for name in audit.holders}, notable, _MOST_COLUMNS)
    rows = []
    for reports in _rows(audit):
        states = [_states(audit, report) for report in reports]
        rows.append((reports, [_cell(reports, states, column, findings) for column in columns]))
    return Grid(columns, rows)


def exposed_to(audit: Audit, report: ObserverReport) -> list[str]:
    return [party for party, state in _states(audit, report).items() if state == "leak"]


def _rows(audit: Audit) -> list[list[ObserverReport]]:
    """One observer to a row if they fit. Otherwise those of a size and a verdict share one."""
    alone = [o.name for o in audit.observers if o.findings and not o.assumed_apart][:_MOST_ALONE]
    rows: dict[object, list[ObserverReport]] = {}
    for report in audit.observers:
        outsider = report.parties[0] not in audit.roles
        fits = len(audit.observers) <= _MOST_ROWS or report.name in alone or outsider
        kind = report.verdict, min(len(report.parties), 2), report.assumed_apart
        rows.setdefault(report.name if fits else kind, []).append(report)
    return list(rows.values())


def _states(audit: Audit, report: ObserverReport) -> dict[str, str]:
    # The search for twins ends at a leak, so an observer with one is cleared of nothing.
    usual = {"leak": "open", "nothing-found": "clear"}.get(report.verdict, report.verdict)
    states = {name: usual if audit.about in (None, name) else "unasked" for name in audit.holders}
    if report.verdict == "nothing-found":
        for entry in report.never_varied:
            if entry in states:
                states[entry] = "untested"
            elif (party := entry.rpartition("[")[0]) in states:
                states[party] = "partly"
            else:  # the list was cut short, and the rest could be anyone's
                states = {n: "partly" if s == "clear" else s for n, s in states.items()}
    for score in report.reconstructions:
        if score.from_outputs and report.verdict != "determined":
            states[score.about] = "outputs"
    if report.verdict == "leak":
        states |= {s.about: "leak" for s in report.reconstructions if _beats_outputs(s)}
        states |= {name: "leak" for finding in report.findings for name in finding.about}
    return states | dict.fromkeys(report.parties, "own")


def _beats_outputs(score: Reconstruction) -> bool:
    """Whether the messages gave values away, to an attack that is right more often than wrong."""
    return (score.recovered or 0) > max(score.from_outputs or 0, score.wrong or 0)


def best_score(report: ObserverReport, party: str) -> Reconstruction | None:
    scores = [s for s in report.reconstructions if s.about == party and s.recovered]
    return max(scores, key=lambda score: score.recovered or 0, default=None)


def _cell(
    reports: Sequence[ObserverReport],
    states: Sequence[dict[str, str]],
    column: Group,
    findings: Sequence[Finding],
) -> Cell:
    counts = Counter(of[party] for of in states for party in column.parties)
    state = min(counts, key=_STATES.index)
    observers, single = [r.parties for r in reports], counts.total() == 1
    numbers = (
        number
        for number, finding in enumerate(findings, 1)
        if finding.observer in observers and not set(finding.about).isdisjoint(column.parties)
    )
    return Cell(
        state,
        counts[state],
        counts.total() - counts["own"],
        best_score(reports[0], column.parties[0]) if single else None,
        list(numbers),
    )
