"""Plays a party while listening to its courier, until the run ends one way or another."""

from contextlib import suppress
from typing import Any

import trio
from trio._core._generated_run import wait_all_tasks_blocked  # trio.testing imports pytest

from whosaw.network.line import Line
from whosaw.network.signals import (
    Agreed,
    Arrived,
    Close,
    Ended,
    FromCourier,
    Idle,
    Note,
    Signal,
)
from whosaw.network.transport import Postal
from whosaw.runtime import stalls
from whosaw.runtime.actor import Actor, unread_error
from whosaw.runtime.engine import blame, play
from whosaw.runtime.errors import BadInput, Deadlock, RunFailed, VerificationFailed, WhosawError
from whosaw.runtime.transcript.replay import NOT_REPEATABLE
from whosaw.scenario.scenario import Scenario
from whosaw.scenario.settings import LOG

QUIET_SECONDS = 2.0
"""How long a party that means to leave waits with nothing to do, in case more is coming."""

_POLL_SECONDS = 0.25
_ERRORS = {"refused": BadInput, "behind": VerificationFailed, "deadlock": Deadlock}


class Stopped(Exception):
    """The courier has ended the run, so the peers need not be told."""

    def __init__(self, ended: Ended) -> None:
        self.error: WhosawError = _ERRORS.get(ended.outcome, RunFailed)(ended.text)
        self.error.party = ended.party


class Player:
    def __init__(self, name: str, line: Line[FromCourier]) -> None:
        self._name, self._line = name, line
        self._arrived: dict[str, Arrived] = {}
        self._finished, self._stirred = False, 0.0
        self._output: Any = None
        self._waits: list[str] = []

    def order(self, signal: Signal) -> None:
        with suppress(ConnectionError):  # the next read reports it
            self._line.send_now(signal)

    async def agreement(self) -> str:
        """The run's id, once the peers have agreed."""
        while not isinstance(report := await self._report(), Agreed):
            if isinstance(report, Arrived):
                self._arrived[report.peer] = report
        return report.run

    async def end(self, how: Signal) -> None:
        self.order(how)
        while not isinstance(await self._report(), Ended):
            pass

    async def play(
        self, scenario: Scenario, actor: Actor, transport: Postal, *, leave: bool
    ) -> tuple[Any, list[str]]:
        """The output once every peer has finished too; or, on leaving, what is still awaited."""
        try:
            async with trio.open_nursery() as helpers, trio.open_nursery() as own:
                own.start_soon(self._role, scenario, actor, transport, helpers, name=self._name)
                helpers.start_soon(self._listen, actor, transport, own, helpers)
                helpers.start_soon(self._watch, actor, transport, own, helpers, leave)
        except BaseExceptionGroup as group:
            if group.subgroup(KeyboardInterrupt):
                raise KeyboardInterrupt from None
            error: BaseException = group
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            raise error from error.__cause__
        return (None if self._waits else self._output), self._waits

    async def _report(self) -> Agreed | Arrived | Ended:
        while True:
            try:
                report = await self._line.receive()
            except ConnectionError:
                report = Ended("stopped", f"the process that keeps {self._name}'s links has died")
            if isinstance(report, Note):
                LOG.warning("%s", report.text)
            elif isinstance(report, Ended) and report.outcome != "done":
                raise Stopped(report)
            else:
                return report

    async def _role(
        self, scenario: Scenario, actor: Actor, transport: Postal, all_: trio.Nursery
    ) -> None:
        self._output = await play(scenario.protocol, scenario.world, actor)
        self._check_replayed(transport)
        self._finished = True
        self._settle(transport, all_)
        self.order(Close(transport.endings()))

    async def _listen(
        self, actor: Actor, transport: Postal, own: trio.Nursery, all_: trio.Nursery
    ) -> None:
        async def hear() -> None:
            try:
                report = await self._report()
            except Stopped as stop:
                waits = stalls.waits([actor], {self._name} if self._finished else set(), own)
                stop.error.args = ("\n  ".join((str(stop.error), *waits)),)
                raise
            if isinstance(report, Arrived):
                self._arrived[report.peer] = report

        async def only_hear() -> None:
            while True:
                await hear()

        async with trio.open_nursery() as replaying:
            replaying.start_soon(only_hear)
            await transport.replayed.wait()
            replaying.cancel_scope.cancel()
        while True:
            while self._arrived:
                await transport.collect(self._arrived.pop(next(iter(self._arrived))))
                self._stirred = trio.current_time()
            self._settle(transport, all_)
            await hear()

    def _settle(self, transport: Postal, all_: trio.Nursery) -> None:
        if self._finished:
            for sender, frame in transport.mailbox.unread():
                raise blame(self._name, unread_error(sender, frame))
            if not transport.unfinished():
                all_.cancel_scope.cancel()

    async def _watch(
        self, actor: Actor, transport: Postal, own: trio.Nursery, all_: trio.Nursery, leave: bool
    ) -> None:
        """Say when only a message could move this party, which is half of finding a deadlock."""
        told = None
        while True:
            await trio.sleep(_POLL_SECONDS)
            await wait_all_tasks_blocked()
            if not stalls.deadlocked(own):
                continue
            self._check_replayed(transport)
            if (idle := Idle(self._finished, transport.balance())) != told:
                self.order(told := idle)
                self._stirred = trio.current_time()
            elif leave and trio.current_time() - self._stirred >= QUIET_SECONDS:
                others = f"{self._name} waits for {' and '.join(transport.unfinished())} to finish"
                self._waits = list(stalls.waits([actor], set(), own)) or [others]
                all_.cancel_scope.cancel()

    def _check_replayed(self, transport: Postal) -> None:
        transport.skip_to_end()
        if transport.owed:
            raise VerificationFailed(
                f"{self._name} no longer sends a message that it sent before its restart; "
                + NOT_REPEATABLE
            )
