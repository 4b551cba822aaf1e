"""The frames from one party to another, as one stream of envelopes and payloads.

Each envelope holds the hash of the one before, and the first holds a secret of its sender's. So two
histories of a stream cannot be spliced unnoticed, and its last hash is a key for those two alone.
"""

import hmac
from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated

import msgspec

from whosaw.network.signals import Digest, Malformed, Offset, Parser, Signal, framed
from whosaw.network.spool import Bookmark, Spool
from whosaw.runtime.actor import MAX_MESSAGE
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.transcript.records import Link, Received, Sent

_READ = 1 << 16


class Envelope(Signal, tag=0):
    step: str
    seq: Offset
    kind: str
    round: Offset
    size: Annotated[int, msgspec.Meta(ge=0, le=MAX_MESSAGE)]
    digest: Digest
    previous: Digest


class Tip:
    """How far a stream has got."""

    def __init__(self, length: int, chain: bytes) -> None:
        self.length, self.chain = length, chain

    def extend(self, event: Sent | Received) -> tuple[int, bytes]:
        """Where this message's envelope goes, and its bytes. Its payload follows."""
        envelope = framed(
            Envelope(
                event.step, event.seq, event.type, event.round, event.size, event.digest, self.chain
            )
        )
        offset = self.length
        self.pass_over(envelope, event.size)
        return offset, envelope

    def pass_over(self, envelope: bytes, size: int) -> None:
        self.length, self.chain = self.length + len(envelope) + size, sha256(envelope).digest()

    def keyed(self, label: str) -> bytes:
        """A value that the stream's two ends can make, and nobody else. Zero while it is empty."""
        return hmac.digest(self.chain, label.encode(), "sha256") if self.length else bytes(32)

    def head(self, link: Link | None) -> bytes:
        """A transcript's head, which would otherwise let anyone test a guess at the messages."""
        return self.keyed(link.head if link else "")


class Incoming:
    """Reads whole frames from an inbox as it grows."""

    def __init__(self, inbox: Spool) -> None:
        self.inbox = inbox
        start = inbox.recall(Bookmark)
        self.tip = Tip(start.offset, start.chain)
        self._parser: Parser[Envelope] = Parser(Envelope)
        self._read = start.offset  # the end of what the parser has been given
        self._waiting: Envelope | None = None

    def frames(self, length: int) -> Iterator[tuple[Envelope, Frame]]:
        """Those that are complete within the stream's first `length` bytes."""
        buffer = self._parser.buffer
        while envelope := self._envelope(length):
            start = self._read - len(buffer)
            if start + envelope.size > length:
                return
            if envelope.size <= len(buffer):
                payload = bytes(buffer[: envelope.size])
            else:
                payload, self._read = self.inbox.read(start, envelope.size), start + envelope.size
            del buffer[: envelope.size]
            self._waiting = None
            self.tip.pass_over(framed(envelope), envelope.size)
            if self.tip.length != start + envelope.size:
                raise Malformed("a malformed frame")
            yield envelope, Frame(envelope.step, envelope.kind, payload, envelope.round)

    def _envelope(self, length: int) -> Envelope | None:
        while not (envelope := self._waiting or self._parser.take()):
            if not (data := self.inbox.read(self._read, max(0, min(_READ, length - self._read)))):
                return None
            self._parser.buffer += data
            self._read += len(data)
        if self.tip.length and envelope.previous != self.tip.chain:
            raise Malformed(
                "a frame that does not follow from the last, as if from a restored backup"
            )
        self._waiting = envelope
        return envelope
