"""A network inside one process."""

from collections.abc import Iterable

import trio

from whosaw.runtime.actor import describe
from whosaw.runtime.errors import ProtocolError
from whosaw.runtime.mailbox import Frame, Wait
from whosaw.runtime.randomness import Random
from whosaw.runtime.transport import Transport


class MemoryNetwork:
    """Delivers at once. A subclass overrides `carry` to delay, lose or damage frames.

    A `receive_any` is settled only when nothing else can move, and by a seeded choice, so that
    equal seeds give equal runs however trio schedules the parties.
    """

    def __init__(self, names: Iterable[str], seed: bytes = b"") -> None:
        self.ends = {name: _End(self, name) for name in names}
        self.finished: set[str] = set()
        self.stirred = trio.Event()
        """Set when something happens that whoever watches the run should look at."""
        self._seed = seed
        self._choices = 0
        self._choosing: dict[tuple[str, str], tuple[Wait, trio.Event]] = {}

    async def carry(self, sender: str, peer: str, frame: Frame) -> None:
        self.deliver(sender, peer, frame)

    @property
    def in_flight(self) -> int:
        """Frames that `carry` has taken and will deliver later."""
        return 0

    def deliver(self, sender: str, peer: str, frame: Frame) -> None:
        if peer in self.finished:
            raise ProtocolError(f"{peer} has finished and left {describe(sender, frame)} unread")
        self.ends[peer].mailbox.deliver(sender, frame)
        if self._choosing:
            self.stirred.set()

    def settle_one(self) -> bool:
        """Let one waiting `receive_any` go ahead, if any can."""
        for name, step in sorted(self._choosing):
            wait, turn = self._choosing[name, step]
            if self.ends[name].mailbox.ready(wait):
                turn.set()
                return True
        return False

    async def choose(self, name: str, wait: Wait) -> tuple[str, str]:
        key, turn = (name, repr((wait.step, wait.peers))), trio.Event()
        self._choosing[key] = wait, turn
        self.stirred.set()
        try:
            await turn.wait()
        finally:
            del self._choosing[key]
        self._choices += 1
        chance = Random(self._seed).fork(str(self._choices))
        return chance.choice(sorted(self.ends[name].mailbox.ready(wait)))


class _End(Transport):
    def __init__(self, network: MemoryNetwork, name: str) -> None:
        super().__init__()
        self._network, self._name = network, name

    async def send(self, peer: str, frame: Frame) -> None:
        await self._network.carry(self._name, peer, frame)

    async def choose(self, wait: Wait) -> tuple[str, str]:
        if wait.step is None:  # a server answers each request alike, whatever their order
            return await super().choose(wait)
        return await self._network.choose(self._name, wait)
