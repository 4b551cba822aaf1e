"""Naive Bayes on pooled rows in plaintext, with the very roundings that the protocol makes.

A class's log-likelihood is linear in a query's features: a flag for each category and for each
number that is present, each number x, and its square. For with mean m and sharpness w = 1/(2σ²),
the logarithm of a Gaussian density is (½ ln(w/π) − w·m²) + 2wm·x − w·x².
"""

import math
from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from whosaw import TableRows, World
from whosaw.primitives import plain
from whosaw_protocols.classifiers._job import (
    VARIANCE_FLOOR,
    ClassifierParams,
    Floats,
    Ints,
    Rows,
    category_counts,
)

A = TypeVar("A")

NUMBER, SQUARE, WEIGHT = 32, 48, 20
"""Bits after the point. Sharpness reaches 2^29, so a square needs that many more than a weight."""
RING = 128
"""The bits of a site's masked statistics."""
SHARPEST = round(0.5 / VARIANCE_FLOOR)
INVERSE_PI = float(plain.fixed(1 / math.pi, 28))
LEAST_SPREAD = 2.0 ** (-2 * NUMBER)
"""Added to n²σ², so that a variance of 0 gives the greatest sharpness and an empty class none."""

_CELLS_A_BATCH = 1 << 20


class Statistics(NamedTuple, Generic[A]):
    """Sums over rows. The first axis is the class."""

    rows: A
    categories: A
    """The count of each category of each nominal column."""
    named: A
    """For each nominal column, the count of cells that are no gaps."""
    numbered: A
    """The same for each numeric column."""
    sums: A
    squares: A


FRACTIONS = Statistics(0, 0, 0, 0, NUMBER, 2 * NUMBER)


class Model(NamedTuple, Generic[A]):
    """Each class's weights for the parts of `Features`, and the logarithm of its size."""

    flags: A
    numbers: A
    squares: A
    prior: A


class Features(NamedTuple):
    flags: NDArray[np.bool_]
    numbers: Floats
    squares: Floats

    @classmethod
    def of(cls, rows: Rows, params: ClassifierParams) -> "Features":
        """A gap has zeros throughout, so it adds nothing to any class."""
        x = _rounded(np.nan_to_num(rows.numbers), NUMBER)
        flags = np.hstack([rows.one_hot(params), ~np.isnan(rows.numbers)])
        return cls(flags, x, _rounded(x * x, SQUARE))


def _rounded(values: Floats, fraction: int) -> Floats:
    return np.ldexp(np.rint(np.ldexp(values, fraction)), -fraction)


def widths(params: ClassifierParams) -> Statistics[int]:
    return Statistics(1, sum(params.sizes), len(params.nominal), *[len(params.numeric)] * 3)


def batch_size(params: ClassifierParams) -> int:
    return max(1, _CELLS_A_BATCH // (sum(widths(params)) + 16 * len(params.classes)))


def tally(table: TableRows, params: ClassifierParams) -> NDArray[Any]:
    """One site's `Statistics` side by side, as exact integers in units of their `FRACTIONS`."""
    classes, counts = len(params.classes), category_counts(table, params)
    sums = np.zeros((5, len(params.numeric), classes), np.int64)
    for at, (name, column) in enumerate(params.numeric.items()):
        known = ~np.isnan(table[name])
        labels, x = table.labels[known], column.scaled(table[name][known])
        units = np.rint(x * 2.0**NUMBER).astype(np.int64)
        high, low = units >> 16, units & 0xFFFF  # so that sums of products fit a machine word
        terms = (np.ones_like(units), units, high * high, high * low, low * low)
        for total, term in zip(sums[:, at], terms, strict=True):
            np.add.at(total, labels, term)
    numbered, firsts, highs, mixed, lows = sums.transpose(0, 2, 1).astype(object)
    sizes = np.bincount(table.labels, minlength=classes)[:, None]
    named = [count.sum(axis=1, keepdims=True) for count in counts]
    squares = (highs << 32) + (mixed << 17) + lows
    return np.hstack([sizes, *counts, *named, numbered, firsts, squares])


def parted(tallies: NDArray[Any], params: ClassifierParams) -> Iterable[tuple[NDArray[Any], int]]:
    """Each of the `Statistics` in a tally, with its fraction."""
    return zip(np.split(tallies, np.cumsum(widths(params))[:-1], axis=1), FRACTIONS, strict=True)


def pooled_tally(world: World) -> NDArray[Any]:
    first, *rest = (tally(world.inputs[site], world.params) for site in world.parties("site"))
    return sum(rest, first)


def column_of_category(params: ClassifierParams) -> Ints:
    return np.repeat(np.arange(len(params.nominal)), params.sizes)


def handicap(params: ClassifierParams) -> int:
    """More than any two scores can differ by. A class with no rows is set back by this."""
    return 2 * SHARPEST * len(params.numeric) + 64 * (len(params.columns) + 1)


def fit(tallies: NDArray[Any], params: ClassifierParams) -> Model[NDArray[Any]]:
    pooled = Statistics(*(plain.exact(part) / 2**bits for part, bits in parted(tallies, params)))
    n, sums, sizes = pooled.numbered, pooled.sums, np.array(params.sizes, object)
    mean = plain.divide(sums, n, fraction=NUMBER)
    spread = n * pooled.squares - sums * sums + plain.exact(LEAST_SPREAD)
    sharpness = plain.divide(n * n, 2 * spread, fraction=WEIGHT, clip=(0, SHARPEST))
    peak = plain.log(sharpness * plain.exact(INVERSE_PI), fraction=WEIGHT) / 2
    slope = sharpness * mean

    prior, above, below = (
        plain.log(counts, fraction=WEIGHT)
        for counts in (pooled.rows, pooled.categories + 1, pooled.named + sizes)
    )
    frequencies = above - below[:, column_of_category(params)]
    return Model(
        flags=np.hstack([frequencies, plain.truncate(peak - slope * mean, WEIGHT)]),
        numbers=plain.truncate(2 * slope, WEIGHT),
        squares=-sharpness,
        prior=prior - (pooled.rows == 0).astype(object) * handicap(params),
    )


def predict(model: Model[NDArray[Any]], rows: Rows, params: ClassifierParams) -> list[int]:
    """The first class in a tie. Scores are whole numbers of 2^-(WEIGHT + SQUARE)."""
    weights = (np.hstack(model) * 2**WEIGHT // 1).T
    places: list[int] = []
    for batch in rows.batches(batch_size(params)):
        features = np.hstack([*Features.of(batch, params), np.ones((batch.size, 1))])
        units = np.ldexp(features, SQUARE).astype(np.int64).astype(object)
        places += (units @ weights).argmax(axis=1).tolist()
    return places
