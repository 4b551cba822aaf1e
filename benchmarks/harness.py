"""Times a piece of work from the inside: python harness.py MODULE:FUNCTION [JSON ...]

Peers run this file too, so it uses the standard library alone.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

MARK = "result: "


class Figures(NamedTuple):
    """CPU time is summed over all threads and processes. What a system does not count is None."""

    cpu: float
    wall: float
    memory: int | None = None
    bytes: float | None = None
    rounds: float | None = None

    def per(self, count: float) -> "Figures":
        sent, rounds = (total and total / count for total in (self.bytes, self.rounds))
        return Figures(self.cpu / count, self.wall / count, self.memory, sent, rounds)

    def of(self, run: Any) -> "Figures":
        return self._replace(bytes=run.bytes, rounds=run.rounds)


def _now() -> Figures:
    times = os.times()
    children = times.children_user + times.children_system
    return Figures(time.process_time() + children, time.perf_counter())


def timed(work: Callable[[], Any], *, repeat: int = 1) -> tuple[Figures, Any]:
    """The best of some runs, and the last one's result, which the caller should check."""
    timings = []
    for _ in range(repeat):
        start, result, end = _now(), work(), _now()
        timings.append(Figures(end.cpu - start.cpu, end.wall - start.wall))
    return min(timings), result


if __name__ == "__main__":
    module, function = sys.argv[1].split(":")
    arguments = map(json.loads, sys.argv[2:])
    del sys.argv[1:]  # MPyC reads the arguments when it is imported
    print(MARK + json.dumps(getattr(importlib.import_module(module), function)(*arguments)))
