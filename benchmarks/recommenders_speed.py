"""slope-one and pearson: python benchmarks/recommenders_speed.py [JOB ...]

Needs WHOSAW_DATA. The jobs `slope-one`, `pearson`, `slope-one-dealer` and `pearson-dealer` time
the command line on all of MovieLens. `peers` and `sizes` time `whosaw.run`. All record digests
only, and every result is held against the plaintext computation.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from association_speed import command
from harness import peer, table, timed

import whosaw

SCENARIOS = Path(__file__).parents[1] / "scenarios"
SLICE = 150, 300


def movielens(name):
    return SCENARIOS / f"{name}-movielens.toml"


def row(label, timing, sent, rounds, memory=None):
    cells = [label, f"{timing.cpu:.3g} s", f"{timing.wall:.3g} s", f"{sent / 1e6:,.0f} MB"]
    cells += [f"{rounds:,} rounds", *([f"{memory:,.0f} MB at most"] if memory else [])]
    print("|", " | ".join(cells), "|", flush=True)


def whole(name, *, dealer):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "scenario.toml")
        file.write_text(movielens(name).read_text() + '[parties.dee]\nrole = "dealer"\n' * dealer)
        job = partial(command, "run", file, "--out", Path(folder, "run"), "--json")
        timing, (result, memory) = timed(job)
        scenario = whosaw.load_scenario(file)
    assert result["outputs"] == scenario.protocol.expected(scenario.world)
    row(name + ", with a dealer" * dealer, timing, result["bytes"], result["rounds"], memory)


def checked_run(name, inputs, params):
    timing, run = timed(lambda: whosaw.run(name, inputs, params=params, digests_only=True))
    assert run.outputs == run.ideal
    return timing, run


def peers():
    """The first users and items, with the held-out queries that fall among them."""
    world, (users, items) = whosaw.load_scenario(movielens("slope-one")).world, SLICE
    queries = [
        (user, item) for user, item in world.params.queries if user <= users and item <= items
    ]
    held = {
        shop: [
            (user, item, r) for user, item, r in own.triples() if user <= users and item <= items
        ]
        for shop, own in world.inputs.items()
    }
    params = {"users": range(1, users + 1), "items": range(1, items + 1), "queries": queries}
    timing, run = checked_run("slope-one", held, params)
    with tempfile.TemporaryDirectory() as folder:
        ratings = [own.dense(own.level + 1)[:users, :items] for own in world.inputs.values()]
        file, expected = Path(folder, "slice.npz"), np.rint(np.array(run.outputs["alice"]) * 100)
        np.savez(file, ratings=ratings, queries=np.array(queries) - 1, hundredths=expected)
        others = peer("recommenders_peers.py", file)
    title = f"{users} users, {items} items, {len(queries)} queries, {run.bytes / 1e6:,.0f} MB"
    table(title, timing, others)


def sizes():
    for name in ("slope-one", "pearson"):
        world = whosaw.load_scenario(movielens(name)).world
        catalogues = {"users": world.params.users, "items": world.params.items}
        for label, asked in {
            "5 queries for 5 users": {"queries": world.params.queries[::2000]},
            "top 10 for 5 users": {"top": {"n": 10, "users": [1, 2, 3, 4, 5]}},
        }.items():
            timing, run = checked_run(name, world.inputs, catalogues | asked)
            row(f"{name}, {label}", timing, run.bytes, run.rounds)


if __name__ == "__main__":
    jobs = {"peers": peers, "sizes": sizes} | {
        name + "-dealer" * dealer: partial(whole, name, dealer=dealer)
        for dealer in (True, False)
        for name in ("slope-one", "pearson")
    }
    for job in sys.argv[1:] or jobs:
        jobs[job]()
