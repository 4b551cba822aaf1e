"""A network inside one process."""

from collections.abc import Iterable
from dataclasses import dataclass

import trio

from whosaw.runtime.mailbox import Frame, Wait
from whosaw.runtime.randomness import Random
from whosaw.runtime.transport import Transport

_POLL_SECONDS = 0.05


@dataclass(eq=False)
class _Choice:
    party: str
    wait: Wait
    made: trio.Event
    channel: tuple[str, str] = ("", "")


class MemoryNetwork:
    """Delivers at once. A subclass overrides `carry` to delay, lose or damage frames.

    A `receive_any` is settled only when nothing else can move, and by a seeded choice, so that
    equal seeds give equal runs however trio schedules the parties.
    """

    def __init__(self, names: Iterable[str], seed: bytes = b"") -> None:
        self.ends = {name: _End(self, name) for name in names}
        self.finished: set[str] = set()
        self.overtaken: str | None = None
        """A party that had already finished when a frame reached it."""
        self._chance = Random(seed)
        self._choices: set[_Choice] = set()
        self._pause: trio.CancelScope | None = None

    def carry(self, sender: str, peer: str, frame: Frame) -> None:
        self.deliver(sender, peer, frame)

    @property
    def in_flight(self) -> int:
        """Frames that `carry` has taken and will deliver later."""
        return 0

    def deliver(self, sender: str, peer: str, frame: Frame) -> None:
        self.ends[peer].mailbox.deliver(sender, frame)
        if peer in self.finished:
            self.overtaken = self.overtaken or peer
        if self._pause is not None:
            self.stir()

    def settle(self) -> bool:
        """Called when every task is idle. Says whether it gave any of them something to do."""
        if not self._choices or trio.to_thread.current_default_thread_limiter().borrowed_tokens:
            return False
        settled = False
        for choice in sorted(self._choices, key=lambda choice: (choice.party, choice.wait)):
            if ready := self.ends[choice.party].mailbox.ready(choice.wait):
                choice.channel, settled = self._chance.choice(sorted(ready)), True
                choice.made.set()
        return settled

    async def pause(self, until: float | None = None) -> None:
        """Sleep while threads or timers run, until `stir` says that something has happened."""
        deadline = trio.current_time() + _POLL_SECONDS if until is None else until
        with trio.move_on_at(deadline) as self._pause:
            await trio.sleep_forever()
        self._pause = None

    def stir(self) -> None:
        if self._pause is not None:
            self._pause.cancel()

    async def choose(self, party: str, wait: Wait) -> tuple[str, str]:
        self._choices.add(choice := _Choice(party, wait, trio.Event()))
        self.stir()
        try:
            await choice.made.wait()
        finally:
            self._choices.remove(choice)
        return choice.channel


class _End(Transport):
    def __init__(self, network: MemoryNetwork, name: str) -> None:
        super().__init__()
        self._network, self._name = network, name

    async def send(self, peer: str, frame: Frame) -> None:
        self._network.carry(self._name, peer, frame)

    async def choose(self, wait: Wait) -> tuple[str, str]:
        if wait.step is None:  # a server answers each request alike, whatever their order
            return await super().choose(wait)
        return await self._network.choose(self._name, wait)
