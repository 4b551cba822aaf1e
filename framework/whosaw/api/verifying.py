"""`whosaw.verify`: transcripts where they lie together, and receipts where they must not."""

from pathlib import Path

from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.transcript import verify as transcripts
from whosaw.runtime.transcript.reader import Transcript, transcript_files
from whosaw.runtime.transcript.verify import Verified


def verify(target: Path | str, *others: Path | str, scenario: Path | str | None = None) -> Verified:
    """Verify a run's folder or a transcript, or receipts and folders of them against each other.

    With a `scenario`, receipts must be signed under its certificates. Raises VerificationFailed.
    """
    targets = [Path(path) for path in (target, *others)]
    files = [file for path in targets for file in _receipts(path)]
    checked = {path: transcripts.verify(path) for path in targets if _has_transcripts(path)}
    if not files:
        if others or scenario:
            raise BadInput("there is no .receipt here; only `whosaw party` and --processes sign")
        return checked[targets[0]]

    from whosaw.network.job import members_of
    from whosaw.network.receipts import check_transcript, compare
    from whosaw.scenario.file import ScenarioFile

    pinned = None
    if scenario is not None:
        members = members_of(ScenarioFile(Path(scenario)))
        pinned = {name: member.certificate for name, member in members.items()}
    receipts = compare(files, pinned)
    for transcript in (Transcript(file) for path in checked for file in transcript_files(path)):
        if transcript.party not in receipts:
            raise VerificationFailed(f"{transcript.file} has no receipt to vouch for it")
        check_transcript(receipts[transcript.party], transcript)
    everyone = next(iter(receipts.values())).parties
    return Verified(
        parties=[name for name in everyone if name in receipts],
        absent=[name for name in everyone if name not in receipts],
        messages=sum(link.messages for r in receipts.values() for link in r.received.values()),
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
