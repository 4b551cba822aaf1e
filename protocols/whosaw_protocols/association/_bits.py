"""One owner's baskets as a matrix of bits: a row for each item, and eight baskets to a byte."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw import BasketList

Places = NDArray[np.integer[Any]]
Packed = NDArray[np.uint8]

_PART = 1 << 22  # bytes
_WORDS_AT_ONCE = 1 << 15


def row_bytes(baskets: int) -> int:
    return -(-baskets // 8)


def parts_of(items: int, baskets: int) -> list[range]:
    """Runs of rows, each small enough for one message."""
    step = max(1, _PART // max(1, row_bytes(baskets)))
    return [range(start, min(start + step, items)) for start in range(0, items, step)]


def bit_rows(held: BasketList, items: Places) -> Iterator[Packed]:
    """The rows of these items, in `parts_of`."""
    width, row = row_bytes(len(held)), np.full(len(held.items), -1)
    row[items] = np.arange(len(items))
    cells = (row * 8 * width)[held.item]
    cells += held.basket
    cells.sort()
    for rows in parts_of(len(items), len(held)):
        start, stop = (8 * width * row for row in (rows.start, rows.stop))
        bits = np.zeros((len(rows), 8 * width), np.bool_)
        bits.reshape(-1)[cells[slice(*cells.searchsorted([start, stop]))] - start] = True
        yield np.packbits(bits, axis=1)


def pair_counts(packed: Packed) -> NDArray[np.int64]:
    """How many baskets each two rows have in common, by `pair_place`."""
    words = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8))).view(np.uint64)
    counts, step = np.zeros((len(words), len(words)), np.int64), _WORDS_AT_ONCE // len(words) + 1
    for start in range(0, words.shape[1], step):
        block = np.ascontiguousarray(words[:, start : start + step])
        for at, row in enumerate(block):
            counts[at, :at] += np.bitwise_count(block[:at] & row).sum(axis=1, dtype=np.uint32)
    return counts[np.tril_indices(len(words), -1)]


def pair_place(pairs: Places) -> Places:
    """The place of each pair of rows among 10, 20, 21, 30, 31, 32 and so on."""
    high, low = pairs.max(axis=1).astype(np.intp), pairs.min(axis=1)
    places: Places = high * (high - 1) // 2 + low
    return places
