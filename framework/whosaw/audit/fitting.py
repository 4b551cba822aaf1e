"""The generic attack: learn on decoy worlds how the view follows the cells, then invert that.

It is given the observer's view and nothing else. Decoys keep the observer's real inputs and seeds,
and take generated inputs for everybody else.
"""

import math
import random
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from whosaw.audit.algebra import WORD, modular_kernel, prime_powers
from whosaw.audit.cases import Case, Cell, Filler
from whosaw.audit.features import Position
from whosaw.audit.flat import OUTPUT, Flat, Flattener, Source
from whosaw.audit.recorded import View
from whosaw.audit.relations import LONG_PRIME, MARGIN, differences
from whosaw.audit.replayer import Conditions, Replayer
from whosaw.audit.sample import Sample, is_primary

_MOST_UNKNOWNS = 160
_MOST_INDICATORS = 1200
_VALIDATIONS = 6
_EXACT_IN_FLOATS = 1 << 30

Solver = Callable[[Flat], dict[Cell, int]]


def flatten(view: View) -> Flat:
    """A recorded view, under the places that a replay would give it."""
    flattener, counts = Flattener(view.keys), dict[tuple[str, ...], int]()
    for seen in view.messages():
        channel = seen.receiver, seen.sender, seen.step, seen.type
        number = counts[channel] = counts.get(channel, -1) + 1
        flattener.add_payload(Source(*channel, number), seen.payload)
    for party, output in view.outputs.items():
        flattener.add(Source(party, OUTPUT, "", "output", 0), "", output)
    return flattener.flat


class Fitter:
    def __init__(
        self,
        replay: Replayer,
        decoy: Case,
        hidden: Sequence[str],
        fixed: Conditions,
        constants: Sequence[int],
    ) -> None:
        self._replay, self._decoy, self._fixed, self._constants = replay, decoy, fixed, constants
        self._cells = decoy.cells(hidden)
        self._filler = Filler(random.Random(0), ())

    async def guesses(self, view: Flat) -> dict[Cell, int]:
        """The cells that a solver recovers from `view`, having been right on every fresh decoy."""
        if not 0 < len(self._cells) <= _MOST_UNKNOWNS // 2:
            return {}
        cases, sample = await self._decoys(_VALIDATIONS)
        found: dict[Cell, int] = {}
        for fit in (self._affine, self._indicators):
            if len(found) < len(self._cells) and (solve := await fit(view)):
                tries = [solve(seen) for seen in sample.views]
                reliable = [
                    cell
                    for cell in self._cells
                    if all(
                        t.get(cell) == case.at(cell) for t, case in zip(tries, cases, strict=True)
                    )
                ]
                found = {c: v for c, v in solve(view).items() if c in reliable} | found
        return found

    async def _decoys(self, count: int) -> tuple[list[Case], Sample]:
        cases, replays = [], []
        for _ in range(count):
            values = {cell: self._filler.uniform(*self._decoy.bounds(cell)) for cell in self._cells}
            cases.append(self._decoy.with_cells(values) or self._decoy)
            replays.append(await self._replay(cases[-1].world, self._fixed, self._replay.count))
        return cases, Sample(replays)

    async def _affine(self, view: Flat) -> Solver | None:
        """Each cell as a constant plus a weighted sum of positions, under whatever moduli work."""
        _, probe = await self._decoys(24)
        moving = {c: p for p, c in probe.columns.items() if p.place in view and len(set(c)) > 1}
        positions = sorted(moving.values(), key=lambda position: not is_primary(position.place))
        del positions[_MOST_UNKNOWNS // 2 :]
        if not positions:
            return None
        cases, sample = await self._decoys(len(positions) + 2 * MARGIN)
        rows = [differences(sample.values(position)) for position in positions]
        rows += [differences([case.at(cell) for case in cases]) for cell in self._cells]
        moduli = [*sample.moduli(self._constants)[:6], WORD, LONG_PRIME]
        formulas: dict[Cell, dict[int, Sequence[int]]] = {}
        for ring in sorted({part for m in moduli for part in prime_powers(m)}, reverse=True):
            for vector in modular_kernel(rows, ring, targets=len(self._cells)):
                known = formulas.setdefault(self._cells[vector[len(positions) :].index(1)], {})
                if math.gcd(ring, math.prod(known)) == 1:
                    known[ring] = vector[: len(positions)]

        def solve(seen: Flat) -> dict[Cell, int]:
            moves = [position(seen) - position(sample.views[0]) for position in positions]
            solved = {}
            for cell, by_ring in formulas.items():
                (low, high), whole = self._decoy.bounds(cell), math.prod(by_ring)
                change = sum(  # by the Chinese remainder theorem
                    -sum(w * move for w, move in zip(weights, moves, strict=True))
                    * (whole // ring)
                    * pow(whole // ring, -1, ring)
                    for ring, weights in by_ring.items()
                )
                if (value := (cases[0].at(cell) + change - low) % whole + low) <= high:
                    solved[cell] = value
            return solved

        return solve

    async def _indicators(self, view: Flat) -> Solver | None:
        """Mask-free positions as sums of effects, one for each cell and value."""
        decoy = self._decoy
        spans = {cell: decoy.bounds(cell) for cell in self._cells}
        if sum(high - low + 1 for low, high in spans.values()) > _MOST_INDICATORS:
            return None
        still = Sample([await self._replay(decoy.world, self._fixed, t) for t in range(24)])
        free = [p for p, c in still.columns.items() if p.place in view and len(set(c)) == 1]
        choices = [(cell, v) for cell, (low, high) in spans.items() for v in range(low, high + 1)]
        changed = [decoy.with_cells({cell: value}) or decoy for cell, value in choices]
        views = [(await self._replay(case.world, self._fixed, 0)).flat for case in changed]
        effects = {p: [p(seen) - p(still.views[0]) for seen in views] for p in free}
        cases, fresh = await self._decoys(_VALIDATIONS)

        def adds_up(position: Position) -> bool:
            return all(
                position(seen) - position(still.views[0])
                == sum(
                    e
                    for e, (c, v) in zip(effects[position], choices, strict=True)
                    if case.at(c) == v
                )
                for case, seen in zip(cases, fresh.views, strict=True)
            )

        effects = {p: effect for p, effect in effects.items() if any(effect) and adds_up(p)}
        if not effects:
            return None
        return lambda seen: _choose(
            choices, effects, {p: p(seen) - p(still.views[0]) for p in effects}
        )


def _choose(
    choices: Sequence[tuple[Cell, int]],
    effects: Mapping[Position, Sequence[int]],
    totals: Mapping[Position, int],
) -> dict[Cell, int]:
    """One value for each cell, such that the effects add up to the totals."""
    from scipy.optimize import LinearConstraint, milp

    cells = list(dict.fromkeys(cell for cell, _ in choices))
    rows = [[float(cell == own) for own, _ in choices] for cell in cells]
    sums = [1.0] * len(cells)
    for position, effect in effects.items():
        movers = {cell for (cell, _), e in zip(choices, effect, strict=True) if e}
        if len(movers) == 1:  # a look-up, so its values may be as long as a hash
            pairs = zip(choices, effect, strict=True)
            rows.append([float(c in movers and e == totals[position]) for (c, _), e in pairs])
            sums.append(1.0)
        elif max(map(abs, (*effect, totals[position]))) < _EXACT_IN_FLOATS:
            rows.append([float(e) for e in effect])
            sums.append(float(totals[position]))
    result = milp(
        np.zeros(len(choices)),
        integrality=1,
        bounds=(0, 1),
        constraints=LinearConstraint(np.array(rows), sums, sums),
        options={"time_limit": 2},
    )
    return (
        {}
        if result.x is None
        else dict(c for c, x in zip(choices, result.x, strict=True) if x > 0.5)
    )
