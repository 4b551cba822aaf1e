"""Whole runs in one process, with set-up, input, opening and transcripts of digests."""

import numpy as np
from harness import timed
from workloads import apriori, arrays, sets, slope_one

import whosaw
from whosaw.primitives import Shamir, intersect, pair

TWO = {"ann": "party", "bob": "party"}
DEALER = {"dee": "dealer"}


def _run(protocol, inputs=None, **options):
    figures, run = timed(
        lambda: whosaw.run(protocol, inputs, digests_only=True, **options), repeat=3
    )
    return figures.of(run), run


def _played(behaviour, roles):
    protocol = whosaw.Protocol("benchmark")
    protocol.role("party", many=2)(behaviour)
    figures, run = _run(protocol, roles=roles)
    return figures, run.outputs["ann"]


def shared(job, dealer):
    values, bounds = arrays.inputs(job), (0, 2 ** arrays.JOBS[job][0] - 1)

    async def party(me):
        two = await pair(me)
        x, y = await two.inputs(values[two.parties.index(me.name)], bounds=bounds)
        return await (await arrays.operation(job)(x, y)).open()

    figures, result = _played(party, TWO | DEALER if dealer else TWO)
    assert (result == arrays.expected(job)).all()
    return figures


def shamir():
    x, y = arrays.inputs("product")

    async def party(me):
        three = Shamir(me, bits=61)
        left = await three.input("ann", x, bounds=(0, 255))
        right = await three.input("bob", y, bounds=(0, 255))
        return await (await (left @ right)).open()

    figures, result = _played(party, TWO | {"cy": "party"})
    assert (result == x @ y).all()
    return figures


def intersection():
    async def party(me):
        other, ids = ("bob", sets.FIRST) if me.name == "ann" else ("ann", sets.SECOND)
        return await intersect(me, other, ids, to="ann")

    figures, result = _played(party, TWO)
    assert set(result) == sets.COMMON
    return figures


def mining():
    """With three owners' uploads, the rules at confidence 0.4, and their delivery."""
    hands = {f"owner{n}": hand for n, hand in enumerate(np.array_split(apriori.matrix().T, 3))}
    params = {"items": range(apriori.ITEMS), "min_confidence": 0.4, "prune": True}
    params["min_support"] = apriori.MIN_COUNT / apriori.BASKETS
    figures, run = _run("association-rules", hands, params=params)
    assert len(run.outputs["owner0"]["itemsets"]) == sum(kept.sum() for _, kept in apriori.levels())
    assert run.outputs == run.ideal
    return figures


def predictions():
    held = [
        [(*cell, int(own[*cell])) for cell in np.argwhere(own).tolist()]
        for own in slope_one.RATINGS
    ]
    params = {"users": range(slope_one.USERS), "items": range(slope_one.ITEMS)}
    figures, run = _run("slope-one", held, params=params | {"queries": slope_one.QUERIES})
    assert run.outputs == run.ideal
    assert [round(100 * p) for p in run.outputs["shop1"]] == slope_one.hundredths().tolist()
    return figures
