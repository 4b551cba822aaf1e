"""Ann leaves something with Bob that should tell him nothing of her value."""

from functools import partial
from hashlib import sha256

from whosaw import Integers, Protocol
from zoo.parts import PRIME, TOP, VALUE, WORD, Blob, Numbers, twins


def deposit(seal, kind, leaky, *, holds=VALUE):
    protocol = Protocol("deposit")
    protocol.ideal(lambda world: {})

    @protocol.role("ann", holds=holds)
    async def ann(me, value):
        await me.send("bob", kind(seal(value, me.random, leaky)))

    @protocol.role("bob")
    async def bob(me):
        await me.receive("ann", kind)

    return protocol


def in_clear(value, random, leaky):
    return [value if leaky else (value + random.below(WORD)) % WORD]


def scaled(value, random, leaky):
    offset = 0 if leaky else random.below(PRIME)
    return [(0x1B873593CC9E2D51 * value + offset) % PRIME]


def hashed(value, random, leaky):
    key = b"" if leaky else random.bytes(32)
    return sha256(key + value.to_bytes(2)).digest()


def salted(value, random, leaky):
    salt = random.bytes(16)
    key = b"" if leaky else random.bytes(32)
    return salt + sha256(key + salt + value.to_bytes(2)).digest()


def multiplied(value, random, leaky):
    """A random factor hides every element of a field but zero."""
    return [random.integers(1, PRIME - 1) * (value if leaky else value + 1) % PRIME]


def zero_skipped(value, random, leaky):
    return [0 if leaky and value == 0 else (value + random.below(WORD)) % WORD]


def seldom_unmasked(value, random, leaky):
    mask = random.below(WORD)
    if random.below(20) == 0:
        mask = 0 if leaky else random.below(WORD)
    return [(value + mask) % WORD]


def padded(values, random, leaky):
    entries = values.tolist() + [0] * (0 if leaky else 8 - len(values))
    return [(entry + random.below(WORD)) % WORD for entry in entries]


def bit_by_bit(leaky):
    """A round for each bit. The leaky one stops when only zeros are left."""
    protocol = Protocol("bit_by_bit")
    protocol.ideal(lambda world: {})

    @protocol.role("ann", holds=VALUE)
    async def ann(me, value):
        for place in range(value.bit_length() if leaky else 16):
            await me.send("bob", Numbers([value >> place & 1 ^ me.random.below(2)]))
            await me.receive("bob", Numbers)
        await me.send("bob", Numbers([]))

    @protocol.role("bob")
    async def bob(me):
        while (await me.receive("ann", Numbers)).values:
            await me.send("ann", Numbers([]))

    return protocol


_LIST = Integers(0, TOP, shape=(None,), private_length=True, max_length=8)
_listed = partial(deposit, padded, Numbers, holds=_LIST)

SPECIMENS = [
    *twins("value in clear", partial(deposit, in_clear, Numbers), "bob"),
    *twins("value scaled", partial(deposit, scaled, Numbers), "bob"),
    *twins("value hashed", partial(deposit, hashed, Blob), "bob"),
    *twins("value hashed with a visible salt", partial(deposit, salted, Blob), "bob"),
    *twins("blinding that keeps zero", partial(deposit, multiplied, Numbers), "bob"),
    *twins("leak only on zero", partial(deposit, zero_skipped, Numbers), "bob"),
    *twins("leak in 5% of runs", partial(deposit, seldom_unmasked, Numbers), "bob"),
    *twins("secret length", _listed, "bob"),
    *twins("secret length on the network", _listed, "network"),
    *twins("secret round count", bit_by_bit, "bob"),
    *twins("secret round count on the network", bit_by_bit, "network"),
]
