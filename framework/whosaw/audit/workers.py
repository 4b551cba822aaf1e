"""Spreads the shares of an audit over workers, and skips those that a finding makes needless."""

from collections.abc import Callable, Sequence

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

    for (group, share), outcome in spread(search, iter(next_job, None), min(workers, len(queue))):
        done[group][share] = outcome
        advance(1)
    return [_through_first_finding([outcomes[s] for s in sorted(outcomes)]) for outcomes in done]


def _through_first_finding(outcomes: list[Outcome]) -> list[Outcome]:
    last = next((i for i, outcome in enumerate(outcomes) if outcome.findings), len(outcomes))
    return outcomes[: last + 1]
