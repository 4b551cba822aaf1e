"""Colleagues add up their salaries by passing a masked total round a ring.

Nobody alone learns more than the total, but two neighbours can work out the salary between them.
"""

from whosaw import Integers, Message, Party, Protocol, World

MODULUS = 2**64
payroll = Protocol("payroll")


class Subtotal(Message):
    masked: int


class Total(Message):
    amount: int


@payroll.role("colleague", holds=Integers(0, 1_000_000), many=3)
async def colleague(me: Party, salary: int) -> int:
    names = me.parties("colleague")
    first, place = names[0], names.index(me.name)
    previous, following = names[place - 1], names[(place + 1) % len(names)]
    with me.step("round the ring"):
        if me.name == first:
            carried = me.random.below(MODULUS)
        else:
            carried = (await me.receive(previous, Subtotal)).masked
        await me.send(following, Subtotal((carried + salary) % MODULUS))
        if me.name == first:
            total = ((await me.receive(previous, Subtotal)).masked - carried) % MODULUS
    with me.step("announce"):
        if me.name != first:
            return (await me.receive(first, Total)).amount
        for name in names[1:]:
            await me.send(name, Total(total))
        return total


@payroll.ideal
def the_total(world: World) -> dict[str, int]:
    """The sum of all salaries."""
    return dict.fromkeys(world.parties("colleague"), sum(world.inputs.values()))
