"""association-rules: python benchmarks/association_speed.py [peers] [reference] [sizes]

`peers` times a whole `whosaw.run`: uploads, base transfers, rules, delivery and transcripts of
digests. `reference` times the command line with full transcripts, and needs WHOSAW_DATA.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from association_job import BASKETS, ITEMS, MIN_COUNT, levels, matrix
from harness import peer, table, timed

import whosaw

PEERS = ["MPYC", "SEMI2K", "CHEETAH"]
REFERENCE = [
    ("groceries/groceries.csv", 0.01, 0.25, (333, 170)),
    ("fimi/chess.dat", 0.90, 0.95, (622, 6855)),
    ("fimi/chess.dat", 0.85, 0.95, (2669, 38317)),
    ("fimi/mushroom.dat", 0.40, 0.90, (565, 2404)),
    ("fimi/retail.dat", 0.01, 0.50, (159, 124)),
]
SCENARIO = """
protocol = "association-rules"
params.items = {{ file = "{0}", distinct = true }}
params.min_support = {1}
params.min_confidence = {2}
params.prune = true
parties.c1.role = "cloud"
parties.c2.role = "cloud"
deal = {{ file = "{0}", role = "owner", count = 3 }}
privacy.accept = ["search-shape"]
"""


def mine(bits, *, dealer=False, repeat=1, **params):
    items, roles = list(range(len(bits))), {"dee": "dealer"} if dealer else {}
    hands = {f"owner{n}": hand for n, hand in enumerate(np.array_split(bits.T, 3))}
    params |= {"items": items, "min_support": MIN_COUNT / BASKETS, "min_confidence": 0.4}
    options = {"params": params, "roles": roles, "digests_only": True}
    timing, run = timed(lambda: whosaw.run("association-rules", hands, **options), repeat=repeat)
    assert run.outputs == run.ideal
    return timing, run


def peers():
    others = {n: t for name in PEERS for n, t in peer("association_peers.py", name).items()}
    for dealer in (False, True):
        timing, run = mine(matrix(), prune=True, dealer=dealer, repeat=3)
        assert len(run.outputs["owner0"]["itemsets"]) == sum(kept.sum() for _, kept in levels())
        trust = "a dealer" if dealer else "no dealer"
        table(f"Pruned, {trust}: {run.bytes / 1e6:,.0f} MB, {run.rounds} rounds", timing, others)


def sizes():
    print(f"\n| Baskets | Items | Search | Dealer | CPU | Wall | MB | Rounds |\n|{' --- |' * 8}")
    for baskets, items, params in [
        (BASKETS, ITEMS, {"max_length": 5}),
        (BASKETS, ITEMS, {"max_length": 5, "dealer": True}),
        (50, 6, {}),
        (1_000_000, 10, {"prune": True}),
        (2000, 400, {"max_length": 2}),
    ]:
        timing, run = mine(matrix(baskets, items), **params)
        search = (
            "pruned" if "prune" in params else f"all, to length {params.get('max_length', items)}"
        )
        cells = [f"{baskets:,}", items, search, "yes" if "dealer" in params else "no"]
        cells += [f"{timing.cpu:.2f} s", f"{timing.wall:.2f} s", f"{run.bytes / 1e6:,.1f}"]
        print("|", " | ".join(map(str, [*cells, run.rounds])), "|", flush=True)


def command(*arguments):
    """The result of a command, and its peak memory in MB."""
    line = [sys.executable, "-m", "whosaw", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        return json.load(child.stdout), os.wait4(child.pid, 0)[2].ru_maxrss / 1e3


def reference():
    columns = "Data | Support | Confidence | Itemsets | Rules | CPU | Wall | Memory | Traffic"
    print(f"\n| {columns} |\n|{' --- |' * 9}")
    for file, support, confidence, expected in REFERENCE:
        with tempfile.TemporaryDirectory() as folder:
            scenario = Path(folder, "scenario.toml")
            scenario.write_text(SCENARIO.format(file, support, confidence))
            job = partial(command, "run", scenario, "--out", Path(folder, "run"), "--json")
            timing, (result, memory) = timed(job)
        assert tuple(map(len, result["outputs"]["owner1"].values())) == expected
        cells = [Path(file).stem, support, confidence, *(f"{count:,}" for count in expected)]
        cells += [f"{timing.cpu:.1f} s", f"{timing.wall:.1f} s", f"{memory:,.0f} MB"]
        print("|", " | ".join(map(str, cells)), f"| {result['bytes'] / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (reference, peers, sizes)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
