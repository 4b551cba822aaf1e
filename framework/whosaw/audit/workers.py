"""Spreads the shares of an audit over this machine's cores."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait

from whosaw.audit.search import Outcome, Search, Share
from whosaw.runtime.loops import blocking

Advance = Callable[[int], None]

_inherited: Sequence[Sequence[Share]] = ()
"""A forked worker's copy of the work, so that no protocol has to be picklable."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_shares(
    groups: Sequence[Sequence[Share]], workers: int, advance: Advance
) -> list[list[Outcome]]:
    """Each group's outcomes up to the first with a finding, the same for any count of workers."""
    done: list[dict[int, Outcome]] = [{} for _ in groups]
    # Taking every group's first share first spares the later shares of those that leak.
    queue = sorted(
        ((g, s) for g, group in enumerate(groups) for s in range(len(group))), key=lambda j: j[1]
    )

    def next_job() -> tuple[int, int] | None:
        while queue:
            group, share = queue.pop(0)
            if not any(outcome.findings for s, outcome in done[group].items() if s < share):
                return group, share
            advance(1)
        return None

    can_fork = "fork" in multiprocessing.get_all_start_methods()
    if min(workers, len(queue)) > 1 and can_fork and not multiprocessing.current_process().daemon:
        _in_parallel(groups, workers, next_job, done, advance)
    while job := next_job():
        done[job[0]][job[1]] = _search(groups[job[0]][job[1]])
        advance(1)
    return [_through_first_finding([outcomes[s] for s in sorted(outcomes)]) for outcomes in done]


def _in_parallel(
    groups: Sequence[Sequence[Share]],
    workers: int,
    next_job: Callable[[], tuple[int, int] | None],
    done: list[dict[int, Outcome]],
    advance: Advance,
) -> None:
    running: dict[Future[Outcome], tuple[int, int]] = {}
    fork = multiprocessing.get_context("fork")
    with warnings.catch_warnings(), ProcessPoolExecutor(workers, fork, _inherit, (groups,)) as pool:
        # The other threads are idle or draw progress, and a worker needs none of their locks.
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        while True:
            while len(running) < workers and (job := next_job()):
                running[pool.submit(_search_inherited, *job)] = job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                group, share = running.pop(future)
                done[group][share] = future.result()
                advance(1)


def _inherit(groups: Sequence[Sequence[Share]]) -> None:
    global _inherited
    _inherited = groups


def _search_inherited(group: int, share: int) -> Outcome:
    return _search(_inherited[group][share])


def _search(share: Share) -> Outcome:
    return blocking(Search(share).run)


def _through_first_finding(outcomes: list[Outcome]) -> list[Outcome]:
    last = next((i for i, outcome in enumerate(outcomes) if outcome.findings), len(outcomes))
    return outcomes[: last + 1]
