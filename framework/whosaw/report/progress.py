"""Progress on standard error: bars on a terminal, and an occasional line in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from whosaw.report.terminal import safe, tell

if TYPE_CHECKING:
    from whosaw.runtime.actor import Advance, Progress

QUIET_SECONDS = 1.0
"""Work that ends sooner shows nothing, and does not pay for importing rich."""
LINE_SECONDS = 10.0

_FRAME_SECONDS = 0.2
_MOST_BARS = 12


@dataclass(eq=False)
class _Task:
    label: str
    total: int
    done: int = 0
    started: float = field(default_factory=time.monotonic)

    def status(self) -> str:
        text, spent = f"{self.done:,} of {self.total:,}", time.monotonic() - self.started
        if 0 < self.done < self.total and spent > QUIET_SECONDS:
            text += f", about {_clock(spent * (self.total - self.done) / self.done)} left"
        return text


class _Display:
    """Parties only count. One thread draws, so a party that is busy computing still shows."""

    def __init__(self) -> None:
        self.stopped = threading.Event()
        self._tasks: list[_Task] = []
        self._counting = threading.Lock()
        self._started = time.monotonic()

    @contextmanager
    def task(self, party: str, label: str, total: int) -> Iterator["Advance"]:
        task = _Task(safe(": ".join(filter(None, (party, label)))), total)

        def advance(count: int) -> None:
            with self._counting:
                task.done += count

        self._tasks.append(task)
        try:
            yield advance
        finally:
            self._tasks.remove(task)

    def draw(self) -> None:
        if not self.stopped.wait(QUIET_SECONDS):
            (self._bars if sys.stderr.isatty() else self._lines)()

    def _elapsed(self) -> str:
        return _clock(time.monotonic() - self._started)

    def _lines(self) -> None:
        while True:
            tasks = "; ".join(f"{task.label}: {task.status()}" for task in self._tasks[:4])
            tell(f"[{self._elapsed()}] {tasks or 'working'}")
            if self.stopped.wait(LINE_SECONDS):
                return

    def _bars(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        console = Console(stderr=True)
        with Live(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as live:
            while not self.stopped.wait(_FRAME_SECONDS):
                table = Table.grid(padding=(0, 1))
                for task in self._tasks[:_MOST_BARS]:
                    bar = ProgressBar(total=task.total, completed=task.done, width=20)
                    table.add_row(Text(task.label), bar, Text(task.status()))
                table.add_row(Text(f"working for {self._elapsed()}", style="dim"))
                live.update(table, refresh=True)


@contextmanager
def showing_progress() -> Iterator["Progress"]:
    """Gives what `whosaw.run` takes as `progress`."""
    display = _Display()
    drawing = threading.Thread(target=display.draw, daemon=True)
    drawing.start()
    try:
        yield display.task
    finally:
        display.stopped.set()
        drawing.join()


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
