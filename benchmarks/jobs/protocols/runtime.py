"""Two parties hand each other their inputs over and over, and add up what they get."""

import numpy as np

from whosaw import Cost, Integers, Message, Params, Party, Protocol, World

HELD = Integers(0, 99)


class Blocks(Params):
    blocks: int
    words: int


class Volleys(Params):
    volleys: int
    length: int


class Block(Message):
    words: np.ndarray


class Number(Message):
    value: int


blocks = Protocol("blocks", params=Blocks)
volleys = Protocol("volleys", params=Volleys)


@blocks.role("first", holds=HELD)
@blocks.role("second", holds=HELD)
async def trade_blocks(me: Party, value: int) -> int:
    block, total = Block(np.full(me.params.words, value, np.uint64)), 0
    peer = other(me.parties(), me.name)
    for _ in range(me.params.blocks):
        await me.send(peer, block)
        total += int((await me.receive(peer, Block)).words[-1])
    return total


@volleys.role("first", holds=HELD)
@volleys.role("second", holds=HELD)
async def trade_numbers(me: Party, value: int) -> int:
    peer, total = other(me.parties(), me.name), 0
    for _ in range(me.params.volleys):
        with me.step("volley"):
            for _ in range(me.params.length):
                await me.send(peer, Number(value))
            for _ in range(me.params.length):
                total += (await me.receive(peer, Number)).value
    return total


@blocks.ideal
def last_words(world: World) -> dict[str, int]:
    return multiples(world, world.params.blocks)


@volleys.ideal
def all_numbers(world: World) -> dict[str, int]:
    return multiples(world, world.params.volleys * world.params.length)


@blocks.costs
def block_traffic(world: World, party: str) -> Cost:
    size = 8 * world.params.words
    return Cost(memory=2 * size, received=world.params.blocks * size)


@blocks.worlds
def few_blocks(world: World):
    return small(world, blocks=2, words=3)


@volleys.worlds
def few_volleys(world: World):
    return small(world, volleys=2, length=2)


def small(world: World, **params: int):
    from hypothesis.strategies import just

    return just(world.with_params(**params))


def multiples(world: World, times: int) -> dict[str, int]:
    return {name: times * world.inputs[other(world.parties(), name)] for name in world.roles}


def other(both: list[str], name: str) -> str:
    return both[1 - both.index(name)]
