"""Spreads independent jobs over this machine's cores."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from whosaw.runtime.errors import RunFailed

J = TypeVar("J")
R = TypeVar("R")

_inherited: Callable[[Any], Any]
"""A forked worker's copy of the work, so that no protocol has to be picklable."""


class Workers(Protocol):
    """Somewhere to run tasks: this machine's cores, or a cluster."""

    def __call__(
        self, task: Callable[[J], Callable[[], R]], jobs: Iterable[J]
    ) -> Generator[tuple[J, R], None, None]:
        """As `spread` does with `task(job)()`. A cluster is sent only what `task` returns."""

    def given(self, code: object) -> "Workers":
        """The same workers. Those on other machines see no later change to what `code` holds."""


@dataclass(frozen=True)
class Cores:
    count: int

    def __call__(
        self, task: Callable[[J], Callable[[], R]], jobs: Iterable[J]
    ) -> Generator[tuple[J, R], None, None]:
        return spread(lambda job: task(job)(), jobs, self.count)

    def given(self, code: object) -> "Cores":
        return self


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    work: Callable[[J], R], jobs: Iterable[J], workers: int
) -> Generator[tuple[J, R], None, None]:
    """Each job with its result, as they finish.

    A job is drawn only when a worker is free, so `jobs` may depend on the results so far.
    Closing the generator ends the jobs that are still running.
    """
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    first = list(islice(rest := iter(jobs), workers))
    waiting, workers = chain(first, rest), len(first)
    if workers < 2 or not can_fork or multiprocessing.current_process().daemon:
        yield from ((job, work(job)) for job in waiting)
        return
    running: dict[Future[R], J] = {}
    fork = multiprocessing.get_context("fork")
    with warnings.catch_warnings(), ProcessPoolExecutor(workers, fork, _inherit, (work,)) as pool:
        # The other threads are idle or draw progress, and a worker needs none of their locks.
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        try:
            while True:
                for job in islice(waiting, workers - len(running)):
                    running[pool.submit(_work_inherited, job)] = job
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        except BrokenProcessPool:
            raise RunFailed("a worker process died; it may have run out of memory") from None
        finally:  # an executor has no public way to do this before Python 3.14
            for process in list(pool._processes.values()) if running else ():
                process.kill()


def _inherit(work: Callable[[Any], Any]) -> None:
    from threadpoolctl import threadpool_limits

    global _inherited
    _inherited = work
    threadpool_limits(1)  # every core has a worker already


def _work_inherited(job: Any) -> Any:
    return _inherited(job)
