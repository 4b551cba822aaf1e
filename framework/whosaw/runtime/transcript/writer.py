"""Records one party's run in its transcript, its secret and its output file."""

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


class Recorder(Journal):
    def __init__(self, folder: Path, header: Header, seed: bytes, dumped_input: Any) -> None:
        self._output_file = folder / f"{header.party}.output.json"
        self._digests_only = header.digests_only
        self._sent, self._received = Channels(), Channels()
        self._secret = ChainWriter(folder / f"{header.party}.secret")
        self._secret.append(SecretHeader(VERSION, header.run, header.party, seed))
        self._keep(SecretValue(None, _encoded(dumped_input)))
        self._transcript = ChainWriter(folder / f"{header.party}.transcript")
        params = wire.pack(header.scenario.params, compact=True)
        scenario = msgspec.structs.replace(header.scenario, params=params)
        self._transcript.append(msgspec.structs.replace(header, scenario=scenario))

    def sent(self, peer: str, frame: Frame) -> None:
        seq, digest = self._sent.extend(peer, frame)
        size = len(frame.payload)
        self._transcript.append(
            Sent(frame.step, peer, seq, frame.kind, size, frame.round, frame.line, digest)
        )

    def received(self, peer: str, frame: Frame, line: str) -> None:
        seq, digest = self._received.extend(peer, frame)
        size = len(frame.payload)
        event = Received(frame.step, peer, seq, frame.kind, size, frame.round, line, digest)
        if self._digests_only:
            with suppress(ValueError):  # the party is about to refuse it, and say why
                event.fields = tally(wire.decode(frame.payload))
            self._transcript.append(event)
        else:
            event.payload = frame.payload
            self._transcript.append_in_parts(event)

    def made_key(self, step: str, public_id: str, material: Any) -> None:
        self._keep(SecretValue(public_id, _encoded(material)))
        self._transcript.append(Key(step, public_id))

    def kept(self, step: str, label: str, value: Any) -> None:
        self._keep(SecretNote(step, label, _encoded(value)))

    def finish(self, output: Any) -> None:
        text, digest = to_json(output), output_digest(output)
        with create_private(self._output_file) as file:
            file.write(text + b"\n")
        self._end("finished", "", digest)

    def fail(self, cause: str) -> None:
        self._end("failed", cause.encode(errors="replace").decode(), None)

    def stop(self, by: str | None) -> None:
        """End for a cause outside this party. Another party's error is not ours to keep."""
        self._end("stopped", by or "", None)

    def _keep(self, record: SecretValue | SecretNote) -> None:
        self._secret.append_in_parts(record)
        self._secret.close()  # it is seldom written, and a run may have a thousand parties

    def _end(
        self, outcome: Literal["finished", "failed", "stopped"], cause: str, output: bytes | None
    ) -> None:
        self._transcript.append(
            End(outcome, cause, output, self._sent.links(), self._received.links())
        )
        self._transcript.close()


def _encoded(value: Any) -> bytes:
    return wire.encode(wire.pack(value, compact=True))
