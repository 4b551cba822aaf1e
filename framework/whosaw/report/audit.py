"""An audit as text: the verdict first, then each observer, with what an author has to fix."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from whosaw.audit.results import Audit, Exposure, Finding, ObserverReport, Reconstruction
from whosaw.report.terminal import aligned, safe
from whosaw.runtime.steps import in_step

_WIDTH = 100
_LONGEST_INPUT = 240
_MOST_ROWS = 20
_HEADLINES = {
    "leak": "LEAK",
    "nothing-found": "nothing found",
    "determined": "DETERMINED",
    "inconclusive": "INCONCLUSIVE",
}


def audit_text(audit: Audit) -> str:
    """The report that `whosaw audit` prints."""
    return "\n".join(map(safe, audit_lines(audit)))


def audit_lines(audit: Audit) -> Iterator[str]:
    yield from _summary(audit)
    for report in audit.observers:
        yield ""
        yield from _observer(report)
    yield ""
    yield "An audit is a test, not a proof. It covers one run of semi-honest parties, and misses"
    yield "rare leaks, timing, and leaks that need cryptanalysis."


def _summary(audit: Audit) -> Iterator[str]:
    about = f", about {audit.about}" if audit.about else ""
    yield f"Audit of {audit.protocol}{about}: {_HEADLINES[audit.verdict]}"
    yield ""
    width = max(len(report.name) for report in audit.observers)
    for report in audit.observers:
        victims = dict.fromkeys(name for finding in report.findings for name in finding.about)
        detail = f": learns about {', '.join(victims)}" if victims else ""
        detail += ": its outputs alone give the inputs away" * (report.verdict == "determined")
        detail += " (a dealer is assumed to collude with nobody)" * report.assumed_apart
        yield f"  {report.name:{width}}  {_HEADLINES[report.verdict]}{detail}"
    if groups := [" + ".join(group) for group in audit.must_not_collude if len(group) > 1]:
        yield ""
        yield from _wrapped("Must not collude", "; ".join(groups), indent=0)


def _observer(report: ObserverReport) -> Iterator[str]:
    yield f"{report.name}: {_HEADLINES[report.verdict]}"
    if report.reason:
        yield from _wrapped("why", report.reason)
    yield from _wrapped("may know", "; ".join(report.allowed))
    params = None
    for finding in report.findings:
        yield ""
        yield from _finding(finding, with_params=finding.params != params)
        params = finding.params
    yield from [""] * bool(report.findings)
    for reconstruction in report.reconstructions:
        yield from _wrapped("attack", reconstruction_text(report.name, reconstruction))
        yield from _wrapped("", reconstruction.aim)
        if reconstruction.guesses is not None:
            yield from _wrapped("guesses", json.dumps(reconstruction.guesses, ensure_ascii=False))
    if report.effort.worlds and report.verdict != "leak":
        effort = report.effort
        yield from _wrapped(
            "tried",
            f"{effort.twins} twins in {effort.worlds_with_twins} of {effort.worlds} generated "
            f"worlds, in {effort.replays:,} replays",
        )
    if report.trusted:
        yield from _wrapped("trusted", ", ".join(report.trusted) + " (run as ideal stand-ins)")
    if report.never_varied and report.verdict != "determined":
        yield from _wrapped("never varied", ", ".join(report.never_varied))
    for note in report.notes:
        yield from _wrapped("note", note)
    yield from _exposure(report.exposure)


def _finding(finding: Finding, *, with_params: bool) -> Iterator[str]:
    yield f"  * {finding.summary} (seen in {finding.basis})"
    field = f", field {finding.field}" if finding.field else ""
    line = f" at {finding.line}" if finding.line else ""
    yield from _wrapped("where", f"{finding.message}{field}, {in_step(finding.step)}{line}", 4)
    if finding.params and with_params:
        yield from _wrapped("params", _inputs(finding.params), 4)
    for label, inputs in zip(("world 1", "world 2"), finding.twins or (), strict=False):
        yield from _wrapped(label, _inputs(inputs), 4)
    if finding.test:
        yield from _wrapped("test", finding.test, 4)
    if record := finding.reliability:
        yield from _wrapped(
            "held in",
            f"{record.first} of {record.pairs} fresh runs of world 1 and {record.second} of "
            f"world 2 (p ≈ {record.p_value:.0e})",
            4,
        )
    yield f"    {'reproduce':12}{finding.reproduce}"


def reconstruction_text(observer: str, result: Reconstruction) -> str:
    if result.recovered is None:
        return (
            f"with {result.attack}, {observer} works out {result.guessed} of {result.about}'s "
            f"values (not scored: {result.about}'s secret is not here)"
        )
    wrong = f", with {result.wrong} wrong guesses" if result.wrong else ""
    return (
        f"with {result.attack}, {observer} recovers {result.recovered} of {result.held} of "
        f"{result.about}'s values{wrong}; the outputs alone give {result.from_outputs}"
    )


def _exposure(rows: list[Exposure]) -> Iterator[str]:
    if not rows:
        return
    many = len({row.sender for row in rows}) > _MOST_ROWS // 2
    # A long table is folded, by cutting each step's path, until it fits. The JSON has every row.
    for depth in (None, 3, 2, 1, 0):
        groups: dict[tuple[str, ...], list[Exposure]] = {}
        for row in rows:
            field = f"{row.message}.{row.field}" if depth is None else ""
            step = "/".join(row.step.split("/")[:depth])
            sender = "(all)" if depth is not None and many else row.sender
            groups.setdefault((step, sender, field), []).append(row)
        if len(groups) <= _MOST_ROWS:
            break
    table = (
        [step or "-", sender, _fields(group), *_totals(group)]
        for (step, sender, _), group in groups.items()
    )
    lines = aligned(["step", "from", "field", "in clear", "can decrypt", "sealed"], table)
    yield f"  {'received':14}{next(lines)}"
    yield from (f"  {'':14}{line}" for line in lines)


def _fields(rows: list[Exposure]) -> str:
    names = {f"{row.message}.{row.field}" for row in rows}
    return names.pop() if len(names) == 1 else f"({len(names)} fields)"


def _totals(rows: list[Exposure]) -> list[str]:
    columns = zip(*((row.clear, row.decryptable, row.sealed) for row in rows), strict=True)
    return [f"{sum(column):,}" if any(column) else "-" for column in columns]


def _inputs(values: dict[str, Any]) -> str:
    texts = {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}
    return ", ".join(f"{name} = {textwrap.shorten(t, _LONGEST_INPUT)}" for name, t in texts.items())


def _wrapped(label: str, text: str, indent: int = 2) -> list[str]:
    head = f"{' ' * indent}{label + ' ':{16 - indent}}"
    return textwrap.wrap(safe(text), _WIDTH, initial_indent=head, subsequent_indent=" " * 16)
