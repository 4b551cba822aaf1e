"""Records one party's run in its transcript, its secret and its output file."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import msgspec

from whosaw.runtime import wire
from whosaw.runtime.inventory import tally
from whosaw.runtime.journal import Journal
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.plain import plain, to_json
from whosaw.runtime.transcript.chain import ChainWriter, create_private
from whosaw.runtime.transcript.channels import Channels
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import (
    VERSION,
    End,
    Header,
    Key,
    Received,
    SecretHeader,
    SecretNote,
    SecretValue,
    Sent,
)


def output_digest(output: Any) -> bytes:
    return sha256(msgspec.json.encode(plain(output), order="sorted")).digest()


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
    ) -> None:
        """`resumed` is continued from as far as it has been read; its secret, from the input."""
        self.file, self.digests_only = folder / f"{header.party}.transcript", header.digests_only
        self._output_file = folder / f"{header.party}.output.json"
        secret = resumed.secret(start_only=True) if resumed else None
        self._secret = ChainWriter(
            folder / f"{header.party}.secret", secret.end if secret else None
        )
        if resumed:
            self._sent, self._received = resumed.sent, resumed.received
            self._transcript = ChainWriter(self.file, resumed.reached)
            return
        self._sent, self._received = Channels(), Channels()
        self._secret.append(SecretHeader(VERSION, header.run, header.party, seed))
        self._keep(SecretValue(None, encoded(dumped_input)))
        self._transcript = ChainWriter(self.file)
        params = wire.pack(header.scenario.params, compact=True)
        scenario = msgspec.structs.replace(header.scenario, params=params)
        self._transcript.append(msgspec.structs.replace(header, scenario=scenario))

    def sent(self, peer: str, frame: Frame) -> None:
        seq, digest = self._sent.extend(peer, frame)
        size = len(frame.payload)
        self.latest = Sent(frame.step, peer, seq, frame.kind, size, frame.round, frame.line, digest)
        self._transcript.append(self.latest)

    def received(self, peer: str, frame: Frame, line: str) -> None:
        seq, digest = self._received.extend(peer, frame)
        size = len(frame.payload)
        event = Received(frame.step, peer, seq, frame.kind, size, frame.round, line, digest)
        if self.digests_only:
            with suppress(ValueError):  # the party is about to refuse it, and say why
                event.fields = tally(wire.decode(frame.payload))
            self._transcript.append(event)
        else:
            event.payload = frame.payload
            self._transcript.append_in_parts(event)

    def made_key(self, step: str, public_id: str, material: Any) -> None:
        self._keep(SecretValue(public_id, encoded(material)))
        if public_id not in self._earlier_keys:
            self._transcript.append(Key(step, public_id))

    def kept(self, step: str, label: str, value: Any) -> None:
        self._keep(SecretNote(step, label, encoded(value)))

    def finish(self, output: Any, *, sign: Callable[[bytes], bytes] | None = None) -> None:
        text, digest = to_json(output), output_digest(output)
        with create_private(self._output_file) as file:
            file.write(text + b"\n")
            if sign:  # a signed end must not outlast the output that it vouches for
                file.flush()
                os.fsync(file.fileno())
        self._end("finished", "", digest, sign)

    def fail(self, cause: str) -> None:
        self._end("failed", cause.encode(errors="replace").decode(), None)

    def stop(self, by: str | None) -> None:
        """End for a cause outside this party. Another party's error is not ours to keep."""
        self._end("stopped", by or "", None)

    def _keep(self, record: SecretValue | SecretNote) -> None:
        self._secret.append_in_parts(record)
        self._secret.close()  # it is seldom written, and a run may have a thousand parties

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
        self._transcript.append(end)
        self._transcript.close()


def encoded(value: Any) -> bytes:
    return wire.encode(wire.pack(value, compact=True))
