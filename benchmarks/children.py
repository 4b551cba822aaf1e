"""Measures a command from the outside, with every process that it starts."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from harness import MARK, Figures

HERE = Path(__file__).parent
_KEPT = 1 << 20  # bytes from the end of the output


class Failed(Exception):
    pass


class Child(NamedTuple):
    figures: Figures
    output: str
    """Its end only: this process stays small, since a child's peak memory starts from ours."""


def measure(*command: object, statuses: tuple[int, ...] = (0,)) -> Child:
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(HERE)]))
    environment = {**os.environ, "PYTHONPATH": path}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=errors, env=environment
        )
        tree = _Tree(child.pid)
        _, status, usage = os.wait4(child.pid, 0)
        wall, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        tree.ended.set()
        if child.returncode not in statuses:
            raise Failed(
                f"{command} ended with status {child.returncode}:\n{_tail(errors)[-2000:]}"
            )
        memory = max(tree.peak, usage.ru_maxrss << 10)
        return Child(Figures(usage.ru_utime + usage.ru_stime, wall, memory), _tail(out))


def call(target: str, *arguments: object, python: str = sys.executable) -> tuple[Any, Figures]:
    """What a function returns in a process of its own, and what that process took."""
    child = measure(python, HERE / "harness.py", target, *map(json.dumps, arguments))
    return json.loads(child.output.rpartition(MARK)[2].partition("\n")[0]), child.figures


def timed_inside(target: str, *arguments: object, python: str = sys.executable) -> Figures:
    """The figures that a function returns, with its process's peak memory."""
    returned, process = call(target, *arguments, python=python)
    return Figures(*returned)._replace(memory=process.memory)


def _tail(file: Any) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT))
    return file.read().decode(errors="replace")


class _Tree:
    """Samples the memory of a process and its descendants, counting shared pages once."""

    def __init__(self, pid: int) -> None:
        self.peak, self.ended = 0, threading.Event()
        threading.Thread(target=self._watch, args=(psutil.Process(pid),), daemon=True).start()

    def _watch(self, root: psutil.Process) -> None:
        pause = 0.05
        while not self.ended.wait(pause):
            started = time.thread_time()
            with suppress(psutil.Error):
                if others := root.children(recursive=True):
                    total = sum(process.memory_full_info().pss for process in [root, *others])
                    self.peak = max(self.peak, total)
            pause = max(0.05, 30 * (time.thread_time() - started))
