"""Bulk work on 128-bit blocks, each held as two uint64: hashing, stretching and transposing."""

from functools import lru_cache
from typing import Any

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes
from numpy.typing import NDArray

Words = NDArray[np.uint64]

SPARE = 2
"""Words of spare room that `update_into` wants behind its output."""

_TILED = 1 << 18  # bytes
_ECB = modes.ECB()
_STAGES = [(shift, np.uint64((2**64 - 1) // (2**shift + 1))) for shift in (32, 16, 8, 4, 2, 1)]


def aes(key: bytes) -> CipherContext:
    return Cipher(algorithms.AES(key), _ECB).encryptor()


def raw(words: Words) -> Any:
    """A contiguous array's bytes, uncopied."""
    return words.reshape(-1).view(np.uint8).data


class Permutation:
    """AES under a public key, taken as a random permutation π.

    Use a new key for each batch: an attacker's work then counts against one batch alone.
    """

    def __init__(self, key: bytes) -> None:
        self._aes = aes(key)

    def __call__(self, blocks: Words) -> Words:
        out = np.empty(blocks.size + SPARE, np.uint64)
        self._aes.update_into(raw(blocks), raw(out))
        return out[:-SPARE].reshape(blocks.shape)

    def hash(self, blocks: Words, first: int) -> Words:
        """π(π(x) ⊕ i) ⊕ π(x) for the block x of index i, counting from `first`.

        This is the tweakable correlation-robust hash of Guo, Katz, Wang and Yu (2020).
        """
        once = self(blocks)
        tweaked = np.arange(2 * first, 2 * first + once.size, dtype=np.uint64).reshape(once.shape)
        tweaked ^= once
        once ^= self(tweaked)
        return once

    def stretch(self, keys: Words, count: int) -> Words:
        """`count` blocks π(k ⊕ j) ⊕ k ⊕ j from each random key k on the last axis."""
        inputs = np.repeat(keys.view(np.complex128), count, axis=-1).view(np.uint64)
        cached = inputs.nbytes <= _TILED
        inputs ^= _tiled(count)[: inputs.size].reshape(inputs.shape) if cached else _counters(count)
        inputs ^= self(inputs)
        return inputs


def _counters(count: int) -> Words:
    return np.arange(2 * count, dtype=np.uint64)


@lru_cache(8)
def _tiled(count: int) -> Words:
    """numpy takes two arrays of one shape twice as fast as it broadcasts a short row."""
    return np.resize(_counters(count), _TILED // 8)


def to_rows(columns: Words) -> Words:
    """Transpose a bit matrix from (64·w, n) words to (64·n, w), overwriting the argument.

    Bit i of a line is bit i % 64 of its word i // 64.
    """
    tiles = _transpose_tiles(columns.reshape(len(columns) // 64, 64, -1))
    rows = np.empty(tiles.shape[::-1], np.uint64)
    for index, tile in enumerate(tiles):
        rows[:, :, index] = tile.T
    return rows.reshape(-1, len(tiles))


def to_columns(rows: Words, multiple: int = 64) -> Words:
    """The inverse of `to_rows`. Rows of zeros bring the count up to a `multiple`."""
    if spare := -len(rows) % multiple:
        rows = np.concatenate([rows, np.zeros((spare, rows.shape[1]), np.uint64)])
    tiles = rows.reshape(-1, 64, rows.shape[1]).T.copy()
    return _transpose_tiles(tiles).reshape(64 * len(tiles), -1)


def _transpose_tiles(tiles: Words) -> Words:
    """Transpose each 64 × 64 bit matrix tiles[i, :, j] in place, by swapping ever finer corners."""
    swap = np.empty(tiles.size // 2, np.uint64)
    for shift, mask in _STAGES:
        pairs = tiles.reshape(len(tiles) * 32 // shift, 2, -1)
        upper, lower = pairs[:, 0], pairs[:, 1]
        swap = np.right_shift(upper, shift, out=swap.reshape(upper.shape))
        swap ^= lower
        swap &= mask
        lower ^= swap
        swap <<= shift
        upper ^= swap
    return tiles
