"""Plays parties to the end, and turns whatever stops them into one clear error."""

from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import trio
from trio._core._generated_run import wait_all_tasks_blocked  # trio.testing imports pytest

from whosaw.runtime import stalls
from whosaw.runtime.actor import Actor, unread_error
from whosaw.runtime.errors import BadInput, Deadlock, RunFailed, WhosawError, shortage
from whosaw.runtime.lines import failing_line
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.party import Finished, Party
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.steps import STEP_OF_ERROR, Step, current_step, in_step
from whosaw.runtime.world import World

_FAULTS = (Exception, SystemExit)


async def play(protocol: Protocol, world: World, actor: Actor) -> Any:
    """One party's whole run, over whatever transport it has. `world` needs only its own input."""
    me = Party(actor, world.roles, world.params)
    current_step.set(root := Step("", "", 0))
    actor.servers = protocol.servers
    try:
        if me.role in protocol.roles:
            value = deepcopy(world.inputs.get(me.name))  # the role may change what it is given
            output = await protocol.roles[me.role].play(me, value)
        else:
            output = await _service(me.role)(me)
        current_step.set(root)
        for name, role in world.roles.items():
            if role in actor.servers and me.role not in actor.servers:
                await me.send(name, Finished())
        actor.refuse_unread(None)
    except BaseException as error:
        if (fault := _first_fault(error)) is None:
            raise
        raise blame(me.name, fault) from error
    finally:
        actor.transport.mailbox.close()
    return output


async def play_all(
    protocol: Protocol, world: World, network: MemoryNetwork, actors: Mapping[str, Actor]
) -> dict[str, Any]:
    """Every party's output. The first failure stops all the others."""
    outputs: dict[str, Any] = {}
    failures: list[WhosawError] = []

    async def party(actor: Actor) -> None:
        try:
            outputs[actor.name] = await play(protocol, world, actor)
        except WhosawError as error:
            stop(error)
        else:
            network.finished.add(actor.name)
            network.stir()

    def stop(error: WhosawError) -> None:
        if not failures:
            if isinstance(error, RunFailed):
                waits = stalls.waits(actors.values(), network.finished, nursery)
                error.args = ("\n  ".join((str(error), *waits)),)
            failures.append(error)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        for actor in actors.values():
            nursery.start_soon(party, actor, name=actor.name)
        if failure := await _watch(nursery, network):
            stop(failure)
    if failures:
        raise failures[0]
    return {name: outputs[name] for name in actors}


@cache
def _service(role: str) -> Callable[[Party], Awaitable[Any]]:
    """The behaviour of a role that any protocol may be given. The primitives supply it."""
    behaviour: Callable[[Party], Awaitable[Any]] = entry_points(group="whosaw.roles")[role].load()
    return behaviour


async def _watch(parties: trio.Nursery, network: MemoryNetwork) -> WhosawError | None:
    """Wait until all parties have finished, or for a failure that none of them can see."""
    while True:
        await wait_all_tasks_blocked()
        if name := network.overtaken:
            return blame(name, unread_error(*network.ends[name].mailbox.unread()[0]))
        if network.settle():
            continue
        if not network.in_flight:
            if not parties.child_tasks:
                return None
            if stalls.deadlocked(parties):
                return Deadlock("deadlock: no party can go on")
        await network.pause()


def _first_fault(error: BaseException) -> BaseException | None:
    """The error, unless it only cancels or interrupts. A role's `sys.exit` is its fault too."""
    if isinstance(error, BaseExceptionGroup):
        return None if error.subgroup(KeyboardInterrupt) else error.subgroup(_FAULTS)
    return error if isinstance(error, _FAULTS) else None


def blame(party: str, error: BaseException) -> WhosawError:
    step, line = "", ""
    while True:
        step, line = getattr(error, STEP_OF_ERROR, step), failing_line(error) or line
        if not isinstance(error, BaseExceptionGroup):
            break
        error = error.exceptions[0]
    place = in_step(step) + (f" at {line}" if line else "")
    if isinstance(error, BadInput):
        refusal = BadInput(f"{party} refused the job {place}: {error}")
        refusal.party = party
        return refusal
    cause = error if isinstance(error, WhosawError) else f"{type(error).__name__}: {error}"
    return RunFailed(f"{party} failed {place}: {shortage(error) or cause}", party=party, step=step)
