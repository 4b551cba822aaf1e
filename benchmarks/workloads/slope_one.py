"""Two shops' ratings of 300 items by 150 users, and 700 queries."""

import numpy as np

USERS, ITEMS = 150, 300

_random = np.random.default_rng(1)
_all = _random.integers(1, 6, (USERS, ITEMS)) * (_random.random((USERS, ITEMS)) < 0.15)
RATINGS = _all * (_random.random((2, USERS, ITEMS)) < 0.6)
"""For each shop, a row for each user. 0 is no rating."""
QUERIES = _random.permutation(np.argwhere(_all == 0))[:700]
LOW, HIGH = 100, 500
"""The scale's ends, in hundredths."""


def sums(own, theirs):
    """Each query's weighted total and its weight, from either shop's [rated, rating].

    The arrays may be plain or secret. Sums are matrix products, which are reshared once each.
    """

    def dots(x, y):
        return (x[:, None, :] @ y[:, :, None]).reshape(-1)

    user, item = QUERIES.T
    union = own + (1 - own[0]) * theirs
    rated, rating = union[0], union[1]
    common, crossed = rated @ rated.T, rating @ rated.T
    raters, column, weights = rated.sum(axis=0)[item], rated.T[item], common[user]
    evidence = dots(weights, column) - rated[user, item] * raters
    total = dots(weights, rating.T[item]) + dots((crossed - crossed.T)[user], column)
    return total - rating[user, item] * raters, evidence


def holdings():
    return [np.stack([own > 0, own]) for own in RATINGS]


def fallbacks():
    """For a query with no evidence: the first shop's mean for the user."""
    counts, totals = (RATINGS[0] > 0).sum(axis=1), RATINGS[0].sum(axis=1)
    means = (200 * totals + counts) // np.maximum(2 * counts, 1)
    return np.where(counts, means, (LOW + HIGH) // 2)[QUERIES[:, 0]]


def hundredths():
    total, evidence = sums(*holdings())
    rounded = (200 * total + evidence) // np.maximum(2 * evidence, 1)
    return np.where(evidence, rounded.clip(LOW, HIGH), fallbacks())
