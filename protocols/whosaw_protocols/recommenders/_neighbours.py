"""The weighted sums over a user's neighbours on which both recommenders are built.

    total[a, q]    = Σ W[a, u] · R[u, q] + D[a, u] · C[u, q]      over all users u
    evidence[a, q] = Σ W[a, u] · C[u, q]

W and D come from products of whole profiles, and only the rows of the users asked about are needed.
They are made for a few neighbours u at a time and then dropped, so that each rating and each weight
enters the sums once, however many queries it bears on.
"""

from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

import numpy as np

from whosaw.primitives import Pair, Shared, runs
from whosaw_protocols.recommenders._job import Ints, Queries
from whosaw_protocols.recommenders._request import Holding
from whosaw_protocols.recommenders._union import Plain, Union, at_once

GROUP = 1 << 13
"""The users asked about whose pairs are computed once and mirrored. Memory grows as its square."""
TILE = 1 << 10
"""The users on each side of one product of profiles."""
SHORTEST_HALF = 64
"""Below this, halving a symmetric product saves less than it costs."""
_WORD = 1 << 63  # sums that span less stay in machine words


class Neighbours(NamedTuple):
    """How a model relates some users a to some users u, who lie on the last two axes."""

    between: Callable[[Ints, Ints], Awaitable[Shared]]
    """The two are one list, or have no user in common."""
    mirrored: Callable[[Shared], Shared]
    """Turns `between(a, u)` into `between(u, a)`."""
    weigh: Callable[[Shared, Ints], Awaitable[tuple[Shared, Shared]]]
    """Turns `between(a, u)`, given u, into W and D."""


async def weighted_sums(
    union: Union, asked: Queries, neighbours: Neighbours
) -> tuple[Shared, Shared]:
    """The total and the evidence for each query."""
    rows, order, sums = np.unique(asked.user), [], []
    for group in runs(union.me, "users", len(rows), GROUP):
        order.append(wanted := np.flatnonzero(np.isin(asked.user, rows[group])))
        item = asked.item[wanted] if asked.item.ndim == 1 else asked.item
        sums.append(await _of_group(union, Queries(asked.user[wanted], item), neighbours))
    as_asked = np.argsort(np.concatenate(order))
    total, evidence = (union.two.concatenate(parts)[as_asked] for parts in zip(*sums, strict=True))
    return total, evidence


async def _of_group(union: Union, asked: Queries, neighbours: Neighbours) -> list[Shared]:
    me, rows = union.me, np.unique(asked.user)
    tiles = _Tiles(union.two, neighbours, rows, np.setdiff1d(np.arange(len(union.rated)), rows))
    asked, sums = asked._replace(user=rows.searchsorted(asked.user)), [_Sum(), _Sum()]
    for at in runs(me, "neighbours", len(tiles.blocks), 1):
        with me.step("weights"):
            users, related = tiles.blocks[at.start], await tiles.column(at.start)
        with me.step("sums"):
            for strip in runs(me, "neighbours", len(users), at_once(len(rows))):
                w, d = await neighbours.weigh(related[..., strip], users[strip])
                room = (_WORD - 1) // max(1, _span(w) * _span(union.level) + _span(d))
                for some in runs(me, "neighbours", w.shape[1], room if room > 15 else TILE):
                    parts = await _terms(union, asked, w[:, some], d[:, some], users[strip][some])
                    for running, part in zip(sums, parts, strict=True):
                        await running.add(part)
    return [await running.total() for running in sums]


async def _terms(union: Union, asked: Queries, w: Shared, d: Shared, users: Ints) -> list[Shared]:
    """What these neighbours add to the total and to the evidence."""

    async def times(weights: Shared, ratings: Shared) -> Shared:
        if asked.item.ndim == 1:
            return await weights.dot_rows(ratings[users].T, *asked)
        return await (weights[..., asked.user[:, 0], :] @ ratings[np.ix_(users, asked.item[0])])

    evidence, shift = await times(union.two.stack([w, d]), union.rated)
    shift, evidence = (
        part.assume(*(len(users) * end for end in source.bounds))
        for part, source in ((shift, d), (evidence, w))
    )
    return [shift + await times(w, union.level), evidence]


class _Tiles:
    """Relates `rows` to all users, a block at a time. A pair among `rows` is computed once."""

    def __init__(self, two: Pair, neighbours: Neighbours, rows: Ints, others: Ints) -> None:
        self._two, self._neighbours = two, neighbours
        self._asked = _blocks(rows)
        self.blocks = self._asked + _blocks(others)
        self._mirrors: dict[tuple[int, int], Shared] = {}

    async def column(self, at: int) -> Shared:
        """For each block in turn."""
        users, (between, mirrored, _), tiles = self.blocks[at], self._neighbours, []
        for place, rows in enumerate(self._asked):
            if place == at:
                tiles.append(await self._among(rows))
            elif place < at < len(self._asked):
                tiles.append(mirrored(self._mirrors.pop((at, place))))
            else:
                tiles.append(await between(rows, users))
                if place > at:
                    self._mirrors[place, at] = tiles[-1]
        return self._two.concatenate(tiles, axis=-2)

    async def _among(self, users: Ints) -> Shared:
        (between, mirrored, _), join = self._neighbours, self._two.concatenate
        if (half := len(users) // 2) < SHORTEST_HALF:
            return await between(users, users)
        corner = await between(users[:half], users[half:])
        upper = join([await self._among(users[:half]), corner], axis=-1)
        lower = join([mirrored(corner), await self._among(users[half:])], axis=-1)
        return join([upper, lower], axis=-2)


class _Sum:
    """Adds up in machine words for as long as they hold, since wider numbers are far slower."""

    def __init__(self) -> None:
        self._recent: Shared | None = None
        self._earlier: Shared | int = 0

    async def add(self, part: Shared) -> None:
        if self._recent is not None and _span(self._recent) + _span(part) >= _WORD:
            self._earlier, self._recent = await self.total(), None
        self._recent = part if self._recent is None else self._recent + part

    async def total(self) -> Shared:
        assert self._recent is not None
        return await (self._recent + self._earlier).in_ring(64)


def _span(x: Shared) -> int:
    return int(x.bounds[1] - x.bounds[0])


def _blocks(users: Ints) -> list[Ints]:
    return np.array_split(users, -(-len(users) // TILE)) if len(users) else []


def plain_sums(
    union: Holding, asked: Queries, weigh: Callable[[Ints], tuple[Plain, Plain]]
) -> tuple[Plain, Plain]:
    """`weigh` gives these rows of W and D."""
    rated, level = (np.ascontiguousarray(plane.T) for plane in union)
    user, item = np.broadcast_arrays(*asked)
    total, evidence = np.zeros((2, *user.shape), object)
    in_order = np.argsort(asked.user, axis=None)
    rows, starts = np.unique(asked.user.flat[in_order], return_index=True)
    wanted = np.split(in_order, starts[1:])
    bits = 52 - (len(union.rated) * max(1, int(level.max(initial=0)))).bit_length()
    for start in range(0, len(rows), size := 4 * at_once(len(union.rated))):
        block = slice(start, start + size)
        for at, *weights in zip(wanted[block], *weigh(rows[block]), strict=True):
            rated_by, levels = (plane[item[at]].astype(float) for plane in (rated, level))
            for place, (w, d) in _digits(np.stack(weights), bits):
                total[at] += _whole(levels @ w + rated_by @ d) << place
                evidence[at] += _whole(rated_by @ w) << place
    return total, evidence


def _digits(values: Plain, bits: int) -> Iterator[tuple[int, Plain]]:
    """Floats of so few bits that their sums are exact, each after its place. The last is signed."""
    *lower, top = range(0, int(abs(values).max()).bit_length() or 1, bits)
    yield from ((place, (values >> place & (1 << bits) - 1).astype(float)) for place in lower)
    yield top, (values >> top).astype(float)


def _whole(sums: Plain) -> Plain:
    return sums.astype(np.int64).astype(object)
