"""One share of an observer's audit: a few base worlds, their twins, and the duels between them.

Shares depend only on their own description, so they give the same result on any worker.
"""

import math
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from whosaw.audit.allowed import Allowed, frozen
from whosaw.audit.cases import (
    BASE_STYLES,
    PLAIN_STYLES,
    Case,
    Filler,
    Style,
    generate,
)
from whosaw.audit.checks import invariants, moved_positions
from whosaw.audit.duel import Arena, Duel
from whosaw.audit.evidence import ALPHA
from whosaw.audit.features import Feature
from whosaw.audit.flat import VARIABLES, Flat, place_name
from whosaw.audit.observers import Observer
from whosaw.audit.patterns import uneven_patterns
from whosaw.audit.pins import visible_draws
from whosaw.audit.relations import MARGIN
from whosaw.audit.replayer import Conditions, Replay, Replayer
from whosaw.audit.results import Effort, Finding
from whosaw.audit.sample import Sample
from whosaw.audit.twins import Family, TwinFinder, changed_cells, distance, is_substantive
from whosaw.runtime.errors import BadInput, RunFailed
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World

BASES_IN_A_SHARE = 4
_DUELS_FOR_A_BASE = 2
_DEEP_DUELS = 2
_DEEP_PAIRS = (128, 400, 1200)
_HINTS, _PLAIN_TO_SEE = (0.7, 1.7, math.inf), 8
"""A deep duel goes on to more pairs only while a z-score hints at a bias too faint to pin down."""
_FIRST_LOOK = 8
_FEWEST_REPLAYS, _MOST_REPLAYS = 24, 320
_POSITIONS_AT_FULL_EFFORT = 1500


@dataclass(frozen=True, kw_only=True)
class Share:
    protocol: Protocol
    observer: Observer
    accept: Collection[str]
    about: str | None
    real: Collection[str]
    constants: Sequence[int]
    outlines: Sequence[World]
    like: Mapping[str, Any]
    """For each role, a generated value of the shape that the scenario uses."""
    lengths: Mapping[str, int] | None = None
    """Rows for each party, in the one share that runs at full size."""
    private: bool
    """Whether it shows anything of the real inputs that is not public, such as their lengths."""
    seed: int
    number: int
    of: int


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    effort: Effort = field(default_factory=Effort)
    determined: int = 0
    surveyed: int = 0
    usual_twins: bool = False
    """Whether a world of ordinary values, and not only one of zeros and ties, had twins."""
    varied: set[tuple[str, int, int]] = field(default_factory=set)
    cells: set[tuple[str, int, int]] = field(default_factory=set)
    """Cells that twins differed in, among those that inputs of a fixed size have."""
    trusted: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)
    rejected: str = ""
    unseeded: str = ""
    wrong_outputs: set[str] = field(default_factory=set)


@dataclass
class _Ground:
    """A base world that has been sampled, with how much each twin's one replay stood out."""

    family: Family
    fixed: Conditions
    replays: list[Replay]
    invariants: dict[Feature, int]
    moves: list[bool] = field(default_factory=list)
    oddness: list[int] = field(default_factory=list)


class Search:
    def __init__(self, share: Share) -> None:
        self._share, self.outcome = share, Outcome()
        protocol, cast = share.protocol, share.outlines[0]
        hidden = [
            name
            for name, role in cast.roles.items()
            if name not in share.observer.parties and protocol.domain(role, cast.params)
        ]
        replayer = Replayer(protocol, share.observer, share.real)
        duels = share.of * (BASES_IN_A_SHARE * _DUELS_FOR_A_BASE + _DEEP_DUELS)
        about = hidden if share.about is None else [share.about]
        allowed = Allowed(replayer, share.accept)
        self._arena = Arena(replayer, allowed, hidden, about, share.constants, ALPHA / duels)
        self._rng = random.Random(f"{share.seed} {share.observer.name} {share.number}")

    async def run(self) -> Outcome:
        outcome, grounds = self.outcome, []
        for index, outline in enumerate(self._share.outlines):
            family = await self._family(outline, self._share.number * BASES_IN_A_SHARE + index)
            if family and (ground := await self._guarded(self._survey(family))):
                grounds.append(ground)
                outcome.surveyed += 1
            if outcome.findings:
                break
        for ground, twin in self._worth_depth(grounds):
            if not outcome.findings:
                await self._guarded(self._duel(ground, twin, deep=True))
        outcome.effort.replays = self._arena.replay.count
        outcome.rejected = self._arena.allowed.last_error
        return outcome

    async def _guarded(self, work: Any) -> Any:
        """A generated world that the protocol refuses or fails on is set aside, and counted."""
        try:
            return await work
        except (BadInput, RunFailed) as error:
            self.outcome.failures.append(str(error).partition("\n")[0])
            return None

    async def _family(self, outline: World, number: int) -> Family | None:
        share, arena, rng = self._share, self._arena, self._rng
        finder = TwinFinder(arena.allowed, arena.hidden, arena.about, arena.constants)
        style = Filler.uniform if share.lengths else BASE_STYLES[number % len(BASE_STYLES)]
        for _ in range(8):
            filler = Filler(rng, arena.constants)
            base = generate(
                share.protocol, outline, filler, style, like=share.like, lengths=share.lengths
            )
            if base and (family := await finder.family(base, rng)):
                self._count(family, style)
                return family
        return None

    def _count(self, family: Family, style: Style) -> None:
        outcome, base, about = self.outcome, family.base, self._arena.about
        telling = [twin for twin in family.twins if is_substantive(base, twin, about)]
        outcome.effort.worlds += 1
        outcome.effort.worlds_with_twins += bool(telling)
        outcome.effort.twins += len(family.twins)
        outcome.usual_twins |= bool(telling) and style in PLAIN_STYLES and not family.moved
        outcome.determined += family.determined
        outcome.cells.update(
            base.cells([p for p in about if base.grids[p].fewest == base.grids[p].most])
        )
        outcome.varied.update(cell for twin in telling for cell in changed_cells(base, twin, about))

    async def _survey(self, family: Family) -> _Ground | None:
        """Learn what never changes in the base world, and replay each twin once against that."""
        arena, base = self._arena, family.base
        fixed = Conditions(self._rng.randbytes(16))
        replays = await arena.replays(base, fixed, range(_FIRST_LOOK if family.twins else 1))
        await self._check_base(base, fixed, replays[0])
        if not family.twins:
            return None
        if visible_draws(replays):
            others = [
                await self._guarded(arena.replay(t.world, fixed, -1 - i))
                for i, t in enumerate(family.twins)
            ]
            if pins := visible_draws([*replays, *filter(None, others)]):
                fixed = replace(fixed, pins=pins)
                replays = await arena.replays(base, fixed, range(_FIRST_LOOK))
        sample = Sample(replays)
        positions = len(sample.columns)
        self.outcome.effort.positions = max(self.outcome.effort.positions, positions)
        wanted = min(max(sample.width + MARGIN + 2, _FEWEST_REPLAYS), _MOST_REPLAYS)
        size = self._afford(wanted, positions) if sample.varying else _FIRST_LOOK
        replays += await arena.replays(base, fixed, range(len(replays), size))
        sample = Sample(replays)
        ground = _Ground(family, fixed, replays, invariants(sample, arena.constants))
        duels = _DUELS_FOR_A_BASE
        for index, twin in enumerate(family.twins[: self._afford(len(family.twins), positions, 3)]):
            trial = index % size
            replay = await self._guarded(arena.replay(twin.world, fixed, trial))
            ground.moves.append(bool(replay) and replay.flat != replays[trial].flat)
            odd = _oddities(ground, sample, replay.flat) if ground.moves[-1] else 0
            ground.oddness.append(odd)
            if odd and duels:
                again = await self._guarded(arena.replays(twin, fixed, range(size, size + 3))) or []
                if any(_oddities(ground, sample, r.flat) for r in again):
                    duels -= 1
                    await self._guarded(self._duel(ground, twin, deep=False))
            if self.outcome.findings:
                break
        return ground

    @staticmethod
    def _afford(wanted: int, positions: int, least: int = 16) -> int:
        """Fewer replays for large views, by a rule that does not depend on the machine."""
        return min(wanted, max(least, wanted * _POSITIONS_AT_FULL_EFFORT // max(positions, 1)))

    async def _check_base(self, base: Case, fixed: Conditions, replay: Replay) -> None:
        outcome = self.outcome
        outcome.trusted |= replay.trusted
        expected = self._share.protocol.expected(base.world)
        outcome.wrong_outputs.update(
            name
            for name, output in replay.outputs.items()
            if frozen(output) != frozen(expected[name])
        )
        again = await self._arena.replay(base.world, fixed, 0)
        for place in Sample([replay, again]).places:
            if place[0].origin != VARIABLES and replay.flat.get(place) != again.flat.get(place):
                line = {**replay.origins, **again.origins}[place[0]][1]
                outcome.unseeded = outcome.unseeded or place_name(place) + (
                    f" ({line})" if line else ""
                )

    def _worth_depth(self, grounds: list[_Ground]) -> list[tuple[_Ground, Case]]:
        """The farthest twin that moves the view, and then an odd or far one of another base."""
        options = [
            (
                ground.moves[i],
                distance(ground.family.base, twin, self._arena.hidden),
                ground.oddness[i],
                n,
                i,
            )
            for n, ground in enumerate(grounds)
            for i, twin in enumerate(ground.family.twins[: len(ground.moves)])
        ]
        # Where no twin moved the view, only a rare event could. Half the shares look for one.
        if not options or (self._share.number % 2 and not any(option[0] for option in options)):
            return []
        chosen = [max(options)]
        elsewhere = [option for option in options if option[3] != chosen[0][3] and option[0]]
        if elsewhere:
            base = self._rng.choice(sorted({option[3] for option in elsewhere}))
            chosen.append(max(elsewhere, key=lambda o: (o[2] > 0, o[3] == base, o[1])))
        return [(grounds[n], grounds[n].family.twins[i]) for *_, n, i in chosen]

    async def _duel(self, ground: _Ground, twin: Case, *, deep: bool) -> None:
        arena, base, replays = self._arena, ground.family.base, ground.replays
        sizes = [len(replays)]
        if deep and (replays[0].draws or Sample(replays).varying):
            positions = self.outcome.effort.positions
            sizes = [max(len(replays), self._afford(size, positions)) for size in _DEEP_PAIRS]
        twins: list[Replay] = []
        for size, hint in zip(sizes, _HINTS, strict=False):
            replays += await arena.replays(base, ground.fixed, range(len(replays), size))
            twins += await arena.replays(twin, ground.fixed, range(len(twins), size))
            first, second = Sample(replays[:size]), Sample(twins[:])
            scores = [z for _, z in uneven_patterns(first, second, moved_positions(first, second))]
            by_chance = math.sqrt(3 * math.log(len(scores) or 1))  # the best of so many scores
            if not hint + by_chance < max(scores, default=0) < _PLAIN_TO_SEE:
                break
        duel = Duel(arena, (base, twin), ground.fixed, first, second)
        self.outcome.findings = await duel.findings(list(ground.invariants), deep=deep)


def _oddities(ground: _Ground, sample: Sample, view: Flat) -> int:
    """How many ways a twin's view departs from all of the base's."""
    odd = len(view.keys() - set(sample.places))
    odd += sum(feature(view) != value for feature, value in ground.invariants.items())
    for position, column in sample.varying.items():
        value, low, high = position(view), min(column), max(column)
        far_out = not low - (high - low) <= value <= high + (high - low)
        odd += far_out or (low > 0 and value.bit_length() + 10 < low.bit_length())
    return odd
