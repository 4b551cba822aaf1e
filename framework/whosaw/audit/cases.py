"""Generated worlds, held also as rows of integers so that they can be mutated and shrunk."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import CodeType

from whosaw.runtime.domain import Domain, Grid, Rows
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World

Cell = tuple[str, int, int]
"""A party, a row and a column."""
Draft = dict[str, list[list[int]]]
Style = Callable[["Filler", int, int], int]

_USUAL_ROWS = (1, 2, 2, 3, 3, 3, 4, 4, 5)


@dataclass(frozen=True)
class Case:
    world: World
    grids: Mapping[str, Grid]
    rows: Mapping[str, Rows]

    def cells(self, parties: Sequence[str]) -> list[Cell]:
        return [
            (party, i, j)
            for party in parties
            for i, row in enumerate(self.rows[party])
            for j in range(len(row))
        ]

    def at(self, cell: Cell) -> int:
        return self.rows[cell[0]][cell[1]][cell[2]]

    def get(self, cell: Cell) -> int | None:
        return self.at(cell) if cell[1] < len(self.rows[cell[0]]) else None

    def bounds(self, cell: Cell) -> tuple[int, int]:
        return self.grids[cell[0]].columns[cell[2]]

    def draft(self, parties: Sequence[str]) -> Draft:
        return {party: [list(row) for row in self.rows[party]] for party in parties}

    def with_rows(self, draft: Mapping[str, Rows]) -> "Case | None":
        """This case with some parties' rows replaced, or None if they leave their grids."""
        inputs, rows = dict(self.world.inputs), dict(self.rows)
        for party, new in draft.items():
            if new == rows.get(party):
                continue
            grid = self.grids[party]
            if not grid.fewest <= len(new) <= grid.most or not _within(new, grid):
                return None
            inputs[party] = grid.build(new)
            rows[party] = [list(row) for row in grid.split(inputs[party])]
        return Case(replace(self.world, inputs=inputs), self.grids, rows)

    def with_cells(self, values: Mapping[Cell, int]) -> "Case | None":
        draft = self.draft(list({cell[0] for cell in values}))
        for (party, i, j), value in values.items():
            draft[party][i][j] = value
        return self.with_rows(draft)

    def with_coins(self, parties: Sequence[str], rng: random.Random) -> "Case":
        return self.with_seeds({party: rng.randbytes(32) for party in parties})

    def with_seeds(self, coin_seeds: Mapping[str, bytes]) -> "Case":
        seeds = {**self.world.coin_seeds, **coin_seeds}
        return replace(self, world=replace(self.world, coin_seeds=seeds))


def _within(rows: Rows, grid: Grid) -> bool:
    return all(
        len(row) == len(grid.columns)
        and all(low <= v <= high for v, (low, high) in zip(row, grid.columns, strict=True))
        for row in rows
    )


def simplest(low: int, high: int) -> int:
    return min(max(0, low), high)


def has_private_length(domain: Domain, grid: Grid) -> bool:
    """Whether values can differ in their count of rows and still have one public size."""
    if grid.fewest == grid.most:
        return False
    shortest = [[low for low, _ in grid.columns]] * grid.fewest
    longer = [*shortest, [high for _, high in grid.columns]]
    return domain.public_size(grid.build(shortest)) == domain.public_size(grid.build(longer))


class Filler:
    """Chooses values for cells. Leaks hide at zeros, bounds, ties and the code's own constants."""

    def __init__(
        self, rng: random.Random, constants: Sequence[int], seen: Sequence[int] = ()
    ) -> None:
        self.rng, self._constants, self._seen = rng, constants, list(seen)

    def fill(self, style: Style, grid: Grid, count: int) -> list[list[int]]:
        rows = []
        for _ in range(count):
            rows.append([min(max(style(self, low, high), low), high) for low, high in grid.columns])
            self._seen += rows[-1]
        return rows

    def uniform(self, low: int, high: int) -> int:
        return self.rng.randint(low, high)

    def tiny(self, low: int, high: int) -> int:
        return simplest(low, high) + self.rng.randint(-1 if low < 0 else 0, 3)

    def any_magnitude(self, low: int, high: int) -> int:
        reach = 1 << self.rng.randint(0, (high - low).bit_length())
        middle = simplest(low, high)
        return self.rng.randint(max(low, middle - reach), min(high, middle + reach))

    def copy(self, low: int, high: int) -> int:
        value = self.rng.choice(self._seen) if self._seen else high + 1
        return value if low <= value <= high else self.uniform(low, high)

    def extreme(self, low: int, high: int) -> int:
        return self.rng.choice((low, high))

    def special(self, low: int, high: int) -> int:
        options = [low, high, simplest(low, high), self.copy(low, high), self.copy(low, high)]
        if fitting := [c for c in self._constants if low <= c <= high]:
            options.append(self.rng.choice(fitting))
        return self.rng.choice(options)

    def mixed(self, low: int, high: int) -> int:
        return self.special(low, high) if self.rng.random() < 0.4 else self.uniform(low, high)

    def sparse(self, low: int, high: int) -> int:
        return simplest(low, high) if self.rng.random() < 0.6 else self.uniform(low, high)

    def tied(self, low: int, high: int) -> int:
        return self.copy(low, high) if self.rng.random() < 0.6 else self.uniform(low, high)


PLAIN_STYLES: tuple[Style, ...] = (Filler.uniform, Filler.any_magnitude)
_F = Filler
BASE_STYLES: tuple[Style, ...] = (
    *(_F.uniform, _F.mixed, _F.copy, _F.tiny),
    *(_F.uniform, _F.mixed, _F.sparse, _F.any_magnitude),
    *(_F.uniform, _F.special, _F.tied, _F.tiny),
    *(_F.uniform, _F.mixed, _F.extreme, _F.uniform),
)


def generate(
    protocol: Protocol,
    outline: World,
    filler: Filler,
    style: Style,
    *,
    like: Mapping[str, object],
    lengths: Mapping[str, int] | None = None,
) -> Case | None:
    """Complete a world: inputs that it lacks come from the roles' domains, and coins are tossed."""
    grids, rows, draft = {}, {}, {}
    common, alike = filler.rng.choice(_USUAL_ROWS), filler.rng.random() < 0.7
    for party, role in outline.roles.items():
        if (domain := protocol.domain(role, outline.params)) is None:
            continue
        grid = grids[party] = domain.grid(outline.inputs.get(party, like.get(role)))
        if party in outline.inputs:
            rows[party] = [list(row) for row in grid.split(outline.inputs[party])]
        else:
            count = (lengths or {}).get(party, common if alike else filler.rng.randint(0, 5))
            draft[party] = filler.fill(style, grid, min(max(count, grid.fewest), grid.most))
    return Case(outline, grids, rows).with_coins(list(outline.roles), filler.rng).with_rows(draft)


def example(
    protocol: Protocol, outline: World, like: Mapping[str, object], seed: int
) -> World | None:
    case = generate(protocol, outline, Filler(random.Random(seed), ()), Filler.uniform, like=like)
    return case.world if case else None


def constants_in(protocol: Protocol) -> list[int]:
    """Integers that the roles' code mentions: values to try as inputs, and as moduli."""
    found: set[int] = set()
    for role in protocol.roles.values():
        function = getattr(role.behaviour, "func", role.behaviour)  # it may be a partial
        closed = [cell.cell_contents for cell in function.__closure__ or ()]
        values = [*_mentions(function.__code__, function.__globals__, set()), *closed]
        found.update(value for value in values if type(value) is int)
    return sorted(found)


def _mentions(code: CodeType, names: Mapping[str, object], seen: set[CodeType]) -> Iterator[object]:
    seen.add(code)
    for value in (*code.co_consts, *(names.get(name) for name in code.co_names)):
        inner = getattr(value, "__code__", value)
        if not isinstance(inner, CodeType):
            yield value
        elif inner not in seen and inner.co_filename == code.co_filename:
            yield from _mentions(inner, names, seen)
