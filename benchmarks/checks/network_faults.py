"""Runs in each of which a party is killed, or a link is cut, at a random point.

    python benchmarks/checks/network_faults.py [RUNS] [FIRST_SEED] [AT_ONCE]

A run counts only if its mishap struck before the end. It passes if every party then prints the
right output, all transcripts and receipts verify, and no secret is left.
All traffic is on loopback.
"""

import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from network.mishaps import KINDS, survive

_TRIES = 5


def trial(seed: int) -> tuple[str, str]:
    kind = KINDS[seed % len(KINDS)]
    job = "mining" if seed % 4 == 3 else "heavy" if seed % 12 == 0 else "braid"
    for attempt in range(_TRIES):
        folder = Path(tempfile.mkdtemp(prefix=f"whosaw-faults-{seed}-"))
        try:
            struck = survive(folder, f"{seed} {attempt}", kind, job)
        except Exception:
            print(
                f"seed {seed} ({kind}, {job}) failed in {folder}\n{traceback.format_exc()}",
                flush=True,
            )
            return kind, "failed"
        shutil.rmtree(folder)
        if struck:
            print(".", end="", file=sys.stderr, flush=True)
            return kind, "right"
    return kind, "never struck"


def main(runs: int = 200, first: int = 0, at_once: int = 4) -> bool:
    started = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        results = Counter(pool.map(trial, range(first, first + runs)))
    endings = ("right", "failed", "never struck")
    print(f"| Mishap | {' | '.join(endings)} |\n|{' --- |' * 4}")
    for kind in KINDS:
        print(f"| {kind} | {' | '.join(str(results[kind, ending]) for ending in endings)} |")
    print(f"\n{time.perf_counter() - started:.0f} s")
    return all(ending == "right" for _, ending in results)


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
