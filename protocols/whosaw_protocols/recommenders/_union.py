"""The union of two shops' ratings, and the weighted sums over it that both recommenders need.

C is 1 where either shop has a rating, and R is that rating's level. Both predictions are built on

    total[a, q]    = Σ W[a, u] · R[u, q] + D[a, u] · C[u, q]      over all users u
    evidence[a, q] = Σ W[a, u] · C[u, q]

where the rows of W and D come from products of whole profiles, and only those of the users asked
about are needed. Each function on shares has its plaintext beside it.
"""

from collections.abc import Awaitable, Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from whosaw import Party
from whosaw.primitives import Pair, Shared, runs
from whosaw_protocols.recommenders._job import Ints, Queries, asker, side
from whosaw_protocols.recommenders._request import Holding

T = TypeVar("T")
Plain = NDArray[Any]

CELLS = 1 << 20
"""About how many cells one working array has, which bounds the memory."""
_SHORTEST_HALF = 64  # below this, halving a symmetric product saves less than it costs


class Terms(NamedTuple, Generic[T]):
    """A prediction is the level (total + pull · the user's mean) / weight, if evidence is not 0."""

    total: T
    pull: T
    weight: T
    evidence: T


def at_once(width: int) -> int:
    """How many rows of this many cells make a working array."""
    return max(1, CELLS // width)


class Union(NamedTuple):
    """Users by items, or transposed."""

    me: Party
    two: Pair
    rated: Shared
    level: Shared

    def transposed(self) -> "Union":
        return self._replace(rated=self.rated.T, level=self.level.T)

    def starting_with(self, rows: Ints) -> tuple["Union", Ints]:
        """Reordered so that `rows` come first, and that order."""
        order = np.concatenate([rows, np.setdiff1d(np.arange(len(self.rated)), rows)])
        return self._replace(rated=self.rated[order], level=self.level[order]), order

    async def symmetric(self, x: Shared, count: int) -> Shared:
        """x[:count] @ x.T, with what lies below the diagonal copied from above it."""
        if (half := count // 2) < _SHORTEST_HALF:
            return await (x[:count] @ x.T)
        upper, lower = await self.symmetric(x, half), await self.symmetric(x[half:], count - half)
        return self.two.concatenate([upper, self._beside(upper[:, half:count].T, lower)])

    async def crossed(self, count: int) -> tuple[Shared, Shared]:
        """R[a] · C[u] and C[a] · R[u], for the first `count` rows a."""
        theirs = await (self.rated[:count] @ self.level.T)
        own = theirs[:, :count].T
        if count < len(self.rated):
            own = self._beside(own, await (self.level[:count] @ self.rated[count:].T))
        return own, theirs

    def _beside(self, left: Shared, right: Shared) -> Shared:
        return self.two.concatenate([left, right], axis=1)


async def merged(me: Party, two: Pair, planes: list[Plain], most: int) -> Shared:
    """Planes of users by items, from the asker where it has a rating, and else from the other.

    Each shop gives its own, 0 where it has no rating. The first says where it has one.
    """
    parts, asks = [], side(me, asker(me))
    for rows in runs(me, "users", len(planes[0]), at_once(planes[0].shape[1])):
        both = await two.inputs(np.stack([plane[rows] for plane in planes]), bounds=(0, most))
        kept, added = both[asks], both[1 - asks]
        parts.append(kept + await ((1 - kept[0].assume(0, 1)) * added))
    return two.concatenate(parts, axis=1).assume(0, most)


def plain_union(kept: Holding, added: Holding) -> Holding:
    return Holding(kept.rated | added.rated, np.where(kept.rated, kept.level, added.level))


Weigh = Callable[[Union, int, Ints], Awaitable[Shared]]
"""Given a union whose first so many rows are wanted, and each row's old place: W stacked on D."""


async def weighted_sums(union: Union, asked: Queries, weigh: Weigh) -> tuple[Shared, Shared]:
    """The total and the evidence for each query."""
    me, two, users = union.me, union.two, len(union.rated)
    rows, order, totals, evidence = np.unique(asked.user), [], [], []
    for block in runs(me, "users", len(rows), at_once(users)):
        ordered, old_place = union.starting_with(rows[block])
        with me.step("weights"):
            weights = await weigh(ordered, len(rows[block]), old_place)
        wanted = np.flatnonzero(np.isin(asked.user, rows[block]))
        order.append(wanted)
        with me.step("sums"):
            for part in runs(me, "queries", len(wanted), at_once(users)):
                item = asked.item[wanted[part]] if asked.item.ndim == 1 else asked.item
                row = weights[:, np.searchsorted(rows[block], asked.user[wanted[part]])]
                weight, shift = await row.dot(ordered.rated.T[item])
                totals.append(shift + await row[0].dot(ordered.level.T[item]))
                evidence.append(weight)
    as_asked = np.argsort(np.concatenate(order))
    return two.concatenate(totals)[as_asked], two.concatenate(evidence)[as_asked]


def plain_sums(
    union: Holding, asked: Queries, weigh: Callable[[Ints], tuple[Plain, Plain]]
) -> tuple[Plain, Plain]:
    """`weigh` gives these rows of W and D, in a type that can hold the sums."""
    rated, level = (np.ascontiguousarray(plane.T) for plane in union)
    user, item = np.broadcast_arrays(*asked)
    total, evidence = np.zeros((2, *user.shape), object)
    in_order = np.argsort(asked.user, axis=None)
    rows, starts = np.unique(asked.user.flat[in_order], return_index=True)
    wanted = np.split(in_order, starts[1:])
    for start in range(0, len(rows), size := at_once(len(union.rated))):
        block = slice(start, start + size)
        for at, w, d in zip(wanted[block], *weigh(rows[block]), strict=True):
            columns = rated[item[at]]
            total[at], evidence[at] = level[item[at]] @ w + columns @ d, columns @ w
    return total, evidence
