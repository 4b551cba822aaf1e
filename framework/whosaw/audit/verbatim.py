"""Looks for private inputs that were sent as they are, where chance cannot explain a match."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from whosaw.runtime.wiretypes import TAG

_CHANCE = 1e-9
_LARGEST_FIELD = 4_000_000


class Needles:
    """Each party's input, as whole arrays and as single values that are too large to guess."""

    def __init__(self, dumped: Mapping[str, Any]) -> None:
        self._wholes: dict[int, list[tuple[str, np.ndarray]]] = {}
        self._singles: dict[str, np.ndarray] = {}
        for party, value in dumped.items():
            arrays = [array for _, array in integer_fields(value)]
            for array in arrays:
                if _surprise(array) > -math.log2(_CHANCE):
                    self._wholes.setdefault(array.size, []).append((party, array))
            large = [array[np.abs(array) > 1 / _CHANCE] for array in arrays]
            if any(part.size for part in large):
                self._singles[party] = np.unique(np.concatenate(large))

    def found_in(self, tree: Any, receiver: str) -> Iterator[tuple[str, str, list[int]]]:
        """The field, the owner and the values of each match."""
        for field, array in integer_fields(tree) if self._wholes or self._singles else ():
            for party, whole in self._wholes.get(array.size, ()):
                if party != receiver and np.array_equal(whole, array):
                    yield field, party, np.unique(whole).tolist()
            if 0 < array.size <= _LARGEST_FIELD:
                for party, hits in self._singles_in(array, receiver):
                    yield field, party, hits

    def _singles_in(self, array: np.ndarray, receiver: str) -> Iterator[tuple[str, list[int]]]:
        """The field is sorted once, and only if some party has a value that could count."""
        ordered = None
        for party, singles in self._singles.items():
            unlikely = array.size * singles.size / _CHANCE
            if party != receiver and max(-int(singles[0]), int(singles[-1])) > unlikely:
                ordered = np.sort(array) if ordered is None else ordered
                hits = singles[np.searchsorted(singles, ordered).clip(max=singles.size - 1)]
                found = [v for v in ordered[hits == ordered].tolist() if abs(v) > unlikely]
                # Bounds, such as 2^32 - 1, turn up for reasons of their own.
                if found := [v for v in found if 4 < v.bit_count() < v.bit_length() - 4]:
                    yield party, found


def _surprise(array: np.ndarray) -> float:
    """Bits of information in an array, estimated low: the entropy of its successive differences."""
    _, counts = np.unique(np.diff(array), return_counts=True)
    return float(-(counts * np.log2(counts / max(counts.sum(), 1))).sum())


def integer_fields(tree: Any, field: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The integers of each field in clear, as far as they fit in 64 bits."""
    if isinstance(tree, dict):
        for name, item in tree.items() if TAG not in tree else ():
            yield from integer_fields(item, f"{field}.{name}" if field else str(name))
    elif isinstance(tree, np.ndarray) and tree.dtype.kind in "iub":
        yield field, tree.astype(np.int64, copy=False).ravel()
    elif isinstance(tree, list | tuple | np.ndarray | int):
        items = [tree] if isinstance(tree, int) else list(getattr(tree, "flat", tree))
        small = [item for item in items if isinstance(item, int) and abs(item) < 1 << 63]
        if small:
            yield field, np.array(small, np.int64)
        for item in items:
            if isinstance(item, dict | list | tuple | np.ndarray):
                yield from integer_fields(item, field)
