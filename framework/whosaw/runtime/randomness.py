"""Cryptographic random streams that can be replayed, and that an audit can watch."""

import builtins
import math
import operator
from collections.abc import Callable, MutableSequence, Sequence
from contextvars import ContextVar
from hashlib import sha256, shake_256
from typing import Any, TypeVar, overload

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")
Items = TypeVar("Items", bound=MutableSequence[Any] | NDArray[Any])
Shape = int | tuple[int, ...]

Tap = Callable[[tuple[str, int], int, Any], Any]
"""Sees each draw's identity, exclusive bound and value, and returns the value to use."""

expansions: ContextVar[Tap | None] = ContextVar("expansions", default=None)
"""The tap of streams that protocol code makes from a seed. Their paths begin with `EXPANDED`."""
EXPANDED = "~"

_ZEROS = memoryview(bytes(1 << 16))
_AES_FROM = 2048  # bytes; below this, setting AES up costs more than SHAKE does


def derive(seed: bytes, label: str) -> bytes:
    """A 256-bit seed that is independent of its parent and of every other label's."""
    return sha256(len(seed).to_bytes(4) + seed + label.encode()).digest()


class Random:
    """A stream of draws determined by a seed.

    Each draw is keyed by its number in the stream, so its size never shifts later draws.
    Parties that share a seed expand it alike with `Random(seed)`.
    """

    __slots__ = ("_count", "_key", "_path", "_tap")

    def __init__(self, seed: builtins.bytes, *, tap: Tap | None = None, path: str = "") -> None:
        self._key = seed if len(seed) == 32 else derive(seed, "")
        if tap is None and not path and (tap := expansions.get()):
            path = EXPANDED + self._key.hex()
        self._tap, self._path = tap, path
        self._count = 0

    def fork(self, name: str) -> "Random":
        """An independent stream. The same name gives the same stream, from its start."""
        return Random(derive(self._key, name), tap=self._tap, path=f"{self._path}|{name}")

    @overload
    def below(self, bound: int) -> int: ...
    @overload
    def below(self, bound: int, shape: Shape) -> NDArray[Any]: ...
    def below(self, bound: int, shape: Shape | None = None) -> int | NDArray[Any]:
        """Uniform on [0, bound). Arrays are int64, uint64 or objects, as the bound needs."""
        bound = operator.index(bound)
        if bound < 1:
            raise ValueError(f"nothing lies below {bound} and at or above 0")
        size = (bound.bit_length() + 135) // 8  # 128 spare bits make the remainder's bias nil
        if shape is None:
            return self._drawn(bound, int.from_bytes(self._fresh(size)) % bound)
        count = _count(shape)
        if bound <= 1 << 64:
            values = self._by_rejection(bound, count)
        else:
            data = memoryview(self._fresh(size * count))
            starts = range(0, size * count, size)
            values = np.array([int.from_bytes(data[i : i + size]) % bound for i in starts], object)
        return self._drawn(bound, values.reshape(shape))

    @overload
    def integers(self, low: int, high: int) -> int: ...
    @overload
    def integers(self, low: int, high: int, shape: Shape) -> NDArray[Any]: ...
    def integers(self, low: int, high: int, shape: Shape | None = None) -> int | NDArray[Any]:
        """Uniform from `low` to `high`, both included."""
        low, high = operator.index(low), operator.index(high)
        if shape is None:
            return low + self.below(high - low + 1)
        offsets = self.below(high - low + 1, shape)
        fits = max(abs(low), abs(high), high - low) < 1 << 63
        return np.asarray((offsets if fits else offsets.astype(object)) + low)

    def bytes(self, count: int) -> builtins.bytes:
        return self._drawn(256, builtins.bytes(self._fresh(_count(count))))

    def words(self, shape: Shape, dtype: DTypeLike = np.uint64) -> NDArray[Any]:
        """An array that is uniform on the whole of an unsigned type."""
        kind = np.dtype(dtype)
        if kind.kind != "u":
            raise ValueError(f"words are of an unsigned type, not {kind}")
        values = np.frombuffer(self._fresh(_count(shape) * kind.itemsize), kind)
        return self._drawn(1 << 8 * kind.itemsize, values.reshape(shape))

    def bits(self, shape: Shape) -> NDArray[np.bool_]:
        count = _count(shape)
        packed = np.frombuffer(self._fresh(-(-count // 8)), np.uint8)
        return self._drawn(2, np.unpackbits(packed, count=count).view(np.bool_).reshape(shape))

    @overload
    def uniform(self) -> float: ...
    @overload
    def uniform(self, shape: Shape) -> NDArray[np.float64]: ...
    def uniform(self, shape: Shape | None = None) -> float | NDArray[np.float64]:
        """Uniform on [0, 1), in steps of 2^-53."""
        return (self.below(1 << 53) if shape is None else self.below(1 << 53, shape)) / 2.0**53

    def choice(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def permutation(self, count: int) -> NDArray[np.intp]:
        """The numbers below `count` in uniform order: sorted by 128-bit keys, which never tie."""
        return np.lexsort(np.frombuffer(self._fresh(16 * count), np.uint64).reshape(2, count))

    def shuffle(self, items: Items) -> Items:
        """Shuffle a list, or an array's first axis, in place, and return it."""
        order = self.permutation(len(items))
        items[:] = items[order] if isinstance(items, np.ndarray) else [items[i] for i in order]
        return items

    def _by_rejection(self, bound: int, count: int) -> NDArray[Any]:
        mask = np.uint64((1 << (bound - 1).bit_length()) - 1)
        values = np.frombuffer(self._fresh(8 * count), np.uint64) & mask
        # Retries take a stream of their own, so that their number does not renumber later draws.
        retries = Random(self._key + self._count.to_bytes(8))
        while bound & (bound - 1) and (again := np.flatnonzero(values >= bound)).size:
            values[again] = retries.words(again.size) & mask
        return values.view(np.int64) if bound <= 1 << 63 else values

    def _fresh(self, size: int) -> bytearray | memoryview:
        self._count += 1
        source = shake_256(self._key + self._count.to_bytes(8))
        if size < _AES_FROM:
            return bytearray(source.digest(size))
        stream = Cipher(algorithms.AES(source.digest(32)), modes.CTR(bytes(16))).encryptor()
        out = np.empty(size + 15, np.uint8).data  # update_into asks for a block of spare room
        for start in range(0, size, len(_ZEROS)):
            stream.update_into(_ZEROS[: size - start], out[start:])
        return out[:size]

    def _drawn(self, bound: int, value: T) -> T:
        if self._tap is None:
            return value
        used: T = self._tap((self._path, self._count), bound, value)
        return used


def _count(shape: Shape) -> int:
    axes = shape if isinstance(shape, Sequence) else (shape,)
    if any(axis < 0 for axis in axes):
        raise ValueError(f"a shape cannot be negative: {shape}")
    return math.prod(map(operator.index, axes))
