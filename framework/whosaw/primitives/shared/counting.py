"""Counts the records in which all of a set of shared bits are 1, for many sets at once.

The sets form a tree of prefixes, and each node is its parent times one more bit x = x_0 ^ x_1.
For a party's additive share P of the parent, x·P = x_0·P + x_1·(1 − 2x_0)·P, and the second term
is a transfer in which the peer chooses with its x_1 (Gilboa, 1999). That choice is the same for
every node that ends in this bit, so one transfer for each cell seeds the pads of all of them.

Products are shared modulo 2^8, which holds the sum of a run of 127 records. Only those sums are
widened. Nothing is kept from one block of records to the next, which bounds the memory.
"""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from whosaw.primitives.ot.blocks import Permutation
from whosaw.primitives.ot.session import Keys
from whosaw.primitives.shared import ring
from whosaw.primitives.shared.array import Shared
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import Secret
from whosaw.primitives.shared.standin import trusted
from whosaw.primitives.shared.transfers import TransferLink
from whosaw.runtime.errors import ProtocolError

_RUN = 127
_WIDTH = 64
_SETS_AT_ONCE = 1 << 15
_BYTES_AT_ONCE = 1 << 23  # of one message
_TRANSFER_BYTES = 16


class _Level(NamedTuple):
    """The tree's nodes of one depth, in the order of their last members."""

    parent: Array
    member: Array
    """Places in the tree's `members`."""
    ending: Array
    """The nodes that are among the sets."""
    answers: Array
    """Which set each of those is."""

    def families(self) -> Iterator[tuple[int, slice]]:
        """Each member, with the nodes that end in it."""
        members, starts = np.unique(self.member, return_index=True)
        for member, ends in zip(members, pairwise([*starts, len(self.member)]), strict=True):
            yield member, slice(*ends)


class _Tree:
    def __init__(self, sets: Sequence[Sequence[int]]) -> None:
        lengths = np.array([len(members) for members in sets])
        self.size, self.levels = len(sets), list[_Level]()
        self.members, flat = np.unique(
            [m for members in sets for m in members], return_inverse=True
        )
        starts, going = np.cumsum(lengths) - lengths, np.arange(len(sets))
        node, nodes = np.zeros(len(sets), np.int64), 1
        for depth in range(lengths.max()):
            codes, node = np.unique(flat[starts[going] + depth] * nodes + node, return_inverse=True)
            done = lengths[going] == depth + 1
            self.levels.append(_Level(codes % nodes, codes // nodes, node[done], going[done]))
            going, node, nodes = going[~done], node[~done], len(codes)

    @property
    def sizes(self) -> list[int]:
        """All that the lengths of messages depend on, beside the count of records."""
        counts = (len(part) for level in self.levels for part in (level.parent, level.ending))
        return [len(self.members), *counts]

    def blocks(self, records: int) -> Iterator[tuple[slice, ...]]:
        widest = max(_TRANSFER_BYTES * len(self.members), *self.sizes)
        return ring.tiles([records], [_RUN * max(1, _BYTES_AT_ONCE // (widest * _RUN))])


async def count_together(bits: Shared, sets: Sequence[Sequence[int]]) -> Shared:
    """For each public set of rows of `bits`, in how many columns all of them are 1.

    That is `[bits[list(rows)].all(axis=0).sum() for rows in sets]`: with a row for each item and a
    column for each basket, the sets' support counts. Sets that begin alike share that work.
    """
    x = bits._bit()
    if bits.ndim != 2:
        raise ProtocolError(f"counting needs a matrix of bits, not the shape {bits.shape}")
    if not all(len(rows) and min(rows) >= 0 and max(rows) < len(bits) for rows in sets):
        raise ProtocolError(f"each set must name one or more of the {len(bits)} rows")
    link, records = x.link, bits.shape[1]
    counts = np.zeros(len(sets), np.uint64)
    with link.step("count together"):
        for (part,) in link.chunks(ring.tiles(counts.shape, [_SETS_AT_ONCE])):
            tree = _Tree(sets[part])
            used = Secret(link, x.data[tree.members], 1, 0, 1)
            if link.ideal:
                counts[part] = await _stand_in(used, tree, sets[part])
                continue
            for (block,) in link.chunks(tree.blocks(records)):
                with link.step("block"):
                    count = _by_transfers if isinstance(link, TransferLink) else _by_triples
                    counts[part] += await count(used[:, block], tree)
    return Shared(Secret(link, counts, _WIDTH, 0, records))


async def _stand_in(bits: Secret, tree: _Tree, sets: Sequence[Sequence[int]]) -> Array:
    def specification(values: Array) -> Array:
        return np.array([values[tree.members.searchsorted(rows)].all(0).sum() for rows in sets])

    return await trusted("count together", [bits], specification, _WIDTH, shown=tree.sizes)


async def _by_transfers(bits: Secret, tree: _Tree) -> Array:
    link, own = bits.link, np.ascontiguousarray(bits.data)
    assert isinstance(link, TransferLink)
    transferred = await link.transfer.exchange(own.view(bool), own.size)
    keys = Keys(*(part.reshape(*own.shape, 2) for part in transferred))
    records = own.shape[1]
    sums = np.empty((-(-records // _RUN), tree.size), np.uint8)
    shares = np.full((records, 1), link.index, np.uint8)  # of the empty product, 1
    for depth, level in enumerate(tree.levels):
        pads = Permutation(sha256(f"{link.me.step_id}|{depth}".encode()).digest()[:16])
        shares, corrections = await link.me.compute(_offer, shares, own, level, keys, pads)
        await link.send([corrections])
        (corrections,) = await link.receive([(corrections.shape, np.uint8)])
        runs = await link.me.compute(_complete, shares, own, level, corrections)
        sums[:, level.answers] = runs[:, level.ending]
    widened = await Secret(link, sums, 8, 0, _RUN).residues(_WIDTH)
    total: Array = widened.sum(axis=0, dtype=np.uint64)
    return total


def _offer(
    parents: Array, own: Array, level: _Level, keys: Keys, pads: Permutation
) -> tuple[Array, Array]:
    """This party's shares but for the peer's corrections, and its corrections for the peer."""
    shares, corrections = np.empty((2, len(parents), len(level.parent)), np.uint8)
    for member, nodes in level.families():
        parent, bit = parents.take(level.parent[nodes], axis=1), own[member, :, None]
        count = parent.shape[1]
        chosen, zero, one = (
            pads.stretch(part[member], -(-count // 16)).view(np.uint8)[:, :count] for part in keys
        )
        kept = parent * bit
        zero -= kept
        np.subtract(chosen, zero, out=shares[:, nodes])
        parent -= kept
        parent -= one
        np.add(zero, parent, out=corrections[:, nodes])  # zero − one + (1 − 2·bit)·parent
    return shares, corrections


def _complete(shares: Array, own: Array, level: _Level, corrections: Array) -> Array:
    """Apply the corrections in place, and sum each run of records."""
    for member, nodes in level.families():
        corrections[:, nodes] *= own[member, :, None]
    shares += corrections
    starts = range(0, len(shares), _RUN)
    return np.array([shares[at : at + _RUN].sum(axis=0, dtype=np.uint8) for at in starts])


async def _by_triples(bits: Secret, tree: _Tree) -> Array:
    """With a dealer, the deepest and widest level is one matrix product."""
    records = bits.shape[1]
    members = await Shared(bits).in_ring(records.bit_length() + 1)
    counts, nodes = np.empty(tree.size, np.uint64), members[tree.levels[0].member]
    for depth, level in enumerate(tree.levels):
        if 0 < depth == len(tree.levels) - 1:
            sums = (await (nodes @ members.T))[level.parent, level.member]
        else:
            if depth:
                nodes = await (nodes[level.parent] * members[level.member])
            sums = nodes.sum(axis=1)
        counts[level.answers] = await sums[level.ending]._units.residues(_WIDTH)
    return counts
