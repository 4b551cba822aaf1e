"""Ids, and what two parties settle in public before they compare theirs."""

import numbers
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from whosaw.primitives.chunks import spans
from whosaw.primitives.ot.blocks import Permutation, Words
from whosaw.primitives.ot.session import in_order
from whosaw.runtime.errors import BadInput, PeerError, ProtocolError
from whosaw.runtime.messages import Bounded, Message
from whosaw.runtime.party import Party

Id = TypeVar("Id")

MAX_IDS = 1 << 27
MARGIN = 42
"""No protocol here has more than three ways to fail that are as likely as 2^-MARGIN."""

_MESSAGE = 16 << 20
_HASHED_AT_ONCE = 1 << 12
_LONGEST = 64  # bytes; a longer id is first shortened by SHA-256


class Terms(Message):
    size: Annotated[int, Bounded(0, MAX_IDS)]
    party: str
    """The party that the call singles out, if any."""
    salt: bytes


class Rows(Message):
    rows: np.ndarray[Any, Any]


def text_of(id_: object) -> str:
    """An integer is the same id as its decimal text, as it is in a file."""
    if isinstance(id_, str):
        return id_
    if isinstance(id_, int | numbers.Integral):
        number = int(id_)
        return str(number if number.bit_length() < 2000 else Decimal(number))  # past str's limit
    raise BadInput(f"an id is a text or an integer, not a {type(id_).__name__}")


def distinct(ids: Iterable[Id]) -> dict[str, Id]:
    """Each id once, under its text, in an order that a replay will repeat."""
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        raise BadInput(f"expected a collection of ids, not one {type(ids).__name__}")
    if getattr(ids, "ndim", 1) != 1:  # a data frame would give its headings
        raise BadInput("expected one column of ids, not a table")
    listed: list[Any] = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
    texts = listed if set(map(type, listed)) == {str} else list(map(text_of, listed))
    entries: Iterable[tuple[str, Any]] = zip(texts, listed, strict=True)
    if type(ids) in (set, frozenset):
        entries = sorted(entries, key=lambda entry: (isinstance(entry[1], str), entry[1]))
    return dict(entries)


def plain_intersection(ids: Iterable[Id], others: Iterable[Any]) -> list[Id]:
    """The specification: those of `ids` that are among `others`, each once, in their order."""
    theirs = distinct(others)
    return [id_ for text, id_ in distinct(ids).items() if text in theirs]


@dataclass(frozen=True)
class Meeting:
    """One comparison of two sets. All but `me` and `texts` is known to both parties."""

    me: Party
    peer: str
    texts: list[str]
    sizes: dict[str, int]
    """By party, in the scenario's order, with any padding."""
    salt: bytes

    @property
    def size(self) -> int:
        return self.sizes[self.me.name]

    @property
    def peer_size(self) -> int:
        return self.sizes[self.peer]

    def permutation(self, purpose: str) -> Permutation:
        return Permutation(sha256(self.salt + purpose.encode()).digest()[:16])

    async def digests(self) -> Words:
        """128 bits for each id. Random ones, which match nothing, make up the public size."""
        own = await self.me.compute(_hashed, self.texts, self.permutation("ids"))
        return np.concatenate([own, self.me.random.words((self.size - len(own), 2))])

    def replaced(self, name: str) -> bool:
        return self.me.stand_ins is not None and self.me.stand_ins.covers(name)

    async def trusted(
        self,
        name: str,
        given: Any,
        function: Any,
        sizes: Any = None,
        broken_by: Sequence[Collection[str]] = (),
    ) -> Any:
        """Run a stand-in. Its real messages' lengths follow from the sets' sizes and `sizes`."""
        me, parties = self.me, list(self.sizes)
        assert me.stand_ins is not None
        public = [*self.sizes.values(), sizes]
        return await me.stand_ins.compute(
            me, name, parties, given, function, broken_by=[parties, *broken_by], sizes=public
        )

    async def send_rows(self, rows: NDArray[Any]) -> None:
        for here in _pieces(rows):
            await self.me.send(self.peer, Rows(rows[here]))

    async def receive_rows(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        rows = np.empty(shape, dtype)
        for here in _pieces(rows):
            piece = (await self.me.receive(self.peer, Rows)).rows
            found, due = (piece.shape, piece.dtype), (rows[here].shape, rows.dtype)
            if found != due:
                raise PeerError(f"{self.peer} sent rows of {found} where {due} were due")
            rows[here] = piece
        return rows


def step_with(me: Party, peer: str, name: str) -> AbstractContextManager[None]:
    """A party could have several peers, so each pair counts its own steps."""
    return me.step(f"{name} of {' and '.join(in_order(me, peer))}")


async def meet(
    me: Party, peer: str, texts: list[str], party: str | None, pad_to: int | None
) -> Meeting:
    """Exchange sizes, and a salt that makes every hash independent of the ids."""
    parties = in_order(me, peer)
    if party is not None and party not in parties:
        raise ProtocolError(f"expected {parties[0]!r} or {parties[1]!r}, not {party!r}")
    if pad_to is not None and not (isinstance(pad_to, numbers.Integral) and 0 <= pad_to <= MAX_IDS):
        raise ProtocolError(f"`pad_to` is a count from 0 to {MAX_IDS:,}, not {pad_to!r}")
    if len(texts) > (most := MAX_IDS if pad_to is None else pad_to):
        limit = "the limit" if pad_to is None else "`pad_to`"
        raise BadInput(f"the set has more ids than {limit}, {most:,}")
    own = Terms(len(texts) if pad_to is None else int(pad_to), party or "", me.random.bytes(16))
    await me.send(peer, own)
    theirs = await me.receive(peer, Terms)
    if theirs.party != own.party:
        named = [repr(terms.party or None) for terms in (theirs, own)]
        raise PeerError(f"{peer}'s call names the party {named[0]}, and {me.name}'s {named[1]}")
    both = {name: own if name == me.name else theirs for name in parties}
    sizes = {name: terms.size for name, terms in both.items()}
    return Meeting(me, peer, texts, sizes, b"".join(terms.salt for terms in both.values()))


def _pieces(rows: NDArray[Any]) -> list[slice]:
    return spans(len(rows), max(1, _MESSAGE // max(1, rows[:1].nbytes)))


def _hashed(texts: list[str], permutation: Permutation) -> Words:
    """CBC-MAC of each text's length and bytes, all texts in step.

    The key is public, but drawn after the ids are fixed, so two of them collide with a chance near
    2^-128. Nothing relies on this to hide an id.
    """
    digests = np.zeros((len(texts), 2), np.uint64)
    for here in spans(len(texts), _HASHED_AT_ONCE):
        encoded: list[Any] = texts[here]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        if lengths.max() > _LONGEST or not "".join(encoded).isascii():  # or numpy encodes them
            encoded = [text.encode("utf-8", "surrogatepass") for text in encoded]
            lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
            for at in np.flatnonzero(lengths > _LONGEST).tolist():
                encoded[at] = sha256(encoded[at]).digest()
        digests[here, 0], count = lengths, max(1, -(-min(_LONGEST, lengths.max()) // 16))
        blocks = np.array(encoded, f"S{16 * count}").view(np.uint64).reshape(-1, count, 2)
        state = permutation(digests[here])
        for block in range(count):
            chained, going = permutation(state ^ blocks[:, block]), lengths > 16 * block
            state = chained if going.all() else np.where(going[:, None], chained, state)
        digests[here] = state
    return digests
