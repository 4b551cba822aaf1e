"""The Apriori workload: 5,000 baskets of 20 items, density 0.4 and support 5%."""

from bisect import bisect
from itertools import combinations

import numpy as np

BASKETS, ITEMS, DENSITY, MIN_COUNT = 5000, 20, 0.4, 250


def matrix():
    """A row for each item."""
    return np.random.default_rng(1).random((ITEMS, BASKETS)) < DENSITY


def levels():
    """For each length, the candidates that Apriori counts and whether each is frequent."""
    bits, frequent = matrix(), {()}
    for length in range(1, ITEMS + 1):
        sets = combinations(range(ITEMS), length)
        candidates = [s for s in sets if frequent.issuperset(combinations(s, length - 1))]
        if not candidates:
            return
        survives = np.array([bits[list(s)].all(axis=0).sum() >= MIN_COUNT for s in candidates])
        frequent = {s for s, kept in zip(candidates, survives, strict=True) if kept}
        yield candidates, survives


def are_right(results):
    pairs = zip(results, levels(), strict=True)
    return all((np.asarray(result, bool) == expected).all() for result, (_, expected) in pairs)


def survivors(x, concatenate, *, at_once):
    return (counts >= MIN_COUNT for counts in _supports(x, concatenate, at_once))


def _supports(x, concatenate, at_once):
    """The counts of each level from shared rows `x`, with few costly multiplications.

    Only pairs are multiplied cell by cell. Triples and quadruples are matrix products of pairs by
    items and by pairs, of which static slices keep the entries whose items ascend. On this data
    those are exactly Apriori's candidates. SPU is quicker with the whole product `at_once`, and
    MPyC with those entries alone.
    """
    pairs = concatenate([x[item : item + 1] * x[item + 1 :] for item in range(ITEMS - 1)])
    yield from (x.sum(axis=1), pairs.sum(axis=1))
    for length, tails in ((1, x), (2, pairs)):
        firsts = [tail[0] for tail in combinations(range(ITEMS), length)]
        starts = [bisect(firsts, last) for _, last in combinations(range(ITEMS), 2)]
        spans = [(row, at) for row, at in enumerate(starts) if at < len(firsts)]
        if at_once:
            counts = pairs @ tails.T
            yield concatenate([counts[row, at:] for row, at in spans])
        else:
            yield concatenate([tails[at:] @ pairs[row] for row, at in spans])
