"""Replays of one world, seen column by column."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np

from whosaw.audit.features import Feature, Position
from whosaw.audit.flat import ABSENT, BYTES, FIXED_POINT, FLOAT, REVERSED, VARIABLES, Place
from whosaw.audit.replayer import Replay

Column = tuple[int, ...]
_MOST_DRAW_COLUMNS = 200


class Sample:
    def __init__(self, replays: Sequence[Replay]) -> None:
        self.replays = replays
        self.views = [replay.flat for replay in replays]
        self.size = len(replays)

    def values(self, feature: Feature) -> Sequence[int]:
        known = self.columns.get(feature) if isinstance(feature, Position) else None
        return known or [feature(view) for view in self.views]

    @cached_property
    def places(self) -> list[Place]:
        """In the order in which they were seen, with the observer's own variables last."""
        origins = {s: origin for replay in self.replays for s, origin in replay.origins.items()}
        seen = dict.fromkeys(place for view in self.views for place in view)
        return sorted(seen, key=lambda p: (p[0].origin == VARIABLES, origins[p[0]][0], p[0]))

    @cached_property
    def columns(self) -> dict[Position, Column]:
        return {
            Position(place, index): column
            for place in self.places
            for index, column in enumerate(
                zip_longest(*(view.get(place, ()) for view in self.views), fillvalue=ABSENT)
            )
            # All of a float's bits count under a mask. In clear, only its ten digits do.
            if not (place[1].endswith(FIXED_POINT) and column.count(column[0]) == self.size)
        }

    @cached_property
    def varying(self) -> dict[Position, Column]:
        """The columns that hidden randomness moves, each once. Second readings come last."""
        distinct: dict[Column, Position] = {}
        for position in sorted(self.columns, key=lambda position: not is_primary(position.place)):
            column = self.columns[position]
            if column.count(column[0]) < self.size:
                distinct.setdefault(column, position)
        return {position: column for column, position in distinct.items()}

    @cached_property
    def width(self) -> int:
        """How many unknowns a search for linear relations has."""
        return sum(is_primary(position.place) for position in self.varying)

    @cached_property
    def draws(self) -> list[tuple[int, Column]]:
        """The bound and the values of hidden draws that were made in every replay."""
        found: list[tuple[int, Column]] = []
        for identity, (bound, _) in self.replays[0].draws.items():
            if len(found) < _MOST_DRAW_COLUMNS and all(identity in r.draws for r in self.replays):
                rows = [drawn_integers(replay.draws[identity][1]) for replay in self.replays]
                columns = list(zip(*rows, strict=False))[:_MOST_DRAW_COLUMNS]
                found += [
                    (_bound_of(self.replays[0].draws[identity][1], bound), c) for c in columns
                ]
        return found

    def moduli(self, constants: Iterable[int]) -> list[int]:
        """Moduli that the protocol may use: declared, drawn below, seen, or in its code."""
        first = self.replays[0]
        tops = {max(column) for column in self.varying.values()}
        sizes = {top.bit_length() for top in tops}
        bounds = {_bound_of(value, bound) for bound, value in first.draws.values()}
        fixed = {c[0] for c in self.columns.values() if c[0] > 255 and c.count(c[0]) == self.size}
        guessed = [m for m in sorted({*constants, *fixed}) if any(m // 2 <= t < m for t in tops)]
        rounded = [1 << size for size in sorted(sizes) if size > 64 and size % 8 == 0]
        ordered = [*sorted(first.moduli), *guessed[-4:], *sorted(bounds, reverse=True), *rounded]
        return [modulus for modulus in dict.fromkeys(ordered) if modulus > 1]


def is_primary(place: Place) -> bool:
    """Whether it is a value's first reading, rather than the same bits read another way."""
    return not place[1].endswith((BYTES, REVERSED, FLOAT))


def drawn_integers(value: object) -> list[int]:
    if isinstance(value, np.ndarray):
        return [int(item) for item in value.ravel().tolist()]
    return [int.from_bytes(value) if isinstance(value, bytes) else int(value)]  # type: ignore[call-overload]


def _bound_of(value: object, bound: int) -> int:
    return 1 << 8 * len(value) if isinstance(value, bytes) else bound
