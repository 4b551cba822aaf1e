"""A party's end of the network: first its own transcript again, and then its peers."""

from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

import trio

from whosaw.network import spool
from whosaw.network.logbook import Channel, Logbook, Past
from whosaw.network.signals import Arrived, Ending, Malformed, Posted, Signal
from whosaw.network.spool import Bookmark, Marks, Spool
from whosaw.network.streams import Envelope, Incoming
from whosaw.runtime.errors import BadInput, RunFailed, VerificationFailed
from whosaw.runtime.mailbox import BURST, FRAME_COST, Frame, Wait
from whosaw.runtime.transcript.records import Event, Link, Sent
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
        self.owed = past.sent.total()
        """Recorded messages that the replay has yet to make."""
        self._retraced = {peer: past.start(peer) for peer, _ in past.sent}
        self._places: dict[tuple[str, str, int], tuple[int, bytes]] = {}
        """The offset and the envelope of each of those that has been read."""
        self._unreplayed, self.replayed = past.records, trio.Event()
        """Set once the transcript has been read to its end. Collecting sooner would load it all."""
        if not past.records:
            self.replayed.set()

    def advance(self) -> Event | None:
        if event := super().advance():
            if isinstance(event, Sent):
                place = self._retraced[event.peer].extend(event)
                self._places[event.peer, event.step, event.seq] = place
            self._unreplayed -= 1
            if not self._unreplayed:
                self.replayed.set()
        return event

    async def exhausted(self, wait: Wait) -> None:
        await self.mailbox.arrival(wait)

    async def send(self, peer: str, frame: Frame) -> None:
        fresh = self._logbook.latest
        event = fresh or self.recorded_as(peer, frame)
        if fresh:
            offset, envelope = self._past.tip(peer).extend(event)
        else:
            offset, envelope = self._places.pop((peer, event.step, event.seq))
            self.owed -= 1
        if peer == self._party:
            self._deliver(peer, event.seq, frame)
        elif peer not in self._peers:
            raise BadInput(f"it must reach {peer}, and neither of them has an `address`")
        elif offset + len(envelope) + event.size > self._peers[peer].acknowledged:
            self._peers[peer].outbox.write(offset, envelope, frame.payload)
        if not self.owed:
            for name in self._peers.keys() & {peer} if fresh else self._peers:
                self._order(Posted(name, self._past.tip(name).length))

    async def collect(self, arrived: Arrived) -> None:
        """The party may read between batches, so a long backlog need not be loaded whole."""
        name, peer = arrived.peer, self._peers[arrived.peer]
        tip, burst = peer.incoming.tip, 0
        try:
            for envelope, frame in peer.incoming.frames(arrived.length):
                self._check_repeat(name, envelope)
                self._deliver(name, envelope.seq, frame)
                after = Bookmark(tip.length, tip.chain)
                peer.unread.append(((name, frame.step), envelope.seq, after))
                if (burst := burst + envelope.size + FRAME_COST) > BURST:
                    burst = 0
                    await trio.lowlevel.checkpoint()
                    self._reclaim(peer)
        except Malformed as error:
            raise RunFailed(f"{name} sent {error}", party=name) from None
        peer.ending = arrived.ending
        self._reclaim(peer)

    def _deliver(self, sender: str, seq: int, frame: Frame) -> None:
        """After all that was recorded, so that `receive_any` repeats its choices."""
        if seq >= self._past.read.get((sender, frame.step), (0,))[0]:
            self.skip_to_end()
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
