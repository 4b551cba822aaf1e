"""Runs every party of a scenario as a process of its own, over TLS on this machine's loopback.

Each is started as `python -m whosaw.network.local`, and is handed its own input and no other.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import trio

from whosaw.network.desk import Desk
from whosaw.network.identity import keygen, read_certificate
from whosaw.network.job import Job
from whosaw.network.session import taking_part
from whosaw.network.signals import Member
from whosaw.runtime import errors, wire
from whosaw.runtime.actor import Seeds, no_progress
from whosaw.runtime.errors import BadInput, RunFailed, WhosawError
from whosaw.runtime.loading import load_protocol
from whosaw.runtime.params import parse_params
from whosaw.runtime.runner import Run, dump_input
from whosaw.runtime.setting import Policy
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Scenario

_GRACE_SECONDS = 10.0  # in which the others stop by themselves, and say what they waited for


class _Order(msgspec.Struct):
    name: str
    reference: str
    home: str
    roles: dict[str, str]
    params: Any
    policy: Policy
    held: Any
    digests_only: bool
    members: dict[str, Member]
    key: str
    listener: int
    folder: str


class _Result(msgspec.Struct):
    rounds: int = 0
    messages: int = 0
    bytes: int = 0
    error: str | None = None
    """The name of its class."""
    text: str = ""
    party: str | None = None


async def run_processes(scenario: Scenario, folder: Path) -> Run:
    """Keys are made for this run alone. Outputs come back as plain data, and secrets are kept."""
    if scenario.reference is None:
        raise BadInput("separate processes need a scenario file, or a protocol's name or file")
    started, world = time.perf_counter(), scenario.world
    results: dict[str, _Result] = {}

    async def party(order: _Order) -> None:
        results[order.name] = result = await _start(order)
        if result.error:
            grace = _GRACE_SECONDS if result.error != ChildProcessError.__name__ else 0
            scope = nursery.cancel_scope
            scope.deadline = min(scope.deadline, trio.current_time() + grace)

    with ExitStack() as stack:
        async with trio.open_nursery() as nursery:
            for order in _orders(scenario, folder, stack):
                nursery.start_soon(party, order)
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


def _orders(scenario: Scenario, folder: Path, stack: ExitStack) -> list[_Order]:
    """The sockets are bound here, so no other program can take a port first."""
    keys, setting = Path(stack.enter_context(tempfile.TemporaryDirectory())), scenario.setting
    members: dict[str, Member] = {}
    orders = []
    for name in setting.roles:
        key, certificate = keygen(name, keys)
        listener = stack.enter_context(
            socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        )
        members[name] = Member(read_certificate(certificate.name, keys), listener.getsockname())
        orders.append(
            _Order(
                name=name,
                reference=setting.protocol,
                home=str(scenario.file.parent if scenario.file else Path()),
                roles=setting.roles,
                params=wire.pack(setting.params, compact=True),
                policy=setting.policy,
                held=wire.pack(dump_input(scenario.protocol, scenario.world, name), compact=True),
                digests_only=scenario.digests_only,
                members=members,
                key=str(key),
                listener=listener.fileno(),
                folder=str(folder),
            )
        )
    return orders


async def _start(order: _Order) -> _Result:
    body = wire.encode(order)
    command = [sys.executable, "-P", "-m", __name__, str(len(body))]
    process = await trio.lowlevel.open_process(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pass_fds=[order.listener]
    )
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        async with process.stdin, process.stdout:
            await process.stdin.send_all(body)
            answer = b"".join([chunk async for chunk in process.stdout])
            await process.wait()
        return msgspec.json.decode(answer, type=_Result)
    except (trio.BrokenResourceError, msgspec.DecodeError):
        text = f"{order.name}'s process died with status {process.returncode}"
        return _Result(error=ChildProcessError.__name__, text=text, party=order.name)
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()


def _raise_first_cause(results: dict[str, _Result]) -> None:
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


def _job(order: _Order) -> Job:
    protocol = load_protocol(order.reference, Path(order.home))
    params = parse_params(protocol.params_type, order.params)
    held = protocol.check_input(order.name, order.roles[order.name], order.held, params)
    world = World(
        roles=order.roles, params=params, inputs={} if held is None else {order.name: held}
    )
    return Job(
        name=order.name,
        scenario=Scenario(
            protocol=protocol,
            world=world,
            policy=order.policy,
            reference=order.reference,
            digests_only=order.digests_only,
        ),
        members=order.members,
        key=Path(order.key),
        keep_secret=True,
        experiment=True,
        listen=socket.socket(fileno=order.listener),
    )


def _main(size: int) -> None:
    decode = partial(msgspec.msgpack.decode, type=_Order, ext_hook=wire.unpack_extension)
    order = decode(sys.stdin.buffer.read(size))
    threading.Thread(target=_follow_parent, daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # what a protocol prints is no part of the answer
        try:
            with taking_part(_job(order), Path(order.folder), no_progress) as part:
                result = _Result(part.rounds, part.messages, part.bytes)
        except WhosawError as error:
            result = _Result(error=type(error).__name__, text=str(error), party=error.party)
        except KeyboardInterrupt:
            return
        answer.write(msgspec.json.encode(result))


def _follow_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    _main(int(sys.argv[1]))
