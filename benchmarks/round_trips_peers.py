"""Round trips between two MPyC parties, over plain TCP on this machine."""

import multiprocessing
import sys

from harness import Timing, publish, timed
from shared_peers import free_port


def party(index, ports, trips):
    sys.argv = ["mpyc", "--no-log", f"-I{index}", *(f"-P127.0.0.1:{port}" for port in ports)]
    from mpyc.runtime import mpc  # reads the arguments

    async def rally():
        hits = 0
        for _ in range(trips):
            hits = await mpc.transfer(hits, senders=0)
            hits = await mpc.transfer(hits + 1, senders=1)
        return hits

    mpc.run(mpc.start())
    timing, hits = timed(lambda: mpc.run(rally()), repeat=3)
    mpc.run(mpc.shutdown())
    assert hits == trips
    return timing.per(trips)


if __name__ == "__main__":
    ports = [free_port(), free_port()]
    with multiprocessing.Pool(2) as pool:
        timings = pool.starmap(party, [(index, ports, int(sys.argv[1])) for index in (0, 1)])
    cpu, wall = zip(*timings, strict=True)
    publish({"MPyC, two processes, plain TCP": Timing(sum(cpu), max(wall))})
