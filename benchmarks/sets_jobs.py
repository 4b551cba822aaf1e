"""The sets that whosaw and its peers intersect."""

import random


def sets(first, second):
    """Two shuffled lists of addresses, which have half of the shorter in common."""
    start, shuffler = first - min(first, second) // 2, random.Random(1)
    spans = range(first), range(start, start + second)
    return [[f"user{n}@example.org" for n in shuffler.sample(span, len(span))] for span in spans]
