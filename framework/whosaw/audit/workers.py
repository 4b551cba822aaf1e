"""Spreads the shares of an audit over workers, and skips those that a finding makes needless."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing

from whosaw.audit.search import Outcome, Search, Share
from whosaw.runtime.loops import blocking
from whosaw.runtime.workers import spread

Advance = Callable[[int], None]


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

    def search(job: tuple[int, int]) -> Outcome:
        return blocking(Search(groups[job[0]][job[1]]).run)

    with closing(spread(search, iter(next_job, None), min(workers, len(queue)))) as results:
        for (group, share), outcome in results:
            done[group][share] = outcome
            advance(1)
            if all(_settled(d, len(g)) is not None for d, g in zip(done, groups, strict=True)):
                break
    return [_settled(d, len(g)) or [] for d, g in zip(done, groups, strict=True)]


def _settled(done: Mapping[int, Outcome], count: int) -> list[Outcome] | None:
    """The outcomes through the first with a finding, unless one of them is still to come."""
    outcomes: list[Outcome] = []
    while len(outcomes) < count and not (outcomes and outcomes[-1].findings):
        if len(outcomes) not in done:
            return None
        outcomes.append(done[len(outcomes)])
    return outcomes
