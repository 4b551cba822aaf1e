"""The union of two shops' ratings: C is 1 where either has a rating, and R is that rating's level.

Each function on shares has its plaintext beside it.
"""

from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from whosaw import Party
from whosaw.primitives import Pair, Shared, runs
from whosaw_protocols.recommenders._job import Ints, asker, side
from whosaw_protocols.recommenders._request import Holding, Request

T = TypeVar("T")
Plain = NDArray[Any]

CELLS = 1 << 20
"""About how many cells one working array has, which bounds the memory."""
QUOTIENT = 16
"""What one answer counts for in a working array: its numbers may be wider than a word."""
RING = 32
"""The bits of a share of the union, which hold the sums of most jobs."""


class Terms(NamedTuple, Generic[T]):
    """A prediction is the level (total + pull · the user's mean) / weight, if evidence is not 0."""

    total: T
    pull: T
    weight: T
    evidence: T


def at_once(width: int) -> int:
    """How many rows of this many cells make a working array."""
    return max(1, CELLS // width)


def users_at_once(request: Request) -> int:
    """A top N is worked out for a run of users at a time, since each has a score for every item."""
    user, item = request.asked
    return at_once(2 * item.size) if request.params.top else len(user)


class Union(NamedTuple):
    """Users by items, or transposed."""

    me: Party
    two: Pair
    rated: Shared
    level: Shared

    def transposed(self) -> "Union":
        return self._replace(rated=self.rated.T, level=self.level.T)

    async def overlaps(self, a: Ints, u: Ints) -> tuple[Shared, Shared, Shared]:
        """C[a] · C[u], R[a] · C[u] and C[a] · R[u]."""
        ours, others = self.rated[a], self.rated[u]
        common, theirs = await (ours @ others.T), await (ours @ self.level[u].T)
        return common, theirs.T if a is u else await (self.level[a] @ others.T), theirs


async def merged(me: Party, two: Pair, own: Holding, top: int) -> Union:
    """From the asker where it has a rating, and else from the other shop."""
    parts = []
    for rows in _runs_of_users(me, own):
        kept, added = await _inputs(me, two, np.stack([plane[rows] for plane in own]), top)
        absent = await (1 - kept[0].assume(0, 1)).in_ring(RING)
        parts.append(kept + await (absent * await added.in_ring(RING)))
    rated, level = two.concatenate(parts, axis=1)
    return Union(me, two, rated.assume(0, 1), level.assume(0, top))


async def summed_squares(me: Party, two: Pair, own: Holding, top: int) -> Shared:
    """R[u] · R[u] for each user of the union, which costs less from its two parts."""
    parts = []
    for rows in _runs_of_users(me, own):
        absent = await two.input(asker(me), ~own.rated[rows], bounds=(False, True))
        kept, added = await _inputs(me, two, own.level[rows].astype(np.int32) ** 2, top**2)
        parts.append(kept.sum(axis=1) + await absent.dot(added))
    return two.concatenate(parts).assume(0, own.rated.shape[1] * top**2)


def _runs_of_users(me: Party, own: Holding) -> Iterator[slice]:
    return runs(me, "users", len(own.rated), at_once(4 * own.rated.shape[1]))


async def _inputs(me: Party, two: Pair, values: Plain, most: int) -> list[Shared]:
    """The asker's, and the other shop's."""
    both = await two.inputs(values, bounds=(0, most))
    return both[::-1] if side(me, asker(me)) else both


def plain_union(kept: Holding, added: Holding) -> Holding:
    return Holding(kept.rated | added.rated, np.where(kept.rated, kept.level, added.level))
