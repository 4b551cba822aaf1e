"""Times whosaw beside its peers, which live under the interpreter that WHOSAW_PEERS names.

    python -m venv PEERS && PEERS/bin/pip install -r benchmarks/peers.txt
    WHOSAW_PEERS=PEERS/bin/python python benchmarks/paillier_speed.py

A peer's script imports this file too, so it uses the standard library alone.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

_MARK = "timings: "


class Timing(NamedTuple):
    """Seconds. CPU time is summed over all threads, and over child processes that have ended."""

    cpu: float
    wall: float

    def per(self, count: int) -> "Timing":
        return Timing(self.cpu / count, self.wall / count)


def _now() -> Timing:
    times = os.times()
    children = times.children_user + times.children_system
    return Timing(time.process_time() + children, time.perf_counter())


def timed(work: Callable[[], Any], *, repeat: int = 1) -> tuple[Timing, Any]:
    """The best of some runs, and the last one's result, which the caller should check."""
    timings = []
    for _ in range(repeat):
        start, result, end = _now(), work(), _now()
        timings.append(Timing(end.cpu - start.cpu, end.wall - start.wall))
    return min(timings), result


def publish(timings: Mapping[str, Timing]) -> None:
    """In a peer's script: hand these to `peer`."""
    print(_MARK + json.dumps(timings), flush=True)


def peer(script: str, *arguments: object) -> dict[str, Timing]:
    """Run a script of this folder under the peers' interpreter, and return what it publishes."""
    python = os.environ.get("WHOSAW_PEERS")
    if not python:
        print(f"WHOSAW_PEERS is not set: skipping {script}", file=sys.stderr)
        return {}
    command = [python, str(Path(__file__).parent / script), *map(str, arguments)]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    lines = [line.removeprefix(_MARK) for line in output.splitlines() if line.startswith(_MARK)]
    return {name: Timing(*pair) for line in lines for name, pair in json.loads(line).items()}


def table(title: str, ours: Timing, others: Mapping[str, Timing]) -> None:
    """Print Markdown rows. A ratio above 1 says how many times longer the other one took."""
    print(f"\n| {title} | CPU | Wall | CPU ratio | Wall ratio |\n|{' --- |' * 5}")
    for name, (cpu, wall) in {"whosaw": ours, **others}.items():
        ratios = f"{cpu / ours.cpu:.2f} | {wall / ours.wall:.2f}"
        print(f"| {name} | {_duration(cpu)} | {_duration(wall)} | {ratios} |", flush=True)


def _duration(seconds: float) -> str:
    factor, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{seconds * factor:.3g} {unit}"
