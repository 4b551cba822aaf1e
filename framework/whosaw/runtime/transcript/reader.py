"""Reads transcripts as streams, checking them on the way. No code that they name is run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.transcript.chain import ChainReader, Place
from whosaw.runtime.transcript.channels import Channels
from whosaw.runtime.transcript.records import (
    End,
    Event,
    Header,
    Received,
    SecretHeader,
    SecretNote,
    SecretValue,
    Sent,
)


@dataclass(frozen=True, repr=False)
class Secret:
    seed: bytes
    input: Any
    """As the role's domain dumped it."""
    keys: dict[str, Any] = field(default_factory=dict)
    notes: list[tuple[str, str, Any]] = field(default_factory=list)
    """The step, the label and the value of each note that the party kept."""
    end: Place | None = None


class Transcript:
    """One party's record of a run."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.header: Header = next(iter(chain := self._chain()))
        self.party = self.header.party
        self.sent, self.received = Channels(), Channels()
        """The channels as far as `events` has read."""
        self.reached = chain.end
        """Where the last event that it read ends, the end record aside."""

    def events(self) -> Iterator[Event]:
        """Every intact event in order; then `Damaged` is raised if the file is not whole."""
        chain, ended = self._chain(), False
        sent, received = self.sent, self.received = Channels(), Channels()
        for event in islice(chain, 1, None):
            if ended:
                raise chain.damaged("a record follows the end record")
            if isinstance(event, Sent | Received):
                if _count(event, sent if isinstance(event, Sent) else received) != event.seq:
                    raise chain.damaged("it does not continue its channel's chain")
            elif isinstance(event, End):
                ended = True
                if (event.sent, event.received) != (sent.links(), received.links()):
                    raise chain.damaged("the end record does not match the events")
            if not ended:
                self.reached = chain.end
            yield event
        if not ended:
            raise chain.damaged("the file is cut off here: it has no end record")

    def secret(self, *, start_only: bool = False) -> Secret | None:
        """The secret that lies beside this file, if there is one.

        `start_only` reads the seed and the input, and not what a crash may have torn after them.
        """
        file = self.file.with_suffix(".secret")
        if not file.exists():
            return None
        chain = ChainReader(file, SecretHeader, SecretValue | SecretNote)
        header, *records = islice(chain, 2 if start_only else None)
        if (header.run, header.party) != (self.header.run, self.party):
            raise VerificationFailed(f"{file} belongs to another run or party than {self.file}")
        try:
            opened = [(record, wire.decode(record.payload)) for record in records]
        except ValueError as error:
            raise VerificationFailed(f"{file}: {error}") from None
        values: dict[Any, Any] = {r.key: value for r, value in opened if isinstance(r, SecretValue)}
        notes = [(r.step, r.label, value) for r, value in opened if isinstance(r, SecretNote)]
        if None not in values:
            raise VerificationFailed(f"{file} is cut off before the input")
        return Secret(header.seed, values.pop(None), values, notes, chain.end)

    def _chain(self) -> ChainReader:
        return ChainReader(self.file, Header, Event)


def frame_of(event: Received) -> Frame:
    return Frame(event.step, event.type, event.payload or b"", event.round)


def _count(event: Sent | Received, channels: Channels) -> int | None:
    """The sequence number that the event should have, or None if its payload is not the one."""
    if isinstance(event, Sent) or event.payload is None:
        return channels.assume(event.peer, event.step, event.size, event.digest)
    seq, digest = channels.extend(event.peer, frame_of(event))
    return seq if digest == event.digest else None


def transcript_files(target: Path) -> list[Path]:
    """The transcripts in a run's folder, or the one that is named."""
    if not target.exists():
        raise BadInput("no such file or folder", file=target)
    files = sorted(target.glob("*.transcript")) if target.is_dir() else [target]
    if not files:
        raise BadInput("this folder holds no .transcript file", file=target)
    return files


def open_transcripts(target: Path) -> list[Transcript]:
    """The transcripts of one run, in the scenario's order."""
    transcripts = [Transcript(file) for file in transcript_files(target)]
    first = transcripts[0].header
    agreed = first.run, first.scenario, first.fingerprint
    seen: dict[str, Transcript] = {}
    for other in transcripts:
        if (other.header.run, other.header.scenario, other.header.fingerprint) != agreed:
            raise VerificationFailed(
                f"{other.file} and {transcripts[0].file} are of different runs"
            )
        if other.party not in first.scenario.roles:
            raise VerificationFailed(f"{other.file} is of a party that its scenario lacks")
        if (twin := seen.setdefault(other.party, other)) is not other:
            raise VerificationFailed(f"{other.file} and {twin.file} are both {other.party}'s")
    return sorted(
        transcripts, key=lambda transcript: [*first.scenario.roles].index(transcript.party)
    )
