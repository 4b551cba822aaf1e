"""Hash tables of three parts, in each of which a key has one slot. No I/O.

Both uses start by peeling: a key that is alone in one of its slots can be dealt with last. At our
load that nearly always disposes of every key. What remains is solved exactly, so a table fails only
if it has no solution, and nothing is ever retried with other hashes.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.ot.blocks import Permutation, Words
from whosaw.runtime.errors import RunFailed

Indices = NDArray[np.intp]

PARTS = 3
DENSE = 64
"""Rows of a store, after its three parts, of which each key uses a random half."""


def part_size(keys: int) -> int:
    """Slots in each part.

    Keys can be seated unless some s of them have only s − 1 slots among them (Hall). For n keys
    and m slots the chance of that is at most Σ C(n, s) · C(m, s − 1) · ((s − 1)/m)^3s over s ≥ 4,
    and this size keeps the sum under 2^-42.
    """
    return 1 if keys <= PARTS else -(-keys * 54 // 100) + min(128, 8 * keys)


class Places(NamedTuple):
    """Where some keys fall in a table."""

    slots: Indices
    """A row for each part, of slots counted through the whole table."""
    dense: Words
    total: int

    @classmethod
    def of(cls, digests: Words, keys: int, permutation: Permutation) -> "Places":
        """In the table that is made for `keys` keys."""
        size, words = part_size(keys), permutation.stretch(digests, 2)
        slots = [(words[:, part] % size).astype(np.intp) + part * size for part in range(PARTS)]
        return cls(np.stack(slots), words[:, PARTS].copy(), PARTS * size)


def seat(places: Places) -> Indices:
    """A slot of its own for each key: cuckoo hashing without a stash."""
    rounds, core = _peel(places)
    seats = np.empty(len(places.dense), np.intp)
    for keys, slots in rounds:
        seats[keys] = slots
    choices = dict(zip(core.tolist(), places.slots[:, core].T.tolist(), strict=True))
    for slot, key in _matching(choices).items():
        seats[key] = slot
    return seats


def store(places: Places, values: Words, table: Words) -> Words:
    """Change a random table so that `look_up` gives each key its row of `values`.

    The result is uniform among the tables that do, so with random values it shows nothing of the
    keys: a garbled cuckoo table with three hashes (Garimella, Pinkas, Rosulek, Trieu and Yanai,
    2021). It fails only if the keys' equations are dependent. Each set of keys that meets every
    slot an even number of times has a chance of 2^-DENSE to be so, and fewer than 8 such sets are
    to be expected.
    """
    rounds, core = _peel(places)
    if len(core):
        tangled = Places(places.slots[:, core], places.dense[core], places.total)
        _eliminate(tangled, values[core] ^ look_up(tangled, table), table)
    wanted = values ^ _dense_sums(places.dense, table[places.total :])
    for keys, slots in reversed(rounds):
        table[slots] ^= wanted[keys] ^ _sparse_sums(places.slots[:, keys], table)
    return table


def look_up(places: Places, table: Words) -> Words:
    return _sparse_sums(places.slots, table) ^ _dense_sums(places.dense, table[places.total :])


def _sparse_sums(slots: Indices, table: Words) -> Words:
    first, second, third = slots
    total: Words = table.take(first, 0) ^ table.take(second, 0) ^ table.take(third, 0)
    return total


def _dense_sums(masks: Words, rows: Words) -> Words:
    """The XOR of the rows that each mask's bits pick, a byte at a time."""
    total = np.zeros((len(masks), rows.shape[1]), np.uint64)
    for first in range(0, DENSE, 8):
        sums = np.zeros((1, rows.shape[1]), np.uint64)
        for row in rows[first : first + 8]:
            sums = np.concatenate([sums, sums ^ row])
        total ^= sums.take((masks >> first).astype(np.uint8), 0)
    return total


def _peel(places: Places) -> tuple[list[tuple[Indices, Indices]], Indices]:
    """Rounds of keys, each with a slot that no key of its round or later has; and the rest."""
    keys, slots = np.arange(len(places.dense)), places.slots
    rounds = []
    while len(keys):
        alone = (np.bincount(slots.ravel(), minlength=places.total) == 1)[slots]
        own = np.where(alone, slots, -1).max(axis=0)
        gone, left = np.flatnonzero(own >= 0), np.flatnonzero(own < 0)
        if not len(gone):
            break
        rounds.append((keys[gone], own[gone]))
        keys, slots = keys[left], slots.take(left, 1)
    return rounds, keys


def _matching(choices: dict[int, list[int]]) -> dict[int, int]:
    """The key in each slot, by a breadth-first search for the shortest chain of evictions."""
    seated: dict[int, int] = {}
    for key, slots in choices.items():
        reached_from: dict[int, int | None] = dict.fromkeys(slots)
        queue = deque(slots)
        while queue and queue[0] in seated:
            slot = queue.popleft()
            fresh = [other for other in choices[seated[slot]] if other not in reached_from]
            reached_from.update(dict.fromkeys(fresh, slot))
            queue.extend(fresh)
        if not queue:
            raise unlucky()
        free = queue[0]
        while (before := reached_from[free]) is not None:
            seated[free], free = seated[before], before
        seated[free] = key
    return seated


def _eliminate(places: Places, errors: Words, table: Words) -> None:
    """Gaussian elimination over bits, which adds to the table what cancels the `errors`."""
    used, numbers = np.unique(places.slots.ravel(), return_inverse=True)
    rows = np.concatenate([np.arange(DENSE) + places.total, used])
    pivots: dict[int, tuple[int, Words]] = {}
    for dense, slots, error in zip(
        places.dense.tolist(), numbers.reshape(PARTS, -1).T.tolist(), errors, strict=True
    ):
        equation = dense | sum(1 << DENSE + slot for slot in slots)
        while (top := equation.bit_length() - 1) in pivots:
            equation, error = equation ^ pivots[top][0], error ^ pivots[top][1]
        if not equation:
            raise unlucky()
        pivots[top] = equation, error
    changes: dict[int, Words] = {}
    for top, (equation, error) in sorted(pivots.items()):
        known = [change for lower, change in changes.items() if equation >> lower & 1]
        changes[top] = np.bitwise_xor.reduce([error, *known])
        table[rows[top]] ^= changes[top]


def unlucky() -> RunFailed:
    return RunFailed("the ids do not fit their hash table, which has a chance under 2^-40 a run")
