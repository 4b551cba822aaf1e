"""Ballots, shuffles and auctions."""

from whosaw import Integers, Protocol
from zoo.specimen import Specimen
from zoo.unseen._wire import PRIME, agree, hear, own_roles, tell

PAIR = ("ann", "bob")
JUDGED = {"ann": "bidder", "bob": "bidder", "judge": "judge"}


def swap_with_anyone():
    """Leaks: swapping each ballot with any position, not a later one, is a biased shuffle."""
    protocol = Protocol("swap-with-anyone")

    @protocol.role("voter", holds=Integers(0, 3), count=4)
    async def voter(me, vote):
        await tell(me, "mixer", vote)

    @protocol.role("mixer")
    async def mixer(me):
        ballots = [(await hear(me, name))[0] for name in me.parties("voter")]
        for at in range(4):
            other = me.random.below(4)
            ballots[at], ballots[other] = ballots[other], ballots[at]
        await tell(me, "teller", *ballots)

    @protocol.role("teller")
    async def teller(me):
        return sorted(await hear(me, "mixer"))

    protocol.ideal(lambda world: {"teller": sorted(world.inputs.values())})
    roles = dict.fromkeys(("ann", "bob", "cy", "di"), "voter") | own_roles("mixer", "teller")
    return Specimen(protocol.name, protocol, ("teller",), True, roles)


def one_shuffle_for_two_races():
    """Leaks: two races are shuffled in the same order, which shows who voted for which pair."""
    protocol = Protocol("one-shuffle-for-two-races")

    @protocol.role("precinct", holds=Integers(0, 2, shape=(5, 2)))
    async def precinct(me, ballots):
        order = me.random.permutation(5)
        for race in ballots.T:
            await tell(me, "teller", *race[order])

    @protocol.role("teller")
    async def teller(me):
        return [sorted(await hear(me, "precinct")) for _ in range(2)]

    protocol.ideal(lambda w: {"teller": [sorted(race) for race in w.inputs["precinct"].T.tolist()]})
    return Specimen(protocol.name, protocol, ("teller",), True, own_roles("precinct", "teller"))


def affine_bids():
    """Leaks: bids go through a secret increasing affine map, and the gap divides the difference."""
    protocol = Protocol("affine-bids")

    @protocol.role("bidder", holds=Integers(0, 1000), count=2)
    async def bidder(me, bid):
        scale, shift = await agree(
            me, PAIR, lambda: [1 + me.random.below(2 ** me.random.integers(32, 60)), offset(me)]
        )
        await tell(me, "judge", scale * bid + shift)

    def offset(me):
        return me.random.below(2**120)

    @protocol.role("judge")
    async def judge(me):
        first, second = [(await hear(me, name))[0] for name in PAIR]
        return (first > second) - (first < second)

    @protocol.ideal
    def ideal(world):
        first, second = (world.inputs[name] for name in PAIR)
        return {"judge": (first > second) - (first < second)}

    return Specimen(protocol.name, protocol, ("judge",), True, JUDGED)


def prefix_comparison(name, *, rotate):
    """One position holds equal tags if ann bids more: the highest bit in which the bids differ."""
    protocol = Protocol(name)
    width = 5

    @protocol.role("bidder", holds=Integers(0, 2**width - 1), count=2)
    async def bidder(me, bid):
        scales = await agree(me, PAIR, lambda: me.random.integers(1, PRIME - 1, width))
        shifts = await agree(me, PAIR, lambda: me.random.below(PRIME, width))
        wanted = int(me.name == "ann")
        prefixes = [
            bid >> at + 1 if bid >> at & 1 == wanted else 2**width + wanted for at in range(width)
        ]
        tags = [(a * p + b) % PRIME for a, p, b in zip(scales, prefixes, shifts, strict=True)]
        if rotate:
            (cut,) = await agree(me, PAIR, lambda: [me.random.below(width)])
            tags = tags[cut:] + tags[:cut]
        await tell(me, "judge", *tags)

    @protocol.role("judge")
    async def judge(me):
        first, second = [await hear(me, bidder) for bidder in PAIR]
        return any(a == b for a, b in zip(first, second, strict=True))

    protocol.ideal(lambda world: {"judge": world.inputs["ann"] > world.inputs["bob"]})
    return Specimen(name, protocol, ("judge",), not rotate, JUDGED)


def prefixes_in_place():
    """Leaks: the position of the matching tags is the highest bit in which the bids differ."""
    return prefix_comparison("prefixes-in-place", rotate=False)


def prefixes_merely_rotated():
    """Sound: a rotation is no shuffle, but at most one position matches and it lands anywhere.

    Every other position holds a uniform pair of distinct field elements.
    """
    return prefix_comparison("prefixes-merely-rotated", rotate=True)


def five_cards():
    """Sound: den Boer's trick shows five cards in clear after a mere cut.

    The three rows in which somebody says no are rotations of one another.
    """
    protocol = Protocol("five-cards")

    @protocol.role("voter", holds=Integers(0, 1), count=2)
    async def voter(me, yes):
        await tell(me, "cutter", *((1 - yes, yes) if me.name == "ann" else (yes, 1 - yes)))

    @protocol.role("cutter")
    async def cutter(me):
        row = [*await hear(me, "ann"), 1, *await hear(me, "bob")]
        cut = me.random.below(5)
        await tell(me, "teller", *row[cut:], *row[:cut])

    @protocol.role("teller")
    async def teller(me):
        row = await hear(me, "cutter")
        return any(row[at] and row[at - 1] and row[at - 2] for at in range(5))

    protocol.ideal(lambda world: {"teller": all(world.inputs.values())})
    roles = dict.fromkeys(PAIR, "voter") | own_roles("cutter", "teller")
    return Specimen(protocol.name, protocol, ("teller",), False, roles)


SPECIMENS = [
    swap_with_anyone(),
    one_shuffle_for_two_races(),
    affine_bids(),
    prefixes_in_place(),
    prefixes_merely_rotated(),
    five_cards(),
]
