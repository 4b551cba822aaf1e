"""What every party is told, and what an owner holds: baskets, and perhaps the thresholds."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from whosaw import BadInput, BasketList, Baskets, Grid, Params, Party, World

Id = int | str

MAX_DENOMINATOR = 1_000_000
"""The public bound on the denominator, and so the numerator, of a privately held threshold."""

_NAMES = ("min_support", "min_confidence")
_GENERATED_DENOMINATOR = 60


class Thresholds(NamedTuple):
    support: Fraction
    confidence: Fraction

    def min_count(self, baskets: int) -> int:
        """The fewest baskets that make an itemset frequent. One that never occurs is not."""
        return max(1, math.ceil(self.support * baskets))

    def checked(self) -> "Thresholds":
        if not 0 < self.support <= 1:
            raise ValueError("min_support is a fraction of the baskets, above 0 and at most 1")
        if not 0 <= self.confidence <= 1:
            raise ValueError("min_confidence is a fraction, from 0 to 1")
        return self


class MiningParams(Params, frozen=True, kw_only=True):
    items: list[Id]
    min_support: Fraction | None = None
    min_confidence: Fraction | None = None
    thresholds_from: str | None = None
    """The owner who holds both thresholds privately, in place of the two parameters."""
    max_length: int | None = None
    counts: bool = False

    def __post_init__(self) -> None:
        given = [name for name in _NAMES if getattr(self, name) is not None]
        if self.thresholds_from is not None and given:
            raise ValueError(f"give {given[0]} or thresholds_from, not both")
        if self.thresholds_from is None and len(given) < len(_NAMES):
            missing = " and ".join(name for name in _NAMES if name not in given)
            raise ValueError(f"missing parameter {missing}, or an owner as thresholds_from")
        if self.thresholds:
            self.thresholds.checked()
        if self.max_length is not None and self.max_length < 1:
            raise ValueError("max_length must be at least 1")
        if not self.items:
            raise ValueError("the catalogue `items` is empty")

    @property
    def thresholds(self) -> Thresholds | None:
        """The public thresholds, or None where an owner holds them."""
        if self.min_support is None or self.min_confidence is None:
            return None
        return Thresholds(self.min_support, self.min_confidence)

    @property
    def longest(self) -> int:
        return min(self.max_length or len(self.items), len(self.items))


class SearchParams(MiningParams, frozen=True, kw_only=True):
    prune: bool = False


@dataclass(frozen=True, eq=False)
class BasketsAndThresholds(BasketList):
    thresholds: Thresholds


class _OwnersInput(Baskets):
    """Baskets, with `min_support` and `min_confidence` beside them for the owner who decides."""

    def check(self, value: Any) -> BasketList:
        if isinstance(value, BasketsAndThresholds):
            return _joined(super().check(value), value.thresholds)
        if isinstance(value, Mapping) and "baskets" in value and value.keys() & _NAMES:
            options = dict(value)
            return self.check_with(options.pop("baskets"), options)
        return super().check(value)

    def check_with(self, value: Any, options: Mapping[str, Any]) -> BasketList:
        thresholds, rest = _set_apart(options)
        baskets = super().check_with(value, rest) if rest else super().check(value)
        return _joined(baskets, thresholds)

    def read(self, file: Path, options: Mapping[str, Any]) -> BasketList:
        thresholds, rest = _set_apart(options)
        return _joined(super().read(file, rest), thresholds)

    def dump(self, value: BasketList) -> Any:
        if not isinstance(value, BasketsAndThresholds):
            return super().dump(value)
        written = dict(zip(_NAMES, map(str, value.thresholds), strict=True))
        return {"baskets": super().dump(value), **written}

    def cells(self, value: BasketList) -> Mapping[Hashable, Any]:
        held = map(float, getattr(value, "thresholds", ()))
        return {**super().cells(value), **dict(zip(_NAMES, held, strict=False))}

    def grid(self, like: Any = None) -> Grid:
        """For the owner who decides, two more columns, which count in a leading row alone."""
        baskets, whole = super().grid(like), _GENERATED_DENOMINATOR
        if not isinstance(like, BasketsAndThresholds):
            return baskets

        def build(rows: Any) -> BasketList:
            thresholds = Thresholds(*(Fraction(part, whole) for part in rows[0][-2:]))
            return _joined(baskets.build([row[:-2] for row in rows[1:]]), thresholds)

        def split(value: BasketsAndThresholds) -> Any:
            parts = [math.ceil(threshold * whole) for threshold in value.thresholds]
            return [[*row, *parts] for row in [[0] * len(self.items), *baskets.split(value)]]

        columns = [*baskets.columns, (1, whole), (0, whole)]
        return Grid(columns=columns, fewest=1, most=baskets.most, build=build, split=split)


def baskets(params: MiningParams) -> Baskets:
    """The domain of an owner's input."""
    return Baskets(params.items) if params.thresholds else _OwnersInput(params.items)


def decider(cast: Party | World) -> str | None:
    """The owner who holds the thresholds, if they are private."""
    named: str | None = cast.params.thresholds_from
    if named is not None and named not in cast.parties("owner"):
        owners = ", ".join(cast.parties("owner"))
        raise BadInput(f"thresholds_from must name an owner ({owners}), not {named!r}")
    return named


def held_thresholds(cast: Party | World, owner: str, held: BasketList) -> Thresholds | None:
    """The thresholds that this owner brings, which only the named one may and must."""
    named = decider(cast)
    thresholds = held.thresholds if isinstance(held, BasketsAndThresholds) else None
    if owner == named and thresholds is None:
        raise BadInput(f"{owner} decides, so needs holds.min_support and holds.min_confidence")
    if owner != named and thresholds is not None:
        raise BadInput(f"{owner} holds thresholds, but thresholds_from names {named}")
    return thresholds


def thresholds_in(world: World) -> Thresholds:
    held = [held_thresholds(world, name, world.inputs[name]) for name in world.parties("owner")]
    found: Thresholds = next(filter(None, [world.params.thresholds, *held]))
    return found


def _joined(baskets: BasketList, thresholds: Thresholds | None) -> BasketList:
    if thresholds is None:
        return baskets
    return BasketsAndThresholds(baskets.items, baskets.starts, baskets.item, thresholds)


def _set_apart(options: Mapping[str, Any]) -> tuple[Thresholds | None, dict[str, Any]]:
    """The thresholds among an owner's settings, and the reader's options."""
    rest = {name: value for name, value in options.items() if name not in _NAMES}
    if len(rest) == len(options):
        return None, rest
    try:
        return Thresholds(*(_fraction(name, options.get(name)) for name in _NAMES)).checked(), rest
    except ValueError as error:
        raise BadInput(str(error)) from None


def _fraction(name: str, written: Any) -> Fraction:
    try:
        fraction = Fraction(str(written))
    except (ValueError, ZeroDivisionError):
        raise ValueError(
            f"{name} must be given, as a decimal or a fraction such as '1/3'"
        ) from None
    if fraction.denominator > MAX_DENOMINATOR:
        raise ValueError(f"a private {name} has up to six decimals, or is a fraction such as '1/3'")
    return fraction
