"""MPyC's side of network_speed.py: the same messages by `transfer`, between two parties."""

import os
import subprocess
import sys
import time

from harness import Timing, publish

FOLDER, TRIPS, BLOCKS, BLOCK = sys.argv[1], *map(int, sys.argv[2:5])


async def rally(mpc):
    block = os.urandom(BLOCK)

    async def trip():
        await mpc.transfer(b".", sender_receivers=[(0, 1)])
        await mpc.transfer(b".", sender_receivers=[(1, 0)])

    async def trips():
        for _ in range(TRIPS):
            await trip()

    async def blocks():
        for _ in range(BLOCKS):
            got = await mpc.transfer(block, sender_receivers=[(0, 1)])
            assert mpc.pid == 0 or len(got[0]) == BLOCK
        await trip()

    await mpc.start()
    await trip()
    timings = {}
    for work in (trips, blocks):
        cpu, wall = time.process_time(), time.perf_counter()
        await work()
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        timings[work.__name__] = Timing(sum(await mpc.transfer(cpu)), wall)
    await mpc.shutdown()
    if mpc.pid == 0:
        publish(timings)


if "--ssl" in sys.argv:
    from mpyc.runtime import mpc

    mpc.run(rally(mpc))
else:
    command = [sys.executable, *sys.argv, "--ssl", "--no-log", "-M2"]
    with subprocess.Popen([*command, "-I1"], cwd=FOLDER):
        subprocess.run([*command, "-I0"], cwd=FOLDER, check=True, timeout=600)
