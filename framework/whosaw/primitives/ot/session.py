"""Random oblivious transfers between two parties, in both directions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from whosaw.primitives.chunks import runs
from whosaw.primitives.ot.base import BaseOfferer, base_choose
from whosaw.primitives.ot.extension import SECURITY, Chooser, Offerer, new_keys
from whosaw.runtime.errors import PeerError, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random

BATCH = 1 << 20
"""Transfers in one message, which takes 16 bytes for each."""

_NO_CHOICES = np.zeros(0, np.bool_)


class Points(Message):
    points: list[bytes]


class Columns(Message):
    nonce: bytes
    columns: NDArray[np.uint64]


class Keys(NamedTuple):
    """The keys that this party chose, and both keys of each transfer that it offered."""

    chosen: NDArray[Any]
    zero: NDArray[Any]
    one: NDArray[Any]


def in_order(me: Party, peer: str) -> tuple[str, str]:
    """This party and its peer, in an order on which they agree."""
    if peer == me.name or peer not in me.roles:
        raise ProtocolError(f"the peer must be another party, not {peer!r}")
    first, second = (name for name in me.roles if name in (me.name, peer))
    return first, second


@contextmanager
def blaming(peer: str) -> Iterator[None]:
    """Name the sender of whatever a kernel refuses."""
    try:
        yield
    except ValueError as error:
        raise PeerError(f"{peer} sent {error}") from None


async def oblivious_transfer(me: Party, peer: str) -> "ObliviousTransfer":
    """Run the base transfers with `peer`, which makes the same call."""
    transfer = ObliviousTransfer(me, peer)
    if not _replaced(me, "ot"):
        with me.step(f"base transfers of {' and '.join(transfer.parties)}"):
            await transfer._set_up()
    return transfer


class ObliviousTransfer:
    """The offerer gets two random keys, and the chooser the one that its bit picks.

    Calls use the current step, so concurrent steps may share one object.
    """

    _chooser: Chooser
    _offerer: Offerer

    def __init__(self, me: Party, peer: str) -> None:
        self.me, self.peer, self.parties = me, peer, in_order(me, peer)

    async def choose(self, choices: ArrayLike) -> NDArray[np.uint64]:
        """One key of two uint64 for each bit, while the peer calls `offer`."""
        return (await self.exchange(choices, 0)).chosen

    async def offer(self, count: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
        """The keys for choice 0 and for choice 1, while the peer calls `choose`."""
        return (await self.exchange(_NO_CHOICES, count))[1:]

    async def exchange(self, choices: ArrayLike, offers: int, *, size: int = 16) -> Keys:
        """Choose and offer in one round. Keys have `size` bytes: 1, 2, 4, 8 or 16."""
        if size not in (1, 2, 4, 8, 16):
            raise ProtocolError(f"a key has 1, 2, 4, 8 or 16 bytes, not {size}")
        me, bits = self.me, np.asarray(choices, np.bool_).reshape(-1)
        if _replaced(me, "ot"):
            return await self._stand_in("ot", bits, size)
        total = max(len(bits), offers)
        if total <= BATCH:
            return await self._batch(bits, offers, size)
        keys = Keys(new_keys(len(bits), size), new_keys(offers, size), new_keys(offers, size))
        for here in runs(me, "transfers", total, BATCH):
            batch = await self._batch(bits[here], len(keys.zero[here]), size)
            for whole, part in zip(keys, batch, strict=True):
                whole[here] = part
        return keys

    async def wide_chooser(self, width: int) -> Chooser:
        """A new extension with rows of `width` bits, a multiple of 64, for code words."""
        zero, one = await self.offer(_checked(width))
        return Chooser(_listed(zero), _listed(one))

    async def wide_offerer(self, width: int) -> Offerer:
        """The other end of the peer's `wide_chooser`."""
        secret = self.me.random.bits(_checked(width))
        return Offerer(secret, _listed(await self.choose(secret)))

    async def _batch(self, bits: NDArray[np.bool_], offers: int, size: int) -> Keys:
        me = self.me
        chosen = zero = one = new_keys(0, size)
        if len(bits):
            nonce = me.random.bytes(16)
            columns, chosen = self._chooser.keys(nonce, bits, size)
            await me.send(self.peer, Columns(nonce, columns))
        if offers:
            message = await me.receive(self.peer, Columns)
            with blaming(self.peer):
                zero, one = self._offerer.keys(message.nonce, message.columns, offers, size)
        me.note("keys", [chosen, zero, one])
        return Keys(chosen, zero, one)

    async def _set_up(self) -> None:
        """Public-key transfers seed one direction, and that direction seeds the other."""
        if self.me.name == self.parties[0]:
            self._chooser = Chooser(*await self._base_offer())
            self._offerer = await self.wide_offerer(SECURITY)
        else:
            secret = self.me.random.bits(SECURITY)
            self._offerer = Offerer(secret, await self._base_choose(secret))
            self._chooser = await self.wide_chooser(SECURITY)

    async def _base_offer(self) -> tuple[list[bytes], list[bytes]]:
        me = self.me
        if _replaced(me, "base-ot"):
            keys = await self._stand_in("base-ot", _NO_CHOICES, 16)
            return _listed(keys.zero), _listed(keys.one)
        base = BaseOfferer(me.random)
        await me.send(self.peer, Points([base.point]))
        answers = await self._points(SECURITY)
        with blaming(self.peer):
            return await me.compute(base.keys, answers)

    async def _base_choose(self, secret: NDArray[np.bool_]) -> list[bytes]:
        me = self.me
        if _replaced(me, "base-ot"):
            return _listed((await self._stand_in("base-ot", secret, 16)).chosen)
        (point,) = await self._points(1)
        with blaming(self.peer):
            answers, keys = await me.compute(base_choose, point, secret, me.random)
        await me.send(self.peer, Points(answers))
        return keys

    async def _stand_in(self, name: str, bits: NDArray[np.bool_], size: int) -> Keys:
        me, ideal = self.me, partial(_ideal, size=size)
        assert me.stand_ins is not None
        keys = await me.stand_ins.compute(
            me, name, self.parties, bits, ideal, broken_by=[self.parties], sizes=len(bits)
        )
        return Keys(*keys)

    async def _points(self, count: int) -> list[bytes]:
        points = (await self.me.receive(self.peer, Points)).points
        if len(points) != count:
            raise PeerError(f"{self.peer} sent {len(points)} points, not {count}")
        return points


def _checked(width: int) -> int:
    if width < SECURITY or width % 64:
        raise ProtocolError(f"a row has at least {SECURITY} bits, in words of 64, not {width}")
    return width


def _replaced(me: Party, name: str) -> bool:
    return me.stand_ins is not None and me.stand_ins.covers(name)


def _listed(keys: NDArray[np.uint64]) -> list[bytes]:
    return [key.tobytes() for key in keys]


def _ideal(choices: Mapping[str, NDArray[np.bool_]], hidden: Random, size: int) -> dict[str, Any]:
    offered, chosen = {}, {}
    for name, bits in choices.items():
        like = new_keys(len(bits), size)
        zero, one = offered[name] = hidden.words((2, *like.shape), like.dtype)
        chosen[name] = np.where(bits[:, None], one, zero)
    first, second = choices
    return {first: [chosen[first], *offered[second]], second: [chosen[second], *offered[first]]}
