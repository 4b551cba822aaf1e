"""Sums under masks. Mostly Ann adds a mask, Bob subtracts it, and Carol should learn the total."""

from functools import partial

from whosaw import Integers, Protocol, Random
from zoo.parts import PRIME, TOP, VALUE, WORD, Blob, Numbers, twins
from zoo.specimen import Specimen

THREE = Integers(0, TOP, shape=3)


def modulo(modulus):
    """How to add and how to subtract."""
    return lambda a, b: (a + b) % modulus, lambda a, b: (a - b) % modulus


INTEGERS = int.__add__, int.__sub__
XOR = int.__xor__, int.__xor__


def masked_sum(draw, group, leaky, *, rounds=((0, 1, 2),), reduced=True):
    """`rounds` says which entries travel together. Unless `reduced`, only Carol uses the group."""
    protocol = Protocol("masked_sum")
    add, subtract = group if reduced else INTEGERS
    combine = group[0]

    @protocol.ideal
    def ideal(world):
        return {"carol": [*map(combine, *(world.inputs[name].tolist() for name in ("ann", "bob")))]}

    async def submit(me, values, masks, apply):
        for entries in rounds:
            with me.step("round"):
                await me.send("carol", Numbers([apply(int(values[i]), masks[i]) for i in entries]))
                await me.receive("carol", Numbers)

    @protocol.role("ann", holds=THREE)
    async def ann(me, values):
        masks = draw(me.random, leaky)
        await me.send("bob", Numbers(masks))
        await submit(me, values, masks, add)

    @protocol.role("bob", holds=THREE)
    async def bob(me, values):
        await submit(me, values, (await me.receive("ann", Numbers)).values, subtract)

    @protocol.role("carol")
    async def carol(me):
        totals = []
        for _ in rounds:
            with me.step("round"):
                parts = [(await me.receive(name, Numbers)).values for name in ("ann", "bob")]
                totals += map(combine, *parts)
                for name in ("ann", "bob"):
                    await me.send(name, Numbers([]))
        return totals

    return protocol


def fresh(random, bound):
    return random.below(bound, 3).tolist()


def reused(random, leaky, *, bound=WORD):
    return [random.below(bound)] * 3 if leaky else fresh(random, bound)


def dependent(random, leaky):
    """Any two of the three masks are independent."""
    r, s, t = fresh(random, PRIME)
    return [r, s, (r + s) % PRIME if leaky else t]


def noisy(random, leaky):
    return [(mask + random.below(256)) % WORD for mask in reused(random, leaky)]


def short(bits, repaired):
    return partial(
        masked_sum, lambda r, leaky: fresh(r, 2 ** (bits if leaky else repaired)), INTEGERS
    )


def unreduced(leaky):
    modulus = 2**17 - 1
    return masked_sum(lambda r, _: fresh(r, modulus), modulo(modulus), leaky, reduced=not leaky)


def seeded_sum(*, constant=False, copied=False):
    """The masks are expanded from a seed, which may be `constant`, or `copied` to Carol."""
    protocol = Protocol("seeded_sum")
    protocol.ideal(lambda world: {"carol": sum(world.inputs.values())})

    @protocol.role("ann", holds=VALUE)
    async def ann(me, value):
        seed = b"whosaw" if constant else me.random.bytes(32)
        for name in ("bob", "carol") if copied else ("bob",):
            await me.send(name, Blob(seed))
        await me.send("carol", Numbers([(value + Random(seed).below(WORD)) % WORD]))

    @protocol.role("bob", holds=VALUE)
    async def bob(me, value):
        seed = (await me.receive("ann", Blob)).data
        await me.send("carol", Numbers([(value - Random(seed).below(WORD)) % WORD]))

    @protocol.role("carol")
    async def carol(me):
        if copied:
            await me.receive("ann", Blob)
        return sum([(await me.receive(name, Numbers)).values[0] for name in ("ann", "bob")]) % WORD

    return protocol


def group_sum(ring):
    """Everybody learns the total, passed round a ring or else put together from shares."""
    protocol = Protocol("group_sum")
    protocol.ideal(lambda world: dict.fromkeys(world.roles, sum(world.inputs.values())))

    async def round_the_ring(me, value):
        names = me.parties()
        at = names.index(me.name)
        before, after = names[at - 1], names[(at + 1) % len(names)]
        start = (await me.receive(before, Numbers)).values[0] if at else me.random.below(WORD)
        await me.send(after, Numbers([(start + value) % WORD]))
        if at:
            return (await me.receive(names[0], Numbers)).values[0]
        total = ((await me.receive(before, Numbers)).values[0] - start) % WORD
        for name in names[1:]:
            await me.send(name, Numbers([total]))
        return total

    async def by_shares(me, value):
        others = [name for name in me.parties() if name != me.name]
        for name in others:
            share = me.random.below(WORD)
            value -= share
            await me.send(name, Numbers([share]))
        value += sum([(await me.receive(name, Numbers)).values[0] for name in others])
        for name in others:
            await me.send(name, Numbers([value % WORD]))
        return (
            value + sum([(await me.receive(name, Numbers)).values[0] for name in others])
        ) % WORD

    protocol.role("member", holds=VALUE, many=3)(round_the_ring if ring else by_shares)
    return protocol


_FOUR = dict.fromkeys(("ann", "bob", "carol", "dave"), "member")
_in_rounds = partial(masked_sum, reused, modulo(WORD), rounds=((0,), (1,), (2,)))
_by_xor = partial(masked_sum, partial(reused, bound=2**16), XOR)

SPECIMENS = [
    *twins("constant seed", lambda leaky: seeded_sum(constant=leaky), "carol"),
    *twins("transmitted seed", lambda leaky: seeded_sum(copied=leaky), "carol"),
    Specimen("colluding neighbours", group_sum(ring=True), ("ann", "carol"), True, _FOUR),
    Specimen(
        "colluding neighbours, repaired", group_sum(ring=False), ("ann", "carol"), False, _FOUR
    ),
    Specimen("ring sum seen by one party", group_sum(ring=True), ("carol",), False, _FOUR),
    *twins("mask reused across values", partial(masked_sum, reused, modulo(WORD)), "carol"),
    *twins("mask reused across rounds", _in_rounds, "carol"),
    *twins(
        "mask reused across three terms", partial(masked_sum, dependent, modulo(PRIME)), "carol"
    ),
    *twins("mask reused by XOR", _by_xor, "carol"),
    *twins("mask reused with noise", partial(masked_sum, noisy, modulo(WORD)), "carol"),
    *twins("8-bit mask", short(8, repaired=56), "carol"),
    *twins("20-bit mask", short(20, repaired=64), "carol"),
    *twins("32-bit mask", short(32, repaired=80), "carol"),
    *twins("mask not reduced", unreduced, "carol"),
]
