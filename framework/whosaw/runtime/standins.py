"""Ideal functionalities, which take the place of costly primitives in an audit's replays."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import trio

from whosaw.runtime.journal import TrustedCall
from whosaw.runtime.lines import source_line
from whosaw.runtime.randomness import Random
from whosaw.runtime.steps import current_step

if TYPE_CHECKING:
    from whosaw.runtime.party import Party


@dataclass
class _Meeting:
    inputs: dict[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, Any] = field(default_factory=dict)
    done: trio.Event = field(default_factory=trio.Event)


class StandIns:
    """A trusted party that all parties of one replay share. No real run has one."""

    def __init__(self, hidden: Random, *, real: Collection[str] = ()) -> None:
        self._hidden, self._real = hidden, real
        self.used: set[str] = set()
        """The primitives that were replaced, and so trusted."""
        self._meetings: dict[str, _Meeting] = {}
        self._held: dict[str, int] = {}

    def covers(self, name: str) -> bool:
        """Whether to replace this primitive. Its own audit asks for the real one."""
        if covered := name not in self._real:
            self.used.add(name)
        return covered

    async def compute(
        self,
        me: "Party",
        name: str,
        parties: Sequence[str],
        given: Any,
        function: Callable[[Mapping[str, Any], Random], Mapping[str, Any]],
        *,
        broken_by: Sequence[Collection[str]] = (),
        sizes: Any = None,
    ) -> Any:
        """Hand in `given`, and get this party's part of `function(inputs by party, randomness)`.

        The output joins the party's view. A coalition that includes one of the groups in
        `broken_by` also sees every input, and the network sees `sizes`: whatever the lengths of
        the real messages depend on. All three hold plain data and `Modular`s.
        """
        step = current_step.get()
        key = "|".join((step.id, name, *sorted(parties)))
        meeting = self._meetings.get(key) or self._meetings.setdefault(key, _Meeting())
        meeting.inputs[me.name] = given
        if len(meeting.inputs) < len(parties):
            await meeting.done.wait()
        else:
            del self._meetings[key]
            count = self._held[key] = self._held.get(key, 0) + 1
            inputs = {party: meeting.inputs[party] for party in parties}
            meeting.outputs = function(inputs, self._hidden.fork(f"{key}|{count}"))
            meeting.done.set()
        output, line = meeting.outputs.get(me.name), source_line(step.line)
        me._actor.journal.trusted(TrustedCall(name, step.id, line, given, output, broken_by, sizes))
        return output
