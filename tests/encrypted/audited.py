"""The smallest protocol around each operation, for its own audit."""

import numpy as np

from encrypted.tools import Arrays
from whosaw import Integers, Protocol
from whosaw.primitives import (
    KeyHolder,
    PaillierParams,
    assist,
    from_shared,
    paillier_key,
    pair,
    to_shared,
)

VALUES, BOUNDS = Integers(0, 3, shape=(2,)), (0, 3)


async def low_bits(kay, x, y):
    return (await kay.bits(x + y))[:, 0]


async def first_product(kay, x, y):
    return (await kay.multiply(x, y))[0]


# Each discards most of its inputs, so that there are twins.
OPERATIONS = {
    "multiply": (first_product, lambda x, y: x[0] * y[0]),
    "dot": (lambda kay, x, y: kay.dot(x, y), lambda x, y: x @ y),
    "bits": (low_bits, lambda x, y: (x + y) % 2),
    "at_least": (lambda kay, x, y: kay.at_least(x, y), lambda x, y: (x >= y).astype(int)),
}


def protocol_of(name):
    """The result is opened to the evaluator, and the key holder must learn nothing."""
    protocol, (operation, specification) = Protocol(name, params=PaillierParams), OPERATIONS[name]

    @protocol.role("evaluator", holds=VALUES)
    async def evaluator(me, values):
        (y,) = (await me.receive("kay", Arrays)).arrays
        async with KeyHolder(me, "kay") as kay:
            return await kay.open(await operation(kay, y.key.encrypt(values, bounds=BOUNDS), y))

    @protocol.role("holder", holds=VALUES)
    async def holder(me, values):
        key = await paillier_key(me)
        await me.send("eve", Arrays([key.encrypt(values, bounds=BOUNDS)]))
        await assist(me, "eve", key)

    protocol.ideal(lambda world: {"eve": specification(world.inputs["eve"], world.inputs["kay"])})
    return protocol


conversion = Protocol("conversion", params=PaillierParams)
conversion.ideal(lambda world: {"kay": np.sum(world.inputs["eve"] + world.inputs["kay"])})


@conversion.role("evaluator", holds=VALUES)
async def converter(me, values):
    two, (y,) = await pair(me, "kay"), (await me.receive("kay", Arrays)).arrays
    shared = await to_shared(me, two, y + y.key.encrypt(values, bounds=BOUNDS))
    await me.send("kay", Arrays([(await from_shared(me, two, shared, y.key)).sum()]))


@conversion.role("holder", holds=VALUES)
async def decrypter(me, values):
    key, two = await paillier_key(me), await pair(me, "eve")
    await me.send("eve", Arrays([key.encrypt(values, bounds=BOUNDS)]))
    await from_shared(me, two, await to_shared(me, two, key), key)
    return key.decrypt(*(await me.receive("eve", Arrays)).arrays)
