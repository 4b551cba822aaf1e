"""What a party reports as it runs. A transcript is one listener, and an audit's replay another."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from whosaw.runtime.mailbox import Frame
from whosaw.runtime.world import World

if TYPE_CHECKING:
    from whosaw.runtime.protocol import Protocol


@dataclass(frozen=True)
class TrustedCall:
    """One party's part in a primitive that ran as an ideal stand-in."""

    name: str
    step: str
    line: str
    given: Any
    output: Any
    broken_by: Sequence[Collection[str]]
    sizes: Any


class Journal:
    """Hears everything and keeps nothing. Subclasses keep what they need."""

    def entered(self, step: str) -> None:
        """The party began this step."""

    def sent(self, peer: str, frame: Frame) -> None:
        """Called before the frame leaves."""

    def received(self, peer: str, frame: Frame, line: str) -> None:
        """Called when the party reads the frame, before it is checked."""

    def made_key(self, step: str, public_id: str, material: Any) -> None:
        """The party can now open whatever is sealed under this key."""

    def noted(self, step: str, label: str, value: Any, line: str) -> None:
        """The party worked out a primitive's result."""

    def kept(self, step: str, label: str, value: Any) -> None:
        """The party worked out something that should outlast the run."""

    def trusted(self, call: TrustedCall) -> None:
        """The party took part in a stand-in."""

    def called(self, step: str, protocol: "Protocol", cast: World, value: Any) -> None:
        """The party entered a sub-protocol with this input."""
