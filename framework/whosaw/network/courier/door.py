"""Makes and takes connections, and decides which of them may carry a link."""

import socket
from typing import TYPE_CHECKING, TypeVar

import trio

from whosaw.network.courier.link import Link
from whosaw.network.courier.tls import Credentials, connect, trouble
from whosaw.network.line import Line
from whosaw.network.roster import BEHIND, differences
from whosaw.network.signals import VERSION, FromPeer, Hello, Malformed, Position, Stop

if TYPE_CHECKING:
    from whosaw.network.courier.office import Office

S = TypeVar("S")

GREETING_SECONDS = 10.0
MOST_UNKNOWN = 128
"""Callers that have yet to prove who they are. One more puts out the one that came first."""

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0


class TurnedAway(Exception):
    """This connection ends, and the run goes on."""


class Door:
    def __init__(self, office: "Office", credentials: Credentials) -> None:
        self._office, self._credentials, self._brief = office, credentials, office.brief
        self._links = {link.member.certificate: link for link in office.links.values()}
        self._unknown: dict[trio.CancelScope, None] = {}

    async def dial(self, link: Link) -> None:
        assert link.member.address is not None
        pause = _FIRST_PAUSE
        while not link.parted:
            started = trio.current_time()
            try:
                with trio.fail_after(min(GREETING_SECONDS, self._brief.patience / 2 + 0.5)):
                    connection = await connect(link.member.address)
                line = self._credentials.secure(connection, accepted=False)
                with line.socket:
                    with trio.fail_after(GREETING_SECONDS):
                        other = self._identify(await line.handshake())
                    if other is not link:
                        raise TurnedAway(f"{other.peer} answers there")
                    await self._serve(link, line)
            except* (OSError, trio.TooSlowError, TurnedAway) as error:
                link.trouble = trouble(error)
            lasted = trio.current_time() - started > _LONGEST_PAUSE
            pause = _FIRST_PAUSE if lasted else min(1.3 * pause, _LONGEST_PAUSE)
            await trio.sleep(min(pause, self._brief.patience / 8))

    async def answer(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        async with trio.open_nursery() as nursery:
            while True:
                await trio.lowlevel.wait_readable(listener)
                try:
                    connection, (host, *_) = listener.accept()
                except OSError:  # the caller hung up, or no descriptor is free
                    await trio.sleep(_FIRST_PAUSE)
                else:
                    nursery.start_soon(self._admit, connection, host)

    async def _admit(self, connection: socket.socket, host: str) -> None:
        link = None
        try:
            line = self._credentials.secure(connection, accepted=True)
            with line.socket:
                link = await self._challenge(line)
                await self._serve(link, line)
        except* (OSError, trio.TooSlowError, TurnedAway) as error:
            if link is None:
                self._office.note(f"turned away a caller from {host}: {trouble(error)}")
            else:
                link.trouble = trouble(error)

    async def _challenge(self, line: Line[FromPeer]) -> Link:
        if len(self._unknown) >= MOST_UNKNOWN + len(self._links):
            first = next(iter(self._unknown))
            del self._unknown[first]
            first.cancel()
        with trio.fail_after(GREETING_SECONDS) as scope:
            self._unknown[scope] = None
            try:
                return self._identify(await line.handshake())
            finally:
                self._unknown.pop(scope, None)

    def _identify(self, certificate: bytes) -> Link:
        """Not enough that a trusted key signed it: it must be the very one in the scenario."""
        if certificate not in self._links:
            raise TurnedAway("its certificate is not in this scenario")
        return self._links[certificate]

    async def _serve(self, link: Link, line: Line[FromPeer]) -> None:
        try:
            with trio.fail_after(GREETING_SECONDS):
                await self._greet(link, line)
                start = await self._compare_logs(link, line)
        except (TurnedAway, Malformed) as error:
            self._office.note(f"turned away a caller with {link.peer}'s certificate: {error}")
            raise TurnedAway(str(error)) from None
        if link.is_blocked(start):
            self._office.give_up_blocked(link)
        try:
            await link.converse(line, start)
        except* Malformed as error:
            text = f"{link.peer} sent {trouble(error)}"
            self._office.stop("stopped", text, link.peer, Stop("malformed", link.peer))

    async def _greet(self, link: Link, line: Line[FromPeer]) -> None:
        brief = self._brief
        await line.send(Hello(VERSION, brief.name, brief.terms, brief.patience))
        hello = await _expect(line, Hello)
        if hello.name != link.peer:
            raise TurnedAway(f"it calls itself {hello.name!r}")
        if hello.version != VERSION:
            self._disagree(link, f"it speaks version {hello.version} of the links, not {VERSION}")
        if different := differences(brief.terms, hello.terms, f"at {link.peer}"):
            self._disagree(link, different)
        link.patience = min(brief.patience, hello.patience)

    async def _compare_logs(self, link: Link, line: Line[FromPeer]) -> int:
        """Refuse a link on which either side has forgotten something. Returns where to go on."""
        office = self._office
        if link.peer == office.convener and office.run is None:
            theirs = await _expect(line, Position)
            await line.send(mine := link.position(office.adopt(theirs.run)))
        else:
            await office.news.until(lambda: office.run)
            await line.send(mine := link.position(str(office.run)))
            theirs = await _expect(line, Position)
        if theirs.run != mine.run:
            self._disagree(
                link,
                f"it is in run {theirs.run[:8]} and this party in run {mine.run[:8]}. To resume, "
                "start each party on its own folder; to start again, give each a new --out",
            )
        if _lacks(link.position(mine.run), theirs):
            office.stop("behind", BEHIND.format(peer=link.peer))
            raise TurnedAway("it knows of events that this party's log lacks")
        if _lacks(theirs, mine):
            raise TurnedAway("its log lacks events that this party knows of")
        return theirs.have

    def _disagree(self, link: Link, cause: str) -> None:
        """Before the start both sides give up. A latecomer cannot end a run that is under way."""
        if link in self._office.awaited():
            link.told = True
            text = f"{link.peer} does not run the same job: {cause}"
            self._office.stop("refused", text, link.peer, Stop("differs", link.peer), linger=True)
            raise ConnectionError(cause)
        raise TurnedAway(cause)


def _lacks(one: Position, other: Position) -> bool:
    return max(other.known, other.have) > one.issued or other.acknowledged > one.have


async def _expect(line: Line[FromPeer], kind: type[S]) -> S:
    if not isinstance(signal := await line.receive(), kind):
        raise Malformed("a frame out of turn")
    return signal
