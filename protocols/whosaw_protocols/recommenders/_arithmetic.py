"""Exact arithmetic on matrices of whole numbers, at the speed of floating point."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def wide_enough(largest: int) -> type:
    """The type in which a few numbers of this size can be added."""
    return np.int64 if largest < 1 << 60 else object


def exact_product(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """left @ right. No partial sum exceeds a row's norm times a column's (Cauchy and Schwarz)."""
    row, column = _longest_row(left), _longest_row(right.T)
    for kind, limit in ((np.float32, 2**23), (np.float64, 2**52)):
        if row * column < limit:
            return np.asarray(left.astype(kind) @ right.astype(kind)).astype(np.int64)
    if row < column:
        return exact_product(right.T, left.T).T
    radix = 1 << int(abs(left).max()).bit_length() // 2
    high, low = (exact_product(part, right).astype(object) for part in np.divmod(left, radix))
    return np.asarray(high * radix + low)


def _longest_row(matrix: NDArray[Any]) -> float:
    return float(np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=float).max(initial=0)))
