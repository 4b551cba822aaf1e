"""Comparisons, quotients and products of what Ann and Bob hold, for a third party to learn."""

from functools import partial

from whosaw import Integers, Protocol, Random
from zoo.parts import PRIME, TOP, VALUE, WORD, Blob, Numbers, twins


def refereed(holds, function, encode, decode):
    """Ann and Bob share a seed and send Carol one message each, from which she decodes."""
    protocol = Protocol("refereed")
    protocol.ideal(lambda world: {"carol": function(world.inputs["ann"], world.inputs["bob"])})

    @protocol.role("ann", holds=holds)
    async def ann(me, value):
        seed = me.random.bytes(32)
        await me.send("bob", Blob(seed))
        await me.send("carol", Numbers(encode(value, Random(seed), first=True)))

    @protocol.role("bob", holds=holds)
    async def bob(me, value):
        seed = (await me.receive("ann", Blob)).data
        await me.send("carol", Numbers(encode(value, Random(seed), first=False)))

    @protocol.role("carol")
    async def carol(me):
        return decode(*[(await me.receive(name, Numbers)).values for name in ("ann", "bob")])

    return protocol


def blinded_difference():
    """Carol sees r·(a − b) + r′ with r′ < r, whose size follows that of a − b."""

    def encode(value, shared, first):
        r, pad = shared.integers(1, 2**32), shared.below(WORD)
        return [(r * value + pad + (shared.below(r) if first else 0)) % WORD]

    return refereed(VALUE, int.__lt__, encode, lambda a, b: (a[0] - b[0]) % WORD >= WORD // 2)


def matched_prefixes(shows_ties):
    """a < b just if, at one place, a has 0 and b has 1 after equal prefixes.

    Each place has its own random affine map, so Carol sees only whether its two entries match.
    """

    def encode(value, shared, first):
        prefixes = [value >> place for place in range(16)]
        if first:
            entries = [-1 if prefix & 1 else prefix + 1 for prefix in prefixes]
        else:
            entries = [prefix if prefix & 1 else -2 for prefix in prefixes]
        entries = shared.shuffle(entries) + [value] * shows_ties
        return [(shared.integers(1, PRIME - 1) * x + shared.below(PRIME)) % PRIME for x in entries]

    return refereed(VALUE, int.__lt__, encode, lambda a, b: any(map(int.__eq__, a[:16], b[:16])))


def comparison(leaky):
    return blinded_difference() if leaky else matched_prefixes(shows_ties=False)


def mean(leaky):
    """The mean of two lists of private lengths. A common factor leaves only the quotient."""
    most = 6
    holds = Integers(0, TOP, shape=(None,), private_length=True, max_length=most)

    def function(a, b):
        return int(a.sum() + b.sum()) / count if (count := len(a) + len(b)) else None

    def encode(values, shared, first):
        factor = 1 if leaky else shared.integers(1, PRIME - 1)
        terms = int(values.sum()), len(values)
        return [(factor * x + (1 if first else -1) * shared.below(PRIME)) % PRIME for x in terms]

    def decode(a, b):
        total, count = (a[0] + b[0]) % PRIME, (a[1] + b[1]) % PRIME
        if not count:
            return None
        quotient = total * pow(count, -1, PRIME)
        return next(
            quotient * n % PRIME / n
            for n in range(1, 2 * most + 1)
            if quotient * n % PRIME <= n * TOP
        )

    return refereed(holds, function, encode, decode)


def beaver(leaky):
    """Carol deals a triple for each product, and Dave learns their sum."""
    protocol = Protocol("beaver")
    protocol.ideal(lambda world: {"dave": int(world.inputs["ann"] @ world.inputs["bob"])})

    async def multiply(me, values, peer):
        share = 0
        for value in values.tolist():
            mask, cross = (await me.receive("carol", Numbers)).values
            await me.send(peer, Numbers([(value - mask) % WORD]))
            (opened,) = (await me.receive(peer, Numbers)).values
            share += opened * (value if me.name == "ann" else mask) + cross
        await me.send("dave", Numbers([share % WORD]))

    for name, peer in (("ann", "bob"), ("bob", "ann")):
        protocol.role(name, holds=Integers(0, TOP, shape=3))(partial(multiply, peer=peer))

    @protocol.role("carol")
    async def carol(me):
        for at in range(3):
            if at == 0 or not leaky:
                a, b, c = me.random.words(3).tolist()
            await me.send("ann", Numbers([a, c]))
            await me.send("bob", Numbers([b, (a * b - c) % WORD]))

    @protocol.role("dave")
    async def dave(me):
        return sum([(await me.receive(name, Numbers)).values[0] for name in ("ann", "bob")]) % WORD

    return protocol


SPECIMENS = [
    *twins("comparison by a blinded difference", comparison, "carol"),
    *twins("leak only on a tie", matched_prefixes, "carol"),
    *twins("numerator and denominator opened", mean, "carol"),
    *twins("Beaver triple reused", beaver, "bob"),
]
