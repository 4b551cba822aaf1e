"""Matrix products on Shamir shares among three parties, beside MPyC, which does the same.

WHOSAW_PEERS=PEERS/bin/python python benchmarks/shamir_speed.py [JOB ...]
"""

import sys

from harness import peer, table, timed
from shared_jobs import JOBS, expected, inputs

import whosaw
from whosaw.primitives import Shamir

FIELD_BITS = {"product": 61, "wide-product": 74}


def measure(job):
    title, bits, *_ = JOBS[job]
    protocol, (x, y), bounds = whosaw.Protocol(job), inputs(job), (0, 2**bits - 1)

    @protocol.role("member", many=3)
    async def member(me):
        shamir = Shamir(me, bits=FIELD_BITS[job])
        left = await shamir.input("ann", x, bounds=bounds)
        right = await shamir.input("bob", y, bounds=bounds)
        return await (await (left @ right)).open()

    roles = dict.fromkeys(["ann", "bob", "cy"], "member")
    timing, run = timed(lambda: whosaw.run(protocol, {}, roles=roles), repeat=3)
    assert (run.outputs["cy"] == expected(job)).all()
    table(title, timing, peer("shamir_peers.py", job))


if __name__ == "__main__":
    for name in sys.argv[1:] or FIELD_BITS:
        measure(name)
