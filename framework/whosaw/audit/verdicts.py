"""From the outcomes of an observer's shares to its verdict, which claims no more than was tried."""

from collections.abc import Sequence

from whosaw.audit.results import Effort, ObserverReport, Verdict
from whosaw.audit.search import Outcome

_TRY_WORLDS = "Give the protocol a `@protocol.worlds` strategy of small, valid worlds"
_MOST_LISTED = 12


def conclude(report: ObserverReport, outcomes: Sequence[Outcome], about: Sequence[str]) -> None:
    """Fill in the report. `about` names the parties whose inputs are in question."""
    efforts = [outcome.effort for outcome in outcomes]
    report.effort = Effort(
        worlds=sum(effort.worlds for effort in efforts),
        worlds_with_twins=sum(effort.worlds_with_twins for effort in efforts),
        twins=sum(effort.twins for effort in efforts),
        replays=sum(effort.replays for effort in efforts),
        positions=max(effort.positions for effort in efforts),
    )
    report.findings = [finding for outcome in outcomes for finding in outcome.findings]
    report.trusted = sorted(set[str]().union(*(outcome.trusted for outcome in outcomes)))
    report.verdict, report.reason = _verdict(report, outcomes, about)
    if report.verdict != "leak":
        report.never_varied = _never_varied(outcomes, about)
    if (place := _unseeded(outcomes)) and report.verdict == "leak":
        report.notes.append(place)
    if failures := _failures(outcomes):
        report.notes.append(
            f"{len(failures)} generated worlds were set aside; in one, {failures[0]}"
        )
    if wrong := sorted(set[str]().union(*(outcome.wrong_outputs for outcome in outcomes))):
        report.notes.append(f"the output of {', '.join(wrong)} differs from `ideal` in some worlds")


def _verdict(
    report: ObserverReport, outcomes: Sequence[Outcome], about: Sequence[str]
) -> tuple[Verdict, str]:
    effort, failures = report.effort, _failures(outcomes)
    if report.findings:
        return "leak", ""
    if not effort.worlds:
        cause = next((outcome.rejected for outcome in outcomes if outcome.rejected), "")
        return (
            "inconclusive",
            f"`ideal` took none of the generated worlds ({cause}). {_TRY_WORLDS}.",
        )
    if sum(outcome.determined for outcome in outcomes) == effort.worlds:
        return "determined", (
            f"What it may know fixes the input of {' and '.join(about)}. "
            "No protocol for this `ideal` can hide it."
        )
    if 2 * sum(outcome.surveyed for outcome in outcomes) < effort.worlds_with_twins and failures:
        return "inconclusive", f"Most generated worlds failed to run: {failures[0]}. {_TRY_WORLDS}."
    if place := _unseeded(outcomes):
        return "inconclusive", f"{place[0].upper()}{place[1:]}. Draw all randomness from me.random."
    # Twins among zeros and ties alone say little of the inputs that people really have.
    if 4 * effort.worlds_with_twins < effort.worlds or not any(o.usual_twins for o in outcomes):
        return "inconclusive", (
            f"Twins were found in only {effort.worlds_with_twins} of {effort.worlds} worlds, so "
            f"what it may know seems to fix the input of {' and '.join(about)}, or nearly. If it "
            "should not, try smaller domains or a `@protocol.worlds` strategy."
        )
    return "nothing-found", ""


def _failures(outcomes: Sequence[Outcome]) -> list[str]:
    return [failure for outcome in outcomes for failure in outcome.failures]


def _unseeded(outcomes: Sequence[Outcome]) -> str:
    place = next((outcome.unseeded for outcome in outcomes if outcome.unseeded), "")
    return place and f"equal seeds gave different views, first in {place}"


def _never_varied(outcomes: Sequence[Outcome], about: Sequence[str]) -> list[str]:
    varied = {cell for outcome in outcomes for cell in outcome.varied}
    parties = [party for party in about if not any(cell[0] == party for cell in varied)]
    cells = sorted({cell for outcome in outcomes for cell in outcome.cells} - varied)
    listed = [f"{party}[{i}, {j}]" for party, i, j in cells if party not in parties]
    return parties + listed[:_MOST_LISTED] + ["..."] * (len(listed) > _MOST_LISTED)
