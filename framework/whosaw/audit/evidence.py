"""From features to yes/no predicates, and from predicates to proof.

Twins are replayed in pairs under equal hidden randomness. If their views have one distribution, a
predicate is as likely to hold for the first alone as for the second alone. Betting on the first is
then a fair game, and by Ville's inequality the stake grows 1/α-fold with probability at most α.
"""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from whosaw.audit.features import Feature, Position, number_text
from whosaw.audit.flat import FLOAT, Flat, float_of
from whosaw.audit.sample import Sample

ALPHA = 1e-6
"""The chance of a false alarm from these tests, for one observer in one audit."""

_BETS = (0.2, 0.5, 0.9)
_MOST_PAIRS = 2500


@dataclass(frozen=True)
class Predicate:
    feature: Feature
    is_equality: bool
    """Whether it asks for `feature == value`, rather than `feature <= value`."""
    value: int
    favours_first: bool
    wins: int
    losses: int
    pairs: int
    """Of so many pairs, it picked the right twin in `wins` and the wrong one in `losses`."""

    def __call__(self, view: Flat) -> bool:
        seen = self.feature(view)
        return seen == self.value if self.is_equality else seen <= self.value

    def __str__(self) -> str:
        is_float = isinstance(self.feature, Position) and self.feature.place[1].endswith(FLOAT)
        value = float_of(self.value) if is_float else number_text(self.value)
        return f"{self.feature} {'=' if self.is_equality else '≤'} {value}"

    @property
    def advantage(self) -> float:
        return (self.wins - self.losses) / self.pairs

    @property
    def weight(self) -> float:
        return float(_weight(np.array(self.wins), np.array(self.losses)))


def _weight(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio of the observed split against an even one."""
    half = np.maximum(wins + losses, 1) / 2
    return np.asarray(sum(n * np.log(np.maximum(n, 1e-9) / half) for n in (wins, losses)))


def best_predicate(feature: Feature, first: Sequence[int], second: Sequence[int]) -> Predicate:
    """The threshold or the single value of a feature that separates paired replays best."""
    levels = sorted({*first, *second})
    rank = {value: index for index, value in enumerate(levels)}
    a, b = (np.array([rank[value] for value in values]) for values in (first, second))

    def count(ranks: np.ndarray) -> np.ndarray:
        return np.bincount(ranks, minlength=len(levels))

    less, more = a < b, a > b
    only_first = np.concatenate([count(a[a != b]), np.cumsum(count(a[less]) - count(b[less]))])
    only_second = np.concatenate([count(b[a != b]), np.cumsum(count(b[more]) - count(a[more]))])
    at = int(np.argmax(_weight(only_first, only_second)))
    split = int(only_first[at]), int(only_second[at])
    value = levels[at % len(levels)]
    return Predicate(
        feature, at < len(levels), value, split[0] > split[1], max(split), min(split), len(a)
    )


def discover(features: Iterable[Feature], first: Sample, second: Sample) -> list[Predicate]:
    """The predicates that did better than the best of so many tries would by chance."""
    scored, certain, tries, seen = [], [], 0, set()
    for feature in features:
        a, b = tuple(first.values(feature)), tuple(second.values(feature))
        if a == b or (a, b) in seen:
            continue
        seen.add((a, b))
        levels, predicate = len({*a, *b}), best_predicate(feature, a, b)
        scored.append(predicate)
        tries += min(levels - 1, 12)
        if rare := _rare_event(feature, a, b):
            certain.append(rare)
    bar = math.log(tries + 1) + 2
    return list(dict.fromkeys([*(p for p in scored if p.weight > bar), *certain]))


def _rare_event(feature: Feature, a: Sequence[int], b: Sequence[int]) -> Predicate | None:
    """A value that recurs for one twin alone, where values otherwise never recur or never differ.

    A leak in one run of twenty shows too few times to clear the usual bar, but this is no chance.
    """
    differing = [(x, y) for x, y in zip(a, b, strict=True) if x != y]
    for side, other in ((0, b), (1, a)):
        value, wins = Counter(pair[side] for pair in differing).most_common(1)[0]
        if wins < 3 or value in other:
            continue
        recurring = sum(count > 1 for count in Counter((*a, *b)).values())
        unique_otherwise = recurring <= 2 and len({*a, *b}) > 1.5 * len(a)
        if unique_otherwise or (wins == len(differing) and isinstance(feature, Position)):
            return Predicate(feature, True, value, side == 0, wins, 0, len(a))
    return None


@dataclass
class Trial:
    """A predicate on trial, with its record on fresh seeds."""

    predicate: Predicate
    pairs: int = 0
    first: int = 0
    second: int = 0
    """How often it held for each twin."""
    wins: int = 0
    losses: int = 0

    def record(self, first: Flat, second: Flat) -> None:
        a, b = self.predicate(first), self.predicate(second)
        self.pairs, self.first, self.second = self.pairs + 1, self.first + a, self.second + b
        if a != b:
            self.wins += a == self.predicate.favours_first
            self.losses += a != self.predicate.favours_first

    @property
    def log_wealth(self) -> float:
        stakes = [self.wins * math.log(1 + b) + self.losses * math.log(1 - b) for b in _BETS]
        top = max(stakes)
        return top + math.log(sum(math.exp(stake - top) for stake in stakes) / len(stakes))

    @property
    def is_hopeless(self) -> bool:
        """Whether chance explains the record far better than a modest form of the claim does."""
        claim = self.predicate
        decided = claim.wins + claim.losses
        edge = 0.75 * (claim.wins - claim.losses) / decided
        support = self.wins * math.log(1 + edge) + self.losses * math.log(1 - edge)
        expected = self.pairs * decided / claim.pairs
        return (
            support < -2.8
            or self.wins + self.losses < expected / 3 - 2
            or self.pairs >= _MOST_PAIRS
        )


async def confirm(
    predicates: Sequence[Predicate],
    fresh_pair: Callable[[], Awaitable[tuple[Flat, Flat]]],
    alpha: float,
) -> list[Trial]:
    """The predicates that hold up. If nothing leaks, any does with chance at most `alpha`."""
    goal = math.log(max(len(predicates), 1) / alpha)
    open_trials, proven = [Trial(predicate) for predicate in predicates], list[Trial]()
    while open_trials:
        pair = await fresh_pair()
        for trial in open_trials:
            trial.record(*pair)
        proven += [trial for trial in open_trials if trial.log_wealth >= goal]
        open_trials = [t for t in open_trials if t.log_wealth < goal and not t.is_hopeless]
        if proven and open_trials and open_trials[0].pairs > 4 * proven[0].pairs:
            break
    return proven
