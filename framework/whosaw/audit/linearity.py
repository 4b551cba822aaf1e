"""Allowed knowledge as a linear map of the hidden cells: its kernel holds twins, or shows none."""

import math
import random
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

from whosaw.audit.algebra import integer_kernel
from whosaw.audit.allowed import Allowed, leaves
from whosaw.audit.cases import Case, Cell, has_private_length

_MOST_CELLS = 256
_MOST_TO_ENUMERATE = 5000
_SPOT_CHECKS = 10

Numbers = list[int | Fraction]


@dataclass(frozen=True)
class Linear:
    cells: list[Cell]
    kernel: list[list[int]]
    """Changes to the cells that leave the allowed knowledge as it is, at least nearby."""
    modulus: int
    holds_everywhere: bool
    origin: Numbers
    slopes: list[Numbers]

    def repair(self, case: Case, known: Hashable) -> Case | None:
        """Move the cells of a changed case so that its allowed knowledge is the base's again."""
        numbers = _numbers(known)
        if len(numbers) != len(self.origin) or None in map(case.get, self.cells):
            return None
        error = [now - before for now, before in zip(numbers, self.origin, strict=True)]
        for *steps, times in _kernel([*self.slopes, error], self.modulus):
            if abs(times) == 1:
                moves = zip(self.cells, steps, strict=True)
                return case.with_cells({cell: case.at(cell) + times * step for cell, step in moves})
        return None


async def linearise(
    case: Case, hidden: Sequence[str], allowed: Allowed, moduli: Sequence[int], rng: random.Random
) -> Linear | None:
    cells = [cell for cell in case.cells(hidden) if len(set(case.bounds(cell))) > 1]
    if not 0 < len(cells) <= _MOST_CELLS:
        return None
    origin = _numbers(await allowed(case.world))

    async def change(values: dict[Cell, int]) -> Numbers | None:
        moved = case.with_cells(values)
        numbers = _numbers(await allowed(moved.world)) if moved else []
        if len(numbers) != len(origin):
            return None
        return [after - before for after, before in zip(numbers, origin, strict=True)]

    slopes: dict[Cell, Numbers] = {}
    for cell in cells:
        step = 1 if case.at(cell) < case.bounds(cell)[1] else -1
        if (effect := await change({cell: case.at(cell) + step})) is not None:
            slopes[cell] = [step * value for value in effect]
    if not slopes:
        return None
    errors: list[int | Fraction] = []
    whole = len(slopes) == len(cells)
    for check in range(_SPOT_CHECKS if whole else 0):
        point = {
            c: case.bounds(c)[check] if check < 2 else rng.randint(*case.bounds(c)) for c in cells
        }
        if (actual := await change(point)) is None:
            whole = False
            break
        for cell, slope in slopes.items():
            steps = point[cell] - case.at(cell)
            actual = [a - steps * s if s else a for a, s in zip(actual, slope, strict=True)]
        errors += actual
    spans = {high - low + 1 for low, high in map(case.bounds, cells)}
    fitting = [m for m in {*moduli, *spans} if m > 1 and all(e % m == 0 for e in errors)]
    modulus = max(fitting, default=0) if any(errors) else 0
    exact, rows = whole and (modulus > 0 or not any(errors)), list(slopes.values())
    return Linear(list(slopes), _kernel(rows, modulus), modulus, exact, origin, rows)


def _kernel(rows: Sequence[Numbers], modulus: int) -> list[list[int]]:
    scale = math.lcm(*(value.denominator for row in rows for value in row))
    columns = dict.fromkeys(zip(*([int(v * scale) for v in row] for row in rows), strict=True))
    whole = [[column[i] for column in columns if any(column)] for i in range(len(rows))]
    return integer_kernel(whole, modulus * scale)


async def is_determined(
    case: Case, hidden: Sequence[str], about: Sequence[str], allowed: Allowed, linear: Linear | None
) -> bool:
    """Whether the allowed knowledge is shown to fix the inputs of `about`, in this world."""
    if any(has_private_length(allowed.domains(case.world)[p], case.grids[p]) for p in hidden):
        return False
    cells = case.cells(hidden)
    if linear and linear.holds_everywhere:
        spans = [high - low for low, high in map(case.bounds, linear.cells)]
        return all(
            step == 0
            if not linear.modulus
            else step % linear.modulus == 0 and span < linear.modulus
            for vector in linear.kernel
            for cell, step, span in zip(linear.cells, vector, spans, strict=True)
            if cell[0] in about
        )
    ranges = [range(low, high + 1) for low, high in map(case.bounds, cells)]
    if math.prod(r.stop - r.start for r in ranges) > _MOST_TO_ENUMERATE:
        return False
    known = await allowed(case.world)
    for values in product(*ranges):
        other = case.with_cells(dict(zip(cells, values, strict=True)))
        differs = other and any(other.rows[party] != case.rows[party] for party in about)
        if other and differs and await allowed(other.world) == known:
            return False
    return True


def _numbers(known: Hashable) -> Numbers:
    return [
        Fraction(repr(leaf)) if isinstance(leaf, float) else int(leaf)
        for leaf in leaves(known)
        if isinstance(leaf, int) or (isinstance(leaf, float) and math.isfinite(leaf))
    ]
