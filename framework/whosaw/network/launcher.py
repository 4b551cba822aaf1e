"""The process from which `run --processes` forks every party, so that imports are done once.

It never holds an input. Each party reads its own, and no other, from a socket of its own.
"""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from whosaw.network.children import allow_files, fork
from whosaw.network.job import Job
from whosaw.network.session import COURIER, taking_part
from whosaw.network.signals import PREFIX, Member, Signal
from whosaw.runtime import wire
from whosaw.runtime.actor import no_progress
from whosaw.runtime.errors import BadInput, WhosawError
from whosaw.runtime.loading import load_protocol
from whosaw.runtime.params import parse_params
from whosaw.runtime.setting import Policy
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Scenario

DIED = ChildProcessError.__name__


class Plan(Signal):
    """Comes first. For each party one byte follows, with its own socket and its listener.

    One byte in reply says that the parties are ready for their orders.
    """

    reference: str
    home: str
    parties: int


class Order(msgspec.Struct):
    name: str
    roles: dict[str, str]
    params: Any
    policy: Policy
    held: Any
    digests_only: bool
    members: dict[str, Member]
    key: str
    folder: str


class Result(msgspec.Struct):
    rounds: int = 0
    messages: int = 0
    bytes: int = 0
    error: str | None = None
    """The name of its class."""
    text: str = ""
    party: str | None = None


def serve(parent: socket.socket) -> None:
    import_module(COURIER)
    if not (size := int.from_bytes(parent.recv(PREFIX, socket.MSG_WAITALL))):
        return
    plan = msgspec.msgpack.decode(parent.recv(size, socket.MSG_WAITALL), type=Plan)
    with suppress(BadInput):  # for the libraries that it imports; each party loads it again
        load_protocol(plan.reference, Path(plan.home))
    # If a party closed a library's log, what is logged would go to the next file that it opened.
    opened = _open_descriptors() - {parent.fileno()}
    allow_files(plan.parties)
    channels: dict[int, int] = {}
    for _ in range(plan.parties):
        if given := socket.recv_fds(parent, 1, 2)[1]:
            channels[fork(partial(_play, plan, *given), keep={*given, *opened})] = given[0]
            os.close(given[1])
    with suppress(OSError):
        parent.sendall(b"+")  # no sooner, or the first parties' work would slow the last forks
    threading.Thread(target=_follow, args=(parent, channels), daemon=True).start()
    while channels:
        pid, status = os.wait()
        with socket.socket(fileno=channels.pop(pid)) as channel, suppress(OSError):
            if code := os.waitstatus_to_exitcode(status):
                channel.sendall(
                    msgspec.json.encode(Result(error=DIED, text=f" with status {code}"))
                )


def _open_descriptors() -> set[int]:
    listed = list(Path("/dev/fd").iterdir())  # with the listing's own, which is closed by now
    return {int(entry.name) for entry in listed if entry.exists()} - {0, 1, 2}


def _follow(parent: socket.socket, running: dict[int, int]) -> None:
    with suppress(OSError):
        parent.recv(1)
    for pid in list(running):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def _play(plan: Plan, channel: int, listener: int) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt), socket.socket(fileno=channel) as parent:
        try:
            with taking_part(*_job(plan, parent, listener), no_progress) as part:
                result = Result(part.rounds, part.messages, part.bytes)
        except WhosawError as error:
            result = Result(error=type(error).__name__, text=str(error), party=error.party)
        parent.sendall(msgspec.json.encode(result))


def _job(plan: Plan, parent: socket.socket, listener: int) -> tuple[Job, Path]:
    with parent.makefile("rb") as stream:
        order = msgspec.msgpack.decode(stream.read(), type=Order, ext_hook=wire.unpack_extension)
    if generator := sys.modules.get("numpy.random"):
        generator.seed()  # or every party would draw the same, where Python's `random` does not
    protocol = load_protocol(plan.reference, Path(plan.home))
    params = parse_params(protocol.params_type, order.params)
    held = protocol.check_input(order.name, order.roles[order.name], order.held, params)
    world = World(
        roles=order.roles, params=params, inputs={} if held is None else {order.name: held}
    )
    job = Job(
        name=order.name,
        scenario=Scenario(
            protocol=protocol,
            world=world,
            policy=order.policy,
            reference=plan.reference,
            digests_only=order.digests_only,
        ),
        members=order.members,
        key=Path(order.key),
        keep_secret=True,
        experiment=True,
        listen=socket.socket(fileno=listener),
    )
    return job, Path(order.folder)
