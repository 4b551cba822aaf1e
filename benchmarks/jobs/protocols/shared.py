"""Small protocols around shared arrays, oblivious transfer, set intersection and Shamir sharing."""

import numpy as np

from whosaw import Integers, Keyed, Message, Params, Protocol, Sets
from whosaw.primitives import (
    Shamir,
    intersect,
    oblivious_transfer,
    pair,
    plain,
    plain_intersection,
    private_join,
)

WORD, BYTE, MEASURE = (0, 2**32 - 1), (0, 255), (1, 2**24)


class Shape(Params):
    shape: tuple[int, ...]


def on_arrays(name, bounds, **options):
    """A protocol whose parties each hold an array, and its role's decorator."""
    protocol = Protocol(name, params=Shape)
    protocol.worlds(lambda world: small(world, [2] * len(world.params.shape)))
    holds = lambda params: Integers(*bounds, shape=params.shape)  # noqa: E731
    return protocol, protocol.role("holder", holds=holds, **options)


def small(world, shape):
    from hypothesis import strategies as st

    return st.just(world.with_params(shape=shape))


def to_the_first(world, output):
    return {world.parties("holder")[0]: output}


compare, role = on_arrays("compare", WORD, count=2)


@role
async def comparer(me, values):
    two = await pair(me)
    x, y = await two.inputs(values, bounds=WORD)
    return await (await (x < y)).open(to=two.parties[0])


compare.ideal(lambda world: to_the_first(world, np.less(*world.inputs.values())))


product, role = on_arrays("matrix-product", BYTE, count=2)


@role
async def multiplier(me, values):
    two = await pair(me)
    x, y = await two.inputs(values, bounds=BYTE)
    return await (await (x @ y.T)).open(to=two.parties[0])


@product.ideal
def rows_by_rows(world):
    x, y = (values.astype(float) for values in world.inputs.values())  # exact below 2^53
    return to_the_first(world, (x @ y.T).astype(np.int64))


functions, role = on_arrays("functions", MEASURE, count=2)


@role
async def evaluator(me, values):
    two = await pair(me)
    x, y = await two.inputs(values, bounds=MEASURE)
    total = await x.divide(y, fraction=8, clip=(0, 3)) + await (x + y).sqrt(fraction=8)
    total = total + await (x + y).log(fraction=16) + await (await (x * y)).argmax()
    return await total.open(to=two.parties[0])


@functions.ideal
def a_quotient_a_root_a_logarithm_and_a_place(world):
    x, y = world.inputs.values()
    total = plain.divide(x, y, fraction=8, clip=(0, 3)) + plain.sqrt(x + y, fraction=8)
    total = total + plain.log(x + y, fraction=16) + int((x * y).argmax())
    return to_the_first(world, total.astype(float))


class Sealed(Message):
    zero: np.ndarray
    one: np.ndarray


transfer, role = on_arrays("oblivious-transfer", WORD, count=2)


@role
async def transferrer(me, values):
    """The first party's lowest bit chooses the lower or the upper half of the second's word."""
    chooser, offerer = me.parties("holder")
    if me.name == offerer:
        keys = await (await oblivious_transfer(me, chooser)).offer(len(values))
        halves = zip((values, values >> 16), keys, strict=True)
        sealed = (half.astype(np.uint16) ^ key[:, 0].astype(np.uint16) for half, key in halves)
        return await me.send(chooser, Sealed(*sealed))
    keys = await (await oblivious_transfer(me, offerer)).choose(bits := values % 2 == 1)
    sealed = await me.receive(offerer, Sealed)
    return (np.where(bits, sealed.one, sealed.zero) ^ keys[:, 0].astype(np.uint16)).astype(int)


@transfer.ideal
def the_chosen_halves(world):
    choices, words = world.inputs.values()
    return to_the_first(world, words >> 16 * (choices % 2) & 0xFFFF)


shamir, role = on_arrays("shamir", BYTE, many=3)


@role
async def member(me, values):
    total = sum(await Shamir(me).inputs(values, bounds=BYTE))
    return await (await (total * total)).open(to=me.parties("holder")[0])


shamir.ideal(lambda world: to_the_first(world, sum(world.inputs.values()) ** 2))


intersection = Protocol("intersect")


@intersection.role("holder", holds=Sets(), count=2)
async def intersector(me, ids):
    first, second = me.parties("holder")
    return await intersect(me, second if me.name == first else first, ids, to=first)


intersection.ideal(lambda world: to_the_first(world, plain_intersection(*world.inputs.values())))


join = Protocol("private-join")


@join.role("holder", holds=Keyed(None, Integers(*BYTE)), count=2)
async def joiner(me, table):
    two = await pair(me)
    joined = await private_join(me, two, table, bounds=BYTE)
    return await sum(joined.values.values()).sum().open(to=two.parties[0])


@join.ideal
def the_total_over_common_ids(world):
    first, second = world.inputs.values()
    return to_the_first(world, sum(first[id_] + second[id_] for id_ in first if id_ in second))
