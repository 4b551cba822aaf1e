"""The messages of the scheme: dealing, reducing the degree, and opening."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from whosaw.primitives.chunks import runs
from whosaw.primitives.shamir._array import ShamirShared
from whosaw.primitives.shamir._field import WORD_BITS, Array, field_of, is_size
from whosaw.primitives.shamir._wire import Form, Points, Residues
from whosaw.primitives.shared.secret import MAX_BITS
from whosaw.primitives.shared.shares import Bounds, Kind
from whosaw.runtime.errors import PeerError, ProtocolError, unknown
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Modular

CHUNK = 1 << 17
"""Values in one message."""


class Shamir:
    """Shares arrays among `members`, by default the parties in this party's role.

    No `threshold` members learn anything together. By default that is the most for which products
    work, just under half. A result's bounds must span less than about 2^`bits`.
    """

    def __init__(
        self,
        me: Party,
        members: Sequence[str] | None = None,
        *,
        threshold: int | None = None,
        bits: int = WORD_BITS,
    ) -> None:
        self._me = me
        self.members = self._known(me.parties(me.role) if members is None else members)
        count = len(self.members)
        self.threshold = max(1, (count - 1) // 2) if threshold is None else threshold
        if not (isinstance(self.threshold, int) and 0 < self.threshold < count):
            raise ProtocolError(
                f"the threshold must be at least 1 and under the count of members, {count}, "
                f"not {self.threshold!r}"
            )
        if not is_size(bits):
            raise ProtocolError(f"the field has {WORD_BITS} or 65 to {MAX_BITS} bits, not {bits!r}")
        self._field = field_of(bits)

    async def input(
        self, owner: str, values: Any = None, *, bounds: Bounds, fraction: int = 0
    ) -> ShamirShared:
        """Share the owner's values, whose shape becomes public. Others' `values` are ignored.

        An owner that is not a member calls `send_input`.
        """
        kind = self._kind(bounds, fraction)
        if self._me.name not in self.members:
            raise ProtocolError(f"{self._me.name} is not a member: it gives values by `send_input`")
        return await (
            self._deal(values, kind) if owner == self._me.name else self._get(owner, kind)
        )

    async def inputs(self, values: Any, *, bounds: Bounds, fraction: int = 0) -> list[ShamirShared]:
        """Every member shares its own values. The results are in the order of `members`."""
        own = await self.input(self._me.name, values, bounds=bounds, fraction=fraction)
        return [
            own if name == self._me.name else await self._get(name, own._kind)
            for name in self.members
        ]

    async def send_input(self, values: Any, *, bounds: Bounds, fraction: int = 0) -> None:
        """At a party that is not a member, while the members call `input` with its name."""
        await self._deal(values, self._kind(bounds, fraction))

    async def receive_output(self) -> Any:
        """At a party that is not a member, while the members `open` an array to it."""
        return await self._joined({})

    async def _deal(self, values: Any, kind: Kind) -> ShamirShared:
        secrets = self._field.reduce(kind.encode(values))
        for name in self.members:
            if name != self._me.name:
                await self._me.send(name, self._form(secrets.shape, kind))
        line, own = secrets.reshape(-1), np.zeros(secrets.size, secrets.dtype)
        for run in self._runs("sharing", len(line)):
            own[run] = await self._spread(line[run])
        return ShamirShared(self, own.reshape(secrets.shape), kind)

    async def _spread(self, secrets: Array) -> Array | int:
        """Send each other member its share, and return this party's, if it has one."""
        me, count = self._me, len(self.members)
        points = await me.compute(self._field.deal, secrets, self.threshold, count, me.random)
        shares = dict(zip(self.members, points, strict=True))
        for name in self.members:
            if name != me.name:
                await self._send(name, shares[name])
        return shares.get(me.name, 0)

    async def _get(self, owner: str, kind: Kind | None) -> ShamirShared:
        form = await self._me.receive(owner, Form)
        if (form.members, form.threshold) != (self.members, self.threshold):
            raise PeerError(f"{owner} shares among other members, or with another threshold")
        if kind not in (None, found := Kind(*form.kind)):
            raise PeerError(f"{owner} shared values from {found}, where {kind} was expected")
        size = math.prod(form.shape)
        parts = [await self._receive(owner, run) for run in self._runs("receiving", size)]
        return ShamirShared(self, np.concatenate(parts).reshape(form.shape), found)

    async def _reduced(self, products: Array) -> Array:
        """Shares of degree t, from shares of degree 2t."""
        me, dealers = self._me, self.members[: 2 * self.threshold + 1]
        places, line = range(1, len(dealers) + 1), products.reshape(-1)
        if me.stand_ins is not None and me.stand_ins.covers("shamir"):
            # Any t + 1 members know the operands already, and fewer cannot break this.
            given, sizes = Modular(line, self._field.prime), [len(line)]
            fresh = await me.stand_ins.compute(
                me, "shamir", self.members, given, self._ideally_reduced, sizes=sizes
            )
            return np.reshape(fresh.values, products.shape)
        parts = []
        for run in self._runs("multiplying", len(line)):
            own = np.asarray(await self._spread(line[run]) if me.name in dealers else 0)
            pieces = [
                own if name == me.name else await self._receive(name, run) for name in dealers
            ]
            parts.append(await me.compute(self._field.interpolate, places, pieces))
        return np.concatenate(parts).reshape(products.shape)

    def _ideally_reduced(self, given: Mapping[str, Modular], hidden: Random) -> dict[str, Modular]:
        field, count = self._field, len(self.members)
        products = field.interpolate(range(1, count + 1), [given[m].values for m in self.members])
        points = field.deal(products, self.threshold, count, hidden)
        return {m: Modular(p, field.prime) for m, p in zip(self.members, points, strict=True)}

    async def _open(self, x: ShamirShared, to: str | Sequence[str] | None) -> Any:
        me, line = self._me, x._points.reshape(-1)
        receivers = self.members if to is None else self._known([to] if isinstance(to, str) else to)
        for name in receivers:
            if name != me.name and me.name in self._quorum(name):
                await me.send(name, self._form(x.shape, x._kind))
                for run in self._runs("opening", len(line)):
                    await self._send(name, line[run])
        return await self._joined({me.name: x}) if me.name in receivers else None

    async def _joined(self, own: Mapping[str, ShamirShared]) -> Any:
        me, field, quorum = self._me, self._field, self._quorum(self._me.name)
        shares = [own[name] if name in own else await self._get(name, None) for name in quorum]
        kind, shape = shares[0]._kind, shares[0].shape
        for name, share in zip(quorum, shares, strict=True):
            if (share._kind, share.shape) != (kind, shape):
                raise PeerError(f"{quorum[0]} and {name} are opening different arrays")
        places = [self.members.index(name) + 1 for name in quorum]
        residues = await me.compute(field.interpolate, places, [x._points for x in shares])
        above = field.add(residues, field.reduce(-kind.low))
        if int(above.max(initial=0)) > kind.high - kind.low:
            raise PeerError("an opened value is outside its bounds: the members' calls differ")
        wide = max(-kind.low, kind.high, kind.high - kind.low) >> 63
        dtype = object if wide else np.int64
        values = kind.decode(np.asarray(above.astype(dtype) + kind.low, dtype))
        me.note("opened", values)
        return values

    def _quorum(self, receiver: str) -> list[str]:
        """The t + 1 members whose shares a party uses. Starting at itself spreads the load."""
        start = self.members.index(receiver) if receiver in self.members else 0
        return list((self.members * 2)[start : start + self.threshold + 1])

    async def _send(self, peer: str, points: Array) -> None:
        await self._me.send(peer, Points(Residues(points, self._field.bits)))

    async def _receive(self, peer: str, run: slice) -> Array:
        got = (await self._me.receive(peer, Points)).residues
        found, due = (len(got.values), got.bits), (run.stop - run.start, self._field.bits)
        if found != due:
            text = "{} sent {} shares of {} bits, where {} of {} bits were due"
            raise PeerError(text.format(peer, *found, *due))
        return got.values

    def _runs(self, label: str, count: int) -> Iterator[slice]:
        yield from runs(self._me, label, count, CHUNK) if count else [slice(0, 0)]

    def _form(self, shape: tuple[int, ...], kind: Kind) -> Form:
        return Form(self.members, self.threshold, shape, kind)

    def _kind(self, bounds: Bounds, fraction: int) -> Kind:
        return self._fitting(Kind.of(bounds, fraction))

    def _fitting(self, kind: Kind) -> Kind:
        if (span := kind.high - kind.low) >= self._field.prime:
            raise ProtocolError(
                f"the values could span {span.bit_length()} bits, past the bound of this field; "
                f"give Shamir more than its bits={self._field.bits}"
            )
        return kind

    def _known(self, names: Sequence[str]) -> tuple[str, ...]:
        for name in names:
            if name not in self._me.roles:
                raise ProtocolError(unknown("party", name, self._me.roles))
        if len(set(names)) < len(names):
            raise ProtocolError(f"a party is named twice in {list(names)}")
        return tuple(names)
