"""Privately Match & Remove (section 3.4.4), which makes the ultimate scheme of the plain one.

The cells are numbered row by row and cut in two. Each shop finds the overlaps in one half, as the
chooser in Freedman's private matching, and drops its own ratings there.
"""

import numpy as np

from whosaw import Party, RatingTable, World
from whosaw.primitives import PaillierKey, matching_bytes, private_matching
from whosaw_protocols.recommenders._job import Ints, other, side
from whosaw_protocols.recommenders._preprocessing import Votes


async def match_and_remove(me: Party, key: PaillierKey, table: RatingTable) -> Votes:
    """This shop's ratings, smoothed of any default votes, less the overlaps that it finds."""
    peer, found = other(me, me.name), []
    for chooser, cells in zip(me.parties("shop"), halves(table), strict=True):
        found += await private_matching(me, peer, cells.tolist(), to=chooser, key=key) or []
    return without(table, np.array(found, np.int64))


def halves(table: RatingTable) -> list[Ints]:
    """The rated cells below the cutting index λ, and the rest."""
    users, items = table.shape
    cells = table.user.astype(np.int64) * items + table.item
    below = cells < users * items // 2
    return [cells[below], cells[~below]]


def overlaps_found(world: World, chooser: str) -> Ints:
    """What `match_and_remove` finds at this shop."""
    first, second = (halves(world.inputs[s])[side(world, chooser)] for s in world.parties("shop"))
    return np.intersect1d(first, second, assume_unique=True)


def matching_traffic(world: World, shop: str) -> int:
    """What this shop receives. The other's numbers of ratings are unknown where it runs alone."""
    if (peer := other(world, shop)) not in world.inputs:
        return 0
    mine, theirs = ([len(half) for half in halves(world.inputs[s])] for s in (shop, peer))
    bits, own = world.params.key_bits, side(world, shop)
    replies, _ = matching_bytes(bits, mine[own], theirs[own])
    _, polynomials = matching_bytes(bits, theirs[1 - own], mine[1 - own])
    return replies + polynomials


def without(table: RatingTable, cells: Ints) -> Votes:
    votes = Votes.of(table)
    votes.ticks.flat[cells] = votes.rated.flat[cells] = 0
    return votes
