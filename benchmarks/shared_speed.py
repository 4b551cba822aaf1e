"""Shared arrays beside MPyC and SPU: python benchmarks/shared_speed.py [JOB ... | others]

whosaw's times cover a whole run: base transfers, input, opening and transcripts of digests.
"""

import sys

import numpy as np
from harness import peer, table, timed
from shared_jobs import JOBS, expected, inputs, operation

import whosaw
from whosaw.primitives import pair


def measure(function, values, bits, *, dealer, repeat):
    protocol = whosaw.Protocol("benchmark")

    @protocol.role("computer", count=2)
    async def computer(me):
        two = await pair(me)
        x, y = await two.inputs(values[two.parties.index(me.name)], bounds=(0, 2**bits - 1))
        return await (await function(x, y)).open()

    roles = {"ann": "computer", "bob": "computer"} | ({"dee": "dealer"} if dealer else {})
    return timed(lambda: whosaw.run(protocol, roles=roles, digests_only=True), repeat=repeat)


def beside_peers(job):
    title, bits, *_ = JOBS[job]
    others, truth = peer("shared_peers.py", job), expected(job)
    for dealer in (False, True):
        repeat = 1 if job == "wide-product" and not dealer else 3
        timing, run = measure(operation(job), inputs(job), bits, dealer=dealer, repeat=repeat)
        assert (run.outputs["ann"] == truth).all()
        trust = "a dealer" if dealer else "no dealer"
        table(f"{title}, {trust}: {run.bytes / 1e6:,.1f} MB, {run.rounds} rounds", timing, others)


OTHERS = {
    "compare": (100, 10_000, 1_000_000, lambda x, y: x < y, lambda x, y: x < y),
    "multiply": (100, 100_000, lambda x, y: (x + y) * (x - y), lambda x, y: (x + y) * (x - y)),
    "argmax": (100, 100_000, lambda x, y: (x + y).argmax(), lambda x, y: (x + y).argmax()),
    "divide, 10 bits of result": (
        100,
        10_000,
        lambda x, y: x.divide(y, fraction=8, clip=(0, 3)),
        lambda x, y: np.minimum(x / y, 3),
    ),
    "square root, 8 bits after the point": (
        100,
        10_000,
        lambda x, y: (x + y).sqrt(fraction=8),
        lambda x, y: np.sqrt(x + y),
    ),
    "logarithm, 16 bits after the point": (
        100,
        10_000,
        lambda x, y: (x + y).log(fraction=16),
        lambda x, y: np.log(x + y),
    ),
}


def other_operations():
    print(f"\n| 24-bit inputs | Cells | No dealer | MB | Rounds | A dealer | MB |\n|{' --- |' * 7}")
    for name, (*sizes, function, truth) in OTHERS.items():
        for size in sizes:
            values = np.random.default_rng(1).integers(1, 2**24, (2, size))
            (slow, alone), (fast, dealt) = (
                measure(function, values, 24, dealer=dealer, repeat=1) for dealer in (False, True)
            )
            for run in (alone, dealt):
                assert np.allclose(run.outputs["ann"], truth(*values), rtol=0, atol=2**-8)
            cells = [name, f"{size:,}", f"{slow.cpu:.2g} s", f"{alone.bytes / 1e6:,.1f}"]
            cells += [alone.rounds, f"{fast.cpu:.2g} s", f"{dealt.bytes / 1e6:,.2f}"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    for job in sys.argv[1:] or [*JOBS, "others"]:
        other_operations() if job == "others" else beside_peers(job)
