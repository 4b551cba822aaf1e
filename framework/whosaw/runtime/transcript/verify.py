"""Checks that transcripts are whole, and that each party received what the others sent."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

from whosaw.runtime.errors import VerificationFailed
from whosaw.runtime.steps import in_step
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import End
from whosaw.runtime.workers import cores, spread

Marks = dict[str, bytes]

_WORTH_WORKERS = 16 << 20  # bytes; fewer are read sooner than processes are started


@dataclass(frozen=True)
class Whole:
    """A transcript that is intact, and how it ends."""

    transcript: Transcript
    end: End
    head: bytes
    """The hash of the record before the end."""
    sent: Marks
    received: Marks


def verify_transcripts(transcripts: Sequence[Transcript]) -> list[Whole]:
    """Verify those of one run, or raise VerificationFailed with every fault."""
    sizes = [transcript.file.stat().st_size for transcript in transcripts]
    largest_first = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    workers = cores() if sum(sizes) - max(sizes) > _WORTH_WORKERS else 1
    read = dict(spread(lambda index: _ending(transcripts[index]), largest_first, workers))
    faults, whole = [], []
    for index, transcript in enumerate(transcripts):
        if isinstance(ending := read[index], str):
            faults.append(ending)
        else:
            whole.append(Whole(transcript, *ending))
    faults = faults or [fault for pair in permutations(whole, 2) if (fault := _disagreement(*pair))]
    if faults:
        raise VerificationFailed("\n".join(faults))
    return whole


def describe_end(party: str, end: End) -> str:
    if end.outcome == "stopped":
        return f"{party} was stopped" + (f" because {end.cause} failed" if end.cause else "")
    return end.cause or f"{party} finished"


def last_event(transcript: Transcript) -> End:
    """Reads, and so checks, all that precedes it."""
    (end,) = deque(transcript.events(payloads=False), maxlen=1)
    assert isinstance(end, End)
    return end


def _ending(transcript: Transcript) -> tuple[End, bytes, Marks, Marks] | str:
    """What a `Whole` has of a finished transcript, or else the fault."""
    own = Transcript(transcript.file)  # so that what it learns of each channel is let go
    try:
        end = last_event(own)
    except VerificationFailed as error:
        return str(error)
    if end.outcome != "finished":
        return f"{own.file} is intact, but {describe_end(own.party, end)}"
    return end, own.reached.head, own.sent.marks(), own.received.marks()


def _disagreement(one: Whole, other: Whole) -> str | None:
    sender, receiver = one.transcript, other.transcript
    said = one.end.sent.get(receiver.party), one.sent.get(receiver.party)
    if said == (other.end.received.get(sender.party), other.received.get(sender.party)):
        return None
    last_event(sender)  # only the channels can say in which step
    last_event(receiver)
    sent, received = sender.sent.heads(receiver.party), receiver.received.heads(sender.party)
    steps = (in_step(step) for step in {**sent, **received} if sent.get(step) != received.get(step))
    return f"{receiver.file} does not hold what {sender.party} sent {next(steps, 'in all')}"
