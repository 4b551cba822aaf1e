"""Shamir's scheme and its relatives."""

from whosaw import Integers, Protocol
from zoo.specimen import Specimen
from zoo.unseen._wire import PRIME, RING, hear, own_roles, tell

POINTS = {"s1": 1, "s2": 2, "s3": 3}
SERVERS = dict.fromkeys(POINTS, "server")


def escrow(name, holds, modulus, slope):
    """An owner shares a secret on a line, and an heir recovers it from the first two shares."""
    protocol = Protocol(name)

    @protocol.role("owner", holds=holds)
    async def owner(me, secret):
        coefficient = slope(me.random)
        for server, x in POINTS.items():
            await tell(me, server, (secret + coefficient * x) % modulus)

    @protocol.role("server", count=3)
    async def server(me):
        await tell(me, "heir", *await hear(me, "owner"))

    @protocol.role("heir")
    async def heir(me):
        first, second, _ = [(await hear(me, server))[0] for server in POINTS]
        return (2 * first - second) % modulus

    protocol.ideal(lambda world: {"heir": world.inputs["owner"]})
    return Specimen(name, protocol, ("s2",), True, own_roles("owner", "heir") | SERVERS)


def shamir_in_machine_words():
    """Leaks: modulo 2^32 the point 2 has no inverse, so that share has the secret's parity."""
    return escrow("shamir-in-machine-words", Integers(0, 10**6), RING, lambda r: r.below(RING))


def shamir_of_exact_degree():
    """Leaks: the top coefficient is never zero, so a share never equals the secret.

    Between two secrets, that rules one out in a tenth of the runs.
    """
    return escrow("shamir-of-exact-degree", Integers(0, 9), 11, lambda r: r.integers(1, 10))


def product(name, *, refresh):
    """Servers multiply their shares of two factors, and the first opens the product."""
    protocol = Protocol(name)

    @protocol.role("owner", holds=Integers(0, 12), count=2)
    async def owner(me, factor):
        slope = me.random.below(PRIME)
        linear, square = (me.random.below(PRIME), me.random.below(PRIME)) if refresh else (0, 0)
        for server, x in POINTS.items():
            zero = [(linear * x + square * x * x) % PRIME] if refresh else []
            await tell(me, server, (factor + slope * x) % PRIME, *zero)

    @protocol.role("server", count=3)
    async def server(me):
        (a, *zero_a), (b, *zero_b) = [await hear(me, owner) for owner in me.parties("owner")]
        share = (a * b + sum(zero_a + zero_b)) % PRIME
        if me.name != "s1":
            return await tell(me, "s1", share)
        (second,), (third,) = await hear(me, "s2"), await hear(me, "s3")
        return (3 * share - 3 * second + third) % PRIME

    protocol.ideal(lambda world: {"s1": world.inputs["ann"] * world.inputs["bob"]})
    roles = {"ann": "owner", "bob": "owner"} | SERVERS
    return Specimen(name, protocol, ("s1",), not refresh, roles)


def product_opened_as_it_is():
    """Leaks: the opened parabola is the product of two lines, of each of which s1 has a point.

    Factoring it gives the two inputs, where only their product was meant to be known.
    """
    return product("product-opened-as-it-is", refresh=False)


def product_opened_without_reduction():
    """Sound: s1 sees a whole parabola, but a random sharing of zero was added to it.

    Given the product and s1's own point, it is uniform.
    """
    return product("product-opened-without-reduction", refresh=True)


def one_pad_for_two_servers():
    """Sound: one pad hides two different secrets, but no server sees both results."""
    protocol = Protocol("one-pad-for-two-servers")

    @protocol.role("owner", holds=Integers(0, 1000, shape=2))
    async def owner(me, pair):
        pad = me.random.below(RING)
        first, second = [(value + pad) % RING for value in pair.tolist()]
        await tell(me, "s1", first, first * first % RING, first.bit_count())
        await tell(me, "s2", second, second * second % RING, second.bit_count())

    @protocol.role("server", count=2)
    async def server(me):
        value, square, weight = await hear(me, "owner")
        assert (square, weight) == (value * value % RING, value.bit_count())
        await tell(me, "analyst", value)

    @protocol.role("analyst")
    async def analyst(me):
        return ((await hear(me, "s1"))[0] - (await hear(me, "s2"))[0]) % RING

    @protocol.ideal
    def ideal(world):
        first, second = world.inputs["owner"].tolist()
        return {"analyst": (first - second) % RING}

    roles = own_roles("owner", "analyst") | {"s1": "server", "s2": "server"}
    return Specimen(protocol.name, protocol, ("s1",), False, roles)


SPECIMENS = [
    shamir_in_machine_words(),
    shamir_of_exact_degree(),
    product_opened_as_it_is(),
    product_opened_without_reduction(),
    one_pad_for_two_servers(),
]
