"""Set intersection beside its peers: python benchmarks/sets_speed.py [peers | sizes | matching]

whosaw's times cover a whole run: base transfers or keys, hashing, and transcripts of digests.
"""

import sys

from harness import peer, table, timed
from sets_jobs import sets

import whosaw
from whosaw.primitives import PaillierParams, intersect, pair, private_join, private_matching


def revealed(function):
    async def body(me, other, ids):
        return await function(me, other, ids, to="ann")

    return body, lambda common: common


async def _joined(me, other, ids):
    join = await private_join(me, await pair(me), {id_: len(id_) for id_ in ids}, bounds=(0, 99))
    return await join.values["bob"].sum().open(to="ann")


JOIN = _joined, lambda common: sum(map(len, common))


def measure(job, sizes, *, dealer=False, repeat=1):
    (body, expected), protocol = job, whosaw.Protocol("benchmark", params=PaillierParams)
    ann, bob = sets(*sizes)

    @protocol.role("holder", count=2)
    async def holder(me):
        return await (body(me, "bob", ann) if me.name == "ann" else body(me, "ann", bob))

    roles = {"ann": "holder", "bob": "holder"} | ({"dee": "dealer"} if dealer else {})
    options = {"roles": roles, "params": {"key_bits": 2048}, "digests_only": True}
    timing, run = timed(lambda: whosaw.run(protocol, **options), repeat=repeat)
    theirs = set(bob)
    assert run.outputs["ann"] == expected([id_ for id_ in ann if id_ in theirs])
    return timing, run


def beside_peers():
    others = peer("sets_peers.py", 50_000, 50_000)
    timing, run = measure(revealed(intersect), (50_000, 50_000), repeat=3)
    table(f"50,000 × 50,000: {run.bytes / 1e6:.1f} MB, {run.rounds} rounds", timing, others)


def rows(title, job, all_sizes, **options):
    for sizes in all_sizes:
        timing, run = measure(job, sizes, **options)
        cells = [title, "{:,} × {:,}".format(*sizes), *(f"{t:.3g} s" for t in timing)]
        print(
            "|", " | ".join([*cells, f"{run.bytes / 1e6:,.2f}", str(run.rounds)]), "|", flush=True
        )


def other_sizes():
    print(f"\n| Form | Ids | CPU | Wall | MB | Rounds |\n|{' --- |' * 6}")
    small, even, million = (100, 100), (50_000, 50_000), 1_000_000
    lopsided = [(1000, million), (million, 1000)]
    rows("`intersect`", revealed(intersect), [small, (million, million), *lopsided])
    rows("`private_join`", JOIN, [small, even, lopsided[0]])
    rows("`private_join`, a dealer", JOIN, [even], dealer=True)


def matching():
    rows("`private_matching`", revealed(private_matching), [(100, 100), (1000, 1000)])


if __name__ == "__main__":
    jobs = {"peers": beside_peers, "sizes": other_sizes, "matching": matching}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
