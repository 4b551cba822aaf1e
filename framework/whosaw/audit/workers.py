"""Spreads the shares of an audit over workers, and skips those that a finding makes needless."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial

from whosaw.audit.search import Outcome, Search, Share
from whosaw.runtime.actor import Advance
from whosaw.runtime.errors import WhosawError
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
    done: list[dict[int, Outcome | WhosawError]] = [{} for _ in groups]
    # Taking every group's first share first spares the later shares of those that leak.
    queue = sorted(
        ((g, s) for g, group in enumerate(groups) for s in range(len(group))), key=lambda j: j[1]
    )

    def next_job() -> tuple[int, int] | None:
        while queue:
            group, share = queue.pop(0)
            if not any(_is_final(outcome) for s, outcome in done[group].items() if s < share):
                return group, share
            advance(1)
        return None

    def task(job: tuple[int, int]) -> Callable[[], Outcome | WhosawError]:
        return partial(_search, groups[job[0]][job[1]])

    with closing(workers(task, iter(next_job, None))) as results:
        for (group, share), outcome in results:
            done[group][share] = outcome
            advance(1)
            if all(_settled(d, len(g)) is not None for d, g in zip(done, groups, strict=True)):
                break
    return [_settled(d, len(g)) or [] for d, g in zip(done, groups, strict=True)]


def _search(share: Share) -> Outcome | WhosawError:
    """An error counts only if no earlier share has a finding, as it would with one worker."""
    try:
        return blocking(Search(share).run)
    except WhosawError as error:
        return error


def _is_final(outcome: Outcome | WhosawError) -> bool:
    return isinstance(outcome, WhosawError) or bool(outcome.findings)


def _settled(done: Mapping[int, Outcome | WhosawError], count: int) -> list[Outcome] | None:
    """The outcomes through the first with a finding, unless one of them is still to come."""
    outcomes: list[Outcome] = []
    while len(outcomes) < count and not (outcomes and outcomes[-1].findings):
        if (outcome := done.get(len(outcomes))) is None:
            return None
        if isinstance(outcome, WhosawError):
            raise outcome
        outcomes.append(outcome)
    return outcomes
