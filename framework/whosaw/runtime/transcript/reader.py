"""Reads transcripts as streams, checking them on the way. No code that they name is run."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.transcript.chain import ChainReader
from whosaw.runtime.transcript.channels import Channels
from whosaw.runtime.transcript.records import VERSION, End, Event, Header, Received, Sent
from whosaw.runtime.transcript.secret import Secret, read_secret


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

    def events(self, *, payloads: bool = True) -> Iterator[Event]:
        """Every intact event in order; then `Damaged` is raised if the file is not whole.

        Without `payloads` they are checked as they stream by, and left out of the events.
        """
        chain, ended = self._chain(), False
        sent, received = self.sent, self.received = Channels(), Channels()
        for event in islice(chain, 1, None):
            if ended:
                raise chain.damaged("a record follows the end record")
            if type(event) is Sent or type(event) is Received:
                channels = sent if type(event) is Sent else received
                if _follow(chain, channels, event, keep=payloads) != (event.seq, event.digest):
                    raise chain.damaged("it does not continue its channel's chain")
            elif type(event) is End:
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
        return read_secret(file, self.header, start_only=start_only) if file.exists() else None

    def _chain(self) -> ChainReader:
        return ChainReader(self.file, Header, Event, version=VERSION)


def _follow(
    chain: ChainReader, channels: Channels, event: Sent | Received, *, keep: bool
) -> tuple[int, bytes]:
    """The sequence number and digest that the event should have. Its payload ends whole or gone."""
    if isinstance(event, Sent) or event.payload is None:
        return channels.assume(event.peer, event.step, event.size, event.digest), event.digest
    if chain.payload_size(event) != event.size:
        raise chain.damaged("its payload is not of the size that it states")
    whole = chain.payload(event) if keep else None
    pieces, event.payload = chain.pieces(event) if whole is None else (whole,), whole
    return channels.extend(event.peer, event.step, event.type, event.size, pieces)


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
