"""Runs a few lines on shared arrays under each source of correlated randomness."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
import trio
from hypothesis import strategies as st

from whosaw import Protocol, Random, World
from whosaw.primitives import pair
from whosaw.runtime.actor import Seeds
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.simulation import Simulation
from whosaw.runtime.standins import StandIns

every_source = pytest.mark.parametrize("source", ["transfers", "dealer", "stand-in"])
real_sources = pytest.mark.parametrize("source", ["transfers", "dealer"])


def simulation(behaviours, source="transfers", *, params=None, real=()):
    """A run of one async function of `me` for each party."""
    protocol = Protocol("test")
    for name, behaviour in behaviours.items():
        protocol.role(name)(behaviour)
    roles = {name: name for name in behaviours} | (
        {"dealer": "dealer"} if source == "dealer" else {}
    )
    return Simulation(
        protocol,
        World(roles=roles, params=params),
        {name: Seeds.of(name.encode()) for name in roles},
        network=MemoryNetwork(roles),
        stand_ins=StandIns(Random(b""), real=real) if source == "stand-in" else None,
    )


def both(body):
    async def behaviour(me):
        return await body(me, await pair(me, "bob" if me.name == "ann" else "ann"))

    return {"ann": behaviour, "bob": behaviour}


def run(body, source="transfers"):
    """What `body(me, two)` returns to ann."""
    return trio.run(simulation(both(body), source).outputs)["ann"]


def traffic(body, source="transfers"):
    """The bytes and the rounds that `body` adds to the set-up."""

    async def idle(me, two):
        pass

    totals = []
    for job in (body, idle):
        done = simulation(both(job), source)
        trio.run(done.outputs)
        actors = done.actors.values()
        totals.append([sum(a.bytes_sent for a in actors), max(a.rounds for a in actors)])
    return tuple(np.subtract(*totals))


class Operand(NamedTuple):
    units: np.ndarray
    low: int
    high: int
    fraction: int
    origin: str

    @property
    def values(self):
        return self.units * Fraction(1, 2**self.fraction)

    async def shared(self, me, two):
        bounds = [Fraction(end, 2**self.fraction) for end in (self.low, self.high)]
        if self.origin in two.parties:
            return await two.input(self.origin, self.values, bounds=bounds, fraction=self.fraction)
        span = self.high - self.low
        bits = (1 if span <= 1 else span.bit_length() + 1) + (40 if self.origin == "roomy" else 0)
        mask = Random(repr(self).encode()).below(2**bits, self.units.shape).astype(object)
        mine = np.asarray(mask if me.name == "ann" else self.units - mask, object)
        return two.from_residues(mine, bits=bits, bounds=bounds, fraction=self.fraction)


def drawn(shape, bits, origin="tight", low=0):
    units = Random(repr((shape, bits, origin)).encode()).below(2**bits, shape).astype(object)
    return Operand(units + low, low, low + 2**bits - 1, 0, origin)


SIZES = (0, 1, 2, 6, 7, 8, 15, 31, 32, 53, 62, 63, 64, 65, 100)


@st.composite
def operands(draw, shape=(6,), sizes=SIZES, fractions=(0, 0, 1, 9)):
    """Bounds beside powers of two, values on them, and shares in the narrowest ring."""
    edges = st.builds(
        lambda sign, bits, nudge: sign * (2**bits + nudge),
        st.sampled_from([1, 1, -1]),
        st.sampled_from(sizes),
        st.sampled_from([-1, 0]),
    )
    low, high = sorted([draw(edges | st.just(0)), draw(edges)])
    special = [v for v in (low, high, low + 1, high - 1, -1, 0, 1) if low <= v <= high]
    cells = st.sampled_from(special) | st.integers(low, high)
    units = np.array([draw(cells) for _ in range(int(np.prod(shape)))], object).reshape(shape)
    origin = draw(st.sampled_from(["tight", "roomy", "ann", "bob"]))
    return Operand(units, low, high, draw(st.sampled_from(fractions)), origin)


def opened(function, inputs, source):
    """Apply an async function to shared operands, and open each array that it returns."""

    async def body(me, two):
        results = await function(*[await operand.shared(me, two) for operand in inputs])
        return [await result.open() for result in results]

    return run(body, source)


def assert_same(found, expected):
    assert len(found) == len(expected)
    for place, (one, other) in enumerate(zip(found, expected, strict=True)):
        assert np.asarray(one, object).tolist() == np.asarray(other, object).tolist(), place
