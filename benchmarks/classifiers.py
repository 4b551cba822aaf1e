"""Times `naive-bayes` on Adult, and on made-up tables of other shapes. Needs WHOSAW_DATA."""

import tempfile
from pathlib import Path

import numpy as np
from harness import timed

import whosaw

SCENARIOS = Path(__file__).parents[1] / "scenarios"


def report(title: str, *job: object, **options: object) -> None:
    timing, run = timed(lambda: whosaw.run(*job, **options))
    assert run.outputs == run.ideal
    cells = f"{timing.cpu:.2f} s", f"{timing.wall:.2f} s", f"{run.rounds:,}"
    print(f"| {title} | {' | '.join(cells)} | {run.bytes / 1e6:,.1f} MB |", flush=True)


def made_up(sites: int, rows: int, queries: int, classes: int, **options: object) -> None:
    """Six numeric columns, and eight nominal ones of twelve categories."""
    random = np.random.default_rng(0)
    columns = {f"x{n}": {"min": 0, "max": 99} for n in range(6)}
    columns |= {f"c{n}": list(range(12)) for n in range(8)}
    ends = [100] * 6 + [12] * 8 + [classes]
    inputs = {f"site{n}": random.integers(ends, size=(rows, len(ends))) for n in range(sites)}
    inputs["querier"] = random.integers(ends, size=(queries, len(ends)))
    title = f"{sites} sites of {rows:,} rows, {classes} classes, {queries:,} queries"
    params = {"columns": columns, "classes": list(range(classes))}
    report(title + ", a dealer" * bool(options), "naive-bayes", inputs, params=params, **options)


if __name__ == "__main__":
    print(f"| Job | CPU | Wall | Rounds | Traffic |\n|{' --- |' * 5}")
    with tempfile.TemporaryDirectory() as folder:
        report("Adult, with transcripts", SCENARIOS / "naive-bayes-adult.toml", out=f"{folder}/run")
    for size in (10, 1_000, 100_000):
        made_up(6, size, 0, 2)
    made_up(20, 1_000, 0, 2)
    made_up(6, 1_000, 10_000, 2)
    made_up(6, 1_000, 10_000, 2, roles={"dee": "dealer"})
    made_up(6, 1_000, 1_000, 26)
    report("Adult, `naive-bayes-published`", SCENARIOS / "naive-bayes-published-adult.toml")
