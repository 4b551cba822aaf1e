"""Where a party's messages wait until it asks for them."""

import os
import tempfile
from collections import deque
from collections.abc import Awaitable, Sequence
from pathlib import Path
from typing import IO

import msgspec
from trio.lowlevel import Abort, Task, current_task, reschedule, wait_task_rescheduled

MEMORY_LIMIT = 128 << 20
"""Bytes of unread messages that a party keeps in memory. The rest wait in an unlinked file."""

BURST, FRAME_COST = 1 << 20, 1 << 12
"""Whoever fills a mailbox lets its reader have a turn after so many bytes, and counts so many
more for each frame."""


class Frame(msgspec.Struct, frozen=True, gc=False):
    """One encoded message. Frames of one step from one sender are read in the order sent."""

    step: str
    kind: str
    payload: bytes
    round: int
    """The length of the longest chain of messages that ends with this one."""
    line: str = ""
    """Where it was sent, for error messages. It need not cross a network."""


class Wait(msgspec.Struct, frozen=True, order=True, gc=False):
    """What a task is waiting for. A `step` of None accepts any step."""

    peers: Sequence[str]
    step: str | None
    kind: str
    line: str


class _Entry(msgspec.Struct, gc=False):
    arrival: int
    frame: Frame
    spilled: tuple[int, int] | None  # the payload's offset and length in the spool


class Mailbox:
    """Accepts every frame at once, so that a sender never waits for a receiver."""

    def __init__(self) -> None:
        self.waits: dict[Task, Wait] = {}
        self.folder: Path | None = None
        """Where unread messages overflow to, if not the system's temporary folder."""
        self._queues: dict[str, dict[str, deque[_Entry]]] = {}
        self._parked: dict[str | None, dict[Task, Wait]] = {}
        self._backlog: list[tuple[int, str, str]] = []
        self._arrivals = self._in_memory = self._on_disk = 0
        self._spool: IO[bytes] | None = None

    def deliver(self, sender: str, frame: Frame) -> None:
        self._arrivals += 1
        size, spilled = len(frame.payload), None
        if self._in_memory and self._in_memory + size > MEMORY_LIMIT:
            spilled, frame = self._spill(frame.payload), msgspec.structs.replace(frame, payload=b"")
        else:
            self._in_memory += size
        entry, queues = _Entry(self._arrivals, frame, spilled), self._queues.get(frame.step)
        if queues is None:
            self._queues[frame.step] = {sender: deque((entry,))}
        elif sender in queues:
            queues[sender].append(entry)
        else:
            queues[sender] = deque((entry,))
        if frame.step in self._parked:
            self._wake(frame.step, sender)
        if None in self._parked:
            self._wake(None, sender)

    def ready(self, wait: Wait) -> list[tuple[str, str]]:
        """The step and sender of each frame that would end the wait, earliest first.

        A wait in any step gets the earliest alone, as a server's backlog may be long.
        """
        if wait.step is None:
            return self._earliest(wait.peers)
        queues, peers = self._queues.get(wait.step, {}), set(wait.peers)
        found = sorted((queue[0].arrival, name) for name, queue in queues.items() if name in peers)
        return [(wait.step, sender) for _, sender in found]

    def has(self, step: str, sender: str) -> bool:
        return step in self._queues and sender in self._queues[step]

    def take(self, step: str, sender: str) -> Frame:
        queues = self._queues[step]
        entry = queues[sender].popleft()
        frame, spilled = entry.frame, entry.spilled
        if not queues[sender]:
            del queues[sender]
            if not queues:
                del self._queues[step]
        if spilled is None:
            self._in_memory -= len(frame.payload)
            return frame
        return msgspec.structs.replace(frame, payload=self._fetch(*spilled))

    def arrival(self, wait: Wait) -> Awaitable[None]:
        """Sleep until a frame that ends the wait is delivered. Await this at once."""
        task, step = current_task(), wait.step
        parked = self._parked.get(step) or self._parked.setdefault(step, {})
        parked[task] = wait

        def abort(_: object) -> Abort:
            del parked[task]
            if not parked:
                del self._parked[step]
            return Abort.SUCCEEDED

        return wait_task_rescheduled(abort)

    def unread(self, step: str | None = None) -> list[tuple[str, Frame]]:
        """The first waiting frame of each channel, with its sender."""
        steps = self._queues.values() if step is None else [self._queues.get(step, {})]
        return [(sender, queue[0].frame) for queues in steps for sender, queue in queues.items()]

    def close(self) -> None:
        if self._spool is not None:
            self._spool.close()
            self._spool = None

    def _earliest(self, peers: Sequence[str]) -> list[tuple[str, str]]:
        """Sorts the backlog once, and again only when that list has nothing left for the peers."""
        for fresh in (False, True):
            if fresh:
                self._backlog = sorted(
                    (-entry.arrival, step, sender)
                    for step, queues in self._queues.items()
                    for sender, queue in queues.items()
                    for entry in queue
                )
            for index in reversed(range(len(self._backlog))):
                order, step, sender = self._backlog[index]
                if not self.has(step, sender) or self._queues[step][sender][0].arrival > -order:
                    del self._backlog[index]  # it has been taken
                elif sender in peers:
                    return [(step, sender)]
        return []

    def _wake(self, step: str | None, sender: str) -> None:
        parked = self._parked[step]
        for task in [*parked]:
            if sender in parked[task].peers:
                del parked[task]
                reschedule(task)
        if not parked:
            del self._parked[step]

    def _spill(self, payload: bytes) -> tuple[int, int]:
        self._spool = self._spool or tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        offset = self._spool.seek(0, os.SEEK_END)
        self._spool.write(payload)
        self._on_disk += 1
        return offset, len(payload)

    def _fetch(self, offset: int, size: int) -> bytes:
        assert self._spool is not None
        self._spool.seek(offset)
        payload = self._spool.read(size)
        self._on_disk -= 1
        if not self._on_disk:
            self.close()
        return payload
