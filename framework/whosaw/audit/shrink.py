"""Makes a pair of twins as small and as alike as it can be while it still gives itself away."""

import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import combinations, islice, permutations

from whosaw.audit.allowed import Allowed
from whosaw.audit.cases import Case, simplest
from whosaw.audit.twins import changed_cells

Pair = tuple[Case, Case]
Maybe = tuple[Case | None, Case | None]

_MOST_PROPOSALS = 4000


async def shrink(
    pair: Pair,
    hidden: Sequence[str],
    about: Sequence[str],
    allowed: Allowed,
    still_leaks: Callable[[Pair], Awaitable[bool]],
    attempts: int,
) -> Pair:
    """Greedy descent. Twinship is cheap to check; `attempts` limits the calls that replay."""
    proposals, tried = max(60, _MOST_PROPOSALS * 50 // max(50, len(pair[0].cells(hidden)))), set()
    improved = True
    while improved:
        improved = False
        for first, second in _proposals(pair, hidden):
            proposals -= 1
            if proposals < 0 or attempts <= 0:
                return pair
            if first is None or second is None or not changed_cells(first, second, about):
                continue
            identity = repr((first.rows, second.rows))
            if identity in tried or _size((first, second), hidden) >= _size(pair, hidden):
                continue
            tried.add(identity)
            known = await allowed(first.world)
            if known is None or known != await allowed(second.world):
                continue
            attempts -= 1
            if await still_leaks((first, second)):
                pair, improved = (first, second), True
                break
    return pair


def _size(pair: Pair, hidden: Sequence[str]) -> tuple[int, int, int]:
    cells = [(case, cell) for case in pair for cell in case.cells(list(case.rows))]
    magnitude = sum(abs(case.at(cell) - simplest(*case.bounds(cell))) for case, cell in cells)
    return len(cells), len(changed_cells(*pair, hidden)), magnitude


def _proposals(pair: Pair, hidden: Sequence[str]) -> Iterator[Maybe]:
    yield from _fewer_rows(pair, hidden)
    yield from _fewer_differences(pair, hidden)
    yield from _smaller_values(pair, hidden)


def _fewer_rows(pair: Pair, hidden: Sequence[str]) -> Iterator[Maybe]:
    flexible = [party for party, grid in pair[0].grids.items() if grid.fewest < grid.most]

    def without(case: Case, parties: Sequence[str], gone: slice) -> Case | None:
        draft = case.draft(parties)
        for rows in draft.values():
            del rows[gone]
        return case.with_rows(draft)

    for parties in [flexible, *([party] for party in flexible)] if flexible else []:
        longest = max(len(case.rows[party]) for case in pair for party in parties)
        halves = [slice(longest // 2, None), slice(longest // 2), slice(longest * 7 // 8, None)]
        for gone in [*halves, *(slice(i, i + 1) for i in range(min(longest, 12)))]:
            first, second = (without(case, parties, gone) for case in pair)
            yield first, second
            if set(parties) <= set(hidden):
                yield first, pair[1]
                yield pair[0], second


def _fewer_differences(pair: Pair, hidden: Sequence[str]) -> Iterator[Maybe]:
    first, second = pair
    for party in hidden:
        yield first, second.with_rows({party: first.rows[party]})
        yield first.with_rows({party: second.rows[party]}), second
    cells = [c for c in changed_cells(*pair, hidden) if None not in (first.get(c), second.get(c))]
    halves = [cells[: len(cells) // 2], cells[len(cells) // 2 :]]
    for chosen in [*halves, *combinations(cells, 1), *islice(combinations(cells, 2), 60)]:
        yield first, second.with_cells({cell: first.at(cell) for cell in chosen})
        yield first.with_cells({cell: second.at(cell) for cell in chosen}), second
    for undone, other in islice(permutations(cells, 2), 60):  # keep a sum
        carried = second.at(other) + second.at(undone) - first.at(undone)
        yield first, second.with_cells({undone: first.at(undone), other: carried})


def _smaller_values(pair: Pair, hidden: Sequence[str]) -> Iterator[Maybe]:
    first, second = pair
    cells = [cell for cell in first.cells(list(first.rows)) if second.get(cell) is not None]
    gaps = {cell: second.at(cell) - first.at(cell) for cell in cells}
    floor = {cell: simplest(*first.bounds(cell)) for cell in cells}

    def placed(values: dict[tuple[str, int, int], int], divisor: int = 1) -> Maybe:
        """Move cells so that the lesser twin has these values, and divide their gaps."""
        new = {c: abs(gaps[c]) // divisor * (1 if gaps[c] > 0 else -1) for c in values}
        starts = {cell: value - min(new[cell], 0) for cell, value in values.items()}
        return first.with_cells(starts), second.with_cells({c: starts[c] + new[c] for c in starts})

    lesser = {cell: min(first.at(cell), second.at(cell)) for cell in cells}
    common = math.gcd(*gaps.values()) or 1
    for divisor in dict.fromkeys((common, max(map(abs, gaps.values()), default=1) or 1, 16, 2, 1)):
        yield placed(floor, divisor)
        yield placed({cell: value + 1 for cell, value in floor.items()}, divisor)
        yield placed(lesser, divisor)
    for divisor in (256, 2):
        yield tuple(case.with_cells({c: case.at(c) // divisor for c in cells}) for case in pair)  # type: ignore[misc]
    same = {cell: floor[cell] for cell in cells if not gaps[cell]}
    yield placed(same)
    for cell in cells:
        for value in (floor[cell], floor[cell] + 1, (floor[cell] + lesser[cell]) // 2):
            yield placed({cell: value})
        for case, other in (pair, pair[::-1]) if gaps[cell] else ():
            for value in (floor[cell], floor[cell] + 1, (floor[cell] + case.at(cell)) // 2):
                yield case.with_cells({cell: value}), other
