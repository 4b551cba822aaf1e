"""The tables of every protocol and primitive, tiny and large, through every way of running it."""

import hashlib
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from cells import ALL, cells_of, seconds, size
from children import call, measure, timed_inside
from harness import Figures
from table import Row, Table

SCENARIOS = Path(__file__).parents[1] / "scenarios"
READERS = ["show", "verify", "replay", "audit"]
PUBLIC = [
    "association-rules-groceries",
    "association-rules-retail",
    "naive-bayes-adult",
    "naive-bayes-published-adult",
    "slope-one-movielens",
    "slope-one-movielens, with a dealer",
    "pearson-movielens",
    "pearson-movielens, with a dealer",
    "slope-one-published-movielens",
]

_whosaw = partial(measure, sys.executable, "-m", "whosaw")


def _run(scenario: object, out: Path, *options: object) -> Figures:
    child = _whosaw("run", scenario, "--out", out, "--json", *options)
    rounds, sent = (
        int(re.findall(rf'"{n}": ?(\d+)', child.output)[-1]) for n in ("rounds", "bytes")
    )
    return child.figures._replace(bytes=sent, rounds=rounds)


def _outputs(out: Path) -> list[bytes]:
    return [
        hashlib.sha256(file.read_bytes()).digest() for file in sorted(out.glob("*.output.json"))
    ]


@cache
def _measured(job: str, large: bool) -> dict[str, Figures]:
    """One run's files are on disk at a time. Outputs that differ from the first are checked too."""
    with tempfile.TemporaryDirectory() as folder:
        scenario, out = call("ours.scenarios:write", job, folder, large)[0], Path(folder, "out")
        found = {"command": _run(scenario, out, "--seed", 1)}
        facts, right = call("ours.scenarios:check", str(out))[0], _outputs(out)
        for reader in ["show", "verify", *["replay"] * facts["replayable"]]:
            found[reader] = _whosaw(reader, out).figures
        options = "--observer", facts["observer"], "--effort", 0.25
        found["audit"] = _whosaw("audit", out, *options, statuses=(0, 1, 4)).figures
        for route, run in {
            "Python": partial(timed_inside, "ours.scenarios:run", scenario, str(out)),
            "TLS": partial(_run, scenario, out, "--processes"),
        }.items():
            shutil.rmtree(out)
            found[route] = run()
            if _outputs(out) != right:
                call("ours.scenarios:check", str(out))
    return found


def _brief(figures: Figures | None) -> str:
    return f"{seconds(figures.wall)}, {size(figures.memory)}" if figures else "–"


def _large_runs(job: str, words: str) -> Iterator[Row]:
    found = _measured(job, True)
    yield [words, *cells_of(found["command"]), _brief(found["Python"]), _brief(found["TLS"])]


def _large_readers(job: str) -> Iterator[Row]:
    yield [_brief(_measured(job, True).get(reader)) for reader in READERS]


def _tiny(job: str) -> Iterator[Row]:
    found = _measured(job, False)
    columns = (found.get(name) for name in ("command", "Python", "TLS", *READERS))
    yield [seconds(figures.wall) if figures else "–" for figures in columns]


def _help() -> Iterator[Row]:
    yield [seconds(min(_whosaw("--help").figures.wall for _ in range(5))), *[""] * 6]


def _public(title: str) -> Iterator[Row]:
    name, _, dealer = title.partition(",")
    with tempfile.TemporaryDirectory() as folder:
        scenario, out = Path(folder, "scenario.toml"), Path(folder, "out")
        text = (SCENARIOS / f"{name}.toml").read_text()
        scenario.write_text(text + '[parties.dee]\nrole = "dealer"\n' * bool(dealer))
        figures = _run(scenario, out)
        call("ours.scenarios:check", str(out))
    yield cells_of(figures)


def tables() -> list[Table]:
    jobs: dict[str, str] = call("ours.scenarios:listed")[0]
    return [
        Table(
            "tiny",
            ["Job", "`run`", "Python", "TLS", *(f"`{reader}`" for reader in READERS)],
            {"`whosaw --help`": _help} | {job: partial(_tiny, job) for job in jobs},
        ),
        Table(
            "large",
            ["Job", "Size", *ALL, "From Python", "Over TLS"],
            {job: partial(_large_runs, job, words) for job, words in jobs.items()},
        ),
        Table(
            "reading",
            ["Job", *(f"`{reader}`" for reader in READERS)],
            {job: partial(_large_readers, job) for job in jobs},
        ),
    ]


PUBLIC_DATA = Table("public", ["Scenario", *ALL], {t: partial(_public, t) for t in PUBLIC})
