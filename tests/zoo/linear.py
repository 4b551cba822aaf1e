"""Random linear protocols over the integers modulo a prime power, with their exact truth.

Apart from what the observer knows already, it sees A·x + B·r and may learn L·x, where x is the
others' inputs and r their uniform masks. Its view is uniform on a coset of the image of B, so the
protocol is sound just if A·δ lies in that image for every δ with L·δ = 0. That holds just if the
image of (x, r) ↦ (L·x, A·x + B·r) has |image of L| · |image of B| elements.
"""

import math
import random
from dataclasses import dataclass, replace

import numpy as np

from whosaw import Integers, Protocol
from zoo.parts import Numbers
from zoo.specimen import Specimen

MODULI = (
    5,
    13,
    251,
    65537,
    2**31 - 1,
    2**61 - 1,
    2**127 - 1,
    2**16,
    2**16,
    2**32,
    2**32,
    2**64,
    2**64,
)
NAMES = ("ann", "bob", "carol", "dave")


@dataclass(frozen=True)
class Send:
    sender: str
    receiver: str
    terms: dict[int, int]
    """Coefficients by wire. The wires are the plan's sources and then its messages."""


@dataclass(frozen=True)
class Plan:
    modulus: int
    observer: tuple[str, ...]
    sources: tuple[tuple[str, str], ...]
    """The owner of each, and whether it is an "input" or a "mask"."""
    sends: tuple[Send, ...]
    output: dict[int, int]
    """Coefficients on inputs of what the first observer is meant to learn, if anything."""
    decoding: dict[int, int]
    """How it computes that from wires that it knows."""

    @property
    def parties(self):
        return list(dict.fromkeys(owner for owner, _ in self.sources))

    def wires(self, kind, owners):
        return [i for i, (who, what) in enumerate(self.sources) if what == kind and who in owners]

    def combine(self, terms, values):
        return sum(factor * values[wire] for wire, factor in terms.items()) % self.modulus

    def received(self, sources):
        """What the observer receives, given a number or an array for each source."""
        values = list(sources)
        for send in self.sends:
            values.append(self.combine(send.terms, values))
        messages = zip(self.sends, values[len(self.sources) :], strict=True)
        return [value for send, value in messages if send.receiver in self.observer]


def image_size(rows, modulus):
    """Modulo a prime power, the entry with the least gcd divides all others and can clear them."""
    rows, size = [list(row) for row in rows], 1
    while entries := [
        (math.gcd(x, modulus), i, j) for i, row in enumerate(rows) for j, x in enumerate(row) if x
    ]:
        divisor, i, j = min(entries)
        pivot = rows.pop(i)
        inverse = pow(pivot[j] // divisor, -1, modulus)
        rows = [
            [
                (x - row[j] // divisor * inverse * p) % modulus
                for x, p in zip(row, pivot, strict=True)
            ]
            for row in rows
        ]
        size *= modulus // divisor
    return size


def matrices(plan):
    """A, B and L."""
    others = set(plan.parties) - set(plan.observer)
    inputs, masks = plan.wires("input", others), plan.wires("mask", others)
    count = len(plan.sources)
    view = np.array(plan.received(np.identity(count, object)), object).reshape(-1, count)
    allowed = np.array([[plan.output.get(wire, 0) for wire in inputs]], object)
    return view[:, inputs], view[:, masks], allowed


def leaks(plan):
    a, b, allowed = matrices(plan)
    joint = np.block([[allowed, np.zeros((1, b.shape[1]), object)], [a, b]])
    whole, *parts = (image_size(matrix, plan.modulus) for matrix in (joint, allowed, b))
    return whole > math.prod(parts)


def _coefficient(rng, modulus, full):
    """Never zero. With probability `full` it is of any size."""
    if rng.random() < full:
        shift = rng.randrange(modulus.bit_length() - 1) if modulus % 2 == 0 else 0
        return (rng.randrange(modulus) << rng.choice((0, shift))) % modulus or 1
    return rng.choice((1, 1, 1, -1, -1, 2, -2, 3, 4)) % modulus or 1


def _known(sources, sends, party):
    holders = [(owner,) for owner, _ in sources] + [(s.sender, s.receiver) for s in sends]
    return [wire for wire, names in enumerate(holders) if party in names]


def _draft(rng, modulus, most):
    names = NAMES[: rng.randint(2, most + 1)]
    observer = tuple(sorted(rng.sample(names, rng.randint(1, min(2, len(names) - 1)))))
    others = [name for name in names if name not in observer]
    kinds = ("input", "mask")
    sources = tuple((n, kind) for n in names for kind in kinds for _ in range(rng.randint(1, most)))
    plan = Plan(modulus, observer, sources, (), {}, {})
    full, sends, output, decoding = rng.choice((0, 0.3, 0.8)), [], {}, {}

    # The output goes round the others under a mask. One hidden input alone it would determine.
    if len(plan.wires("input", others)) > 1 and rng.random() < 0.4:
        carried = mask = plan.wires("mask", observer[:1])[0]
        for sender, receiver in zip((observer[0], *others), (*others, observer[0]), strict=True):
            terms = {w: _coefficient(rng, modulus, full / 3) for w in plan.wires("input", [sender])}
            output |= terms
            sends.append(Send(sender, receiver, terms | {carried: 1}))
            carried = len(sources) + len(sends) - 1
        decoding = {carried: 1, mask: modulus - 1}

    for _ in range(rng.randint(3, 8)):
        sender = rng.choice(others if rng.random() < 0.7 else names)
        peers = [name for name in (*names, *observer) if name != sender]
        known = _known(sources, sends, sender)
        wires = rng.sample(known, rng.randint(1, min(4, len(known))))
        terms = {wire: _coefficient(rng, modulus, full) for wire in wires}
        sends.append(Send(sender, rng.choice(peers), terms))
    return replace(plan, sends=tuple(sends), output=output, decoding=decoding)


def _edited(rng, plan):
    """With one coefficient set or dropped, outside the messages that carry the output."""
    fixed = max(plan.decoding) + 1 - len(plan.sources) if plan.decoding else 0
    at = rng.randrange(fixed, len(plan.sends))
    send = plan.sends[at]
    terms = dict(send.terms)
    wire = rng.choice(_known(plan.sources, plan.sends[:at], send.sender))
    if wire in terms and len(terms) > 1 and rng.random() < 0.5:
        del terms[wire]
    else:
        terms[wire] = _coefficient(rng, plan.modulus, 0.2)
    return replace(
        plan, sends=(*plan.sends[:at], replace(send, terms=terms), *plan.sends[at + 1 :])
    )


def random_plan(seed, *, moduli=MODULI, most=3):
    """Leaky or sound by a coin's toss, and mostly one coefficient away from being the other.

    The others' inputs always reach the observer's view, so no plan is sound for want of messages.
    """
    rng = random.Random(seed)
    modulus, leaky, near = rng.choice(moduli), rng.random() < 0.5, rng.random() < 0.8
    while True:
        draft = _draft(rng, modulus, most)
        if near and leaks(draft) == leaky:
            continue
        for plan in (_edited(rng, draft) for _ in range(12)) if near else [draft]:
            if leaks(plan) == leaky and matrices(plan)[0].any():
                return plan


def protocol_of(plan):
    protocol = Protocol("linear")

    def inputs_by_wire(party, values):
        return dict(zip(plan.wires("input", [party]), values.tolist(), strict=True))

    @protocol.ideal
    def ideal(world):
        values = {}
        for party, held in world.inputs.items():
            values |= inputs_by_wire(party, held)
        return {plan.observer[0]: plan.combine(plan.output, values)} if plan.output else {}

    async def play(me, held):
        values = inputs_by_wire(me.name, held)
        values |= {wire: me.random.below(plan.modulus) for wire in plan.wires("mask", [me.name])}
        for wire, send in enumerate(plan.sends, len(plan.sources)):
            if send.sender == me.name:
                values[wire] = plan.combine(send.terms, values)
                await me.send(send.receiver, Numbers([values[wire]]))
            elif send.receiver == me.name:
                (values[wire],) = (await me.receive(send.sender, Numbers)).values
        learns = plan.output and me.name == plan.observer[0]
        return plan.combine(plan.decoding, values) if learns else None

    for party in plan.parties:
        count = len(plan.wires("input", [party]))
        protocol.role(party, holds=Integers(0, plan.modulus - 1, shape=count))(play)
    return protocol


def random_linear(seed):
    plan = random_plan(seed)
    roles = {party: party for party in plan.parties}
    return Specimen(f"linear {seed}", protocol_of(plan), plan.observer, leaks(plan), roles)
