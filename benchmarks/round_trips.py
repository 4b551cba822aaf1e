"""Round trips of a tiny message with transcripts on, beside MPyC; and the cost of one replay."""

from harness import peer, table, timed

import whosaw
from whosaw.runtime.actor import Seeds
from whosaw.runtime.loops import blocking
from whosaw.runtime.memory import MemoryNetwork
from whosaw.runtime.simulation import Simulation

TRIPS, REPLAYS = 20_000, 2000


class Ball(whosaw.Message):
    hits: int


rally = whosaw.Protocol("rally")


@rally.role("server")
async def server(me):
    hits = 0
    for _ in range(TRIPS):
        await me.send("returner", Ball(hits))
        hits = (await me.receive("returner", Ball)).hits
    return hits


@rally.role("returner")
async def returner(me):
    for _ in range(TRIPS):
        await me.send("server", Ball((await me.receive("server", Ball)).hits + 1))


lap = whosaw.Protocol("lap")


@lap.role("runner", count=4)
async def runner(me):
    """The seven messages of a ring sum: once round, and then from the first to the rest."""
    first, *rest = names = me.parties()
    place = names.index(me.name)
    if place:
        ball = await me.receive(names[place - 1], Ball)
        await me.send(names[(place + 1) % 4], Ball(ball.hits + 1))
        return (await me.receive(first, Ball)).hits
    start = me.random.below(2**64)
    await me.send(rest[0], Ball(start))
    hits = (await me.receive(rest[-1], Ball)).hits - start
    for name in rest:
        await me.send(name, Ball(hits))
    return hits


async def replays():
    world = whosaw.World(roles=dict.fromkeys("abcd", "runner"))
    seeds = {name: Seeds.of(name.encode()) for name in world.roles}
    for _ in range(REPLAYS):
        outputs = await Simulation(lap, world, seeds, network=MemoryNetwork(world.roles)).outputs()
    return outputs


if __name__ == "__main__":
    timing, run = timed(lambda: whosaw.run(rally), repeat=5)
    assert run.outputs["server"] == TRIPS
    assert whosaw.verify(run.folder).messages == 2 * TRIPS
    table("One round trip", timing.per(TRIPS), peer("round_trips_peers.py", TRIPS // 4))
    print(f"\n{TRIPS / timing.cpu:,.0f} round trips a second of CPU time")
    timing, outputs = timed(lambda: blocking(replays), repeat=3)
    assert set(outputs.values()) == {3}
    print(f"{1e6 * timing.cpu / REPLAYS:.0f} µs to simulate four parties and seven messages")
