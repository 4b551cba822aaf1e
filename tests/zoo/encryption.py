"""Protocols that leak although everything that they send is encrypted."""

from functools import lru_cache, partial
from hashlib import sha256
from typing import Annotated

import gmpy2
import numpy as np

from whosaw import Bounded, Integers, Message, Protocol, Random, hazmat
from whosaw.primitives import Encrypted, PaillierParams, paillier_key
from zoo.parts import TOP, twins

EXPONENT = 65537
Residue = Annotated[int, Bounded(0, 2**1024 - 1)]


class Modulus(Message):
    n: Residue


class Sealed(Message):
    power: Residue
    rest: int


class Box(Message):
    array: Encrypted


@lru_cache(maxsize=64)
def rsa_key(seed):
    """Cached and of 1024 bits, since an audit replays it thousands of times."""
    random, primes = Random(seed), []
    while len(primes) < 2:
        if (prime := int(gmpy2.next_prime(3 << 510 | random.below(1 << 509)))) % EXPONENT != 1:
            primes.append(prime)
    p, q = primes
    return p * q, pow(EXPONENT, -1, (p - 1) * (q - 1))


def relayed_label(leaky):
    """Bob carries Ann's label to Carol. Repaired, RSA encrypts a random key and not the label."""
    protocol = Protocol("relayed_label")
    protocol.ideal(lambda world: {"carol": world.inputs["ann"]})

    def pad(key):
        return sha256(key.to_bytes(128)).digest()[0]

    @protocol.role("ann", holds=Integers(2, 255))
    async def ann(me, label):
        n = (await me.receive("bob", Modulus)).n
        plain = label if leaky else me.random.below(n)
        await me.send("bob", Sealed(pow(plain, EXPONENT, n), 0 if leaky else label ^ pad(plain)))

    @protocol.role("bob")
    async def bob(me):
        await me.send("ann", await me.receive("carol", Modulus))
        await me.send("carol", await me.receive("ann", Sealed))

    @protocol.role("carol")
    async def carol(me):
        n, secret = rsa_key(me.key_random().bytes(32))
        await me.send("bob", Modulus(n))
        sealed = await me.receive("bob", Sealed)
        plain = int(gmpy2.powmod(sealed.power, secret, n))
        return plain if leaky else sealed.rest ^ pad(plain)

    return protocol


def selected_sum(leaky, *, packed):
    """Ann learns the sum of those of Bob's values that she selects."""
    protocol = Protocol("selected_sum", params=PaillierParams)
    protocol.ideal(lambda world: {"ann": int(world.inputs["ann"] @ world.inputs["bob"])})
    packing = {"largest": 4 * TOP} if packed else {}

    @protocol.role("ann", holds=Integers(0, 1, shape=4))
    async def ann(me, selection):
        key = await paillier_key(me)
        await me.send("bob", Box(key.encrypt(selection, bounds=(0, 1), **packing)))
        return int(key.decrypt((await me.receive("bob", Box)).array))

    @protocol.role("bob", holds=Integers(0, TOP, shape=4))
    async def bob(me, values):
        total = (await me.receive("ann", Box)).array @ values
        await me.send("ann", Box(hazmat.raw(total, rerandomise=packed) if leaky else total))

    return protocol


def intersection_size(leaky):
    """Ann counts the zeros among blinded differences, whose order must not say which matched."""
    protocol = Protocol("intersection_size", params=PaillierParams)
    basket = Integers(0, 99, shape=3)

    @protocol.ideal
    def ideal(world):
        return {"ann": len(set(world.inputs["ann"]) & set(world.inputs["bob"]))}

    def distinct(items, filler):
        """Each item once, so that the zeros count common items and not their repeats."""
        return np.array([filler if x in items[:at] else x for at, x in enumerate(items)])

    @protocol.role("ann", holds=basket)
    async def ann(me, items):
        key = await paillier_key(me)
        await me.send("bob", Box(hazmat.encrypt_mod_n(key, distinct(items, 100))))
        return list(key.decrypt((await me.receive("bob", Box)).array)).count(0)

    @protocol.role("bob", holds=basket)
    async def bob(me, items):
        theirs = (await me.receive("ann", Box)).array
        differences = (theirs[:, None] - distinct(items, 101)).reshape(9)
        blinded = differences * me.random.integers(1, theirs.key.n - 1, 9)
        await me.send("ann", Box(blinded if leaky else blinded[me.random.permutation(9)]))

    return protocol


_paillier = partial(twins, params={"key_bits": 2048})

SPECIMENS = [
    *twins("textbook RSA on a label", relayed_label, "bob"),
    *twins("textbook RSA under a wiretap", relayed_label, "wiretap"),
    *_paillier("Paillier reply not re-randomised", partial(selected_sum, packed=False), "ann"),
    *_paillier("unmasked packed slots", partial(selected_sum, packed=True), "ann"),
    *_paillier("unshuffled intersection reply", intersection_size, "ann"),
]
