"""Clinics count their cases together, and each learns the total alone.

A clinic splits its count into random shares, one for every clinic. Each then announces the sum of
the shares that it holds, and those sums add up to the total.

To watch the audit catch a leak, change `below(MODULUS)` to `below(100)` and audit again.
"""

from whosaw import Integers, Message, Party, Protocol, World

MODULUS = 2**64
tally = Protocol("tally")


class Share(Message):
    value: int


class Subtotal(Message):
    value: int


@tally.role("clinic", holds=Integers(0, 10_000), many=3)
async def clinic(me: Party, cases: int) -> int:
    others = [name for name in me.parties("clinic") if name != me.name]

    with me.step("share"):
        held = cases
        for name in others:
            share = me.random.below(MODULUS)
            await me.send(name, Share(share))
            held -= share
        for name in others:
            held += (await me.receive(name, Share)).value

    with me.step("announce"):
        for name in others:
            await me.send(name, Subtotal(held % MODULUS))
        subtotals = [(await me.receive(name, Subtotal)).value for name in others]

    return (held + sum(subtotals)) % MODULUS


# What each party is meant to learn. The audit reports whatever it can learn beyond this.
@tally.ideal
def the_total(world: World) -> dict[str, int]:
    """The total of all cases."""
    return dict.fromkeys(world.parties("clinic"), sum(world.inputs.values()))
