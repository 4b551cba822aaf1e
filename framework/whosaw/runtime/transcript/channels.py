"""The hash chain of each channel, on which a sender and its receiver must agree."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import sha256

from whosaw.runtime.transcript.records import HASH_SIZE, Link

_EMPTY = 0, bytes(HASH_SIZE)


class Channels:
    """One party's channels in one direction.

    Concurrent steps interleave differently at the two ends, so a chain covers one step alone.
    """

    def __init__(self) -> None:
        self._heads: dict[str, dict[str, tuple[int, bytes]]] = defaultdict(dict)
        self._sizes: dict[str, int] = defaultdict(int)

    def digest(self, peer: str, step: str, kind: str, pieces: Iterable[bytes]) -> bytes:
        """The head that a channel would have after a message with this payload."""
        digest = sha256(self._heads[peer].get(step, _EMPTY)[1] + kind.encode() + b"\0")
        for piece in pieces:
            digest.update(piece)
        return digest.digest()

    def extend(self, peer: str, step: str, size: int, digest: bytes) -> int:
        """Count a message. Returns its sequence number."""
        heads = self._heads[peer]
        seq = heads.get(step, _EMPTY)[0]
        heads[step] = seq + 1, digest
        self._sizes[peer] += size
        return seq

    def count(self, peer: str, step: str) -> int:
        return self._heads[peer].get(step, _EMPTY)[0]

    def heads(self, peer: str) -> Mapping[str, tuple[int, bytes]]:
        """The count and the head of each step's channel with one peer."""
        return self._heads[peer]

    def links(self) -> dict[str, Link]:
        return {peer: self._link(peer) for peer in sorted(self._sizes)}

    def _link(self, peer: str) -> Link:
        heads, whole = self._heads[peer], sha256()
        for step in sorted(heads):
            whole.update(sha256(step.encode()).digest() + heads[step][1])
        return Link(sum(count for count, _ in heads.values()), self._sizes[peer], whole.hexdigest())
