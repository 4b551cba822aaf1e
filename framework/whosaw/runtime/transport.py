"""The seam between a party and whatever carries its messages."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable

from whosaw.runtime.mailbox import Frame, Mailbox, Wait


class Transport(ABC):
    """One party's end of a network.

    An implementation hands each frame, once, to the addressee's `mailbox.deliver`, and keeps the
    order of frames that share a sender and a step. A party may send to itself.
    `whosaw.testing.check_transport` tests all this. The only other order that matters is that a
    party's `Finished`, its last word to a server, overtakes none of its requests.
    """

    def __init__(self) -> None:
        self.mailbox = Mailbox()

    @abstractmethod
    async def send(self, peer: str, frame: Frame) -> None:
        """Take the frame. This may wait for the link, but never for the peer's `receive`."""

    def wait(self, wait: Wait) -> Awaitable[None]:
        """Return once the mailbox may hold a frame that ends the wait."""
        return self.mailbox.arrival(wait)

    async def choose(self, wait: Wait) -> tuple[str, str]:
        """Settle a wait that several channels could end: the step and the sender to read."""
        while not (ready := self.mailbox.ready(wait)):
            await self.wait(wait)
        return ready[0]
