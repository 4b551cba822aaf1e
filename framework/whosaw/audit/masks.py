"""Masks too short for what they hide, by a margin that no affordable count of replays would show.

If a value is the secret plus hidden draws, with no reduction, then twins give it two ranges that
are shifted against each other. Pushing the draws to their extremes shows whether that is so.
"""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whosaw.audit.features import Feature
from whosaw.audit.replayer import DrawId, Replay
from whosaw.audit.sample import Sample
from whosaw.runtime.randomness import EXPANDED

ENOUGH_SLACK = 30  # bits
_MOST_GROUPS = 16

Pins = Mapping[DrawId, Any]
Replays = tuple[Replay, Replay] | None
PairWith = Callable[[Pins], Awaitable[Replays]]
"""Replays both twins as in the samples' first trial, but with some draws given."""


@dataclass(frozen=True)
class ShortMask:
    feature: Feature
    shift: int
    span: int

    @property
    def slack(self) -> float:
        return math.log2(self.span) - math.log2(abs(self.shift))


@dataclass(frozen=True)
class _Group:
    """Draws that are pushed together."""

    bound: int
    low: Pins
    high: Pins


async def short_mask(
    features: Sequence[Feature], first: Sample, second: Sample, pair_with: PairWith
) -> ShortMask | None:
    shifts: dict[Feature, int] = {}
    for feature in features:
        a, b = first.values(feature), second.values(feature)
        shift, spread = b[0] - a[0], max(a) - min(a)
        steady = all(y - x == shift for x, y in zip(a, b, strict=True))
        if steady and shift and 0 < spread < abs(shift) << ENOUGH_SLACK:
            shifts[feature] = shift
    if not shifts:
        return None
    pushed = []
    for group in _groups(first):
        low, high = await pair_with(group.low), await pair_with(group.high)
        # A seed is not itself a mask. The draws that are expanded from it are.
        if low and high and _expanded(low[0]) == _expanded(first.replays[0]):
            pushed.append((group, low, high))
    for feature, shift in list(shifts.items())[:8]:
        values = first.values(feature)
        if (span := await _span(feature, shift, values, pushed, pair_with)) is not None:
            return ShortMask(feature, shift, span)
    return None


async def _span(
    feature: Feature,
    shift: int,
    values: Sequence[int],
    pushed: Sequence[tuple[_Group, Replays, Replays]],
    pair_with: PairWith,
) -> int | None:
    """The width of the feature's range, if it is a sum of draws that wraps for neither twin."""

    def unwrapped(pair: Replays) -> int | None:
        values = [feature(replay.flat) for replay in pair or ()]
        return values[0] if values and values[1] - values[0] == shift else None

    least: dict[DrawId, Any] = {}
    most: dict[DrawId, Any] = {}
    span = 0
    for group, low_pair, high_pair in pushed:
        low, high = unwrapped(low_pair), unwrapped(high_pair)
        if low is None or high is None or (high - low) % (group.bound - 1):
            return None
        if high != low:
            least |= group.low if high > low else group.high
            most |= group.high if high > low else group.low
            span += abs(high - low)
    bottom, top = unwrapped(await pair_with(least)), unwrapped(await pair_with(most))
    if bottom is None or top is None or top - bottom != span:
        return None
    inside = bottom <= min(values) and max(values) <= top
    return span if inside and 0 < span < abs(shift) << ENOUGH_SLACK else None


def _expanded(replay: Replay) -> set[str]:
    return {stream for stream, _ in replay.draws if stream.startswith(EXPANDED)}


def _groups(sample: Sample) -> list[_Group]:
    """Each draw by itself or, where there are many, those of one party and bound together."""
    draws = {
        identity: draw
        for identity, draw in sample.replays[0].draws.items()
        # A stream that recurs in another replay comes from a seed that is no hidden one.
        if draw[0] > 1 and not (identity[0][0] == EXPANDED and identity in sample.replays[1].draws)
    }
    members: dict[object, list[DrawId]] = {}
    for identity, (bound, _) in draws.items():
        key = identity if len(draws) <= _MOST_GROUPS else (identity[0].partition("|")[0], bound)
        members.setdefault(key, []).append(identity)
    return [
        _Group(
            draws[group[0]][0],
            {identity: _filled(draws[identity][1], 0) for identity in group},
            {identity: _filled(draws[identity][1], draws[identity][0] - 1) for identity in group},
        )
        for group in members.values()
    ]


def _filled(like: Any, value: int) -> Any:
    if isinstance(like, bytes):
        return bytes([value]) * len(like)
    return np.full_like(like, value) if isinstance(like, np.ndarray) else value
