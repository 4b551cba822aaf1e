"""The two moves that every protocol here is made of.

The evaluator, who has the ciphertexts, lends masked values to the key holder, who decrypts them.
The key holder answers with fresh encryptions of something that it worked out from those. Masks
are statistical and never wrap modulo n, so they are short, and many values share a ciphertext.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from whosaw.primitives.chunks import runs
from whosaw.primitives.paillier import Encrypted, PaillierKey
from whosaw.primitives.paillier._groups import Group
from whosaw.primitives.paillier._kernels import Big
from whosaw.primitives.paillier._layout import SLACK, Layout, draw_masks
from whosaw.primitives.paillier._packed import Packed
from whosaw.primitives.paillier._plain import Objects, Range, Shape, flat, objects
from whosaw.primitives.paillier._raw import encrypt_mod_n
from whosaw.runtime.errors import PeerError, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random

CHUNK = 2048
"""Values in one message."""
STAND_IN = "encrypted"


class Lent(Message):
    masked: Encrypted


class Answer(Message):
    sealed: Encrypted


@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    """Integers within public bounds, a ciphertext for each."""

    group: Group
    elements: Objects
    bounds: Range
    foreign: bool

    @classmethod
    def of(cls, array: Encrypted) -> Self:
        packed = array._packed
        return cls(packed.group, packed.elements, array._bounds, packed.foreign)

    @property
    def shape(self) -> Shape:
        return self.elements.shape

    def holding(self, elements: Sequence[Big], shape: Shape, bounds: Range) -> Self:
        return replace(self, elements=objects(elements, shape), bounds=bounds)

    def encrypted(self, scale: int = 1, unit: int = 1) -> Encrypted:
        layout = check_fits(self.group, self.bounds)
        packed = Packed(self.group, layout, self.shape, self.elements, foreign=self.foreign)
        return Encrypted(packed, self.bounds, self.bounds, scale, unit)


def check_fits(group: Group, bounds: Range) -> Layout:
    """The layout of results, which leaves room to mask them again."""
    layout = Layout.undeclared(group.bits)
    if not layout.room.holds(bounds):
        raise OverflowError(
            f"values of up to {bounds.magnitude.bit_length()} bits and their masks do not fit a "
            f"key of {group.bits} bits; state closer bounds with `within`"
        )
    return layout


def bounded(array: Any) -> Encrypted:
    if not isinstance(array, Encrypted):
        raise TypeError(f"expected an Encrypted, not {type(array).__name__}")
    if array._packed.layout.modular:
        raise ValueError("an array modulo n has no bounds to mask; use hazmat.assume_within")
    return array


class Link:
    """One end of the channel between the evaluator and the key holder."""

    def __init__(self, me: Party, evaluator: str, holder: str) -> None:
        if evaluator == holder:
            raise ProtocolError(f"{me.name} cannot both hold the ciphertexts and help with them")
        self.me, self.parties = me, (evaluator, holder)
        self.peer = holder if me.name == evaluator else evaluator
        self.ideal = me.stand_ins is not None and me.stand_ins.covers(STAND_IN)

    def step(self, name: str) -> AbstractContextManager[None]:
        """Where a party could have several peers, each pair must count its own steps."""
        suffix = f" ({', '.join(self.parties)})" if len(self.me.roles) > 2 else ""
        return self.me.step(name + suffix)

    def runs(self, label: str, count: int, size: int = 0) -> Iterator[slice]:
        return runs(self.me, label, count, size or CHUNK)

    async def _trusted(self, given: Any, sizes: Sequence[int]) -> Any:
        """The evaluator gives a function of the private key, and gets its result.

        The two parties together can decrypt the operands in any case.
        """
        assert self.me.stand_ins is not None
        evaluator, holder = self.parties

        def function(inputs: Mapping[str, Any], _: Random) -> dict[str, Any]:
            return {evaluator: inputs[evaluator](inputs[holder])}

        return await self.me.stand_ins.compute(
            self.me, STAND_IN, self.parties, given, function, sizes=list(sizes)
        )


class Evaluator(Link):
    def __init__(self, me: Party, holder: str) -> None:
        super().__init__(me, me.name, holder)

    async def lend(self, cells: Cells, *, zeros: int = 0) -> Objects:
        """Give the key holder the values less masks, and keep the masks.

        `zeros` is how many low bits of every value are publicly known to be 0.
        """
        check_fits(cells.group, cells.bounds)
        size = 1 << max(1, cells.bounds.span.bit_length() - zeros) + SLACK
        room = Range(cells.bounds.low - (size - 1 << zeros), cells.bounds.high)
        elements, masks = cells.elements.reshape(-1), np.empty(cells.elements.size, object)
        for run in self.runs("masking", len(elements)):
            masks[run] = draw_masks(size, elements[run].shape, self.me.random) << zeros
            masked = await self.me.compute(_packed, cells, elements[run], masks[run], room)
            await self.me.send(self.peer, Lent(masked))
        return masks.reshape(cells.shape)

    async def split(self, array: Encrypted) -> Objects:
        """`lend` for an array of any packing."""
        if not array.size:
            return np.empty(array.shape, object)
        if array._packed.layout.bare:
            return await self.lend(Cells.of(array))
        masked, kept = await self.me.compute(array.into_shares)
        await self.me.send(self.peer, Lent(masked))
        return kept

    async def answers(self, group: Group, run: slice) -> list[Big]:
        sealed = (await self.me.receive(self.peer, Answer)).sealed
        due = (run.stop - run.start,)
        if sealed.key.n != group.n or not sealed.shape == sealed._packed.elements.shape == due:
            raise PeerError(f"{self.peer} did not answer with {due[0]} ciphertexts under its key")
        return flat(sealed._packed.elements)

    async def unmasked(self, like: Cells, masks: Objects) -> Cells:
        """The values of which the key holder encrypts one share, and `masks` are the other."""
        group, kept = like.group, flat(masks)
        elements: list[Big] = []
        for run in self.runs("unmasking", masks.size):
            elements += group.add(await self.answers(group, run), group.embed(kept[run]))
        return like.holding(elements, masks.shape, like.bounds)

    async def specified(
        self, specification: Callable[..., Any], operands: Sequence[Cells], bounds: Range
    ) -> Cells:
        """An audit's stand-in. Its result has no noise, so that if the protocol sends it without
        re-randomising, the audit sees at least what the real noise would give away."""

        def result(key: PaillierKey) -> Cells:
            values = (np.asarray(key.decrypt(x.encrypted()), object) for x in operands)
            plain = np.asarray(specification(*values), object)
            return operands[0].holding(operands[0].group.embed(flat(plain)), plain.shape, bounds)

        sizes = [size for x in operands for size in (*x.shape, *x.bounds)]
        cells: Cells = await self._trusted(result, sizes)
        return cells


class Holder(Link):
    def __init__(self, me: Party, evaluator: str, key: PaillierKey) -> None:
        if not isinstance(key, PaillierKey):
            raise TypeError(f"the key holder needs its PaillierKey, not {type(key).__name__}")
        super().__init__(me, evaluator, me.name)
        self._key = key

    async def borrow(self, shape: Shape) -> Objects:
        """What the evaluator lends."""
        values: list[int] = []
        while (due := math.prod(shape) - len(values)) > 0:
            masked = (await self.me.receive(self.peer, Lent)).masked
            if masked.key.n != self._key.n:
                raise PeerError(f"{self.peer} computes under a key that is not {self.me.name}'s")
            if not 0 < masked.size <= due:
                raise PeerError(f"{self.peer} sent {masked.size} values where {due} were due")
            values += flat(np.asarray(await self.me.compute(self._key.decrypt, masked), object))
        return objects(values, shape)

    async def answer(self, values: Objects) -> None:
        sealed = await self.me.compute(encrypt_mod_n, self._key, values)
        await self.me.send(self.peer, Answer(sealed))

    async def answer_all(self, values: Objects) -> None:
        line = values.reshape(-1)
        for run in self.runs("encrypting", len(line)):
            await self.answer(line[run])

    async def specified(self) -> None:
        await self._trusted(self._key, ())


def _packed(cells: Cells, elements: Objects, masks: Objects, room: Range) -> Encrypted:
    """Shifting a ciphertext by a slot costs far less than blinding and decrypting it alone."""
    group, width = cells.group, room.span.bit_length()
    slots = min(len(elements), (group.bits - 1) // max(width, room.magnitude.bit_length()))
    layout = Layout(room, group.bits - 1)
    if slots > 1:
        layout = Layout(room, width, slots)
        padded = [*elements, *group.embed([0] * (-len(elements) % slots))]
        rows = objects(padded, (len(padded) // slots, slots)).T
        shifts = objects((1 << width * slot for slot in range(slots)), (1, slots))
        elements = objects(group.combine(shifts, rows), rows.shape[1:])
    packed = Packed(group, layout, masks.shape, elements, foreign=cells.foreign)
    return Encrypted(packed.plus_plain(-masks), room, room)
