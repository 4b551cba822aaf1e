"""The transport's promises, and a party's answer to a peer that breaks the rules of a link."""

import socket
import ssl
from contextlib import ExitStack, asynccontextmanager, closing, nullcontext, suppress

import pytest
import trio
from msgspec.structs import replace

from network.rig import Deployment, Relay, endpoint, outputs, wait_until
from whosaw.network import spool
from whosaw.network.courier.office import Office
from whosaw.network.desk import Desk
from whosaw.network.job import Job, members_of
from whosaw.network.line import Line
from whosaw.network.playing import Player
from whosaw.network.session import _courier, _Session
from whosaw.network.signals import (
    Arrived,
    Brief,
    Data,
    FromParty,
    FromPeer,
    Member,
    Parser,
    Position,
    Posted,
    framed,
)
from whosaw.network.spool import Spool
from whosaw.network.transport import Postal
from whosaw.runtime.actor import no_progress
from whosaw.runtime.transport import Transport
from whosaw.scenario.file import ScenarioFile
from whosaw.testing import check_transport


class Recorded(Transport):
    """A party's transport with its logbook in front, as an actor would put it."""

    def __init__(self, postal, logbook):
        self.mailbox, self._postal, self._logbook = postal.mailbox, postal, logbook

    async def send(self, peer, frame):
        self._logbook.sent(peer, frame)
        await self._postal.send(peer, frame)


@asynccontextmanager
async def linked(folder, names):
    Deployment(folder, "volley", dict.fromkeys(names, 1))
    file, ends = ScenarioFile(folder / "scenario.toml"), {}

    async def join(name, session, line, task_status):
        player = Player(name, line)
        logbook = session._open(await player.agreement())
        postal = Postal(
            name, session._peers, session.desk.post, session._past, logbook, player.order
        )
        ends[name] = Recorded(stack.enter_context(closing(postal)), logbook)
        stack.callback(logbook.stop, None)
        task_status.started()
        for report in player._arrived.values():
            await postal.collect(report)
        while True:
            if isinstance(report := await line.receive(), Arrived):
                await postal.collect(report)

    with ExitStack() as stack:
        async with trio.open_nursery() as nursery:
            async with trio.open_nursery() as starting:
                for name in names:
                    scenario = file.load(only=[name], files={name: folder / f"{name}.csv"})
                    key = folder / f"{name}.key"
                    job = Job(name=name, scenario=scenario, members=members_of(file), key=key)
                    session = _Session(job, Desk(folder / name, name), no_progress)
                    lock = stack.enter_context(session.desk.locked())
                    session.prepare()
                    line = stack.enter_context(_courier(session, lock))
                    starting.start_soon(nursery.start, join, name, session, line)
            yield ends
            nursery.cancel_scope.cancel()


async def test_the_transport_keeps_its_promises(tmp_path):
    async with linked(tmp_path, ("ann", "bob", "cy")) as ends:
        await check_transport(lambda names: nullcontext(ends), patience=60)


@pytest.mark.parametrize(
    "rubbish",
    [b"\xff\xff\xff\xff", framed(Data(0, b"\x00\x00\x10\x00" + b"\x91" * 4096))],
    ids=["an oversized frame", "a nested envelope"],
)
def test_rubbish_from_a_real_peer_ends_the_run_and_names_it(tmp_path, rubbish):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with Deployment(tmp_path, "volley", {"ann": 1, "bob": 2}) as rig:
        context.load_cert_chain(tmp_path / "bob.crt", tmp_path / "bob.key")
        ann, parser = rig.start("ann"), Parser(FromPeer)

        def dial():
            with suppress(ConnectionRefusedError):
                return stack.enter_context(socket.create_connection(address, 30))

        def hear():
            while (signal := parser.take()) is None:
                parser.buffer += line.recv(4096) or b"\xff" * 4
            return signal

        with ExitStack() as stack:
            address = endpoint(rig.parties["ann"]["address"])
            line = stack.enter_context(context.wrap_socket(wait_until(dial)))
            line.sendall(framed(replace(hear(), name="bob")))
            line.sendall(framed(Position(hear().run, 0, 0, 0, 0)) + rubbish)
            assert "bob sent a " in ann.refusal(3)


class Narrow(Relay):
    """Carries the start of every connection, and never more."""

    def _pump(self, source, sink):
        room = 20_000
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and (room := room - len(data)) > 0:
                sink.sendall(data)
        self._shut([source, sink])


def test_a_path_that_carries_only_greetings_is_given_up_resumably(tmp_path):
    params = {"rounds": 1, "ballast": 300_000}
    with Deployment(tmp_path, "braid", {"ann": 1, "bob": 2}, params=params) as rig:
        with Narrow(rig.parties["ann"]["address"]) as relay:
            ann = rig.start("ann", "--listen", relay.inner, "--patience", 5)
            bob = rig.start("bob", "--patience", 5)
            assert "greets, but no data has reached it for 5 s" in ann.refusal(3) + bob.refusal(3)
        assert outputs(rig.start_all()) == {"ann": 18, "bob": 18}


def test_space_is_given_back_and_the_rest_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "RECLAIM", 1 << 16)
    with closing(Spool.outbox(tmp_path, "bob")) as outbox:
        outbox.write(0, b"x" * (5 << 16))
        outbox.reclaim((3 << 16) - 1)
        assert outbox.read(2 << 16, 3 << 16) == b"x" * (3 << 16)
        if outbox.read(0, 1) == b"x":
            pytest.skip("this system makes no holes in files")
        assert outbox.read(0, 2 << 16) == bytes(2 << 16)


async def test_nothing_is_released_until_the_transcript_is_on_disk(tmp_path, monkeypatch):
    transcript, synced = tmp_path / "transcript", []
    transcript.touch()
    (tmp_path / spool.RUN).write_text("0" * 32)
    members = {name: Member(b"", ("127.0.0.1", 1)) for name in ("ann", "bob")}
    brief = Brief("ann", members, {}, 1, str(tmp_path), "", str(transcript), None, {}, {})
    ours, theirs = socket.socketpair()
    with ours, theirs:
        office = Office(brief, Line(theirs, FromParty))

        def released():
            return office.links["bob"].position("").issued

        monkeypatch.setattr(spool, "sync", lambda file: synced.append((file, released())))
        ours.sendall(framed(Posted("bob", 5)) + framed(Posted("bob", 9)))
        ours.shutdown(socket.SHUT_WR)
        with pytest.raises(ConnectionError):
            await office._take_orders()
    assert synced == [(transcript, 0)]
    assert released() == 9
