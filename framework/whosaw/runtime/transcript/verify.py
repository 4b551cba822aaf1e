"""Checks that transcripts are whole, and that each party received what the others sent."""

from collections import deque
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from whosaw.runtime.errors import VerificationFailed
from whosaw.runtime.steps import in_step
from whosaw.runtime.transcript.reader import Transcript, open_transcripts
from whosaw.runtime.transcript.records import End


@dataclass(frozen=True)
class Verified:
    parties: list[str]
    absent: list[str]
    """Parties of the run whose transcripts were not there to compare."""
    messages: int
    """How many the verified parties received."""


def verify(target: Path | str) -> Verified:
    """Verify a run's folder or one transcript, or raise VerificationFailed with every fault."""
    transcripts = open_transcripts(Path(target))
    faults, messages = [], 0
    for transcript in transcripts:
        try:
            end = deque(transcript.events(), maxlen=1)[0]
        except VerificationFailed as error:
            faults.append(str(error))
            continue
        assert isinstance(end, End)
        messages += sum(link.messages for link in end.received.values())
        if end.outcome != "finished":
            faults.append(f"{transcript.file} is intact, but {describe_end(transcript.party, end)}")
    if not faults:
        faults = [fault for pair in permutations(transcripts, 2) if (fault := _disagreement(*pair))]
    if faults:
        raise VerificationFailed("\n".join(faults))
    parties = [transcript.party for transcript in transcripts]
    absent = [name for name in transcripts[0].header.scenario.roles if name not in parties]
    return Verified(parties, absent, messages)


def describe_end(party: str, end: End) -> str:
    if end.outcome == "stopped":
        return f"{party} was stopped" + (f" because {end.cause} failed" if end.cause else "")
    return end.cause or f"{party} finished"


def _disagreement(sender: Transcript, receiver: Transcript) -> str | None:
    sent, received = sender.sent.heads(receiver.party), receiver.received.heads(sender.party)
    for step in {**sent, **received}:
        if sent.get(step) != received.get(step):
            return f"{receiver.file} does not hold what {sender.party} sent {in_step(step)}"
    return None
