"""One peer: the two streams shared with it, which outlast any connection."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import trio
from msgspec.structs import replace

from whosaw.network.line import Line
from whosaw.network.signals import (
    Brief,
    Data,
    Ending,
    FromPeer,
    Idle,
    Malformed,
    Position,
    Status,
    Stop,
)
from whosaw.network.spool import Marks, Spool

_CHUNK = 1 << 18
_STORE_SECONDS = 1.0
_VAIN_CONNECTIONS = 3  # fewer may be a peer that was restarted before it had read anything


class Bell:
    """Wakes the tasks that wait for some condition, whenever it may have changed."""

    def __init__(self) -> None:
        self._sleepers = trio.lowlevel.ParkingLot()

    def ring(self) -> None:
        self._sleepers.unpark_all()

    async def wait(self) -> None:
        await self._sleepers.park()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.wait()


class Link:
    def __init__(
        self, peer: str, brief: Brief, news: Bell, arrived: Callable[["Link"], None]
    ) -> None:
        self.peer, self.member = peer, brief.members[peer]
        self._news, self._arrived, self._durably = news, arrived, brief.transcript is not None
        self._inbox = Spool.inbox(Path(brief.post), peer)
        self._outbox = Spool.outbox(Path(brief.post), peer)
        self.marks = self._wanted = self._inbox.recall(Marks)
        """What is on disk, which is all that the peer is ever told."""
        self.have, self._known = self._inbox.length, brief.known.get(peer, 0)
        self._issued, self._released = brief.issued.get(peer, 0), 0
        self.acknowledged = self.marks.acknowledged

        self.met = self.told = self.parted = False
        """Whether the peer has agreed, knows why this party stops, and needs nothing more."""
        self.silence, self.trouble, self.patience = 0.0, "", brief.patience
        self.their_idle: Idle | None = None
        self.stopped: Stop | None = None
        """What the peer said as it stopped."""
        self._idle: Idle | None = None
        self._stop: Stop | None = None
        self._line: Line[FromPeer] | None = None
        self._scope, self._work, self._unsaved = trio.CancelScope(), Bell(), Bell()
        self._said: Status | None = None
        self._since_said, self._bytes_read, self._their_farewell = 0.0, 0, 0
        self._stuck_at: int | None = None
        self._vain, self._stuck_for, self._since_stored = 0, 0.0, 0.0

    @property
    def connected(self) -> bool:
        return self._line is not None

    @property
    def delivered(self) -> bool:
        return self.acknowledged >= self._released

    def position(self, run: str) -> Position:
        return Position(
            run, self.have, max(self.have, self._known), self._issued, self.acknowledged
        )

    def release(self, length: int) -> None:
        """The transcript on disk now accounts for the outbox up to here."""
        self._released, self._issued = length, max(length, self._issued)
        self._work.ring()

    def close(self, ending: Ending) -> None:
        self._want(mine=ending)

    def announce(self, signal: Idle | Stop) -> None:
        if isinstance(signal, Idle):
            self._idle = signal
        else:
            self._stop = signal
        self._work.ring()

    def tick(self, seconds: float) -> None:
        """Count silence, store, beat, and drop a connection that seems dead to make another."""
        self.silence, self._since_said = self.silence + seconds, self._since_said + seconds
        self._stuck_for += seconds
        self._since_stored += seconds
        saved = self._wanted.stored, self._wanted.acknowledged
        if self._since_stored >= _STORE_SECONDS and saved != (self.have, self.acknowledged):
            self._want()
        if self._line is None:
            return
        if self._line.bytes_read != self._bytes_read:
            self._bytes_read, self.silence = self._line.bytes_read, 0
        if self.silence > min(self.patience / 2, 10):
            self.trouble = "the connection went silent"
            self._scope.cancel()
        elif self._since_said >= min(self.patience / 8, 2):
            self._said = None
            self._work.ring()

    async def keep(self) -> None:
        """Store what has come: at once near the end, and otherwise when `tick` asks."""
        while True:
            await self._unsaved.until(lambda: self._wanted is not self.marks)
            marks = self._wanted = replace(
                self._wanted, stored=self.have, acknowledged=self.acknowledged
            )
            await trio.to_thread.run_sync(self._commit, marks)
            self.marks, self._since_stored = marks, 0
            self._outbox.reclaim(marks.acknowledged)
            self._arrived(self)
            self._work.ring()
            self._news.ring()

    def _commit(self, marks: Marks) -> None:
        self._inbox.commit(marks, durably=self._durably)

    def is_blocked(self, start: int) -> bool:
        """Told where each new connection starts: whether they have long carried greetings alone.

        Greetings end a silence, so a path that drops large packets would be tried for ever.
        """
        owed = start < self._released or (self.marks.mine and not self.marks.confirmed)
        if owed and start == self._stuck_at:
            self._vain += 1
        else:
            self._stuck_at, self._vain, self._stuck_for = start if owed else None, 0, 0.0
        return self._vain >= _VAIN_CONNECTIONS and self._stuck_for >= self.patience

    async def converse(self, line: Line[FromPeer], start: int) -> None:
        """Carry both streams over this line until it fails or a newer one takes over."""
        self._scope.cancel()
        self._line, self._said, self._bytes_read = line, None, 0
        self.met, self.silence, self.trouble = True, 0, ""
        self._news.ring()
        try:
            async with trio.open_nursery() as nursery:
                self._scope = nursery.cancel_scope
                nursery.start_soon(self._speak, line, start)
                while True:
                    self._hear(await line.receive())
        finally:
            if self._line is line:
                self._line = None
                self._news.ring()

    async def _speak(self, line: Line[FromPeer], sent: int) -> None:
        """A failure here is left for the reader to meet, after what the peer said last."""
        try:
            while self._stop is None:
                if (status := self._status(sent)) != self._said:
                    self._said, self._since_said = status, 0
                    await line.send(status)
                    self._check_parted()
                elif sent < self._released:
                    chunk = self._outbox.read(sent, min(_CHUNK, self._released - sent))
                    await line.send(Data(sent, chunk))
                    if (sent := sent + len(chunk)) < self._released:
                        await trio.lowlevel.checkpoint()
                else:
                    await self._work.wait()
            await line.send(self._stop)
        except OSError:
            return
        self.told = True
        self._news.ring()

    def _status(self, sent: int) -> Status:
        marks = self.marks
        farewell: Literal[0, 1, 2] = 0 if marks.theirs is None else 2 if marks.confirmed else 1
        ending = marks.mine if marks.mine and sent >= marks.mine.length else None
        return Status(marks.stored, ending, farewell, self._idle)

    def _hear(self, signal: FromPeer) -> None:
        if isinstance(signal, Data):
            if signal.offset > self.have:
                raise Malformed("data that leaves a gap")
            fresh = memoryview(signal.chunk)[self.have - signal.offset :]
            try:
                self._inbox.write(self.have, fresh)
            except OSError as error:  # a full disk is no fault of the connection
                raise RuntimeError(error.strerror) from error
            self.have += len(fresh)
            self._arrived(self)
            return
        if isinstance(signal, Status):
            self._take_status(signal)
        elif isinstance(signal, Stop):
            self.stopped, self.told = signal, True
        else:
            raise Malformed("a second greeting")
        self._news.ring()

    def _take_status(self, status: Status) -> None:
        if status.stored > self._issued or (status.ending and status.ending.length != self.have):
            raise Malformed("counts that cannot be true")
        self.acknowledged = max(self.acknowledged, status.stored)
        self.their_idle, self._their_farewell = status.idle or self.their_idle, status.farewell
        if status.ending and not self._wanted.theirs:
            self._want(theirs=status.ending)
        if status.farewell and not self._wanted.confirmed:
            self._want(confirmed=True)
        self._check_parted()

    def _check_parted(self) -> None:
        if self._their_farewell == 2 and self._said and self._said.farewell == 2:
            self.parted = True
            self._news.ring()

    def _want(self, **changes: object) -> None:
        self._wanted = replace(self._wanted, **changes)
        self._unsaved.ring()
