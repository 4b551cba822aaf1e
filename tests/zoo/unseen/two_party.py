"""Oblivious transfer, garbling and homomorphic encryption."""

from hashlib import sha256

from whosaw import Integers, Protocol
from zoo.specimen import Specimen
from zoo.unseen._wire import (
    GENERATOR,
    ORDER,
    RING,
    SAFE_PRIME,
    hear,
    hear_bytes,
    own_roles,
    tell,
    tell_bytes,
    xor,
)

TRANSFER = own_roles("sender", "chooser")


def power(base, exponent):
    return pow(base, exponent, SAFE_PRIME)


def pad(element):
    return int.from_bytes(sha256(element.to_bytes(8)).digest()[:4])


def chosen_message(world):
    return {"chooser": int(world.inputs["sender"][world.inputs["chooser"]])}


def decoy_outside_the_subgroup():
    """Leaks: the real key is a square, and the decoy is any residue, so half the time it is not."""
    protocol = Protocol("decoy-outside-the-subgroup")

    @protocol.role("chooser", holds=Integers(0, 1))
    async def chooser(me, choice):
        secret = me.random.below(ORDER)
        keys = [me.random.integers(1, SAFE_PRIME - 1)]
        keys.insert(choice, power(GENERATOR, secret))
        await tell(me, "sender", *keys)
        hint, box = [await hear(me, "sender") for _ in range(2)][choice]
        return box ^ pad(power(hint, secret))

    @protocol.role("sender", holds=Integers(0, 1000, shape=2))
    async def sender(me, messages):
        for key, message in zip(await hear(me, "chooser"), messages.tolist(), strict=True):
            nonce = me.random.below(ORDER)
            await tell(me, "chooser", power(GENERATOR, nonce), message ^ pad(power(key, nonce)))

    protocol.ideal(chosen_message)
    return Specimen(protocol.name, protocol, ("sender",), True, TRANSFER)


def reply_without_fresh_randomness():
    """Leaks: the ElGamal reply is a product of the client's own ciphertexts and nothing else.

    The client finds the weights by trying all 64 against it, whatever the score was.
    """
    protocol = Protocol("reply-without-fresh-randomness")

    @protocol.role("client", holds=Integers(0, 3, shape=3))
    async def client(me, features):
        secret = me.random.below(ORDER)
        for feature in features.tolist():
            nonce = me.random.below(ORDER)
            body = power(GENERATOR, nonce * secret + feature)
            await tell(me, "model", power(GENERATOR, nonce), body)
        hint, body = await hear(me, "model")
        plain = body * power(hint, -secret) % SAFE_PRIME
        return next(score for score in range(28) if power(GENERATOR, score) == plain)

    @protocol.role("model", holds=Integers(0, 3, shape=3))
    async def model(me, weights):
        total = [1, 1]
        for weight in weights.tolist():
            parts = zip(total, await hear(me, "client"), strict=True)
            total = [so_far * power(part, weight) % SAFE_PRIME for so_far, part in parts]
        await tell(me, "client", *total)

    protocol.ideal(lambda world: {"client": int(world.inputs["client"] @ world.inputs["model"])})
    return Specimen(protocol.name, protocol, ("client",), True, own_roles("client", "model"))


def garbled_rows_in_order():
    """Leaks: the rows of an AND gate are not shuffled, so the one that opens names both inputs."""
    protocol = Protocol("garbled-rows-in-order")

    def row_key(left, right):
        return sha256(left + right).digest()[:16]

    @protocol.role("garbler", holds=Integers(0, 1))
    async def garbler(me, bit):
        left, right = ([me.random.bytes(16) for _ in range(2)] for _ in range(2))
        rows = [
            xor(row_key(left[a], right[b]), (a & b).to_bytes(16)) for a in (0, 1) for b in (0, 1)
        ]
        await tell_bytes(me, "partner", *right)
        await tell_bytes(me, "evaluator", left[bit], *rows)

    @protocol.role("partner", holds=Integers(0, 1))
    async def partner(me, bit):
        await tell_bytes(me, "evaluator", (await hear_bytes(me, "garbler"))[bit])

    @protocol.role("evaluator")
    async def evaluator(me):
        left, *rows = await hear_bytes(me, "garbler")
        key = row_key(left, *await hear_bytes(me, "partner"))
        return min(int.from_bytes(xor(key, row)) for row in rows)

    protocol.ideal(lambda world: {"evaluator": world.inputs["garbler"] & world.inputs["partner"]})
    roles = own_roles("garbler", "partner", "evaluator")
    return Specimen(protocol.name, protocol, ("evaluator",), True, roles)


def transfer_from_dealt_pads():
    """Sound: the chooser gets both messages under pads, and picks how the pads are assigned.

    It holds one pad only, and the other is uniform and used once.
    """
    protocol = Protocol("transfer-from-dealt-pads")

    @protocol.role("supplier")
    async def supplier(me):
        pads, known = me.random.below(RING, 2), me.random.below(2)
        await tell(me, "sender", *pads)
        await tell(me, "chooser", known, pads[known])

    @protocol.role("chooser", holds=Integers(0, 1))
    async def chooser(me, choice):
        known, key = await hear(me, "supplier")
        await tell(me, "sender", choice ^ known)
        return (await hear(me, "sender"))[choice] ^ key

    @protocol.role("sender", holds=Integers(0, 1000, shape=2))
    async def sender(me, messages):
        pads, (swap,) = await hear(me, "supplier"), await hear(me, "chooser")
        await tell(me, "chooser", messages[0] ^ pads[swap], messages[1] ^ pads[1 - swap])

    protocol.ideal(chosen_message)
    return Specimen(protocol.name, protocol, ("chooser",), False, TRANSFER | own_roles("supplier"))


SPECIMENS = [
    decoy_outside_the_subgroup(),
    reply_without_fresh_randomness(),
    garbled_rows_in_order(),
    transfer_from_dealt_pads(),
]
