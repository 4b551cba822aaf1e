"""Messages and arithmetic that the themes share."""

from whosaw import Message

RING = 2**32
PRIME = 2**61 - 1
SAFE_PRIME = 2**64 - 1469  # twice ORDER plus one; no leak here rests on its being small
ORDER = SAFE_PRIME // 2
GENERATOR = 4  # of the squares


class Numbers(Message):
    values: list[int]


class Floats(Message):
    values: list[float]


class Blobs(Message):
    values: list[bytes]


async def tell(me, peer, *values):
    await me.send(peer, Numbers([int(value) for value in values]))


async def hear(me, peer):
    return (await me.receive(peer, Numbers)).values


async def tell_bytes(me, peer, *values):
    await me.send(peer, Blobs(list(values)))


async def hear_bytes(me, peer):
    return (await me.receive(peer, Blobs)).values


async def agree(me, pair, draw):
    """Numbers that the first of two parties draws and gives to the second."""
    first, second = pair
    if me.name == second:
        return await hear(me, first)
    values = [int(value) for value in draw()]
    await tell(me, second, *values)
    return values


def own_roles(*names):
    return {name: name for name in names}


def xor(left, right):
    return bytes(a ^ b for a, b in zip(left, right, strict=True))
