"""Records one party's run in its transcript, its secret and its output file."""

import os
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import msgspec

from whosaw.runtime import wire
from whosaw.runtime.errors import RunFailed, shortage
from whosaw.runtime.inventory import tally
from whosaw.runtime.journal import Journal
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.plain import plain
from whosaw.runtime.transcript.chain import ChainWriter, create_private
from whosaw.runtime.transcript.channels import Channels
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import End, Header, Key, Received, Sent
from whosaw.runtime.transcript.secret import SecretWriter

InFlight = dict[tuple[str, str, str, int], bytes]
"""The digest of each long unread message, by its sender, receiver, step and sequence number."""

_LONG = 4096  # bytes; below this, hashing or copying a payload again is quicker than avoiding it


def output_digest(plain_output: Any) -> bytes:
    return sha256(msgspec.json.encode(plain_output, order="sorted")).digest()


def statement_of(head: bytes, end: End) -> bytes:
    """What a party signs: its end record, and through the previous hash all that precedes it."""
    facts = end.outcome, end.output_digest, end.sent, end.received
    return b"whosaw-transcript" + head + msgspec.msgpack.encode(facts, order="sorted")


class Recorder(Journal):
    latest: Sent | None = None
    """The record of the last message that was sent."""
    _earlier_keys: Collection[str] = ()

    def __init__(
        self,
        folder: Path,
        header: Header,
        seed: bytes,
        dumped_input: Any,
        *,
        resumed: Transcript | None = None,
        in_flight: InFlight | None = None,
    ) -> None:
        """`resumed` is continued from as far as it has been read.

        Parties in one process share `in_flight`. A receiver there is handed the very object that
        its sender hashed, which cannot change, so it need not hash it again.
        """
        self._party, self.digests_only = header.party, header.digests_only
        self.file, secret, self._output_file = (
            folder / f"{header.party}.{kind}" for kind in ("transcript", "secret", "output.json")
        )
        self._in_flight = in_flight
        if resumed:
            self._secret = SecretWriter.resume(secret)
            self._sent, self._received = resumed.sent, resumed.received
            self._transcript = ChainWriter(self.file, resumed.reached)
            return
        self._secret = SecretWriter.begin(secret, header, seed, dumped_input)
        self._sent, self._received = Channels(), Channels()
        self._transcript = ChainWriter(self.file)
        params = wire.pack(header.scenario.params, compact=True)
        scenario = msgspec.structs.replace(header.scenario, params=params)
        self._transcript.append(msgspec.structs.replace(header, scenario=scenario))

    def sent(self, peer: str, frame: Frame) -> None:
        step, size = frame.step, len(frame.payload)
        seq, digest = self._sent.extend(peer, step, frame.kind, size, (frame.payload,))
        if size > _LONG and self._in_flight is not None:
            self._in_flight[self._party, peer, step, seq] = digest
        self.latest = Sent(step, peer, seq, frame.kind, size, frame.round, frame.line, digest)
        self._transcript.append(self.latest)

    def received(self, peer: str, frame: Frame, line: str) -> None:
        step, size = frame.step, len(frame.payload)
        if size > _LONG and self._in_flight is not None:
            seq = self._received.count(peer, step)
            digest = self._in_flight.pop((peer, self._party, step, seq))
            self._received.assume(peer, step, size, digest)
        else:
            seq, digest = self._received.extend(peer, step, frame.kind, size, (frame.payload,))
        event = Received(step, peer, seq, frame.kind, size, frame.round, line, digest)
        if self.digests_only:
            with suppress(ValueError):  # the party is about to refuse it, and say why
                event.fields = tally(wire.view(frame.payload))
        else:
            event.payload = frame.payload
        if size > _LONG and event.payload:
            self._transcript.append_in_parts(event)
        else:
            self._transcript.append(event)

    def made_key(self, step: str, public_id: str, material: Any) -> None:
        self._secret.key(public_id, material)
        if public_id not in self._earlier_keys:
            self._transcript.append(Key(step, public_id))

    def kept(self, step: str, label: str, value: Any) -> None:
        self._secret.note(step, label, value)

    def finish(self, output: Any, *, sign: Callable[[bytes], bytes] | None = None) -> None:
        try:
            data = plain(output)
            text, digest = msgspec.json.encode(data), output_digest(data)
            with create_private(self._output_file) as file:
                file.writelines((text, b"\n"))
                if sign:  # a signed end must not outlast the output that it vouches for
                    file.flush()
                    os.fsync(file.fileno())
            self._end("finished", "", digest, sign)
        except (OSError, TypeError, ValueError, RecursionError) as error:
            cause = f"cannot save {self._party}'s output: {shortage(error) or error}"
            raise RunFailed(cause, party=self._party) from error

    def fail(self, error: BaseException) -> None:
        cause = str(error).partition("\n")[0].encode(errors="replace").decode()
        with suppress(OSError):  # a full disk must not hide the error that it caused
            self._end("failed", cause, None)

    def stop(self, by: str | None) -> None:
        """End for a cause outside this party. Another party's error is not ours to keep."""
        with suppress(OSError):
            self._end("stopped", by or "", None)

    def _end(
        self,
        outcome: Literal["finished", "failed", "stopped"],
        cause: str,
        output: bytes | None,
        sign: Callable[[bytes], bytes] | None = None,
    ) -> None:
        end = End(outcome, cause, output, self._sent.links(), self._received.links())
        if sign:
            end.signature = sign(statement_of(self._transcript.head, end))
        with closing(self._transcript):
            self._transcript.append(end)
