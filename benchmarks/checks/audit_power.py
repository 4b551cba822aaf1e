"""How often the audit finds the zoo's leaks, and whether it ever accuses a sound protocol.

    python benchmarks/checks/audit_power.py leaky|sound|linear [--zoo listed|unseen] [--audits N]

One audit is one observer of one protocol under one seed.
"""

import argparse
import importlib
import sys
import time
from collections import Counter
from multiprocessing import get_context
from pathlib import Path

from threadpoolctl import threadpool_limits

import whosaw

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

jobs = []


def audit(index):
    specimen, seed = jobs[index]
    started = time.process_time()
    report = whosaw.audit(
        specimen.protocol,
        roles=specimen.roles,
        params=specimen.params,
        observers=[specimen.observer],
        seed=seed,
        workers=1,
    ).observers[0]
    return index, report.verdict, report.effort.replays, time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["leaky", "sound", "linear"])
    parser.add_argument("--zoo", nargs="+", default=["listed", "unseen"])
    parser.add_argument("--audits", type=int, help="by default 20 a leak, 1,000 sound, 300 linear")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="part of the names to audit")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    first = options.first_seed
    if options.kind == "linear":
        make = importlib.import_module("zoo.linear").random_linear
        jobs.extend((make(seed), seed) for seed in range(first, first + (options.audits or 300)))
    else:
        zoo = [s for name in options.zoo for s in importlib.import_module(f"zoo.{name}").SPECIMENS]
        zoo = [s for s in zoo if s.leaky == (options.kind == "leaky") and options.only in s.name]
        count = options.audits or (20 * len(zoo) if options.kind == "leaky" else 1000)
        jobs.extend((zoo[i % len(zoo)], first + i // len(zoo)) for i in range(count))

    verdicts, right, replays, seconds = {}, 0, 0, Counter()
    with get_context("fork").Pool(options.workers, threadpool_limits, (1,)) as pool:
        for index, verdict, count, spent in pool.imap_unordered(audit, range(len(jobs))):
            specimen, seed = jobs[index]
            verdicts.setdefault((specimen.name, specimen.leaky), Counter())[verdict] += 1
            replays += count
            seconds[specimen.name] = max(seconds[specimen.name], spent)
            seconds["(all)"] += spent
            if (verdict == "leak") == specimen.leaky:
                right += 1
            else:
                print(f"wrong: {specimen.name}, seed {seed}: {verdict}", flush=True)
    for (name, leaky), counts in verdicts.items() if options.kind != "linear" else ():
        kind = "leaky" if leaky else "sound"
        print(f"{name:48} {kind} {seconds[name]:5.1f} s at most  {dict(counts)}")
    alarms = sum(counts["leak"] for (_, leaky), counts in verdicts.items() if not leaky)
    print(f"{right} of {len(jobs)} audits right, {alarms} false alarms")
    print(dict(sum(verdicts.values(), Counter())))
    print(f"{replays / len(jobs):,.0f} replays, {seconds['(all)'] / len(jobs):.2f} CPU s an audit")


if __name__ == "__main__":
    main()
