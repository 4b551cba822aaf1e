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

    def extend(
        self, peer: str, step: str, kind: str, size: int, payload: Iterable[bytes]
    ) -> tuple[int, bytes]:
        """Count a message, whose payload comes in pieces. Its sequence number, and its digest."""
        heads = self._heads[peer]
        seq, head = heads.get(step, _EMPTY)
        digest = sha256(head + kind.encode() + b"\0")
        for piece in payload:
            digest.update(piece)
        heads[step] = seq + 1, (head := digest.digest())
        self._sizes[peer] += size
        return seq, head

    def assume(self, peer: str, step: str, size: int, digest: bytes) -> int:
        """Count a message whose digest is taken on trust. Returns its sequence number."""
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

    def marks(self) -> dict[str, bytes]:
        """For each peer, a digest of its `heads`. A link has the steps' counts only in total."""
        return {
            peer: sha256(repr(sorted(self._heads[peer].items())).encode()).digest()
            for peer in self._sizes
        }

    def links(self) -> dict[str, Link]:
        return {peer: self._link(peer) for peer in sorted(self._sizes)}

    def _link(self, peer: str) -> Link:
        heads, whole = self._heads[peer], sha256()
        for step in sorted(heads):
            whole.update(sha256(step.encode()).digest() + heads[step][1])
        return Link(sum(count for count, _ in heads.values()), self._sizes[peer], whole.hexdigest())
