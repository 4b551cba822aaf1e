"""The protocol of the files kept in `run`, which every later release must still open."""

from typing import Literal

import numpy as np

from whosaw import Integers, Message, Params, Protocol


class Settings(Params):
    copies: int


class Hello(Message):
    word: Literal["hi", "hello"]
    numbers: np.ndarray
    offset: int


greeting = Protocol("greeting", params=Settings)


@greeting.role("speaker", holds=Integers(0, 9))
async def speaker(me, number):
    with me.step("greet"):
        await me.send("bob", Hello("hi", np.full(me.params.copies, number + 1), -3))


@greeting.role("listener")
async def listener(me):
    with me.step("greet"):
        hello = await me.receive("ann", Hello)
    return int(hello.numbers.sum()) + hello.offset
