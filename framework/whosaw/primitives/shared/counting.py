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
from typing import NamedTuple

import numpy as np

from whosaw.primitives.ot.blocks import Permutation
from whosaw.primitives.ot.session import Keys
from whosaw.primitives.shared import ring
from whosaw.primitives.shared.array import Shared
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import Secret
from whosaw.primitives.shared.standin import trusted
from whosaw.primitives.shared.traffic import Traffic
from whosaw.primitives.shared.transfers import TransferLink
from whosaw.runtime.errors import ProtocolError

_RUN = 127
_WIDTH = 64
_SETS_AT_ONCE = 1 << 15
_BYTES_AT_ONCE = 1 << 23  # of one message
_TRANSFER_BYTES = 16


class _Level(NamedTuple):
    """The tree's nodes of one depth."""

    parent: Array
    member: Array
    """Places in the tree's `members`."""
    ending: Array
    """The nodes that are among the sets."""
    answers: Array
    """Which set each of those is."""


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
        nodes = sum(len(level.parent) for level in self.levels)
        return ring.tiles([records], [_block_length(len(self.members), nodes)])


def _block_length(rows: int, nodes: int) -> int:
    return _RUN * max(1, _BYTES_AT_ONCE // (max(_TRANSFER_BYTES * rows, nodes) * _RUN))


def counting_traffic(
    traffic: Traffic, columns: int, *, rows: int, sets: int, beginnings: int, parents: int
) -> float:
    """What one party receives in `count_together`, for sets that name so many `rows` in all.

    `beginnings` are the sets' distinct first two or more rows, whole sets included, and `parents`
    are those of them that a longer set begins with.
    """
    if not (sets and columns):
        return 0
    groups = -(-sets // _SETS_AT_ONCE)
    block = min(columns, _block_length(rows, rows + beginnings // groups))
    rows = round(rows * (1 + (groups - 1) * 2 / 3))  # a later group of sets names fewer
    if traffic.dealt:
        width, blocks = block.bit_length() + 1, -(-columns // block)
        last = (blocks, max(parents // groups, rows // groups), columns // blocks, rows // groups)
        return (
            traffic.widen(rows * columns, width)
            + traffic.product((parents * columns, 1, 1, 1), bits=1, width=width)
            + traffic.product(last, bits=1, width=width) * groups
            + traffic.widen(sets * blocks)
        )
    sent = columns * (_TRANSFER_BYTES * rows + beginnings)
    return traffic.open(sent, 8) + traffic.widen(sets * -(-columns // _RUN))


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
    permutation = Permutation(sha256(link.me.step_id.encode()).digest()[:16])
    members = np.concatenate([level.member for level in tree.levels])
    pads = await link.me.compute(_pads, keys, members, permutation)
    sums = np.empty((tree.size, -(-own.shape[1] // _RUN)), np.uint8)
    shares = np.full((1, own.shape[1]), link.index, np.uint8)  # of the empty product, 1
    for level in tree.levels:
        (masks, corrections), pads = pads[:, : len(level.member)], pads[:, len(level.member) :]
        bit, parent = own[level.member], shares[level.parent]
        shares = parent * bit
        corrections += parent
        corrections -= np.add(shares, shares, out=parent)  # zero − one + (1 − 2·bit)·parent
        await link.send([corrections])
        (theirs,) = await link.receive([(corrections.shape, np.uint8)])
        shares += masks
        shares += np.multiply(bit, theirs, out=bit)
        sums[level.answers] = _sums_of_runs(shares)[level.ending]
    widened = await Secret(link, sums, 8, 0, _RUN).residues(_WIDTH)
    total: Array = widened.sum(axis=1, dtype=np.uint64)
    return total


def _pads(keys: Keys, members: Array, permutation: Permutation) -> Array:
    """chosen − zero and zero − one, by node and record.

    Each node that ends in a member has a byte of its own in that member's keys, which are
    stretched if such nodes are more than sixteen.
    """
    pads = np.empty((2, len(members), keys.chosen.shape[1]), np.uint8)
    for member in range(len(keys.chosen)):
        nodes = np.flatnonzero(members == member)
        seeds = [part[member] for part in keys]
        if (blocks := -(-len(nodes) // 16)) > 1:
            seeds = [permutation.stretch(seed, blocks) for seed in seeds]
        chosen, zero, one = (seed.view(np.uint8) for seed in seeds)
        pads[0, nodes] = (chosen - zero).T[: len(nodes)]
        pads[1, nodes] = (zero - one).T[: len(nodes)]
    return pads


def _sums_of_runs(shares: Array) -> Array:
    """A run is every so many records, which lets numpy add whole rows."""
    runs = -(-shares.shape[1] // _RUN)
    even = shares.shape[1] // runs * runs
    sums: Array = np.einsum("nkr->nr", shares[:, :even].reshape(len(shares), -1, runs))
    sums[:, : shares.shape[1] - even] += shares[:, even:]
    return sums


async def _by_triples(bits: Secret, tree: _Tree) -> Array:
    """With a dealer, the deepest and widest level is one matrix product.

    The whole of it is computed, for `dot_rows` would tell the dealer which sets are counted.
    """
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
