"""Small protocols, and ways to make more, for the tests of the runtime and the testing kit."""

import inspect
from pathlib import Path
from typing import Any

import whosaw
from whosaw import Integers, Message, Protocol

MODULUS = 1 << 64
SALARIES = {"ann": 5200, "bob": 4100, "cy": 6100, "di": 3900}


class Number(Message):
    value: int


class Anything(Message):
    value: Any


relay = Protocol("relay-sum")


@relay.role("member", holds=Integers(0, 1_000_000), many=True)
async def member(me, salary):
    names = me.parties("member")
    head, place = names[0], names.index(me.name)
    after = names[(place + 1) % len(names)]
    with me.step("add"):
        blind = me.random.below(MODULUS) if me.name == head else 0
        so_far = blind if me.name == head else (await me.receive(names[place - 1], Number)).value
        await me.send(after, Number((so_far + salary) % MODULUS))
        if me.name == head:
            total = ((await me.receive(names[-1], Number)).value - blind) % MODULUS
    with me.step("announce"):
        for name in names if me.name == head else ():
            await me.send(name, Number(total))
        return (await me.receive(head, Number)).value


@relay.ideal
def the_total(world):
    return dict.fromkeys(world.parties(), sum(world.inputs.values()))


def cast(**behaviours):
    """A protocol with one party for each function, and no inputs."""
    protocol = Protocol("cast")
    for name, behaviour in behaviours.items():
        protocol.role(name)(behaviour)
    return protocol


def play(**behaviours):
    return whosaw.run(cast(**behaviours)).outputs


async def idle(me):
    return None


def line_of(function, text):
    """The place, as errors give it, of the first line of a function that contains the text."""
    lines, first = inspect.getsourcelines(function)
    offset = next(index for index, line in enumerate(lines) if text in line)
    return f"{Path(inspect.getfile(function)).name}:{first + offset}"
