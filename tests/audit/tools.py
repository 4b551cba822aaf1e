from typing import Any

import whosaw
from whosaw import Integers, Message, Protocol

WORD = 2**64
VALUE = Integers(0, 65535)


class Note(Message):
    value: Any


def telling(tell, *, learns=None, conclude=None, holds=VALUE):
    """Ann sends Bob `tell(me, value)`. He is meant to learn `learns(value)`, and nothing else."""
    protocol = Protocol("telling")

    @protocol.role("ann", holds=holds)
    async def ann(me, value):
        await me.send("bob", Note(tell(me, value)))

    @protocol.role("bob")
    async def bob(me):
        note = await me.receive("ann", Note)
        return conclude and conclude(note.value)

    protocol.ideal(lambda world: {"bob": learns and learns(world.inputs["ann"])})
    return protocol


def bobs(protocol, value=None, **options):
    inputs = None if value is None else {"ann": value}
    options = {"observers": ["bob"], "effort": 0.5, "workers": 1, **options}
    return whosaw.audit(protocol, inputs, **options).observers[0]
