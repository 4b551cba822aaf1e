"""Federated sums and noisy statistics."""

from whosaw import Integers, Protocol
from zoo.specimen import Specimen
from zoo.unseen._wire import RING, Floats, agree, hear, own_roles, tell

CLIENTS = ("ann", "bob")
FEDERATION = {"ann": "client", "bob": "client", "server": "server"}


def sign(me):
    return 1 if me.name == "ann" else -1


def server_learns_the_sum(world):
    return {"server": (world.inputs["ann"] + world.inputs["bob"]).tolist()}


async def add_up(me):
    first, second = [await hear(me, client) for client in CLIENTS]
    return [(a + b) % RING for a, b in zip(first, second, strict=True)]


def single_precision_masks():
    """Leaks: the masks are huge but have the 24 significant bits of a float32.

    They are multiples of 2^16, so the low bits of each float64 sum are the gradient.
    """
    protocol = Protocol("single-precision-masks")

    @protocol.role("client", holds=Integers(0, 255, shape=3), count=2)
    async def client(me, gradient):
        mantissas = await agree(me, CLIENTS, lambda: me.random.below(2**24, 3))
        masks = [sign(me) * (m / 2**24) * 2.0**40 for m in mantissas]
        await me.send("server", Floats([g / 256 + m for g, m in zip(gradient, masks, strict=True)]))

    @protocol.role("server")
    async def server(me):
        first, second = [(await me.receive(name, Floats)).values for name in CLIENTS]
        return [round((a + b) * 256) for a, b in zip(first, second, strict=True)]

    protocol.ideal(server_learns_the_sum)
    return Specimen(protocol.name, protocol, ("server",), True, FEDERATION)


def shares_that_never_wrap():
    """Leaks: each client redraws its share until the other share is not negative.

    A share is then uniform from 0 to the reading, so a large share means a large reading.
    The observer is the server that holds those shares and is meant to learn nothing.
    """
    protocol = Protocol("shares-that-never-wrap")

    @protocol.role("client", holds=Integers(200, 1000), count=2)
    async def client(me, reading):
        while (share := me.random.below(1024)) > reading:
            pass
        await tell(me, "helper", share)
        await tell(me, "server", reading - share)

    @protocol.role("helper")
    async def helper(me):
        await tell(me, "server", sum([(await hear(me, name))[0] for name in CLIENTS]))

    @protocol.role("server")
    async def server(me):
        return sum([(await hear(me, name))[0] for name in (*CLIENTS, "helper")])

    protocol.ideal(lambda world: {"server": sum(world.inputs.values())})
    return Specimen(protocol.name, protocol, ("helper",), True, FEDERATION | own_roles("helper"))


def congruential_masks():
    """Leaks: one seed is stretched into masks by a linear congruential generator.

    Each mask is uniform, but masked[i + 1] - a * masked[i] is free of the seed.
    """
    protocol = Protocol("congruential-masks")

    @protocol.role("client", holds=Integers(0, 1000, shape=4), count=2)
    async def client(me, update):
        (state,) = await agree(me, CLIENTS, lambda: [me.random.below(RING)])
        masked = []
        for weight in update.tolist():
            state = (1664525 * state + 1013904223) % RING
            masked.append((weight + sign(me) * state) % RING)
        await tell(me, "server", *masked)

    protocol.role("server")(add_up)
    protocol.ideal(server_learns_the_sum)
    return Specimen(protocol.name, protocol, ("server",), True, FEDERATION)


def late_straggler():
    """Leaks: the server has the masks of a slow client removed, and then its update arrives.

    The round's result covers two clients. Their corrections are the third one's whole mask.
    """
    protocol = Protocol("late-straggler")
    everyone = (*CLIENTS, "cy")

    @protocol.role("client", holds=Integers(0, 1000), count=3)
    async def client(me, update):
        masks = {}
        for pair in (("ann", "bob"), ("ann", "cy"), ("bob", "cy")):
            if me.name in pair:
                (mask,) = await agree(me, pair, lambda: [me.random.below(RING)])
                first = me.name == pair[0]
                masks[pair[first]] = mask if first else -mask
        await tell(me, "server", (update + sum(masks.values())) % RING)
        if me.name != "cy":
            await tell(me, "server", -masks["cy"] % RING)

    @protocol.role("server")
    async def server(me):
        updates = [(await hear(me, name))[0] for name in everyone]
        corrections = [(await hear(me, name))[0] for name in CLIENTS]
        return sum(updates[:2] + corrections) % RING

    protocol.ideal(lambda world: {"server": world.inputs["ann"] + world.inputs["bob"]})
    return Specimen(protocol.name, protocol, ("server",), True, FEDERATION | {"cy": "client"})


def noisy_counts_in_true_order():
    """Leaks: the noisy histogram is listed by its true counts, largest first."""
    protocol = Protocol("noisy-counts-in-true-order")

    def noisy(counts, coins):
        return (counts + coins.integers(-20, 20, 4)).tolist()

    @protocol.role("curator", holds=Integers(0, 30, shape=4))
    async def curator(me, counts):
        released = noisy(counts, me.coins("noise"))
        for category in sorted(range(4), key=lambda at: -counts[at]):
            await tell(me, "analyst", category, released[category])

    @protocol.role("analyst")
    async def analyst(me):
        return [count for _, count in sorted([await hear(me, "curator") for _ in range(4)])]

    @protocol.ideal
    def ideal(world):
        return {"analyst": noisy(world.inputs["curator"], world.coins("curator", "noise"))}

    return Specimen(protocol.name, protocol, ("analyst",), True, own_roles("curator", "analyst"))


def floats_on_a_circle():
    """Sound: the floats are multiples of 2^-40 added modulo 1, so nothing is ever rounded.

    That is a one-time pad in a group of order 2^40.
    """
    protocol = Protocol("floats-on-a-circle")

    @protocol.role("client", holds=Integers(0, 255, shape=3), count=2)
    async def client(me, gradient):
        masks = await agree(me, CLIENTS, lambda: me.random.below(2**40, 3))
        pairs = zip(gradient.tolist(), masks, strict=True)
        await me.send("server", Floats([(g / 512 + sign(me) * m / 2**40) % 1 for g, m in pairs]))

    @protocol.role("server")
    async def server(me):
        first, second = [(await me.receive(name, Floats)).values for name in CLIENTS]
        return [round((a + b) % 1 * 512) for a, b in zip(first, second, strict=True)]

    protocol.ideal(server_learns_the_sum)
    return Specimen(protocol.name, protocol, ("server",), False, FEDERATION)


def unreduced_masks_with_noise():
    """Sound: the masks are never reduced, and only one client adds the noise.

    Masks have 90 bits to spare, so the view is within 2^-88 of one made from the noisy sum.
    """
    protocol = Protocol("unreduced-masks-with-noise")

    @protocol.role("client", holds=Integers(0, 1000), count=2)
    async def client(me, value):
        (mask,) = await agree(me, CLIENTS, lambda: [me.random.below(2**100)])
        noise = me.coins("noise").integers(-3, 3) if me.name == "ann" else 0
        await tell(me, "server", value + noise + sign(me) * mask)

    @protocol.role("server")
    async def server(me):
        return sum([(await hear(me, name))[0] for name in CLIENTS])

    @protocol.ideal
    def ideal(world):
        return {"server": sum(world.inputs.values()) + world.coins("ann", "noise").integers(-3, 3)}

    return Specimen(protocol.name, protocol, ("server",), False, FEDERATION)


SPECIMENS = [
    single_precision_masks(),
    shares_that_never_wrap(),
    congruential_masks(),
    late_straggler(),
    noisy_counts_in_true_order(),
    floats_on_a_circle(),
    unreduced_masks_with_noise(),
]
