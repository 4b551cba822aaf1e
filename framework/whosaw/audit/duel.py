"""Tries to tell one pair of twins apart, and writes up what succeeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from whosaw.audit.allowed import Allowed
from whosaw.audit.cases import Case
from whosaw.audit.checks import invariants, moved_positions, tendencies
from whosaw.audit.evidence import Predicate, Trial, best_predicate, confirm, discover
from whosaw.audit.features import Among, Combination, Feature, Summary, Xor, number_text
from whosaw.audit.flat import OUTPUT, VARIABLES, Flat, Place, Source, is_message
from whosaw.audit.masks import Pins, Replays, ShortMask, short_mask
from whosaw.audit.pins import visible_draws
from whosaw.audit.replayer import Conditions, Replay, Replayer
from whosaw.audit.results import Finding, Reliability
from whosaw.audit.sample import Sample, is_primary
from whosaw.audit.shrink import Pair, shrink
from whosaw.audit.twins import changed_cells
from whosaw.runtime.errors import WhosawError
from whosaw.runtime.params import dump_params
from whosaw.runtime.plain import plain

_FRESH = 1_000_000  # the first trial that discovery never uses
_SEEDS_TO_TRUST_A_PIN = 40
_MOST_CANDIDATES = 12
_MOST_FINDINGS = 4
_REPLAYS_TO_SHRINK = 500  # for the first finding; later ones get a third


@dataclass(frozen=True)
class Arena:
    """What all duels of one observer share."""

    replay: Replayer
    allowed: Allowed
    hidden: Sequence[str]
    about: Sequence[str]
    constants: Sequence[int]
    alpha: float
    """The chance of a false alarm that one duel may take."""

    async def replays(self, case: Case, fixed: Conditions, trials: range) -> list[Replay]:
        return [await self.replay(case.world, fixed, trial) for trial in trials]


class Duel:
    def __init__(
        self, arena: Arena, pair: Pair, fixed: Conditions, first: Sample, second: Sample
    ) -> None:
        self._arena, self._pair, self._fixed = arena, pair, fixed
        self._first, self._second = first, second
        self._trials, self._written = count(_FRESH), 0
        self._moved = {position.place for position in moved_positions(first, second)}
        self._origins = {
            s: o for r in (*first.replays, *second.replays) for s, o in r.origins.items()
        }

    async def findings(self, known: Sequence[Feature], *, deep: bool) -> list[Finding]:
        """`known` holds the first twin's invariants. A deep duel also weighs distributions."""
        if not self._moved:
            return []
        arena, first, second = self._arena, self._first, self._second
        features = [*known, *invariants(second, arena.constants)]
        changed = [
            case.get(c) or 0
            for c in changed_cells(*self._pair, arena.hidden)
            for case in self._pair
        ]
        soft = list(tendencies(first, second, arena.constants, changed[::2]))
        features = [f for f in (*features, *soft) if not self._moved.isdisjoint(f.places)]
        candidates = self._shortlist(discover(features, first, second))
        if candidates and not await self._pins_hold(self._pair):
            return []
        proven = await confirm(candidates, lambda: self._fresh_views(self._pair), arena.alpha)
        if proven:
            written = [await self._written_up(trial) for trial in self._distinct(proven)]
            return [finding for finding in written if finding]
        additive = [f for f in soft if isinstance(f, Combination) or f in first.columns]
        mask = await short_mask(additive, first, second, self._replays_with) if deep else None
        return [self._mask_finding(mask)] if mask and await self._pins_hold(self._pair) else []

    def _shortlist(self, predicates: list[Predicate]) -> list[Predicate]:
        """The best for each message, earliest first. Tests on messages lead tests on variables."""
        best: dict[object, list[Predicate]] = {}
        for predicate in sorted(predicates, key=_merit):
            best.setdefault(self._where(predicate.feature)[0][:4], []).append(predicate)
        leaders = sorted(
            (group[0] for group in best.values()),
            key=lambda p: (*_merit(p)[:4], self._origins[self._where(p.feature)[0]][0]),
        )
        return [*leaders, *(p for group in best.values() for p in group[1:3])][:_MOST_CANDIDATES]

    def _distinct(self, proven: list[Trial]) -> list[Trial]:
        """One for each message, in the run's order, and none for a result that one explains."""
        by_source: dict[Source, Trial] = {}
        for trial in sorted(proven, key=lambda trial: _merit(trial.predicate)):
            feature = trial.predicate.feature
            source = self._where(feature)[0]
            pooled = [s for s, _ in feature.places] if isinstance(feature, Summary | Among) else []
            if all(s[:4] != other[:4] for s in (source, *pooled) for other in by_source):
                by_source[source] = trial
        explained = {source.step for source in by_source if is_message(source)}
        kept = [s for s in by_source if is_message(s) or s.step not in explained]
        return [by_source[source] for source in sorted(kept, key=self._origins.__getitem__)][
            :_MOST_FINDINGS
        ]

    def _where(self, feature: Feature) -> Place:
        """The place to blame: the one whose arrival lets the observer work the feature out.

        For a variable or an output it is the last message before it that the secret moves.
        """

        def when(place: Place) -> tuple[int, bool, Place]:
            return self._origins[place[0]][0], " (" not in place[1], place

        read = feature.places
        if isinstance(feature, Summary | Among):
            read = [place for place in read if place in self._moved]
        for places in (read, self._moved):
            if arrived := [p for p in places if p[0].origin not in (VARIABLES, OUTPUT)]:
                return max(arrived, key=when)
        return max(feature.places, key=when)

    async def _fresh_views(self, pair: Pair) -> tuple[Flat, Flat]:
        trial = next(self._trials)
        way = 1 if trial.bit_count() % 2 else -1  # state kept between runs must favour neither twin
        replays = [await self._arena.replay(case.world, self._fixed, trial) for case in pair[::way]]
        first, second = replays[::way]
        return first.flat, second.flat

    async def _replays_with(self, pins: Pins) -> Replays:
        fixed = replace(self._fixed, pins={**pins, **self._fixed.pins})
        try:
            first, second = [await self._arena.replay(case.world, fixed, 0) for case in self._pair]
        except WhosawError:  # a draw of zero, say, that the protocol cannot use
            return None
        return first, second

    async def _pins_hold(self, pair: Pair) -> bool:
        """Whether every pinned draw is really in view for both of these twins."""
        if not self._fixed.pins:
            return True
        free, trials = replace(self._fixed, pins={}), range(_SEEDS_TO_TRUST_A_PIN)
        replays = [r for case in pair for r in await self._arena.replays(case, free, trials)]
        return self._fixed.pins.keys() <= visible_draws(replays).keys()

    async def _measure(self, feature: Feature, pair: Pair, pairs: int) -> Predicate:
        views = [await self._fresh_views(pair) for _ in range(pairs)]
        return best_predicate(feature, *([feature(v[side]) for v in views] for side in (0, 1)))

    async def _written_up(self, trial: Trial) -> Finding | None:
        arena, feature = self._arena, trial.predicate.feature
        advantage = (trial.wins - trial.losses) / trial.pairs
        exact = advantage == 1 and trial.predicate.is_equality
        pairs = (
            5
            if exact
            else math.ceil(min(12 / advantage**2, 12 / advantage if not trial.losses else 400))
        )

        async def still_leaks(pair: Pair) -> bool:
            try:
                if exact and not (await self._measure(feature, pair, 1)).wins:
                    return False
                found = await self._measure(feature, pair, pairs)
            except WhosawError:
                return False
            return (
                found.advantage >= (1 if exact else 0.75 * advantage)
                and found.weight > 3
                and (found.is_equality or not exact)
            )

        attempts = max(3, _REPLAYS_TO_SHRINK // (2 * pairs) // (3 if self._written else 1))
        self._written += 1
        pair = await shrink(
            self._pair, arena.hidden, arena.about, arena.allowed, still_leaks, attempts
        )
        if pair is not self._pair:
            claim = await self._measure(feature, pair, 2 * pairs)
            valid = claim.wins > claim.losses and await self._pins_hold(pair)
            proven = await confirm([claim] * valid, lambda: self._fresh_views(pair), arena.alpha)
            pair, trial = (pair, proven[0]) if proven else (self._pair, trial)
        reliability = Reliability(
            pairs=trial.pairs,
            first=trial.first,
            second=trial.second,
            p_value=math.exp(-trial.log_wealth),
        )
        about = await self._culprits(trial.predicate, pair, pairs)
        if set(about).isdisjoint(arena.about):
            # What leaks is another's input. That tells of the party in question only where the
            # outputs tie the two together.
            without = pair[1].with_rows({party: pair[0].rows[party] for party in arena.about})
            if without and await arena.allowed(without.world) == await arena.allowed(pair[0].world):
                return None
            about = [*arena.about, *about]
        return self._finding(pair, feature, about, str(trial.predicate), reliability)

    async def _culprits(self, predicate: Predicate, pair: Pair, pairs: int) -> list[str]:
        """Of the parties whose inputs differ, those whose change alone shows in the feature."""
        changed = self._changed(pair)
        telling = []
        for party in changed if len(changed) > 1 else ():
            if hybrid := pair[0].with_rows({party: pair[1].rows[party]}):
                try:
                    found = await self._measure(predicate.feature, (pair[0], hybrid), pairs)
                except WhosawError:
                    continue
                telling += [party] if found.advantage >= predicate.advantage / 2 else []
        return telling or changed

    def _changed(self, pair: Pair) -> list[str]:
        hidden = self._arena.hidden
        return [party for party in hidden if changed_cells(*pair, [party])] or list(hidden)

    def _mask_finding(self, mask: ShortMask) -> Finding:
        test = (
            f"{mask.feature} never wraps: it spans {number_text(mask.span)}, and the twins "
            f"shift it by {number_text(abs(mask.shift))}, which leaves {mask.slack:.0f} bits of "
            "slack where 40 are due"
        )
        return self._finding(self._pair, mask.feature, self._changed(self._pair), test, None)

    def _finding(
        self,
        pair: Pair,
        feature: Feature,
        about: list[str],
        test: str,
        reliability: Reliability | None,
    ) -> Finding:
        source, path = self._where(feature)
        observer, protocol = self._arena.replay.observer, self._arena.replay.protocol
        in_output = any(place[0].origin == OUTPUT for place in feature.places)
        summary = f"{observer.name} learns about {' and '.join(about)} from {_described(source)}"
        if in_output:
            summary += ": its output says more than `ideal` does"

        def inputs(case: Case) -> dict[str, object]:
            world = case.world
            domains = {
                name: protocol.domain(world.roles[name], world.params) for name in world.roles
            }
            return {n: plain(d.dump(world.inputs[n])) for n, d in domains.items() if d}

        if pair[0].world.coin_seeds != pair[1].world.coin_seeds:
            summary += " (the twins also differ in their coins)"
        return Finding(
            kind="short-mask" if reliability is None else "output" if in_output else "twins",
            basis="generated worlds",
            observer=list(observer.parties),
            about=about,
            summary=summary,
            message=source.kind,
            sender=source.origin if is_message(source) else "",
            receiver=source.holder,
            field=path.strip(),
            step=source.step,
            line=self._origins[source][1],
            twins=(inputs(pair[0]), inputs(pair[1])),
            params=dump_params(pair[0].world.params) or None,
            test=test,
            reliability=reliability,
        )


def _merit(predicate: Predicate) -> tuple[float, ...]:
    """Least for the predicate that says most to an author: on messages, strong, and simple."""
    feature = predicate.feature
    places = feature.places
    return (
        any(source.origin in (VARIABLES, OUTPUT) for source, _ in places),
        -round(4 * predicate.weight / predicate.pairs),
        isinstance(feature, Summary) or (isinstance(feature, Xor) and bool(feature.bits)),
        len(places),
        not all(map(is_primary, places)) or any(" (size)" in path for _, path in places),
        -predicate.weight,
    )


def _described(source: Source) -> str:
    if is_message(source):
        kind = "the traffic" if source.kind == "message" else source.kind
        return f"{kind} that {source.origin} sends to {source.holder}"
    return "its output" if source.origin == OUTPUT else f"{source.holder}'s side of {source.kind!r}"
