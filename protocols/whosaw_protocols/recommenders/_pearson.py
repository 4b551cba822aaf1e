"""User-based filtering with Pearson's similarity in plaintext, and in whole numbers.

    w[a, u] = x[a] · x[u] / (‖x[a]‖ ‖x[u]‖)        x[u]: the user's votes less their mean
    p[a, q] = mean[a] + Σ w[a, u] · x[u, q] / Σ w[a, u]      over the u ≠ a with w > 0 who rated q

A mean is a fraction, so each row of x is kept multiplied by its user's count n, and each weight
divided by it. The sign of every similarity is then exact, and only its size is rounded.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaw_protocols.recommenders._arithmetic import exact_product, wide_enough
from whosaw_protocols.recommenders._job import Ints, Queries, RecommenderParams
from whosaw_protocols.recommenders._preprocessing import Statistics, Votes, top_tick, user_means

SIMILARITY_BITS = 24


class Centred(NamedTuple):
    """Users by items, both 0 where there is no vote."""

    votes: Ints
    """n · x"""
    clone: Ints
    """n"""

    @classmethod
    def of(cls, votes: Votes, statistics: Statistics) -> "Centred":
        counts, sums = statistics.counts[:, None], statistics.sums[:, None]
        return cls(counts * votes.ticks - sums * votes.rated, counts * votes.rated)


class Limits(NamedTuple):
    """Public bounds on sizes. An item that both shops hold counts twice."""

    clone: int
    vote: int
    dot: int
    unit: int
    """What stands for a similarity of 1."""
    weight: int
    total: int

    @classmethod
    def of(cls, params: RecommenderParams) -> "Limits":
        count = 2 * len(params.items)
        vote, unit = count * top_tick(params), 1 << SIMILARITY_BITS + count.bit_length()
        weight = 2 * unit + 1
        total = 2 * len(params.users) * (weight + count) * top_tick(params)
        return cls(count, vote, 2 * count * vote**2, unit, weight, total)


def dot_products(centred: Centred) -> NDArray[Any]:
    return exact_product(centred.votes, centred.votes.T)


def weights(dots: NDArray[Any], statistics: Statistics, limits: Limits) -> Ints:
    """w[a, u] / n[u], or 0 where w is not above the threshold τ = 0.

    Rounding up keeps the faintest neighbour, who may be the only one.
    """
    n, sums = statistics.counts.astype(object), statistics.sums.astype(object)
    norms = np.sqrt(np.maximum(n * (n * statistics.squares - sums**2), 1).astype(float))
    by_neighbour = limits.unit / (norms * np.maximum(statistics.counts, 1))
    scaled = np.maximum(dots, 0).astype(float) / norms[:, None] * by_neighbour
    np.fill_diagonal(scaled, 0)
    return np.asarray(np.ceil(scaled), np.int64)


def prediction_sums(weights: Ints, centred: Centred, asked: Queries, limits: Limits) -> Ints:
    """A row of numerators above a row of denominators."""
    sums: Ints = np.zeros((2, len(asked.user)), wide_enough(limits.total))
    by_item = np.stack([centred.votes.T, centred.clone.T], axis=1)
    for at, (a, q) in enumerate(zip(*asked, strict=True)):
        sums[:, at] = by_item[q] @ weights[a].astype(sums.dtype, copy=False)
    return sums


def predictions(
    sums: Ints, asked: Queries, statistics: Statistics, params: RecommenderParams
) -> list[Fraction]:
    """In ticks. With no neighbour who rated the item, a prediction is the user's mean."""
    means = user_means(statistics, params)
    entries = zip(*sums.tolist(), asked.user.tolist(), strict=True)
    return [means[user] + Fraction(num, den or 1) for num, den, user in entries]
