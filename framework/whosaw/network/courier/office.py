"""A courier's whole life: it takes orders from its party, and watches over all the links."""

import os
import socket
import time
from functools import reduce
from operator import xor
from pathlib import Path
from typing import Literal

import psutil
import trio

from whosaw.network import spool
from whosaw.network.courier.door import Door
from whosaw.network.courier.link import Bell, Link
from whosaw.network.courier.tls import Credentials
from whosaw.network.line import Line
from whosaw.network.roster import address_text, convener, dials, peers_of
from whosaw.network.signals import (
    Agreed,
    Arrived,
    Brief,
    Close,
    Ended,
    Finish,
    FromParty,
    Idle,
    Leave,
    Note,
    Outcome,
    Posted,
    Signal,
    Stop,
)

LINGER_SECONDS = 5.0
"""How long a party that is ending waits for a peer that it would only like to tell."""

_MOST_NOTES = 50
_SMALL_SYNC = 1 << 20  # bytes; more could keep the disk busy for longer than a heartbeat
_CAUSES = {
    "failed": "{party} failed; its own machine shows why",
    "silent": "{peer} stopped, having heard nothing from {party} for too long",
    "blocked": "{peer} stopped, since data for {party} does not get through",
    "differs": "{peer} stopped, since {party} does not run the same job",
    "malformed": "{peer} stopped, since {party} sent it malformed data",
    "deadlock": "deadlock: no party can go on",
}


class Office:
    def __init__(self, brief: Brief, desk: Line[FromParty]) -> None:
        self.brief, self._desk, self._post = brief, desk, Path(brief.post)
        self.news, self._mail = Bell(), Bell()
        self.convener = convener(brief.members)
        self.links = {
            peer: Link(peer, brief, self.news, self._arrived)
            for peer in peers_of(brief.name, brief.members)
        }
        run = self._post / spool.RUN
        self.run = run.read_text() if run.exists() else None
        if self.run is None and self.convener == brief.name:
            self.adopt(os.urandom(16).hex())
        self._agreed = self._linger = False
        self._arrivals = dict(self.links)
        self._reports: list[Signal] = []
        self._notes: set[str] = set()
        self._idle: Idle | None = None
        self._goal: Leave | Finish | None = None
        self._ended: Ended | None = None
        self._transcript = None if brief.transcript is None else Path(brief.transcript)
        self._synced = 0

    async def work(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._take_orders)
            nursery.start_soon(self._report)
            try:
                await self._keep_links()
            except* (OSError, RuntimeError) as errors:
                self.stop("stopped", f"cannot keep the links: {errors.exceptions[0]}")
            assert self._ended is not None
            self._tell(self._ended)

    def adopt(self, run: str) -> str:
        if self.run is None:
            spool.save(self._post / spool.RUN, run.encode())
            self.run = run
            self.news.ring()
        return self.run

    def awaited(self) -> list[Link]:
        """The peers that must agree before this party plays: all that have to be there."""
        if self._agreed:
            return []
        return [k for k in self.links.values() if not (k.member.offline or k.marks.theirs)]

    def note(self, text: str) -> None:
        if text not in self._notes and len(self._notes) < _MOST_NOTES and not self._ended:
            self._notes.add(text)
            self._tell(Note(text))

    def stop(
        self,
        outcome: Outcome,
        text: str = "",
        party: str | None = None,
        tell: Stop | None = None,
        *,
        linger: bool = False,
    ) -> None:
        """End, having told the peers that are connected; with `linger`, also those on their way."""
        if self._ended and outcome == "refused" and self._ended.outcome == "stopped":
            self._ended = Ended(outcome, text, party)  # what was hearsay can now be named
        elif self._ended is None:
            self._ended, self._linger = Ended(outcome, text, party), linger
            for link in self.links.values():
                if tell:
                    link.announce(tell)
                else:
                    link.told = True
        self.news.ring()

    async def _keep_links(self) -> None:
        brief, links = self.brief, self.links.values()
        trusted = [link.member.certificate for link in links]
        door = Door(self, Credentials(self._post / spool.CERTIFICATE, Path(brief.key), trusted))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch)
            if brief.listener is not None:
                nursery.start_soon(door.answer, socket.socket(fileno=brief.listener))
            for link in links:
                nursery.start_soon(link.keep)
                if dials(brief.name, link.peer, brief.members):
                    nursery.start_soon(door.dial, link)
            await self.news.until(self._review)
            with trio.move_on_after(min(LINGER_SECONDS, brief.patience)):
                await self.news.until(lambda: all(map(self._needs_no_more, links)))
            nursery.cancel_scope.cancel()

    def _review(self) -> Ended | None:
        """Act on whatever has changed, and return how this courier ends once that is known."""
        links = self.links.values()
        for link in links:
            if stop := link.stopped:
                text = _CAUSES[stop.reason].format(peer=link.peer, party=stop.party)
                outcome: Outcome = "deadlock" if stop.reason == "deadlock" else "stopped"
                self.stop(outcome, text, stop.party, stop, linger=stop.reason == "differs")
        if not (self._agreed or self._ended) and self.run and all(k.met for k in self.awaited()):
            self._agreed = True
            self._tell(Agreed(self.run))
        if (isinstance(self._goal, Leave) and all(link.delivered for link in links)) or (
            isinstance(self._goal, Finish) and all(link.marks.confirmed for link in links)
        ):
            self.stop("done")
        elif self.convener == self.brief.name and self._deadlocked():
            self.stop("deadlock", _CAUSES["deadlock"], None, Stop("deadlock", self.brief.name))
        return self._ended

    def _needs_no_more(self, link: Link) -> bool:
        if isinstance(self._goal, Finish):
            return link.parted or not link.marks.confirmed
        expected = self._linger and not (link.member.offline or link.parted)
        return link.told or not (link.connected or expected)

    def _deadlocked(self) -> bool:
        """Each party was once idle, and then had all that the others had sent when they were."""
        idle = [s for s in (self._idle, *(k.their_idle for k in self.links.values())) if s]
        return (
            len(idle) == len(self.brief.members)
            and not all(state.finished for state in idle)
            and not reduce(xor, (int.from_bytes(state.balance) for state in idle))
        )

    async def _watch(self) -> None:
        """Silence is counted in ticks, so time that this machine spends asleep blames no peer."""
        party, patience = psutil.Process(os.getppid()), self.brief.patience
        while True:
            seconds = min(0.5, *(k.patience / 16 for k in self.links.values()), patience)
            await trio.sleep(seconds)
            while _suspended(party):
                time.sleep(seconds)  # the whole courier falls silent with it
            for link in self.links.values():
                link.tick(seconds)
            needed = list(filter(self._is_needed, self.links.values()))
            if silent := [link for link in needed if link.silence >= patience]:
                self._give_up(silent if self.run else [self.links[str(self.convener)]])
            for link in () if self.brief.rehearsal else needed:
                if link.silence >= LINGER_SECONDS and not link.connected:
                    self.note(f"waiting up to {patience:g} s for {_whereabouts(link)}")

    def _is_needed(self, link: Link) -> bool:
        if isinstance(self._goal, Finish):
            return not link.marks.confirmed
        return not (link.member.offline or link.marks.theirs)

    def give_up_blocked(self, link: Link) -> None:
        if self._is_needed(link):
            text = (
                f"{link.peer} greets, but no data has reached it for "
                f"{link.patience:g} s; does the path drop large packets?"
            )
            self._stop_for(link.peer, text, "blocked")

    def _give_up(self, silent: list[Link]) -> None:
        names = " or ".join(map(_whereabouts, silent))
        text = f"heard nothing for {self.brief.patience:g} s from {names}"
        self._stop_for(silent[0].peer, text, "silent")

    def _stop_for(self, peer: str, text: str, reason: Literal["silent", "blocked"]) -> None:
        """A party that has finished lets the others finish too."""
        tell = None if isinstance(self._goal, Finish) else Stop(reason, peer)
        self.stop("stopped", text, peer, tell)

    async def _take_orders(self) -> None:
        """One sync of the transcript covers every message that was posted meanwhile."""
        while True:
            orders = await self._desk.receive_all()
            if any(isinstance(order, Posted | Close) for order in orders):
                await self._sync_transcript()
            for order in orders:
                self._obey(order)

    async def _sync_transcript(self) -> None:
        if file := self._transcript:
            before, self._synced = self._synced, file.stat().st_size
            if self._synced - before < _SMALL_SYNC:
                spool.sync(file)
            else:
                await trio.to_thread.run_sync(spool.sync, file)

    def _obey(self, order: FromParty) -> None:
        if isinstance(order, Posted):
            self.links[order.peer].release(order.length)
            return
        if isinstance(order, Close):
            for peer, ending in order.endings.items():
                self.links[peer].close(ending)
        elif isinstance(order, Idle):
            self._idle = order
            if self.convener in self.links:
                self.links[self.convener].announce(order)
        elif isinstance(order, Stop):
            self.stop("stopped", "", order.party, order, linger=True)
        elif isinstance(order, Leave | Finish):
            self._goal = order
        self.news.ring()

    def _arrived(self, link: Link) -> None:
        self._arrivals[link.peer] = link
        self._mail.ring()

    def _tell(self, signal: Signal) -> None:
        self._reports.append(signal)
        self._mail.ring()

    async def _report(self) -> None:
        """Arrivals merge while the party is busy, so it need never listen."""
        while True:
            await self._mail.until(lambda: self._arrivals or self._reports)
            if self._reports:
                await self._desk.send(self._reports.pop(0))
            else:
                link = self._arrivals.pop(next(iter(self._arrivals)))
                await self._desk.send(Arrived(link.peer, link.have, link.marks.theirs))


def _whereabouts(link: Link) -> str:
    place = f" at {address_text(link.member.address)}" if link.member.address else ""
    return link.peer + place + (f" ({link.trouble})" if link.trouble else "")


def _suspended(party: psutil.Process) -> bool:
    try:
        return bool(party.status() == psutil.STATUS_STOPPED)
    except psutil.Error:
        return False
