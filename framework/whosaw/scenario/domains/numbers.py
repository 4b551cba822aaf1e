"""Integers, alone or in arrays."""

import math
import operator
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from types import EllipsisType
from typing import Any

import numpy as np

from whosaw.runtime.domain import Domain, Grid, Rows
from whosaw.runtime.errors import BadInput
from whosaw.runtime.messages import fits


@dataclass(frozen=True)
class Integers(Domain):
    """Integers from `low` to `high`, both included: an `int`, or with `shape` an array.

    The first axis may be None, for any length up to `max_length`, which is public unless
    `private_length` is set. `shape=...` takes a single integer or an array of any shape.
    Arrays are int64, or hold Python integers where the bounds need it.
    """

    low: int
    high: int
    _: KW_ONLY
    shape: int | tuple[int | None, ...] | EllipsisType = ()
    private_length: bool = False
    max_length: int = 100_000_000

    def check(self, value: Any) -> Any:
        array = value if isinstance(value, np.ndarray) else np.array(value, dtype=object)
        if array.dtype.kind not in "iub":
            try:
                array = np.array([operator.index(v) for v in array.flat], object).reshape(
                    array.shape
                )
            except TypeError:
                raise BadInput("expected whole numbers") from None
        if self.shape is not ... and not fits(array.shape, self._pattern(None)):
            raise BadInput(f"expected shape {self._pattern(None)}, not {array.shape}")
        if array.size and not self.low <= int(array.min()) <= int(array.max()) <= self.high:
            raise BadInput(f"a value is outside {self.low} to {self.high}")
        return self._shaped(array)

    def grid(self, like: Any = None) -> Grid:
        length, *rest = (pattern := self._pattern(like)) or (1,)
        inner = tuple(axis or 0 for axis in rest)

        def build(rows: Rows) -> Any:
            if not pattern:
                return rows[0][0]
            return self._shaped(np.array(rows, object).reshape(len(rows), *inner))

        return Grid(
            columns=[(self.low, self.high)] * math.prod(inner),
            fewest=0 if length is None else length,
            most=self.max_length if length is None else length,
            build=build,
            split=lambda v: np.reshape(v, (len(v) if pattern else 1, math.prod(inner))).tolist(),
        )

    def public_size(self, value: Any) -> Hashable:
        return None if self.private_length else np.shape(value)

    def _pattern(self, like: Any) -> tuple[int | None, ...]:
        if isinstance(self.shape, EllipsisType):
            return tuple(np.shape(like))
        return (self.shape,) if isinstance(self.shape, int) else self.shape

    def _shaped(self, array: Any) -> Any:
        if array.ndim == 0:
            return int(array)
        return array.astype(np.int64 if self.low >= -(2**63) and self.high < 2**63 else object)
