"""What the two computing parties share: a channel, and a source of correlated randomness."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from whosaw.primitives.ot.session import in_order
from whosaw.primitives.shared.ring import Array
from whosaw.runtime.errors import PeerError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.world import DEALER

if TYPE_CHECKING:
    from whosaw.primitives.shared.packed import PackedProducts

T = TypeVar("T")
Layout = tuple[tuple[int, ...], Any]
"""An array's shape and dtype."""

FAN_OUT = 2
"""How many bits one gate can multiply by the same bit."""


class Masked(Message):
    arrays: list[np.ndarray[Any, Any]]


class GateMasks(NamedTuple):
    """Packed random bits, where x_share ^ the peer's y_share = x_mask & the peer's y_mask.

    The y_mask and both shares have `FAN_OUT` rows.
    """

    x_mask: Array
    x_share: Array
    y_mask: Array
    y_share: Array


class Terms(NamedTuple):
    """Which terms x_i @ y_j of a product are wanted, and how to read x_i."""

    width: int
    """Of the ring."""
    sides: tuple[int, ...]
    """Each party i whose x_i is multiplied by the other's y_j."""
    local: bool = False
    """Whether this party's x_i is multiplied by its own y_i. With two sides it always is."""
    weights: Sequence[int] = (1,)
    """The worth of each bit of x_i."""
    low: int = 0
    """What is added to the worth of all the bits."""
    joint_top: bool = False
    """Whether the two parties' top bits stand for their XOR, and not for their sum."""


class Link(ABC):
    """Subclasses supply the two products that need correlated randomness."""

    reads_digits: bool
    """Whether `product` pays by the bit of x, and so takes narrow shares of it as they are."""
    gates_at_once: int
    packed: "PackedProducts | None" = None

    def __init__(self, me: Party, peer: str) -> None:
        self.me, self.peer, self.parties = me, peer, in_order(me, peer)
        self.index = self.parties.index(me.name)
        self.dealer = next((name for name in me.parties(DEALER) if name not in self.parties), None)
        self.ideal = me.stand_ins is not None and me.stand_ins.covers("shared")
        # Where a party could have several peers, each pair must count its own steps.
        alone = len(me.roles) == 2 + (self.dealer is not None)
        self._suffix = "" if alone else f" ({', '.join(self.parties)})"

    @abstractmethod
    async def set_up(self) -> None: ...

    @abstractmethod
    async def gate_masks(self, sizes: tuple[int, int]) -> GateMasks:
        """Masks for `sizes[i]` bytes of gates whose x is party i's."""

    @abstractmethod
    async def product(self, x: Array, y: Array, terms: Terms) -> Array:
        """A share of the sum of the terms, given this party's x (b, m, n) and y (b, n, p).

        A link that `reads_digits` takes those of x. Any other takes what `ring.to_limbs` does.
        """

    def step(self, name: str) -> AbstractContextManager[None]:
        return self.me.step(name + self._suffix)

    async def send(self, arrays: list[Array]) -> None:
        if arrays:
            await self.me.send(self.peer, Masked(arrays))

    async def receive(self, layouts: list[Layout], sender: str | None = None) -> list[Array]:
        if not layouts:
            return []
        sender = sender or self.peer
        arrays = (await self.me.receive(sender, Masked)).arrays
        if (found := [(array.shape, array.dtype) for array in arrays]) != layouts:
            raise PeerError(f"{sender} sent arrays of {found} where {layouts} were due")
        return arrays

    def chunks(self, chunks: Iterable[T]) -> Iterator[T]:
        """Go through the chunks of one operation, showing progress if there are several."""
        listed = list(chunks)
        if len(listed) <= 1:
            yield from listed
            return
        with self.me.progress("chunks", len(listed)) as advance:
            for chunk in listed:
                yield chunk
                advance(1)
