"""The hash chain of each channel, on which a sender and its receiver must agree."""

from collections import defaultdict
from dataclasses import dataclass
from hashlib import sha256

from whosaw.runtime.mailbox import Frame
from whosaw.runtime.transcript.records import Link


@dataclass(slots=True)
class _Channel:
    messages: int = 0
    size: int = 0
    head: bytes = bytes(32)


class Channels:
    """One party's channels in one direction.

    Concurrent steps interleave differently at the two ends, so a chain covers one step alone.
    """

    def __init__(self) -> None:
        self._channels: dict[tuple[str, str], _Channel] = defaultdict(_Channel)

    def extend(self, peer: str, frame: Frame) -> tuple[int, bytes]:
        """The frame's sequence number, and the chain's new head."""
        channel, payload = self._channels[peer, frame.step], frame.payload
        digest = sha256(channel.head + frame.kind.encode() + b"\0")
        digest.update(payload)
        channel.head = head = digest.digest()
        channel.size += len(payload)
        channel.messages = (seq := channel.messages) + 1
        return seq, head

    def assume(self, peer: str, step: str, size: int, head: bytes) -> int:
        """Count a message of which only the digest is known. Returns its sequence number."""
        known = self._channels[peer, step]
        self._channels[peer, step] = _Channel(known.messages + 1, known.size + size, head)
        return known.messages

    def heads(self, peer: str) -> dict[str, tuple[int, bytes]]:
        """The count and the head of each step's channel with one peer."""
        return {s: (c.messages, c.head) for (p, s), c in self._channels.items() if p == peer}

    def links(self) -> dict[str, Link]:
        by_peer: dict[str, list[tuple[str, _Channel]]] = {}
        for peer, step in sorted(self._channels):
            by_peer.setdefault(peer, []).append((step, self._channels[peer, step]))
        return {
            peer: Link(
                messages=sum(channel.messages for _, channel in steps),
                bytes=sum(channel.size for _, channel in steps),
                head=sha256(
                    b"".join(sha256(s.encode()).digest() + c.head for s, c in steps)
                ).hexdigest(),
            )
            for peer, steps in by_peer.items()
        }
