"""Tells a deadlock from a pause, and says what each party is waiting for."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import trio
from trio.lowlevel import Task

from whosaw.runtime.actor import Actor, describe
from whosaw.runtime.lines import awaiting_line
from whosaw.runtime.steps import current_step, in_step

_TASK_TO_TASK = ("trio._sync", "trio._channel")
_SHOWN = 5  # waits and unread messages that are listed for each party


def deadlocked(parties: trio.Nursery) -> bool:
    """Given that every task is idle: whether no thread, timer or socket can wake one."""
    next_timer = trio.lowlevel.current_statistics().seconds_to_next_deadline
    # A second short of the caller's own deadline, which is no timer of the protocol's.
    if next_timer < trio.current_effective_deadline() - trio.current_time() - 1:
        return False
    return all(map(_waits_for_a_task, _family(parties.child_tasks)))


def waits(actors: Iterable[Actor], finished: set[str], parties: trio.Nursery) -> Iterator[str]:
    """One line for each thing that holds a party up."""
    roots = {task.name: task for task in parties.child_tasks}
    for actor in actors:
        name, mailbox = actor.name, actor.transport.mailbox
        lines = [f"{name} has finished"] if name in finished else []
        for wait in mailbox.waits.values():
            place = "" if wait.step is None else f" {in_step(wait.step)}"
            place += f" at {wait.line}" if wait.line else ""
            lines.append(f"{name} waits for {wait.kind} from {' or '.join(wait.peers)}{place}")
        for task in _family([roots[name]] if name in roots else []):
            if task not in mailbox.waits and _waits_for_a_task(task) and not task.child_nurseries:
                step = task.context[current_step]
                place = f"{in_step(step.id)} at {awaiting_line(task) or step.line}"
                lines.append(f"{name} waits for another task {place}")
        for line, method in actor.unawaited.items():
            yield f"{name} calls me.{method} without `await`" + (f" at {line}" if line else "")
        yield from sorted(lines)[:_SHOWN]
        if len(lines) > _SHOWN:
            yield f"{name} has {len(lines) - _SHOWN} more waits"
        for sender, frame in mailbox.unread()[:_SHOWN]:
            yield f"{name} has not read {describe(sender, frame)}"


def _family(tasks: Iterable[Task]) -> Iterator[Task]:
    for task in tasks:
        yield task
        for nursery in task.child_nurseries:
            yield from _family(nursery.child_tasks)


def _waits_for_a_task(task: Task) -> bool:
    if task is trio.lowlevel.current_task():
        return False
    return any(
        frame.f_globals.get("__name__") in _TASK_TO_TASK
        or frame.f_code.co_qualname in ("Actor.receive", "Actor.choose", "NurseryManager.__aexit__")
        or (frame.f_code.co_name == "sleep_forever" and caller.f_code.co_name != "sleep_until")
        for (caller, _), (frame, _) in pairwise(task.iter_await_frames())
    )
