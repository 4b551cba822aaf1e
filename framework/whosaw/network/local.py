"""Runs every party of a scenario as a process of its own, over TLS on this machine's loopback."""

import json
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import trio

from whosaw.network import launcher
from whosaw.network.children import allow_files, child
from whosaw.network.desk import Desk
from whosaw.network.identity import keygen, read_certificate
from whosaw.network.launcher import DIED, Order, Plan, Result
from whosaw.network.signals import Member, framed
from whosaw.runtime import errors, wire
from whosaw.runtime.actor import Seeds
from whosaw.runtime.errors import BadInput, RunFailed, WhosawError
from whosaw.runtime.runner import Run, dump_input
from whosaw.runtime.transcript.reader import Transcript
from whosaw.scenario.scenario import Scenario

_GRACE_SECONDS = 10.0  # in which the others stop by themselves, and say what they waited for

_forked: ContextVar[socket.socket | None] = ContextVar("forked", default=None)


@contextmanager
def forked_launcher() -> Iterator[None]:
    """Spare the one run inside a second interpreter's start.

    Only for a process that has read no input yet, and has started no thread.
    """
    with child(launcher.__name__, forked=True) as (control, _):
        token = _forked.set(control)
        try:
            yield
        finally:
            _forked.reset(token)


async def run_processes(scenario: Scenario, folder: Path) -> Run:
    """Keys are made for this run alone. Outputs come back as plain data, and secrets are kept."""
    if scenario.reference is None:
        raise BadInput("separate processes need a scenario file, or a protocol's name or file")
    started, world = time.perf_counter(), scenario.world
    results: dict[str, Result] = {}

    async def party(name: str, channel: socket.socket) -> None:
        order = partial(_order, scenario, name, members, keys / f"{name}.key", folder)
        results[name] = result = await _result(name, order, channel)
        if result.error:
            grace, scope = 0 if result.error == DIED else _GRACE_SECONDS, nursery.cancel_scope
            scope.deadline = min(scope.deadline, trio.current_time() + grace)

    with ExitStack() as stack:
        keys = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        control = _forked.get() or stack.enter_context(child(launcher.__name__, forked=False))[0]
        stack.callback(control.close)  # which ends the parties that are left
        try:
            members, channels = _launch(scenario, control, keys, stack)
        except ConnectionError:
            raise RunFailed("the process that starts the parties has died") from None
        async with trio.open_nursery() as nursery:
            for name, channel in channels.items():
                nursery.start_soon(party, name, channel)
    _raise_first_cause(results)
    desks = {name: Desk(folder, name) for name in world.roles}
    secrets = {
        name: Transcript(desk.transcript).secret(start_only=True) for name, desk in desks.items()
    }
    return Run(
        outputs={name: json.loads(desk.output.read_bytes()) for name, desk in desks.items()},
        rounds=max(result.rounds for result in results.values()),
        messages=sum(result.messages for result in results.values()),
        bytes=sum(result.bytes for result in results.values()),
        seconds=time.perf_counter() - started,
        folder=folder,
        protocol=scenario.protocol,
        world=replace(
            world, coin_seeds={n: Seeds.of(s.seed).coins for n, s in secrets.items() if s}
        ),
    )


def _launch(
    scenario: Scenario, control: socket.socket, keys: Path, stack: ExitStack
) -> tuple[dict[str, Member], dict[str, socket.socket]]:
    """The ports are bound here, so no other program can take one first."""
    names, home = scenario.world.roles, scenario.file.parent if scenario.file else Path()
    allow_files(len(names))
    control.sendall(framed(Plan(scenario.setting.protocol, str(home), len(names))))
    members, channels = {}, {}
    for name in names:
        certificate = read_certificate(keygen(name, keys)[1].name, keys)
        ours, theirs = socket.socketpair()
        channels[name] = stack.enter_context(ours)
        with theirs, socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as listener:
            members[name] = Member(certificate, listener.getsockname())
            socket.send_fds(control, [b"+"], [theirs.fileno(), listener.fileno()])
    if not control.recv(1):
        raise ConnectionError
    return members, channels


def _order(
    scenario: Scenario, name: str, members: dict[str, Member], key: Path, folder: Path
) -> Order:
    setting = scenario.setting
    return Order(
        name=name,
        roles=setting.roles,
        params=wire.pack(setting.params, compact=True),
        policy=setting.policy,
        held=wire.pack(dump_input(scenario.protocol, scenario.world, name), compact=True),
        digests_only=scenario.digests_only,
        members=members,
        key=str(key),
        folder=str(folder),
    )


async def _result(name: str, order: Callable[[], Order], channel: socket.socket) -> Result:
    """The order is made here, so that its copy of the input lasts no longer than its sending."""
    try:
        async with trio.SocketStream(trio.socket.from_stdlib_socket(channel)) as stream:
            await stream.send_all(wire.encode(order()))
            await stream.send_eof()
            result = msgspec.json.decode(b"".join([chunk async for chunk in stream]), type=Result)
    except (trio.BrokenResourceError, msgspec.DecodeError):
        result = Result(error=DIED)
    if result.error == DIED:
        result.text, result.party = f"{name}'s process died{result.text}", name
    return result


def _raise_first_cause(results: dict[str, Result]) -> None:
    """The error of the party at fault, with what each of the others was waiting for."""
    failed = {name: result for name, result in results.items() if result.error}
    if not failed:
        return
    cause = next(
        (r for name, r in failed.items() if r.party in (name, None)), next(iter(failed.values()))
    )
    waits = [line for r in failed.values() if r is not cause for line in r.text.split("\n")[1:]]
    error: WhosawError = getattr(errors, str(cause.error), RunFailed)(
        "\n".join((cause.text, *waits))
    )
    error.party = cause.party
    raise error
