"""Finds twins: worlds that give an observer the same allowed knowledge."""

import random
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from whosaw.audit.allowed import Allowed
from whosaw.audit.cases import Case, Cell, Filler
from whosaw.audit.linearity import is_determined, linearise
from whosaw.audit.mutations import Mutator

_CANDIDATES = ((120, 30), (600, 1), (1500, 0))
"""After so many candidates, stop if so many twins were found."""
_CELLS_AT_FULL_EFFORT = 200
_KEPT = 18


@dataclass(frozen=True)
class Family:
    base: Case
    twins: list[Case]
    """The farthest first, then those that vary what the others do not."""
    determined: bool = False
    moved: bool = False
    """Whether the base is another world than the one asked about, which had no twin."""


def changed_cells(first: Case, second: Case, parties: Sequence[str]) -> list[Cell]:
    moved = [party for party in parties if first.rows[party] != second.rows[party]]
    cells = dict.fromkeys(first.cells(moved) + second.cells(moved))
    return [cell for cell in cells if first.get(cell) != second.get(cell)]


def distance(first: Case, second: Case, parties: Sequence[str]) -> float:
    """How far the cells moved, both across their ranges and in order of magnitude."""
    total = 0.0
    for cell in changed_cells(first, second, parties):
        a, b, (low, high) = first.get(cell), second.get(cell), first.bounds(cell)
        if a is None or b is None:
            total += 0.5
        else:
            orders = abs(a.bit_length() - b.bit_length()) / (high - low).bit_length()
            total += 0.05 + abs(a - b) / (high - low) + min(orders, 1) / 4
    return total


def is_substantive(first: Case, second: Case, parties: Sequence[str]) -> bool:
    """Whether somebody's input differs by more than the order of its rows."""
    return any(
        sorted(map(list, first.rows[p])) != sorted(map(list, second.rows[p])) for p in parties
    )


class TwinFinder:
    def __init__(
        self,
        allowed: Allowed,
        hidden: Sequence[str],
        about: Sequence[str],
        constants: Sequence[int],
    ) -> None:
        self._allowed, self._constants = allowed, constants
        self._hidden, self._about = hidden, about

    async def family(self, base: Case, rng: random.Random) -> Family | None:
        """The base's twins or, if it has none, those of a world met on the way."""
        allowed, hidden = self._allowed, self._hidden
        if (known := await allowed(base.world)) is None:
            return None
        linear = await linearise(base, hidden, allowed, self._constants, rng)
        tosses = [await allowed(base.with_coins(hidden, rng).world) for _ in range(3)]
        values = [base.at(cell) for cell in base.cells(list(base.rows))]
        filler = Filler(rng, self._constants, values)
        coins = any(toss != known for toss in tosses)
        mutate = Mutator(hidden, filler, linear, coins=coins)
        pinned = bool(linear and linear.holds_everywhere and not linear.kernel)
        buckets: dict[Hashable, list[Case]] = {known: [base]}
        seen, members, farthest = {self._identity(base)}, buckets[known], (0.0, base)
        thrift = max(1.0, len(values) / _CELLS_AT_FULL_EFFORT) * (5 if pinned else 1)
        tried, repair_every = 0, (1 if coins else 8) * (1 + len(values) // 12) ** 2
        for limit, enough in _CANDIDATES:
            while tried < max(limit / thrift, 24):
                tried += 1
                case = mutate(rng.choice((base, farthest[1], rng.choice(members))))
                if case is None or (identity := self._identity(case)) in seen:
                    continue
                seen.add(identity)
                key = await allowed(case.world)
                if linear and key not in (None, known) and tried % repair_every == 0:
                    repaired = linear.repair(case, key)
                    if repaired and (identity := self._identity(repaired)) not in seen:
                        seen.add(identity)
                        case, key = repaired, await allowed(repaired.world)
                if key is not None:
                    buckets.setdefault(key, []).append(case)
                if key == known and (far := distance(base, case, hidden)) > farthest[0]:
                    farthest = far, case
            if self._count(members) >= enough:
                break
        if self._count(members):
            return Family(base, self._best(members))
        if not coins and await is_determined(base, hidden, self._about, allowed, linear):
            return Family(base, [], determined=True)
        members = max(buckets.values(), key=lambda bucket: (self._count(bucket), bucket[0] is base))
        return Family(members[0], self._best(members), moved=members[0] is not base)

    def _identity(self, case: Case) -> Hashable:
        rows = tuple(tuple(map(tuple, case.rows[party])) for party in self._hidden)
        return rows, tuple(case.world.coin_seeds.values())

    def _count(self, bucket: list[Case]) -> int:
        return sum(is_substantive(bucket[0], case, self._about) for case in bucket[1:])

    def _best(self, bucket: list[Case]) -> list[Case]:
        base, twins = bucket[0], bucket[1:]
        if self._about != self._hidden:  # keep the question on that party, as far as outputs let us
            rest = [party for party in self._hidden if party not in self._about]
            twins = [twin for twin in twins if changed_cells(base, twin, self._about)]
            twins = [twin for twin in twins if not changed_cells(base, twin, rest)] or twins
        twins.sort(key=lambda twin: -distance(base, twin, self._hidden))
        chosen, covered = twins[:2], set[Hashable]()
        left = [(twin, self._traits(base, twin)) for twin in twins[2:]]
        while left and len(chosen) < _KEPT:
            at = max(range(len(left)), key=lambda index: len(left[index][1] - covered))
            if not left[at][1] - covered:
                at, covered = len(left) - 1, set()  # all is covered: begin again from the nearest
            twin, traits = left.pop(at)
            chosen.append(twin)
            covered |= traits
        return chosen

    def _traits(self, base: Case, twin: Case) -> set[Hashable]:
        """What is unusual in a twin: which cells moved, onto which bounds, constants and ties."""
        traits: set[Hashable] = {(party, len(twin.rows[party])) for party in self._hidden}
        holders: dict[int | None, list[Cell]] = {}
        for cell in twin.cells(list(twin.rows)):
            holders.setdefault(twin.at(cell), []).append(cell)
        for cell in changed_cells(base, twin, self._hidden):
            value = twin.get(cell)
            notable = value in (0, *twin.bounds(cell)) or value in self._constants
            traits.add((cell, value if notable else "other"))
            traits.update((cell, other) for other in holders.get(value, [])[:4] if other != cell)
        return traits
