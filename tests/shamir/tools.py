"""Runs one computation among members, and makes the smallest protocols for audits."""

import numpy as np

from whosaw import Integers, Protocol
from whosaw.primitives import Shamir
from whosaw.testing import simulate


def cast(count):
    return {f"m{number}": "member" for number in range(count)}


def among(count, member, *, real=True, **others):
    protocol = Protocol("many")
    protocol.role("member", many=True)(member)
    for name, behaviour in others.items():
        protocol.role(name)(behaviour)
    return simulate(protocol, {}, roles=cast(count) | {name: name for name in others}, real=real)


def computed(operands, compute, *, count=3, real=True, **options):
    """Member i shares operand i, given as values and options. All get the result."""

    async def member(me):
        shamir = Shamir(me, **options)
        shared = [await shamir.input(f"m{at}", x, **how) for at, (x, how) in enumerate(operands)]
        return await (await compute(*shared)).open()

    first, *rest = among(count, member, real=real).outputs.values()
    assert all(np.array_equal(first, other) for other in rest)
    return first


square = Protocol("square")


@square.role("member", holds=Integers(-8, 8), many=3)
async def member(me, value):
    total = sum(await Shamir(me).inputs(value, bounds=(-8, 8)))
    return await (await (total * total)).open(to="m0")


@square.ideal
def the_first_learns_the_square_of_the_sum(world):
    return {"m0": sum(world.inputs.values()) ** 2}
