"""Changes to the hidden inputs that often leave a specification's outputs as they were."""

import math
from collections.abc import Sequence

from whosaw.audit.cases import BASE_STYLES, Case, Cell, Filler
from whosaw.audit.linearity import Linear


class Mutator:
    """Each move returns a changed case, or None where it does not apply or leaves the bounds."""

    def __init__(
        self, hidden: Sequence[str], filler: Filler, linear: Linear | None, *, coins: bool
    ) -> None:
        self._hidden, self._filler, self._rng, self._linear = hidden, filler, filler.rng, linear
        self._on_cells = [self.one_cell] * 3 + [self.balance] * 4 + [self.swap, self.scale]
        self._on_cells += [self.reflect, self.column]
        self._on_cells += [self.along_kernel] * 4 if linear and linear.kernel else []
        self._on_cells += [self.coins] * 5 if coins else []

    def __call__(self, case: Case) -> Case | None:
        cells = case.cells(self._hidden)
        if not cells or self._rng.random() < 0.25:
            return self._rng.choice((self.fresh, self.fresh, self.resize, self.trade))(case)
        return self._rng.choice(self._on_cells)(case, cells)

    def one_cell(self, case: Case, cells: list[Cell]) -> Case | None:
        cell = self._rng.choice(cells)
        return case.with_cells({cell: self._new_value(case, cell)})

    def balance(self, case: Case, cells: list[Cell]) -> Case | None:
        """Change one cell, and make up for it in another: keep a sum, a difference or an xor."""
        first = self._rng.choice(cells)
        second = self._partner(first, cells)
        old, new, other = case.at(first), self._new_value(case, first), case.at(second)
        low, high = case.bounds(second)
        way = self._rng.randrange(6)
        if way == 0:
            return case.with_cells({first: new, second: other ^ old ^ new})
        if way == 1:
            return case.with_cells(
                {first: new, second: (other + old - new - low) % (high - low + 1) + low}
            )
        sign = 1 if way == 2 else -1
        made_up = min(max(other + sign * (new - old), low), high)
        return case.with_cells({first: old + sign * (made_up - other), second: made_up})

    def swap(self, case: Case, cells: list[Cell]) -> Case | None:
        first = self._rng.choice(cells)
        second = self._partner(first, cells)
        return case.with_cells({first: case.at(second), second: case.at(first)})

    def scale(self, case: Case, cells: list[Cell]) -> Case | None:
        """Keep a quotient or a product."""
        chosen = cells if self._rng.random() < 0.5 else self._rng.choices(cells, k=2)
        factor, common = self._rng.randint(1, 4), math.gcd(*map(case.at, chosen)) or 1
        if len(chosen) == 2 and self._rng.random() < 0.3:
            first, second = chosen
            factor = math.gcd(case.at(first), self._rng.choice((2, 3, 5, 6, 7, 0))) or 1
            return case.with_cells(
                {first: case.at(first) // factor, second: case.at(second) * factor}
            )
        return case.with_cells({cell: case.at(cell) // common * factor for cell in chosen})

    def reflect(self, case: Case, cells: list[Cell]) -> Case | None:
        """Mirror three cells about their mean, which keeps their sum and their sum of squares."""
        chosen = self._rng.sample(cells, min(3, len(cells)))
        twice_mean = 2 * sum(map(case.at, chosen)) // len(chosen)
        return case.with_cells({cell: twice_mean - case.at(cell) for cell in chosen})

    def column(self, case: Case, cells: list[Cell]) -> Case | None:
        """Reorder, shift or redraw one column, across all rows of one party or of all."""
        party, _, j = self._rng.choice(cells)
        everyone = self._rng.random() < 0.5
        chosen = [cell for cell in cells if cell[2] == j and (everyone or cell[0] == party)]
        values, way = [case.at(cell) for cell in chosen], self._rng.randrange(3)
        if way == 0:
            self._rng.shuffle(values)
        elif way == 1:
            shift = self._new_value(case, chosen[0]) - values[0]
            values = [value + shift for value in values]
        else:
            values = [self._filler.uniform(*case.bounds(cell)) for cell in chosen]
        return case.with_cells(dict(zip(chosen, values, strict=True)))

    def along_kernel(self, case: Case, cells: list[Cell]) -> Case | None:
        assert self._linear is not None
        modulus, vector = self._linear.modulus, self._rng.choice(self._linear.kernel)
        steps = {c: step for c, step in zip(self._linear.cells, vector, strict=True) if step}
        if any(case.get(cell) is None for cell in steps):
            return None
        if modulus and self._rng.random() < 0.5:
            times = self._rng.randrange(modulus)
            return case.with_cells(
                {c: (case.at(c) + times * s) % modulus for c, s in steps.items()}
            )
        way = self._rng.choice((0, 1))
        room = min(
            abs(case.bounds(cell)[way if step > 0 else 1 - way] - case.at(cell)) // abs(step)
            for cell, step in steps.items()
        )
        times = self._rng.choice((room, self._rng.randint(0, room), 1)) * (1 if way else -1)
        return case.with_cells({cell: case.at(cell) + times * step for cell, step in steps.items()})

    def coins(self, case: Case, cells: list[Cell]) -> Case | None:
        """Toss the others' coins again, and nudge a cell, which new noise may make up for."""
        others = [name for name in case.world.roles if name in self._hidden]
        cell = self._rng.choice(cells)
        nudged = case.with_cells({cell: case.at(cell) + self._rng.randint(-3, 3)})
        return nudged and nudged.with_coins(others, self._rng)

    def fresh(self, case: Case) -> Case | None:
        parties = self._hidden if self._rng.random() < 0.5 else [self._rng.choice(self._hidden)]
        style = self._rng.choice(
            (*BASE_STYLES, lambda _, low, high: low, lambda _, low, high: high)
        )
        return case.with_rows(
            {p: self._filler.fill(style, case.grids[p], len(case.rows[p])) for p in parties}
        )

    def resize(self, case: Case) -> Case | None:
        party = self._rng.choice(self._hidden)
        rows, way = case.draft([party])[party], self._rng.randrange(4)
        if way == 0 and rows:
            del rows[self._rng.randrange(len(rows))]
        elif way == 1:
            rows = rows + rows if self._rng.random() < 0.7 else []
        else:
            style = self._rng.choice((Filler.uniform, Filler.sparse))
            rows += self._filler.fill(style, case.grids[party], self._rng.choice((1, 1, 2)))
        return case.with_rows({party: rows}) if len(rows) <= 2 * len(case.rows[party]) + 2 else None

    def trade(self, case: Case) -> Case | None:
        """Swap, move or copy a row between parties, or swap their whole inputs."""
        giver, taker = self._rng.choices(self._hidden, k=2)
        draft, way = case.draft([giver, taker]), self._rng.randrange(4)
        if way == 0 or not draft[giver]:
            return case.with_rows({giver: draft[taker], taker: draft[giver]})
        i = self._rng.randrange(len(draft[giver]))
        if way == 1 and draft[taker]:
            k = self._rng.randrange(len(draft[taker]))
            draft[giver][i], draft[taker][k] = draft[taker][k], draft[giver][i]
        else:
            draft[taker].append(draft[giver].pop(i) if way == 2 else draft[giver][i])
        return case.with_rows(draft)

    def _new_value(self, case: Case, cell: Cell) -> int:
        filler, way = self._filler, self._rng.randrange(6)
        if way == 0:
            return case.at(cell) + self._rng.choice((-2, -1, 1, 2))
        styles = (
            filler.uniform,
            filler.special,
            filler.special,
            filler.any_magnitude,
            filler.extreme,
        )
        return styles[way - 1](*case.bounds(cell))

    def _partner(self, cell: Cell, cells: list[Cell]) -> Cell:
        """Another cell, most often the same one at another party or one in the same column."""
        party, way = self._rng.choice(self._hidden), self._rng.randrange(3)
        if way == 0 and party != cell[0] and (party, cell[1], cell[2]) in cells:
            return party, cell[1], cell[2]
        tries = self._rng.choices(cells, k=8)
        alike = (c for c in tries if c != cell and (way == 2 or c[2] == cell[2]))
        return next(alike, tries[0])
