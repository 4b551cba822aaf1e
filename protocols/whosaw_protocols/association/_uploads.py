"""An owner's one upload, and how the clouds pool the uploads without answering any owner.

The baskets are a matrix of bits with a row for each item. The first cloud's XOR share of it is
the expansion of a seed, and the second cloud's share is the rest.

With pruning an owner first shuffles its rows by b∘a, where the first cloud can expand a from its
seed and the second b. The clouds draw a common relabelling in two such halves, and work out where
each owner put each label. Those places are uniform whatever the relabelling is, so neither cloud
learns which item a label stands for.

An owner adds shares of its own count of each item, and, if it has many baskets for the size of the
catalogue, of each pair. Those are the widest levels of a search, and the clouds then only add.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import comb
from typing import Annotated

import numpy as np

from whosaw import Array, BadInput, BasketList, Message, Party, PeerError, Random
from whosaw.primitives import Pair, Share, Shared, count_together, split
from whosaw_protocols.association._apriori import Itemset
from whosaw_protocols.association._bits import (
    Packed,
    Places,
    bit_rows,
    pair_counts,
    pair_place,
    parts_of,
    row_bytes,
)
from whosaw_protocols.association._job import MAX_DENOMINATOR, Thresholds
from whosaw_protocols.association._prices import counts_own_pairs

MAX_CELLS = 1 << 35
"""Items times baskets in one upload, which the second cloud keeps in 4 GiB."""


class Upload(Message):
    baskets: int
    seed: bytes
    counts: Share
    pairs: Share | None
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
    own: Iterable[Packed] = bit_rows(held, order)
    pairs: Sequence[Share | None] = (None, None)
    terms: Sequence[Share | None] = (None, None)
    if counts_own_pairs(me.params, baskets):
        own = list(own)
        pairs = split(me, await me.compute(pair_counts, np.vstack(own)), bounds=(0, baskets))
    if thresholds is not None:
        ratios = [threshold.as_integer_ratio() for threshold in thresholds]
        terms = split(me, ratios, bounds=(0, MAX_DENOMINATOR))
    for cloud, *parts in zip(clouds, seeds, counts, pairs, terms, strict=True):
        await me.send(cloud, Upload(baskets, *parts))  # type: ignore[arg-type]
    for rows, packed in zip(parts_of(items, baskets), own, strict=True):
        await me.send(clouds[1], Rows(packed ^ _mask(seeds[0], rows, baskets)))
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
    def sizes(self) -> list[int]:
        return [upload.baskets for upload in self.uploads.values()]

    @property
    def baskets(self) -> int:
        return sum(self.sizes)

    def item_counts(self) -> Shared:
        each = [self.two.join(u.counts)[self.rows[owner]] for owner, u in self.uploads.items()]
        return sum(each[1:], each[0])

    async def count(self, itemsets: Sequence[Itemset]) -> Shared:
        """How many baskets hold each itemset."""
        pairs = {owner: u.pairs for owner, u in self.uploads.items() if u.pairs is not None}
        if not itemsets or any(len(itemset) != 2 for itemset in itemsets):
            pairs = {}
        each = [
            self.two.join(share)[pair_place(self.rows[owner][np.array(itemsets)])]
            for owner, share in pairs.items()
        ]
        if others := [owner for owner in self.uploads if owner not in pairs]:
            each.append(await self._count_rows(itemsets, others))
        return sum(each[1:], each[0])

    async def _count_rows(self, itemsets: Sequence[Itemset], owners: list[str]) -> Shared:
        """Only the items that occur in an itemset are unpacked."""
        labels = sorted({label for itemset in itemsets for label in itemset})
        row = {label: at for at, label in enumerate(labels)}
        own = (self._unpacked(owner, self.rows[owner][labels]) for owner in owners)
        bits = self.two.from_residues(np.hstack(list(own)), bits=1, bounds=(False, True))
        return await count_together(bits, [[row[label] for label in s] for s in itemsets])

    def _unpacked(self, owner: str, wanted: Places) -> Packed:
        sent, held = self.uploads[owner], self.parts[owner]
        packed = np.empty((len(wanted), row_bytes(sent.baskets)), np.uint8)
        for number, rows in enumerate(parts_of(len(self.rows[owner]), sent.baskets)):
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
            pairs = (comb(items, 2),) if counts_own_pairs(me.params, sent.baskets) else None
            if (
                not 0 <= sent.baskets * items <= MAX_CELLS
                or sent.counts.values.shape != (items,)
                or (sent.pairs and sent.pairs.values.shape) != pairs
                or (sent.thresholds is None) == (owner == me.params.thresholds_from)
            ):
                raise PeerError(f"{owner} sent an upload that is not for this job")
            due = parts_of(items, sent.baskets) if me.name == two.parties[1] else []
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
    if packed.shape != (due := (len(rows), row_bytes(baskets))):
        raise PeerError(f"{owner} sent rows of shape {packed.shape}, not {due}")
    return packed


def _half_of_shuffle(seed: bytes, me: Party) -> Places:
    items = len(me.params.items)
    return Random(seed).fork("shuffle").permutation(items) if me.params.prune else np.arange(items)


def _mask(seed: bytes, rows: range, baskets: int) -> Packed:
    return Random(seed).fork(f"rows {rows.start}").words((len(rows), row_bytes(baskets)), np.uint8)
