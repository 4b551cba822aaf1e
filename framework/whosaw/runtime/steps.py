"""Step instances, which make a run independent of the order in which tasks are scheduled."""

from collections.abc import Hashable
from contextvars import ContextVar
from typing import NamedTuple

import trio
from trio.lowlevel import Task, current_task

from whosaw.runtime.errors import ProtocolError
from whosaw.runtime.randomness import Random

STEP_OF_ERROR = "whosaw_step"
"""The attribute on which an exception carries the innermost step that it left."""

_ADVICE = "give each task a step with a name of its own"
_ESCAPES = str.maketrans({"%": "%25", "/": "%2F", "#": "%23"})


class Request(NamedTuple):
    """Tells apart a server's visits to one step, so that no two of them share randomness."""

    step: str
    number: int
    sender: str


class Step:
    """One occurrence of a named step. Its id, such as "rounds/compare#2", scopes everything in it.

    Its random stream, each direction of each channel, and each name of a sub-step are used by
    one task at a time. Two concurrent tasks would use them in an order that no replay could know.
    """

    __slots__ = ("_occurrences", "_users", "id", "keys_made", "line", "random", "request", "round")

    def __init__(
        self, step_id: str, line: str, round_: int, request: Request | None = None
    ) -> None:
        self.id, self.line, self.round, self.request = step_id, line, round_, request
        self.random: Random | None = None
        self.keys_made = 0
        self._occurrences: dict[str, int] = {}
        self._users: dict[Hashable, Task] = {}

    def child(self, name: str, line: str) -> "Step":
        if not (name and isinstance(name, str)):
            raise ProtocolError("a step needs a name, as text")
        self.claim(("open the step", name))
        occurrence = self._occurrences[name] = self._occurrences.get(name, 0) + 1
        label = name.translate(_ESCAPES) + (f"#{occurrence}" if occurrence > 1 else "")
        return Step(f"{self.id}/{label}" if self.id else label, line, self.round, self.request)

    def scoped(self, stream: Random) -> Random:
        """The stream itself, or the part of it that belongs to the request being served."""
        return stream.fork(f"#{self.request}") if self.request else stream

    def claim(self, use: tuple[str, str], advice: str = _ADVICE) -> None:
        try:
            task = current_task()
        except RuntimeError:  # a thread of `compute` works for the task that awaits it
            return
        previous = self._users.get(use)
        if previous is task:
            return
        if previous is not None and _concurrent(previous, task):
            raise ProtocolError(
                f"two concurrent tasks {use[0]} {use[1]!r}, in an order left to chance; {advice}"
            )
        self._users[use] = task


current_step: ContextVar[Step] = ContextVar("current_step")


def _concurrent(earlier: Task, later: Task) -> bool:
    """Whether nothing orders what `earlier` did before what `later` does now."""
    joined_by = earlier
    for nursery in _enclosing(earlier):
        if nursery not in nursery.parent_task.child_nurseries:
            joined_by = nursery.parent_task
    return joined_by is not later and all(n.parent_task is not joined_by for n in _enclosing(later))


def _enclosing(task: Task) -> list[trio.Nursery]:
    nurseries = []
    while task.parent_nursery is not None:
        nurseries.append(task.parent_nursery)
        task = task.parent_nursery.parent_task
    return nurseries


def step_name(step_id: str) -> str:
    """A step's path without occurrence numbers, under which its instances are reported."""
    return "/".join(part.partition("#")[0] for part in step_id.split("/"))


def in_step(step_id: str) -> str:
    return f"in step {step_id!r}" if step_id else "outside any step"
