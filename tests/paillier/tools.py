"""Runs small protocols, on real keys or on stand-ins, and keeps what each party received."""

from dataclasses import dataclass, field

import trio

from whosaw import Message, Protocol, Random, WireType, World
from whosaw.primitives import Encrypted, PaillierKey, PaillierParams, paillier_key
from whosaw.runtime import wire
from whosaw.runtime.actor import Seeds
from whosaw.runtime.journal import Journal
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.simulation import Simulation
from whosaw.runtime.standins import StandIns
from whosaw.runtime.wiretypes import TAG

SMALL = PaillierParams(key_bits=768, insecure_small_keys=True)
KEY = PaillierKey.generate(768, random=Random(b"tests"), insecure_small_keys=True)


class Box(Message):
    array: Encrypted


@dataclass
class Seen(Journal):
    frames: list = field(default_factory=list)
    keys: dict = field(default_factory=dict)

    def received(self, peer, frame, line):
        self.frames.append(frame)

    def made_key(self, step, public_id, material):
        self.keys[public_id] = material

    def fields(self, at=0, name="array"):
        return wire.decode(self.frames[at].payload)[name]

    def view(self, at=0, name="array"):
        fields = self.fields(at, name)
        return WireType.registered[fields[TAG]].view(fields, self.keys)


def simulate(protocol, world, *, stand_in=False, real=(), seeds=None):
    """Every party's output and journal. `seeds` changes some parties' draws, and no key."""
    journals = {name: Seen() for name in world.roles}
    draws = {name: f"{name}{(seeds or {}).get(name)}".encode() for name in world.roles}
    simulation = Simulation(
        protocol,
        protocol.check_world(world),
        {name: Seeds(draws[name], name.encode(), b"") for name in world.roles},
        network=MemoryNetwork(world.roles),
        stand_ins=StandIns(Random(b"hidden"), real=real) if stand_in else None,
        journals=journals,
    )
    return trio.run(simulation.outputs), journals


def between(ann, bob, *, params=SMALL, **options):
    protocol = Protocol("pair", params=type(params))
    protocol.role("ann")(ann)
    protocol.role("bob")(bob)
    return simulate(protocol, World(roles={"ann": "ann", "bob": "bob"}, params=params), **options)


def round_trip(encrypt, compute, **options):
    """Ann encrypts and Bob computes. Returns what Ann decrypts, her journal and his."""

    async def ann(me):
        key = await paillier_key(me)
        await me.send("bob", Box(encrypt(key)))
        return key.decrypt((await me.receive("bob", Box)).array)

    async def bob(me):
        await me.send("ann", Box(compute((await me.receive("ann", Box)).array)))

    outputs, seen = between(ann, bob, **options)
    return outputs["ann"], seen["ann"], seen["bob"]
