"""Two parties that compute on shared arrays, and how values get into those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whosaw.primitives.shared import ring
from whosaw.primitives.shared.array import Shared
from whosaw.primitives.shared.dealer import DealerLink
from whosaw.primitives.shared.link import Link
from whosaw.primitives.shared.local import Public
from whosaw.primitives.shared.secret import Secret, needed, roomy
from whosaw.primitives.shared.shares import Bounds, Kind, Share, Shares, as_array
from whosaw.primitives.shared.transfers import TransferLink
from whosaw.runtime.errors import PeerError, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.world import DEALER


class Announcement(Message):
    shape: tuple[int, ...]
    kind: tuple[int, int, int, bool]


async def pair(me: Party, peer: str | None = None, *, megabits: float | None = None) -> "Pair":
    """Get ready to compute with `peer`: by default, the one other party in this party's role.

    Correlated randomness comes from the scenario's dealer, or without one from oblivious transfer.
    Given the link's speed in `megabits` a second, a product goes by Paillier where that is quicker.
    """
    if megabits is not None and not megabits > 0:
        raise ProtocolError(f"the link's speed must be above 0 megabits, not {megabits}")
    if peer is None:
        others = [name for name in me.parties(me.role) if name != me.name]
        if len(others) != 1:
            raise ProtocolError(f"name the peer: {len(others)} other parties play {me.role!r}")
        peer = others[0]
    dealt = set(me.parties(DEALER)) - {me.name, peer}
    link = DealerLink(me, peer) if dealt else TransferLink(me, peer)
    if not link.ideal:
        await link.set_up()
        if megabits and not dealt:  # Paillier is slow to import
            from whosaw.primitives.paillier import paillier_key
            from whosaw.primitives.shared.packed import PackedProducts

            link.packed = PackedProducts(link, await paillier_key(me), megabits)
    return Pair(link)


class Pair:
    """Makes shared arrays. Concurrent steps may use one pair, and one array."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.parties, self.peer = link.parties, link.peer
        self._zero = Shared(Secret(link, 0, 64, 0, 0, 0))

    async def input(
        self, owner: str, values: Any = None, *, bounds: Bounds, fraction: int = 0
    ) -> Shared:
        """Share the owner's values, rounded as `plain.fixed` does. Their shape becomes public.

        Other parties' `values` are ignored. An owner outside the pair calls `send_input`.
        """
        link, kind = self._link, Kind.of(bounds, fraction)
        if owner == link.me.name:
            return await self._announce(values, kind)
        if owner == self.peer:
            return await self._expect(kind)
        share = (await link.me.receive(owner, Shares)).share
        _agree(owner, share.kind, kind)
        return self.join(share)

    async def inputs(self, values: Any, *, bounds: Bounds, fraction: int = 0) -> list[Shared]:
        """Each of the two shares its own values. The results are in the order of `parties`."""
        kind = Kind.of(bounds, fraction)
        both = [await self._announce(values, kind), await self._expect(kind)]
        return both[::-1] if self._link.index else both

    def join(self, share: Share) -> Shared:
        """The array of which this party has one share and its peer the other."""
        return self._array(share.values, share.width, share.kind)

    def from_residues(
        self, residues: Any, *, bits: int, bounds: Bounds, fraction: int = 0
    ) -> Shared:
        """The array whose units are the two parties' integers added modulo 2^bits.

        The caller vouches for the bounds. With `bits=1` these are XOR shares.
        """
        kind, array = Kind.of(bounds, fraction), as_array(residues)
        if array.dtype.kind not in "biuO":
            raise ProtocolError(f"residues must be integers, not {array.dtype}")
        if bits < (least := needed(kind.low, kind.high)):
            raise ProtocolError(f"values from {kind} need a ring of {least} bits, not {bits}")
        return self._array(array.copy(), min(bits, roomy(kind.low, kind.high)), kind)

    def constant(self, values: Public) -> Shared:
        return self._zero._lift(values)

    def stack(self, arrays: Sequence[Public], axis: int = 0) -> Shared:
        return self._zero._joined(lambda parts: np.stack(parts, axis), arrays)

    def concatenate(self, arrays: Sequence[Public], axis: int = 0) -> Shared:
        return self._zero._joined(lambda parts: np.concatenate(parts, axis), arrays)

    async def where(self, condition: Shared, if_true: Public, if_false: Public) -> Shared:
        return await condition.select(if_true, if_false)

    async def _announce(self, values: Any, kind: Kind) -> Shared:
        """The owner's share is the value itself, so only the shape need be sent."""
        units = kind.encode(values)
        await self._link.me.send(self.peer, Announcement(units.shape, kind))
        return self._array(units, kind.width, kind, self._link.index)

    async def _expect(self, kind: Kind) -> Shared:
        announced = await self._link.me.receive(self.peer, Announcement)
        _agree(self.peer, Kind(*announced.kind), kind)
        zeros = np.zeros(announced.shape, ring.dtype(kind.width))
        return self._array(zeros, kind.width, kind, 1 - self._link.index)

    def _array(self, data: ring.Array, width: int, kind: Kind, holder: int | None = None) -> Shared:
        units = Secret(self._link, data, width, kind.low, kind.high, holder)
        return Shared(units, kind.fraction, kind.boolean)


def _agree(owner: str, theirs: Kind, ours: Kind) -> None:
    if theirs != ours:
        raise PeerError(f"{owner} shared values from {theirs}, where {ours} was expected")
