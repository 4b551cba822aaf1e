"""What the deployable recommenders take, from their parameters: the stages that grow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from whosaw import Cost, World
from whosaw.primitives import Traffic
from whosaw_protocols.recommenders._job import Queries, asker
from whosaw_protocols.recommenders._neighbours import GROUP, SHORTEST_HALF, TILE
from whosaw_protocols.recommenders._request import Request
from whosaw_protocols.recommenders._union import CELLS, QUOTIENT, RING, at_once, users_at_once


class Sizes(NamedTuple):
    """Of one call of `weighted_sums`."""

    users: int
    items: int
    rows: int
    """The distinct users asked about."""
    columns: int
    answers: int
    grid: bool

    @classmethod
    def of(cls, users: int, items: int, asked: Queries) -> "Sizes":
        rows, columns = (len(np.unique(axis)) for axis in asked)
        return cls(users, items, rows, columns, np.broadcast(*asked).size, asked.item.ndim == 2)

    def tiles(self) -> list[tuple[int, int, int, bool]]:
        """The calls of `between`: how many, of what height and width, and whether on one list."""
        groups = -(-self.rows // GROUP)
        rows = self.rows // groups
        down, across = -(-rows // TILE), -(-(self.users - rows) // TILE)
        side = rows // down
        tiles = [(down * (down - 1) // 2, side, side, False)]
        tiles += [(down * across, side, (self.users - rows) // max(1, across), False)]
        while side // 2 >= SHORTEST_HALF:
            side //= 2
            tiles += [(down, side, side, False)]
            down *= 2
        tiles += [(down, side, side, True)]
        return [(groups * count, a, u, same) for count, a, u, same in tiles if count]


class Stage(NamedTuple):
    """A model's own part of the cost."""

    received: float
    memory: float
    bits: int
    """Of the sums."""


def cost(
    world: World,
    party: str,
    of_run: Callable[[Request, Traffic], Stage],
    once: Callable[[Request, Traffic, str], tuple[float, float]] = lambda *_: (0, 0),
) -> Cost:
    """From a model's cost for a run of queries, and what it receives and keeps before the first.

    With `users = "shared"` only those asked about are known beforehand, so only they count.
    """
    if party not in (shops := world.parties("shop")):
        return Cost()
    request, traffic = Request.of(world.params, []), Traffic(world, party, shops)
    if not (user := request.asked.user).size:
        return Cost()
    cells, run = len(request.pooled) * len(world.params.items), users_at_once(request)
    received, kept = once(request, traffic, asker(world))
    stage = of_run(request.part(slice(run)), traffic)
    received += traffic.product((cells, 1, 1, 2), bits=1, width=RING, holder=asker(world))
    answering, dividing = _answers(request, traffic, stage.bits)
    received += stage.received * max(1, len(user) / run) + answering
    own, union = 3 * cells, 2 * cells * RING // 8
    passing = max(union, stage.memory, dividing)  # joining its runs copies the union
    return Cost(memory=own + union + kept + passing, received=received)


def profile_products(traffic: Traffic, sizes: Sizes, top: int, *, levels: bool) -> float:
    """C · C and both C · R for every pair, and with `levels` R · R too."""

    def product(rows: int, columns: int, first: int, most: int) -> float:
        shape, width = (1, rows, sizes.items, columns), (sizes.items * most).bit_length() + 1
        sent = traffic.product(shape, bits=first.bit_length(), width=width)
        return sent + traffic.widen(rows * columns)

    return sum(
        count * (product(a, u, 1, 1) + product(a, u, 1, top))
        + count * (not same) * product(u, a, 1, top)
        + count * levels * product(a, u, top, top**2)
        for count, a, u, same in sizes.tiles()
    )


def sums(traffic: Traffic, sizes: Sizes, top: int, bits: int) -> float:
    """Of `weighted_sums`, once it has the weights."""
    users, _, rows, columns, answers, grid = sizes
    groups, width = -(-rows // GROUP), min(64, bits)
    strips = users // min(TILE, at_once(rows // groups))
    total = 2 * groups * traffic.widen(users * columns) * (bits > RING)
    for stacked, levels in ((2, 1), (1, top.bit_length())):
        if grid:
            shape = (1, columns, users, stacked * rows)
            total += traffic.product(shape, bits=levels, width=width)
        else:
            shape = (stacked, rows // groups, users, columns)
            total += groups * traffic.dot_rows(shape, answers // groups, bits=levels, width=width)
    return total + 3 * answers * strips * traffic.widen(bits < 64)


def tile_memory(sizes: Sizes, planes: int) -> int:
    """A column of tiles, the mirror images that wait, one product's profiles, and a strip."""
    rows, side = min(sizes.rows, GROUP), min(sizes.users, TILE)
    tiles = 8 * planes * (rows * side + rows**2 // 4)
    return tiles + 16 * side * sizes.items + 80 * min(rows * side, CELLS)


def _answers(request: Request, traffic: Traffic, bits: int) -> tuple[float, int]:
    """The bytes received, and the memory for one run of divisions."""
    (low, high), top = request.tick_range, request.params.top
    answers, items = np.broadcast(*request.asked).size, len(request.params.items)
    digits, count = (high - low).bit_length(), items.bit_length()
    remainder = bits + count + digits - 2
    total = traffic.divide(answers, bits=remainder, digits=digits)
    total += 2 * (traffic.compare(answers, remainder) + traffic.select(answers, max(64, remainder)))
    total += 3 * traffic.product((answers, 1, 1, 1), bits=count, width=max(64, bits + count))
    total += traffic.equal(answers, bits - 3)
    if top:
        ranks = min(top.n, items)
        total += ranks * (traffic.compare(answers, digits) + traffic.select(answers))
        total += (ranks - 1) * (traffic.equal(answers, count) + traffic.select(answers))
    return total, min(answers, at_once(QUOTIENT)) * (600 if remainder < 64 else 2000)
