"""Messages to and fro between two parties, with full transcripts."""

import time

import psutil
from harness import Figures, timed
from workloads.rally import BLOCK, BLOCKS, MEGABYTES, TRIPS

import whosaw
from whosaw import Message, Params, Protocol


class Ball(Message):
    data: bytes


class Rally(Params):
    trips: int = 0
    blocks: int = 0


rally = Protocol("rally", params=Rally)


@rally.role("player", count=2)
async def player(me):
    """Returns what it took after the first trip, which goes into no message."""
    leads = me.name == me.parties()[0]
    other, block = me.parties()[leads], me.random.bytes(BLOCK * bool(me.params.blocks))

    async def trips(count):
        for _ in range(count):
            if leads:
                await me.send(other, Ball(b"."))
            await me.receive(other, Ball)
            if not leads:
                await me.send(other, Ball(b"."))

    await trips(1)
    cpu, wall = _cpu(), time.perf_counter()
    for _ in range(me.params.blocks):
        if leads:
            await me.send(other, Ball(block))
        else:
            assert len((await me.receive(other, Ball)).data) == BLOCK
    await trips(me.params.trips or 1)
    return [_cpu() - cpu, time.perf_counter() - wall]


def _cpu():
    """The party's, and its courier's if that is a process."""
    couriers = psutil.Process().children()
    return time.process_time() + sum(sum(courier.cpu_times()[:2]) for courier in couriers)


def in_one_process():
    trips = 10 * TRIPS
    figures, run = timed(lambda: whosaw.run(rally, params={"trips": trips}), repeat=5)
    assert whosaw.verify(run.folder).messages == 2 * trips + 2
    return figures.of(run).per(trips)


def over_tls(blocks):
    params = {"blocks": BLOCKS} if blocks else {"trips": TRIPS}
    run = whosaw.run(f"{__file__}:rally", params=params, processes=True)
    (cpu, wall), (more, _) = run.outputs.values()
    figures = Figures(cpu + more, wall).of(run)
    return figures._replace(rounds=None).per(MEGABYTES) if blocks else figures.per(TRIPS)
