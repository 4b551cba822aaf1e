"""Weighted Slope One (Lemire and Maclachlan 2005) in plaintext, and in whole numbers.

    num[j, k]  = Σ (r[u, j] − r[u, k])   over the users u who rated both; card[j, k] counts them
    p[a, q]    = Σ (num[q, j] + r[a, j] · card[q, j]) / Σ card[q, j]   over a's items j ≠ q

Both sums are linear in the deviations and in the user's votes, so they split among the shops.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaw_protocols.recommenders._arithmetic import exact_product
from whosaw_protocols.recommenders._job import Ints, Queries
from whosaw_protocols.recommenders._preprocessing import Votes


class Deviations(NamedTuple):
    num: Ints
    card: Ints

    def only(self, pairs: NDArray[np.bool_]) -> "Deviations":
        return Deviations(self.num * pairs, self.card * pairs)


def deviations(votes: Votes) -> Deviations:
    sums, card = (exact_product(matrix.T, votes.rated) for matrix in votes)
    np.fill_diagonal(card, 0)
    return Deviations(sums - sums.T, card)


def prediction_sums(model: Deviations, votes: Votes, asked: Queries) -> Ints:
    """A row of numerators above a row of denominators."""
    sums = np.zeros((2, len(asked.user)), np.int64)
    for at, (a, q) in enumerate(zip(*asked, strict=True)):
        sums[0, at] = model.num[q] @ votes.rated[a] + model.card[q] @ votes.ticks[a]
        sums[1, at] = model.card[q] @ votes.rated[a]
    return sums


def quotients(sums: Ints, asked: Queries, means: list[Fraction]) -> list[Fraction]:
    """The predictions, or the user's mean where nothing bears on a query."""
    entries = zip(*sums.tolist(), asked.user.tolist(), strict=True)
    return [Fraction(num, den) if den else means[user] for num, den, user in entries]
