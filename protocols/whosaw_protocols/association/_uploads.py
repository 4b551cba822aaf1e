"""An owner's one upload, and how the clouds pool the uploads without answering any owner.

The baskets are a matrix of bits with a row for each item. The first cloud's XOR share of it is
the expansion of a seed, and the second cloud's share is the rest.

With pruning an owner first shuffles its rows by b∘a, where the first cloud can expand a from its
seed and the second b. The clouds draw a common relabelling in two such halves, and work out where
each owner put each label. Those places are uniform whatever the relabelling is, so neither cloud
learns which item a label stands for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from whosaw import Array, BadInput, BasketList, Message, Party, PeerError, Random
from whosaw.primitives import Pair, Share, Shared, count_together, split
from whosaw_protocols.association._apriori import Itemset
from whosaw_protocols.association._job import MAX_DENOMINATOR, Thresholds

Places = NDArray[np.integer[Any]]
Packed = NDArray[np.uint8]

MAX_CELLS = 1 << 35
"""Items times baskets in one upload, which the second cloud keeps in 4 GiB."""
_PART = 1 << 22  # bytes


class Upload(Message):
    baskets: int
    seed: bytes
    counts: Share
    thresholds: Share | None
    """The numerator and the denominator of each, from the owner who holds them."""


class Rows(Message):
    packed: Annotated[Packed, Array("uint8", (None, None))]


class Orders(Message):
    orders: Annotated[Places, Array("uint32", (None, None))]


async def upload(me: Party, held: BasketList, thresholds: Thresholds | None) -> Places:
    """Send both clouds their shares. Returns the item that this owner put in each row."""
    clouds, items, baskets = me.parties("cloud"), len(held.items), len(held)
    if items * baskets > MAX_CELLS:
        cause = f"{baskets:,} baskets by {items:,} items is over the limit of {MAX_CELLS:,} cells"
        raise BadInput(f'{cause}; list fewer items, and set `unknown` to "skip"')
    seeds = [me.random.bytes(32) for _ in clouds]
    first, second = (_half_of_shuffle(seed, me) for seed in seeds)
    order = second[first]
    counts = split(me, held.counts()[order], bounds=(0, baskets))
    terms: Sequence[Share | None] = (None, None)
    if thresholds is not None:
        ratios = [threshold.as_integer_ratio() for threshold in thresholds]
        terms = split(me, ratios, bounds=(0, MAX_DENOMINATOR))
    for cloud, *parts in zip(clouds, seeds, counts, terms, strict=True):
        await me.send(cloud, Upload(baskets, *parts))  # type: ignore[arg-type]

    width = _width(baskets)
    cells = np.sort(np.argsort(order)[held.item] * 8 * width + held.basket)
    for rows in _parts(items, baskets):
        masked = _mask(seeds[0], rows, baskets)
        start, stop = (8 * width * row for row in (rows.start, rows.stop))
        ones = cells[slice(*cells.searchsorted([start, stop]))] - start
        np.bitwise_xor.at(masked.reshape(-1), ones >> 3, (128 >> (ones & 7)).astype(np.uint8))
        await me.send(clouds[1], Rows(masked))
    return order


@dataclass(frozen=True)
class Pool:
    """One cloud's share of all the baskets, by the labels under which the clouds know items."""

    two: Pair
    uploads: dict[str, Upload]
    parts: dict[str, list[Packed]]
    """Each owner's rows. The first cloud has none, and expands those that it needs."""
    rows: dict[str, Places]
    """For each owner, the row that it gave each label."""

    @property
    def baskets(self) -> int:
        return sum(upload.baskets for upload in self.uploads.values())

    def item_counts(self) -> Shared:
        each = [self.two.join(u.counts)[self.rows[owner]] for owner, u in self.uploads.items()]
        return sum(each[1:], each[0])

    async def count(self, itemsets: Sequence[Itemset]) -> Shared:
        """How many baskets hold each itemset. Only the items that occur in one are unpacked."""
        labels = sorted({label for itemset in itemsets for label in itemset})
        row = {label: at for at, label in enumerate(labels)}
        own = np.hstack([self._unpacked(owner, self.rows[owner][labels]) for owner in self.rows])
        bits = self.two.from_residues(own, bits=1, bounds=(False, True))
        return await count_together(bits, [[row[label] for label in s] for s in itemsets])

    def _unpacked(self, owner: str, wanted: Places) -> Packed:
        sent, held = self.uploads[owner], self.parts[owner]
        packed = np.empty((len(wanted), _width(sent.baskets)), np.uint8)
        for number, rows in enumerate(_parts(len(self.rows[owner]), sent.baskets)):
            if (here := (rows.start <= wanted) & (wanted < rows.stop)).any():
                part = held[number] if held else _mask(sent.seed, rows, sent.baskets)
                packed[here] = part[wanted[here] - rows.start]
        return np.unpackbits(packed, axis=1, count=sent.baskets)


async def gather(me: Party, two: Pair) -> Pool:
    """Take every owner's upload, and line their items up."""
    items, uploads, parts = len(me.params.items), {}, {}
    with me.step("upload"):
        for owner in me.parties("owner"):
            sent = uploads[owner] = await me.receive(owner, Upload)
            if (
                not 0 <= sent.baskets * items <= MAX_CELLS
                or sent.counts.values.shape != (items,)
                or (sent.thresholds is None) == (owner == me.params.thresholds_from)
            ):
                raise PeerError(f"{owner} sent an upload that is not for this job")
            due = _parts(items, sent.baskets) if me.name == two.parties[1] else []
            parts[owner] = [await _receive_rows(me, owner, rows, sent.baskets) for rows in due]
    halves = np.array([_half_of_shuffle(sent.seed, me) for sent in uploads.values()])
    with me.step("relabel"):
        rows = await _line_up(me, two, halves) if me.params.prune else halves
    return Pool(two, uploads, parts, dict(zip(uploads, rows, strict=True)))


async def _line_up(me: Party, two: Pair, halves: Places) -> Places:
    """(b_i∘a_i)⁻¹∘b∘a for each owner i. Each message is masked by the sender's a_i or b_i."""
    undo, own = np.argsort(halves, axis=1).astype(np.uint32), me.random.permutation(halves.shape[1])

    async def receive() -> Places:
        orders = (await me.receive(two.peer, Orders)).orders
        if orders.shape != undo.shape or (np.sort(orders, axis=1) != np.arange(len(own))).any():
            raise PeerError(f"{two.peer} did not send a permutation for each owner")
        return orders

    if me.name == two.parties[1]:
        await me.send(two.peer, Orders(undo[:, own]))
        return await receive()
    rows = np.take_along_axis(undo, (await receive())[:, own], axis=1)
    await me.send(two.peer, Orders(rows))
    return rows


async def _receive_rows(me: Party, owner: str, rows: range, baskets: int) -> Packed:
    packed = (await me.receive(owner, Rows)).packed
    if packed.shape != (due := (len(rows), _width(baskets))):
        raise PeerError(f"{owner} sent rows of shape {packed.shape}, not {due}")
    return packed


def _half_of_shuffle(seed: bytes, me: Party) -> Places:
    items = len(me.params.items)
    return Random(seed).fork("shuffle").permutation(items) if me.params.prune else np.arange(items)


def _width(baskets: int) -> int:
    return -(-baskets // 8)


def _parts(items: int, baskets: int) -> list[range]:
    step = max(1, _PART // max(1, _width(baskets)))
    return [range(start, min(start + step, items)) for start in range(0, items, step)]


def _mask(seed: bytes, rows: range, baskets: int) -> Packed:
    return Random(seed).fork(f"rows {rows.start}").words((len(rows), _width(baskets)), np.uint8)
