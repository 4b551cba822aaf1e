"""`whosaw.verify`: transcripts where they lie together, and receipts where they must not."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.transcript.reader import open_transcripts
from whosaw.runtime.transcript.records import Link
from whosaw.runtime.transcript.verify import verify_transcripts


@dataclass(frozen=True)
class Verified:
    parties: list[str]
    absent: list[str]
    """Parties of the run whose transcripts were not there to compare."""
    messages: int
    """How many the verified parties received."""


def verify(target: Path | str, *others: Path | str, scenario: Path | str | None = None) -> Verified:
    """Verify a run's folder or a transcript, or receipts and folders of them against each other.

    With a `scenario`, receipts must be signed under its certificates. Raises VerificationFailed.
    """
    targets = [Path(path) for path in (target, *others)]
    files = [file for path in targets for file in _receipts(path)]
    runs = [open_transcripts(path) for path in targets if _has_transcripts(path)]
    checked = [whole for run in runs for whole in verify_transcripts(run)]
    if not files:
        if others or scenario:
            raise BadInput("there is no .receipt here; only `whosaw party` and --processes sign")
        received = {whole.transcript.party: whole.end.received for whole in checked}
        return _verified(runs[0][0].header.scenario.roles, received)

    from whosaw.network.job import members_of
    from whosaw.network.receipts import check_transcript, compare
    from whosaw.scenario.file import ScenarioFile

    pinned = None
    if scenario is not None:
        members = members_of(ScenarioFile(Path(scenario)))
        pinned = {name: member.certificate for name, member in members.items()}
    receipts = compare(files, pinned)
    for whole in checked:
        if whole.transcript.party not in receipts:
            raise VerificationFailed(f"{whole.transcript.file} has no receipt to vouch for it")
        check_transcript(receipts[whole.transcript.party], whole)
    everyone = next(iter(receipts.values())).parties
    return _verified(everyone, {name: receipt.received for name, receipt in receipts.items()})


def _verified(everyone: Collection[str], received: Mapping[str, Mapping[str, Link]]) -> Verified:
    return Verified(
        parties=[name for name in everyone if name in received],
        absent=[name for name in everyone if name not in received],
        messages=sum(link.messages for links in received.values() for link in links.values()),
    )


def _receipts(path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(path.glob("*.receipt"))
    beside = path.with_suffix(".receipt")
    return [beside] if beside == path or beside.exists() else []


def _has_transcripts(path: Path) -> bool:
    """Or should have, since it has no receipts."""
    if path.is_dir():
        return any(path.glob("*.transcript")) or not _receipts(path)
    return path.suffix != ".receipt"
