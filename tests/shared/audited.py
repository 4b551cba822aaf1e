"""The smallest protocol around each primitive, for its own audit."""

import numpy as np

from whosaw import Integers, Message, Protocol
from whosaw.primitives import oblivious_transfer, pair, plain

DEALT = {"ann": "computer", "bob": "computer", "dee": "dealer"}
ALONE = {"ann": "computer", "bob": "computer"}

ROWS, COLUMNS = [0, 1, 1], [0, 0, 1]  # a row and a column each serve twice


async def is_large(pending):
    return await (await pending > 20)


# Each discards most of its inputs, so that there are twins, and is opened to ann alone.
OPERATIONS = {
    "compare": (lambda x, y: x < y, lambda x, y: x < y),
    "equal": (lambda x, y: x == y, lambda x, y: x == y),
    "multiply": (lambda x, y: (x - y) * (y - x), lambda x, y: -((x - y) ** 2)),
    "product": (lambda x, y: x @ y, lambda x, y: x @ y),
    "dot_rows": (
        lambda x, y: (x - y)[:, None].dot_rows((y - x)[:, None], ROWS, COLUMNS),
        lambda x, y: np.outer(x - y, y - x)[ROWS, COLUMNS],
    ),
    "truncate": (lambda x, y: ((x + y) * 0.25).truncate(), lambda x, y: (x + y) // 4),
    "argmax": (lambda x, y: (x - y).argmax(), lambda x, y: (x - y).argmax()),
    "divide": (lambda x, y: x // y, lambda x, y: plain.divide(x, y, fraction=0)),
    "sqrt": (lambda x, y: (x + y).sqrt(fraction=0), lambda x, y: plain.sqrt(x + y, fraction=0)),
    # Results of over four bits, so that a remainder is carried on. Only their size is opened.
    "long-divide": (
        lambda x, y: is_large((x * 16) // y),
        lambda x, y: plain.divide(x * 16, y, fraction=0) > 20,
    ),
    "long-sqrt": (
        lambda x, y: is_large(((x + y) * 300).sqrt(fraction=0)),
        lambda x, y: plain.sqrt((x + y) * 300, fraction=0) > 20,
    ),
    "log": (lambda x, y: (x + y).log(fraction=0), lambda x, y: plain.log(x + y, fraction=0)),
}


def protocol_of(name):
    protocol, (operation, specification) = Protocol(name), OPERATIONS[name]

    @protocol.role("computer", holds=Integers(0, 3, shape=(2,)), count=2)
    async def computer(me, values):
        two = await pair(me)
        x, y = await two.inputs(values, bounds=(0, 3))
        result = await (await operation(x, y)).open(to="ann")
        return None if result is None else np.asarray(result, int)

    @protocol.ideal
    def ideal(world):
        return {"ann": np.asarray(specification(*world.inputs.values()), int)}

    return protocol


class Padded(Message):
    messages: np.ndarray


transfer = Protocol("transfer")


@transfer.role("chooser", holds=Integers(0, 1, shape=(2,)))
async def chooser(me, choices):
    (peer,) = me.parties("offerer")
    keys = await (await oblivious_transfer(me, peer)).choose(choices)
    padded = (await me.receive(peer, Padded)).messages
    return (padded[choices, [0, 1]] ^ keys[:, 0]).astype(int)


@transfer.role("offerer", holds=Integers(0, 7, shape=(2, 2)))
async def offerer(me, messages):
    (peer,) = me.parties("chooser")
    keys = await (await oblivious_transfer(me, peer)).offer(2)
    await me.send(peer, Padded(messages.astype(np.uint64) ^ np.array(keys)[..., 0]))


@transfer.ideal
def the_chooser_learns_what_it_chose(world):
    (chooser,), (offerer,) = world.parties("chooser"), world.parties("offerer")
    return {chooser: world.inputs[offerer][world.inputs[chooser], [0, 1]]}
