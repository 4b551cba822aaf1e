"""Findings that rest on the recorded run alone."""

from collections.abc import Iterator, Mapping
from typing import Literal

from whosaw.audit.allowed import Allowed, frozen, leaves
from whosaw.audit.exposure import Scan, Spot
from whosaw.audit.observers import Observer
from whosaw.audit.recorded import Recording
from whosaw.audit.results import Finding, ObserverReport
from whosaw.runtime.params import dump_params
from whosaw.runtime.world import NETWORK


def faults_in_run(
    observer: Observer,
    recording: Recording,
    scans: Mapping[str, Scan],
    allowed: Allowed,
    report: ObserverReport,
    about: str | None,
) -> Iterator[Finding]:
    if observer.parties == (NETWORK,):
        return

    def finding(
        kind: Literal["verbatim", "ciphertext"], to: str, spot: Spot, owner: str, what: str
    ) -> Finding:
        step, sender, message, field = spot
        return Finding(
            kind=kind,
            basis="this run",
            observer=list(observer.parties),
            about=[owner],
            summary=f"{observer.name} sees {what} in {message} that {sender} sends to {to}",
            message=message,
            sender=sender,
            receiver=to,
            field=field,
            step=step,
            line=scans[sender].lines.get((step, to, message), "") if sender in scans else "",
        )

    for mine in (scans[transcript.party] for transcript in recording.of(observer)):
        for spot, fault in mine.faults:
            if spot[1] not in observer.parties and about in (None, spot[1]):
                yield finding("ciphertext", mine.party, spot, spot[1], fault)
        for (spot, owner), values in mine.verbatim.items():
            # An input that the outputs fix anyway, wholly or in part, may as well be sent.
            free = report.verdict != "determined" and not any(
                entry == owner or entry.startswith(f"{owner}[") for entry in report.never_varied
            )
            outside = owner not in observer.parties and spot[1] not in observer.parties
            if (
                free
                and outside
                and about in (None, owner)
                and values - _known(observer, recording, allowed)
            ):
                yield finding("verbatim", mine.party, spot, owner, f"{owner}'s input as it is")


def _known(observer: Observer, recording: Recording, allowed: Allowed) -> set[object]:
    """Every number that the observer holds or is meant to learn."""
    world, view = recording.world, recording.view(observer)
    own = [recording.secrets[name].input for name in observer.parties if name in recording.secrets]
    known = set(leaves(frozen([own, dump_params(world.params), view and view.outputs])))
    if recording.secrets.keys() == world.roles.keys() and allowed.is_specified:
        known.update(leaves(allowed.of(world)))
    return known
