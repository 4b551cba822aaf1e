"""Record linkage and set intersection."""

import hmac

from whosaw import Integers, Protocol
from zoo.specimen import Specimen
from zoo.unseen._wire import agree, hear, hear_bytes, tell, tell_bytes

CLINICS = ("ann", "bob")
LINKED = {"ann": "clinic", "bob": "clinic", "linker": "linker"}


async def shared_key(me):
    (key,) = await agree(me, CLINICS, lambda: [me.random.below(2**128)])
    return key.to_bytes(16)


def token(key, *parts):
    return hmac.digest(key, repr(parts).encode(), "sha256")


def same_record(world):
    return {"linker": world.inputs["ann"].tolist() == world.inputs["bob"].tolist()}


def keyed_bloom_filters():
    """Leaks: the key is secret, but filters of similar names overlap more than others do.

    The linker is meant to learn only whether the names are equal.
    """
    protocol = Protocol("keyed-bloom-filters")

    @protocol.role("clinic", holds=Integers(0, 3, shape=4), count=2)
    async def clinic(me, name):
        key, letters = await shared_key(me), name.tolist()
        bits = {b for at in range(3) for b in token(key, at, letters[at : at + 2])[:8]}
        await tell_bytes(me, "linker", sum(1 << bit for bit in bits).to_bytes(32))

    @protocol.role("linker")
    async def linker(me):
        return await hear_bytes(me, "ann") == await hear_bytes(me, "bob")

    protocol.ideal(same_record)
    return Specimen(protocol.name, protocol, ("linker",), True, LINKED)


def salt_beside_the_hash():
    """Leaks: a fresh salt travels with the hash, so the linker can try all 366 birthdays."""
    protocol = Protocol("salt-beside-the-hash")

    @protocol.role("clinic", holds=Integers(1, 366), count=2)
    async def clinic(me, birthday):
        salt = await shared_key(me)
        await tell_bytes(me, "linker", salt, token(salt, birthday))

    @protocol.role("linker")
    async def linker(me):
        return await hear_bytes(me, "ann") == await hear_bytes(me, "bob")

    protocol.ideal(lambda world: {"linker": world.inputs["ann"] == world.inputs["bob"]})
    return Specimen(protocol.name, protocol, ("linker",), True, LINKED)


def overlap(name, filler, *, leaky):
    """Clinics send five sorted tokens: one for each distinct patient, and fillers."""
    protocol = Protocol(name)

    @protocol.role("clinic", holds=Integers(0, 7, shape=5), count=2)
    async def clinic(me, visits):
        key = await shared_key(me)
        tokens = [int.from_bytes(token(key, p)[:8]) >> 1 for p in set(visits.tolist())]
        tokens += [filler(me.random) for _ in range(5 - len(tokens))]
        await tell(me, "linker", *sorted(tokens))

    @protocol.role("linker")
    async def linker(me):
        return len(set(await hear(me, "ann")) & set(await hear(me, "bob")))

    protocol.ideal(lambda w: {"linker": len(set(w.inputs["ann"]) & set(w.inputs["bob"]))})
    return Specimen(name, protocol, ("linker",), leaky, LINKED)


def fillers_from_a_float():
    """Leaks: fillers are a scaled 53-bit float, so they end in ten zero bits and can be counted."""
    return overlap("fillers-from-a-float", lambda r: int(r.uniform() * 2**63), leaky=True)


def deterministic_tokens():
    """Sound: tokens are deterministic and sorted, under a fresh key that the linker lacks.

    They look like the fillers, so it sees two random lists with the permitted overlap.
    """
    return overlap("deterministic-tokens", lambda r: r.below(2**63), leaky=False)


SPECIMENS = [
    keyed_bloom_filters(),
    salt_beside_the_hash(),
    fillers_from_a_float(),
    deterministic_tokens(),
]
