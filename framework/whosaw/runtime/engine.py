"""Plays parties to the end, and turns whatever stops them into one clear error."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import trio
from trio._core._generated_run import wait_all_tasks_blocked  # trio.testing imports pytest
from trio.lowlevel import Task

from whosaw.runtime.actor import Actor, describe
from whosaw.runtime.errors import BadInput, Deadlock, RunFailed, WhosawError
from whosaw.runtime.lines import failing_line
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.party import STEP_OF_ERROR, Finished, Party
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.steps import Step, current_step, in_step
from whosaw.runtime.world import DEALER, World

_POLL_SECONDS = 0.05


async def play(protocol: Protocol, world: World, actor: Actor) -> Any:
    """One party's whole run, over whatever transport it has. `world` needs only its own input."""
    me = Party(actor, world.roles, world.params)
    current_step.set(Step("", "", 0))
    try:
        if me.role in protocol.roles:
            value = deepcopy(world.inputs.get(me.name))  # the role may change what it is given
            output = await protocol.roles[me.role].play(me, value)
        else:
            output = await _service(me.role)(me)
        if DEALER not in protocol.roles and me.role != DEALER:
            for dealer in me.parties(DEALER):
                await me.send(dealer, Finished())
        actor.refuse_unread(None)
    except Exception as error:
        raise _blame(me.name, error) from error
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
            network.stirred.set()

    def stop(error: WhosawError) -> None:
        if not failures:
            waits = "".join(f"\n  {line}" for line in _waits(actors.values(), network.finished))
            if isinstance(error, RunFailed):
                error.args = (f"{error}{waits}",)
            failures.append(error)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        for actor in actors.values():
            nursery.start_soon(party, actor, name=actor.name)
        if await _deadlocked(nursery, network):
            stop(Deadlock("deadlock: no party can go on"))
    if failures:
        raise failures[0]
    return {name: outputs[name] for name in actors}


@cache
def _service(role: str) -> Callable[[Party], Awaitable[Any]]:
    """The behaviour of a role that any protocol may be given. The primitives supply it."""
    behaviour: Callable[[Party], Awaitable[Any]] = entry_points(group="whosaw.roles")[role].load()
    return behaviour


async def _deadlocked(parties: trio.Nursery, network: MemoryNetwork) -> bool:
    """Watch until all parties have finished, or none of the rest can ever move."""
    while True:
        await wait_all_tasks_blocked()
        if not parties.child_tasks:
            return False
        if network.settle_one():
            continue
        if not network.in_flight and all(map(_waits_for_a_task, _tasks(parties))):
            return True
        network.stirred = trio.Event()
        with trio.move_on_after(_POLL_SECONDS):
            await network.stirred.wait()


def _tasks(nursery: trio.Nursery) -> Iterator[Task]:
    for task in nursery.child_tasks:
        yield task
        for inner in task.child_nurseries:
            yield from _tasks(inner)


def _waits_for_a_task(task: Task) -> bool:
    """Whether only another task could wake this one, and not a thread, a timer or a socket."""
    return any(
        frame.f_globals.get("__name__") in ("whosaw.runtime.mailbox", "trio._sync", "trio._channel")
        or frame.f_code.co_qualname == "NurseryManager.__aexit__"
        for frame, _ in task.iter_await_frames()
    )


def _waits(actors: Iterable[Actor], finished: set[str]) -> Iterator[str]:
    for actor in actors:
        mailbox = actor.transport.mailbox
        if actor.name in finished:
            yield f"{actor.name} has finished"
        for wait in mailbox.waits.values():
            place = "" if wait.step is None else f" {in_step(wait.step)} at {wait.line}"
            yield f"{actor.name} waits for {wait.kind} from {' or '.join(wait.peers)}{place}"
        for sender, frame in mailbox.unread()[:3]:
            yield f"{actor.name} has not read {describe(sender, frame)}"


def _blame(party: str, error: BaseException) -> WhosawError:
    step, line = "", ""
    while True:
        step, line = getattr(error, STEP_OF_ERROR, step), failing_line(error) or line
        if not isinstance(error, BaseExceptionGroup):
            break
        error = error.exceptions[0]
    place = in_step(step) + (f" at {line}" if line else "")
    if isinstance(error, BadInput):
        return BadInput(f"{party} refused the job {place}: {error}")
    cause = error if isinstance(error, WhosawError) else f"{type(error).__name__}: {error}"
    return RunFailed(f"{party} failed {place}: {cause}", party=party, step=step)
