"""A party's end of the network: first its own transcript again, and then its peers."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from pathlib import Path

from whosaw.network import spool
from whosaw.network.logbook import Channel, Logbook, Past
from whosaw.network.signals import Arrived, Ending, Malformed, Posted, Signal
from whosaw.network.spool import Bookmark, Marks, Spool
from whosaw.network.streams import Envelope, Incoming
from whosaw.runtime.errors import BadInput, RunFailed, VerificationFailed
from whosaw.runtime.mailbox import Frame, Wait
from whosaw.runtime.transcript.records import Link
from whosaw.runtime.transcript.replay import Playback


class _Peer:
    def __init__(self, post: Path, name: str) -> None:
        self.incoming, self.outbox = Incoming(Spool.inbox(post, name)), Spool.outbox(post, name)
        self.acknowledged = self.incoming.inbox.recall(Marks).acknowledged
        self.ending: Ending | None = None
        self.unread: deque[tuple[Channel, int, Bookmark]] = deque()
        """Each frame that the transcript may still lack, with the place that follows it."""


class Postal(Playback):
    """Nothing leaves until every message that was once sent has been made again, to the bit."""

    def __init__(
        self,
        name: str,
        peers: Iterable[str],
        post: Path,
        past: Past,
        logbook: Logbook,
        order: Callable[[Signal], None],
    ) -> None:
        super().__init__(name, past.events())
        self.mailbox.folder = post  # the one place that the party has chosen for its messages
        self._past, self._logbook, self._order = past, logbook, order
        self._peers = {peer: _Peer(post, peer) for peer in peers}
        self._to_self: Counter[str] = Counter()
        self.owed = sum(map(len, past.places.values()))
        """Recorded messages that the replay has yet to make."""

    async def send(self, peer: str, frame: Frame) -> None:
        event = self._logbook.latest
        if event is None:
            await super().send(peer, frame)
            offset, envelope = self._past.places[peer, frame.step].popleft()
            self.owed -= 1
        else:
            offset, envelope = self._past.tip(peer).extend(event)
        if peer == self._party:
            self._deliver(peer, self._to_self[frame.step], frame)
            self._to_self[frame.step] += 1
        elif peer not in self._peers:
            raise BadInput(f"it must reach {peer}, and neither of them has an `address`")
        elif offset + len(envelope) + len(frame.payload) > self._peers[peer].acknowledged:
            self._peers[peer].outbox.write(offset, envelope)
            self._peers[peer].outbox.write(offset + len(envelope), frame.payload)
        if not self.owed:
            for name in self._peers.keys() & {peer} if event else self._peers:
                self._order(Posted(name, self._past.tip(name).length))

    async def wait(self, wait: Wait) -> None:
        if not self.advance():
            await self.mailbox.arrival(wait)

    def collect(self, arrived: Arrived) -> None:
        name, peer = arrived.peer, self._peers[arrived.peer]
        try:
            for envelope, frame in peer.incoming.frames(arrived.length):
                self._check_repeat(name, envelope)
                self._deliver(name, envelope.seq, frame)
                after = Bookmark(peer.incoming.tip.length, peer.incoming.tip.chain)
                peer.unread.append(((name, frame.step), envelope.seq, after))
        except Malformed as error:
            raise RunFailed(f"{name} sent {error}", party=name) from None
        peer.ending = arrived.ending
        self._reclaim(peer)

    def _deliver(self, sender: str, seq: int, frame: Frame) -> None:
        """After all that was recorded, so that `receive_any` repeats its choices."""
        if seq >= self._past.read.get((sender, frame.step), (0,))[0]:
            while self.advance():
                pass
            self.mailbox.deliver(sender, frame)

    def _check_repeat(self, sender: str, envelope: Envelope) -> None:
        count, digest = self._past.read.get((sender, envelope.step), (0, b""))
        if envelope.seq == count - 1 and envelope.digest != digest:
            raise Malformed("a message that differs from the one it sent before")

    def _reclaim(self, peer: _Peer) -> None:
        place, inbox = None, peer.incoming.inbox
        while peer.unread and self._logbook.taken[peer.unread[0][0]] > peer.unread[0][1]:
            place = peer.unread.popleft()[2]
        if place and place.offset - inbox.reclaimed >= spool.RECLAIM:
            if durably := not self._logbook.digests_only:
                spool.sync(self._logbook.file)
            inbox.commit(place, durably=durably)
            inbox.reclaim(place.offset)

    def balance(self) -> bytes:
        tips = [t for n, p in self._peers.items() for t in (p.incoming.tip, self._past.tip(n))]
        total = 0
        for tip in tips:
            total ^= int.from_bytes(tip.keyed("balance"))
        return total.to_bytes(32)

    def endings(self) -> dict[str, Ending]:
        links = self._logbook.channels[0].links()
        tips = {name: self._past.tip(name) for name in self._peers}
        return {name: Ending(tip.length, tip.head(links.get(name))) for name, tip in tips.items()}

    def unfinished(self) -> list[str]:
        return [name for name, peer in self._peers.items() if peer.ending is None]

    def keyed_links(self) -> tuple[dict[str, Link], dict[str, Link]]:
        """Sent and received, once all peers have finished and each agrees with this party's log."""
        sent, received = (channels.links() for channels in self._logbook.channels)
        heads = {name: p.incoming.tip.head(received.get(name)) for name, p in self._peers.items()}
        for name, peer in self._peers.items():
            if peer.ending != Ending(peer.incoming.tip.length, heads[name]):
                raise VerificationFailed(f"what {name} sent is not what {self._party} received")
        own = {name: ending.head for name, ending in self.endings().items()}
        return _keyed(sent, own), _keyed(received, heads)

    def close(self) -> None:
        self.mailbox.close()
        for peer in self._peers.values():
            peer.incoming.inbox.close()
            peer.outbox.close()


def _keyed(links: dict[str, Link], heads: dict[str, bytes]) -> dict[str, Link]:
    return {p: Link(k.messages, k.bytes, heads[p].hex()) for p, k in links.items() if p in heads}
