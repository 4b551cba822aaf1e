"""Spreads the shares of an audit over workers, and skips those that a finding makes needless."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial

from whosaw.audit.search import Outcome, Search, Share
from whosaw.runtime.actor import Advance
from whosaw.runtime.loops import blocking
from whosaw.runtime.workers import Workers


def run_shares(
    groups: Sequence[Sequence[Share]], anywhere: Workers, here: Workers, advance: Advance
) -> list[list[Outcome]]:
    """Each group's outcomes up to the first with a finding, the same on any workers.

    Private shares, which end their groups, never leave this machine.
    """
    if anywhere == here:
        return _run(groups, here, advance)
    small = _run([[s for s in group if not s.private] for group in groups], anywhere, advance)
    left = [[s for s in group if s.private] for group in groups]
    for shares, outcomes in zip(left, small, strict=True):
        if outcomes and outcomes[-1].findings:
            advance(len(shares))
            shares.clear()
    return [first + last for first, last in zip(small, _run(left, here, advance), strict=True)]


def _run(
    groups: Sequence[Sequence[Share]], workers: Workers, advance: Advance
) -> list[list[Outcome]]:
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

    def task(job: tuple[int, int]) -> Callable[[], Outcome]:
        return partial(_search, groups[job[0]][job[1]])

    with closing(workers(task, iter(next_job, None))) as results:
        for (group, share), outcome in results:
            done[group][share] = outcome
            advance(1)
            if all(_settled(d, len(g)) is not None for d, g in zip(done, groups, strict=True)):
                break
    return [_settled(d, len(g)) or [] for d, g in zip(done, groups, strict=True)]


def _search(share: Share) -> Outcome:
    return blocking(Search(share).run)


def _settled(done: Mapping[int, Outcome], count: int) -> list[Outcome] | None:
    """The outcomes through the first with a finding, unless one of them is still to come."""
    outcomes: list[Outcome] = []
    while len(outcomes) < count and not (outcomes and outcomes[-1].findings):
        if len(outcomes) not in done:
            return None
        outcomes.append(done[len(outcomes)])
    return outcomes
