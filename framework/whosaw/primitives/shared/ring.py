"""Arrays of residues modulo 2^width: unsigned words up to 64 bits, Python integers beyond."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.randomness import Random

Array = NDArray[Any]

_LITTLE: Iterator[Literal["little"]] = itertools.repeat("little")


def container(width: int) -> int:
    """The width of the word, or of the 32-bit limbs, that hold `width` bits."""
    return max(8, 1 << (width - 1).bit_length()) if width <= 64 else -(-width // 32) * 32


_TYPES = [np.dtype(f"u{container(width) // 8}") for width in range(65)]


def dtype(width: int) -> np.dtype[Any]:
    return _TYPES[width] if width <= 64 else np.dtype(object)


def reduce(values: Any, width: int) -> Array:
    """Any integers as residues. The result may be the argument itself."""
    kind, mask = dtype(width), (1 << width) - 1
    if isinstance(values, int):
        return np.asarray(values & mask, kind)
    if width > 64 or values.dtype == object:
        return np.asarray(values.astype(object, copy=False) & mask, kind)
    values = values.astype(kind, copy=False)
    return np.asarray(values if width == 8 * kind.itemsize else values & mask)


def offset(residues: Array, amount: int, width: int) -> Array:
    residues = reduce(residues, width)
    return reduce(residues + reduce(amount, width), width) if amount else residues


def lift(residues: Array, width: int, low: int, high: int) -> Array:
    """The integers from `low` to `high` that have these residues: int64 if they all fit."""
    above = offset(residues, -low, width)
    if above.size and int(above.max()) > high - low:
        raise ValueError("a value lies outside the bounds that were declared or assumed for it")
    kind = np.int64 if max(-low, high, high - low) < 1 << 63 else object
    return np.asarray(above.astype(kind) + low if low else above, kind)


def uniform(random: Random, shape: tuple[int, ...], width: int) -> Array:
    if width == 1:
        return random.bits(shape).view(np.uint8)
    if width > 64:
        return from_limbs(uniform_limbs(random, shape, width), width)
    return reduce(random.words(shape, dtype(width)), width)


def to_limbs(residues: Array, width: int) -> Array:
    """Machine words, lowest first, on a new last axis: one word, or 32-bit limbs.

    For a ring past 64 bits, int64 may stand for its residue, which saves making Python integers.
    """
    if width <= 64:
        return residues[..., None]
    if residues.dtype == np.int64:
        limbs = [residues >> min(63, place) for place in range(0, container(width), 32)]
        return np.stack(limbs, axis=-1, dtype=np.uint32, casting="unsafe")
    size = container(width) // 8
    values = map(int, residues.reshape(-1).tolist())
    data = b"".join(map(int.to_bytes, values, itertools.repeat(size), _LITTLE))
    return np.frombuffer(data, np.uint32).reshape(*residues.shape, size // 4)


def from_limbs(limbs: Array, width: int) -> Array:
    """The inverse of `to_limbs`. Limbs may be signed sums whose carries are still due."""
    if width <= 64:
        return reduce(limbs[..., 0], width)
    limbs = (limbs if limbs.dtype == np.uint32 else carried(limbs.copy())).astype(np.uint32, "C")
    limbs[..., -1] &= 0xFFFFFFFF >> -width % 32
    cells = limbs.reshape(-1).view(f"V{4 * limbs.shape[-1]}").tolist()
    values = map(int.from_bytes, cells, _LITTLE)
    return np.fromiter(values, object, len(cells)).reshape(limbs.shape[:-1])


def carried(limbs: Array) -> Array:
    """Pass carries upward in place, so that the low 32 bits of each limb are final."""
    for limb in range(1, limbs.shape[-1]):
        limbs[..., limb] += limbs[..., limb - 1] >> 32
    return limbs


def limb_layout(width: int) -> tuple[int, np.dtype[Any]]:
    """The count and the type of the words that `to_limbs` gives."""
    return (1, dtype(width)) if width <= 64 else (container(width) // 32, dtype(32))


def on_limbs(operation: np.ufunc, left: Array, right: Array) -> Array:
    """Add or subtract the words that `to_limbs` gives."""
    if left.shape[-1] == 1:
        return np.asarray(operation(left, right))
    return carried(operation(left, right, dtype=np.int64)).astype(np.uint32)


def uniform_limbs(random: Random, shape: tuple[int, ...], width: int) -> Array:
    """Whole words, which hide the bits above `width` too."""
    limbs, word = limb_layout(width)
    return random.words((*shape, limbs), word)


def filling(shape: Sequence[int], budget: int) -> list[int]:
    """The shape of a tile of at most `budget` cells that covers the last axes first."""
    steps: list[int] = []
    for length in reversed(shape):
        steps.insert(0, max(1, min(length, budget)))
        budget //= steps[0]
    return steps


def tiles(shape: Sequence[int], steps: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    cuts = [
        [slice(start, start + step) for start in range(0, length, step)]
        for length, step in zip(shape, steps, strict=True)
    ]
    return itertools.product(*cuts)
