"""Plaintexts as arrays of Python integers, which neither overflow nor pass through floats."""

import math
import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Objects = NDArray[Any]
Shape = tuple[int, ...]


def objects(items: Iterable[Any], shape: Shape) -> Objects:
    return np.fromiter(items, object, math.prod(shape)).reshape(shape)


def flat(array: Objects, shape: Shape | None = None) -> list[Any]:
    """The entries in order, after broadcasting to `shape`."""
    whole = array if shape in (None, array.shape) else np.broadcast_to(array, shape or ())
    entries: list[Any] = whole.ravel().tolist()
    return entries


class Range(NamedTuple):
    low: int
    high: int

    @classmethod
    def of(cls, values: Iterable[int]) -> "Range":
        found = list(values) or [0]
        return cls(min(found), max(found))

    @classmethod
    def around_zero(cls, magnitude: int) -> "Range":
        return cls(-magnitude, magnitude)

    @property
    def span(self) -> int:
        return self.high - self.low

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def plus(self, other: "Range") -> "Range":
        return Range(self.low + other.low, self.high + other.high)

    def times(self, other: tuple[int, int]) -> "Range":
        return Range.of(a * b for a in self for b in other)

    def meet(self, other: "Range") -> "Range":
        return Range(max(self.low, other.low), min(self.high, other.high))

    def holds(self, other: "Range") -> bool:
        return self.low <= other.low and other.high <= self.high


class Numbers:
    """What a user gave as a plaintext: a number, or nested lists or an array of them."""

    def __init__(self, given: Any) -> None:
        self._array = np.asarray(given, None if hasattr(given, "__array__") else object)
        kind = self._array.dtype.kind
        self._entries = self._array.ravel().tolist()
        if kind in "bO":
            self._entries = [_number(entry) for entry in self._entries]
        elif kind not in "iuf":
            raise TypeError(f"a plaintext must hold numbers, not {self._array.dtype}")
        self.real = kind == "f" or (kind == "O" and any(type(x) is not int for x in self._entries))
        """Whether their type is other than integer, whatever their values."""

    def fixed(self, scale: int) -> Objects:
        """Multiples of 1/scale, rounded to the nearest. Without a scale nothing is rounded."""
        entries = self._entries if scale == 1 else [entry * scale for entry in self._entries]
        if self.real:
            if not all(abs(entry) < math.inf for entry in entries):
                raise ValueError("a plaintext is infinite or not a number")
            rounded = [round(entry) for entry in entries]
            if scale == 1 and rounded != entries:
                raise ValueError("an array of integers takes no fraction; encrypt with a `scale`")
            entries = rounded
        return objects(entries, self._array.shape)


def _number(entry: Any) -> Any:
    if isinstance(entry, numbers.Integral | np.bool_):
        return int(entry)
    if isinstance(entry, numbers.Rational):
        return entry
    if isinstance(entry, numbers.Real):
        return float(entry)
    raise TypeError(
        f"a plaintext must be a regular array of numbers, not of {type(entry).__name__}"
    )
