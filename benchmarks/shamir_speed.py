"""Matrix products on Shamir shares among three parties, beside MPyC, which does the same.

WHOSAW_PEERS=PEERS/bin/python python benchmarks/shamir_speed.py
"""

from harness import peer, table, timed
from shared_jobs import JOBS, expected, inputs

import whosaw
from whosaw.primitives import Shamir


def measure(job, field_bits):
    title, bits, *_ = JOBS[job]
    protocol, (x, y), bounds = whosaw.Protocol(job), inputs(job), (0, 2**bits - 1)

    @protocol.role("member", many=3)
    async def member(me):
        shamir = Shamir(me, bits=field_bits)
        left = await shamir.input("ann", x, bounds=bounds)
        right = await shamir.input("bob", y, bounds=bounds)
        return await (await (left @ right)).open()

    roles = dict.fromkeys(["ann", "bob", "cy"], "member")
    timing, run = timed(lambda: whosaw.run(protocol, {}, roles=roles), repeat=3)
    assert (run.outputs["cy"] == expected(job)).all()
    others = peer("shared_peers.py", job)
    table(title, timing, {name: others[name] for name in others if name.startswith("MPyC")})


if __name__ == "__main__":
    measure("product", 61)
    measure("wide-product", 74)
