"""OT extension (Ishai, Kilian, Nissim and Petrank, 2003), for rows of any width, without I/O.

The chooser holds both keys of each base transfer, and the offerer the keys that its secret s
picked. For each code word c of the chooser's, they end with rows t and q = t ⊕ (c & s). With
c all zeros or all ones, hashing the rows gives a random transfer; with a wide pseudorandom c it
gives the oblivious function of Kolesnikov, Kumaresan, Rosulek and Trieu (2016).

Each batch runs the generators from a fresh 128-bit nonce. No stretch of them is used twice, and
concurrent batches share no position that would have to be taken in order.
"""

from collections.abc import Callable, Iterator, Sequence
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.ot.blocks import SPARE, Permutation, Words, aes, raw, to_columns, to_rows

SECURITY = 128
_BLOCK = 1 << 22  # bits of the matrix that are worked on at once, to stay in cache


def words_for(count: int) -> int:
    """The length of a column for `count` rows, in words: whole AES blocks."""
    return -(-count // 128) * 2


def new_keys(count: int, size: int) -> NDArray[Any]:
    """Room for keys of 1, 2, 4, 8 or 16 bytes: one unsigned integer each, or two uint64."""
    return np.empty((count, -(-size // 8)), f"u{min(size, 8)}")


class Chooser:
    def __init__(self, zero: Sequence[bytes], one: Sequence[bytes]) -> None:
        self._zero, self._one = _Generators(zero), _Generators(one)
        self.width = len(zero)

    def rows(self, nonce: bytes, codes: Words) -> tuple[Words, Words]:
        """The message for the offerer, and the rows t, for code words of `width // 64` words."""
        message, rows = self._message(len(codes)), np.empty_like(codes)
        for here, block in self._blocks(nonce, lambda at, _: to_columns(codes[at], 128), message):
            rows[here] = block[: len(rows[here])]
        return message, rows

    def keys(self, nonce: bytes, choices: NDArray[Any], size: int) -> tuple[Words, NDArray[Any]]:
        """The message for the offerer, and the key that each choice picks."""
        message, keys = self._message(len(choices)), new_keys(len(choices), size)
        column = np.zeros((1, message.shape[1]), np.uint64)
        packed = np.packbits(choices, bitorder="little")
        column.view(np.uint8)[0, : len(packed)] = packed
        permutation = Permutation(nonce)
        for here, block in self._blocks(nonce, lambda _, words: column[:, words], message):
            _keep(keys[here], permutation.hash(block, here.start))
        return message, keys

    def _message(self, count: int) -> Words:
        return np.empty((self.width, words_for(count)), np.uint64)

    def _blocks(
        self, nonce: bytes, codes: Callable[[slice, slice], Words], message: Words
    ) -> Iterator[tuple[slice, Words]]:
        """`codes` gives a block's columns of code words, from its rows or from its words."""
        for here, words, counters in _spans(nonce, message):
            zero, one = self._zero(counters), self._one(counters)
            one ^= zero
            np.bitwise_xor(one, codes(here, words), out=message[:, words])
            yield here, to_rows(zero)


class Offerer:
    def __init__(self, choices: NDArray[np.bool_], keys: Sequence[bytes]) -> None:
        self._generators = _Generators(keys)
        self._picked = np.flatnonzero(choices)
        self.width = len(keys)
        self.secret: Words = np.packbits(choices, bitorder="little").view(np.uint64)

    def rows(self, nonce: bytes, message: Words, count: int) -> Words:
        """The rows q."""
        rows = np.empty((count, len(self.secret)), np.uint64)
        for here, block in self._blocks(nonce, message, count):
            rows[here] = block[: len(rows[here])]
        return rows

    def keys(
        self, nonce: bytes, message: Words, count: int, size: int
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The keys for choice 0 and those for choice 1."""
        zero, one = new_keys(count, size), new_keys(count, size)
        secrets = np.tile(self.secret, (min(64 * words_for(count), _BLOCK // SECURITY), 1))
        for here, block in self._blocks(nonce, message, count):
            permutation = Permutation(nonce)
            _keep(zero[here], permutation.hash(block, here.start))
            block ^= secrets[: len(block)]
            _keep(one[here], permutation.hash(block, here.start))
        return zero, one

    def _blocks(self, nonce: bytes, message: Words, count: int) -> Iterator[tuple[slice, Words]]:
        if len(nonce) != 16 or message.shape != (self.width, words_for(count)):
            raise ValueError(f"a matrix that is not for {count} transfers")
        for here, words, counters in _spans(nonce, message):
            columns = self._generators(counters)
            columns[self._picked] ^= message[self._picked, words]
            yield here, to_rows(columns)


class _Generators:
    """One AES key for each column, all run on the same counters."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        self._updates = [aes(key).update_into for key in keys]
        self._lock = Lock()  # a cipher context serves one thread at a time

    def __call__(self, counters: Words) -> Words:
        out = np.empty(len(self._updates) * counters.size + SPARE, np.uint64)
        source, target, step = counters.tobytes(), raw(out), counters.nbytes
        with self._lock:
            for index, update in enumerate(self._updates):
                update(source, target[index * step :])
        return out[:-SPARE].reshape(len(self._updates), -1)


def _spans(nonce: bytes, message: Words) -> Iterator[tuple[slice, slice, Words]]:
    """Each block's rows, its words within a column, and its counter blocks."""
    width, length = message.shape
    step = words_for(_BLOCK // width)
    for start in range(0, length, step):
        stop = min(start + step, length)
        counters = np.arange(start, stop, dtype=np.uint64).reshape(-1, 2)
        counters ^= np.frombuffer(nonce, np.uint64)
        yield slice(64 * start, 64 * stop), slice(start, stop), counters


def _keep(keys: NDArray[Any], hashes: Words) -> None:
    keys[:] = hashes.view(keys.dtype)[: len(keys), : keys.shape[1]]
