"""Runs the trials that a sweep's tables need: each once, however many tables share it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from whosaw.runtime.actor import Progress
from whosaw.runtime.errors import BadInput, RunFailed, WhosawError
from whosaw.runtime.lines import failing_line
from whosaw.runtime.randomness import derive
from whosaw.runtime.workers import Workers
from whosaw.scenario.file import ScenarioFile
from whosaw.scenario.scenario import Scenario
from whosaw.scenario.settings import LOG
from whosaw.sweep.measures import COSTS, Trial, check_measure
from whosaw.sweep.plan import Cell, Plan
from whosaw.sweep.results import Table


def trial_seed(seed: int, trial: int) -> int:
    """The same in every cell, so that cells are compared on the same deals."""
    return int.from_bytes(derive(b"trial", f"{seed} {trial}")[:6])


@dataclass
class _Job:
    plan: Plan
    cell: Cell
    seed: int
    fills: list[tuple[Table, int]] = field(default_factory=list)
    """Tables, each with a place in its flattened values."""

    def scenario(self) -> Scenario:
        file = ScenarioFile(self.cell.scenario, self.cell.changes)
        for table, _ in self.fills:
            check_measure(table.measure, file.protocol)
        redealt = file.deals and "seed" not in self.cell.changes.get("deal", {})
        return file.load(deal={"seed": self.seed} if redealt else None)

    @property
    def name(self) -> "_Name":
        return _Name(self.plan.name, self.cell, self.seed)

    def task(self) -> Callable[[], list[float]]:
        """The trial with its data read and dealt, so that it needs no file."""
        with self.name.blamed():
            trial = Trial(self.scenario(), self.seed, real=self.plan.settings.real)
        return partial(_figures, trial, [(t.measure, t.party) for t, _ in self.fills], self.name)


@dataclass(frozen=True)
class _Name:
    table: str
    cell: Cell
    seed: int

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say which cell failed, and do not blame the scenario for what the sweep changed."""
        where = ", ".join(filter(None, [self.table, self.cell.label]))
        try:
            yield
        except BadInput as error:
            changed = error.file == self.cell.scenario and _sets(self.cell.changes, error.key)
            cause = f"{where}: {error.cause if changed else error}"
            raise BadInput(cause, key=("tables", self.table)) from error
        except WhosawError as error:
            raise RunFailed(f"{where}, seed {self.seed}: {error}") from error
        except Exception as error:
            place = f" at {line}" if (line := failing_line(error)) else ""
            cause = f"{type(error).__name__}{place}: {error}"
            raise RunFailed(f"{where}, seed {self.seed}: {cause}") from error


def _figures(trial: Trial, measures: Sequence[tuple[str, str | None]], name: _Name) -> list[float]:
    with name.blamed():
        return [trial.measure(measure, party) for measure, party in measures]


class Trials:
    """Checks what it can when made, so that a mistake in the last table is not found last."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self.tables: dict[str, Table] = {}
        jobs: dict[tuple[int, str], _Job] = {}
        for plan in plans:
            settings = plan.settings
            most = max(cell.trials for cell in plan.cells)
            seeds = [trial_seed(settings.seed, trial) for trial in range(most)]
            table = self.tables[plan.name] = Table(plan, seeds)
            for at, cell in enumerate(plan.cells):
                what = repr((cell.scenario, cell.changes, settings.real, settings.seed))
                for trial, seed in enumerate(seeds[: cell.trials]):
                    job = jobs.setdefault((trial, what), _Job(plan, cell, seed))
                    job.fills.append((table, at * len(seeds) + trial))
        # Every cell has its first trial before any has its second.
        self._jobs = [jobs[key] for key in sorted(jobs, key=lambda key: key[0])]
        self._check([job for (trial, _), job in jobs.items() if trial == 0])

    def _check(self, firsts: list[_Job]) -> None:
        """Reading the data may be most of a plaintext trial, so those check a table's corners."""
        told: set[str] = set()

        def is_news(record: logging.LogRecord) -> bool:
            before = len(told)
            told.add(record.getMessage())
            return len(told) > before

        with _notes(is_news):
            for job in firsts:
                runs = job.plan.settings.real or any(t.measure in COSTS for t, _ in job.fills)
                if runs or job.cell in (job.plan.cells[0], job.plan.cells[-1]):
                    with job.name.blamed():
                        job.scenario()

    def run(self, workers: Workers, progress: Progress) -> None:
        """Fill the tables in. If a trial fails, they keep what was measured until then."""
        jobs = self._jobs
        done = workers(lambda at: jobs[at].task(), range(len(jobs)))
        with closing(done), _notes(lambda _: False), progress("", "trials", len(jobs)) as advance:
            for at, figures in done:
                for (table, place), figure in zip(jobs[at].fills, figures, strict=True):
                    table.values.flat[place] = figure
                advance(1)


@contextmanager
def _notes(wanted: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    """A reader's notes on a data file would otherwise be repeated for every trial."""
    LOG.addFilter(wanted)
    try:
        yield
    finally:
        LOG.removeFilter(wanted)


def _sets(changes: Any, key: tuple[str, ...]) -> bool:
    if not key or not isinstance(changes, dict):
        return bool(changes != {})
    return key[0] in changes and _sets(changes[key[0]], key[1:])
