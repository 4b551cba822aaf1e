"""What the shop that does not ask can make of step 5 of PrivatePreds.

For a query (a, q) it decrypts Σ card[q, j] · c[j] and Σ (num[q, j] · c[j] + card[q, j] · r[j]),
where c and r are the asker's clone and ratings for user a, and it holds num and card itself. Each
query is two linear equations in c and r. They are far fewer than the unknowns, but a profile is
sparse and no part of it is negative, and that is usually enough to leave one solution.
"""

from collections import defaultdict
from collections.abc import Hashable
from fractions import Fraction
from typing import Any

import numpy as np

from whosaw import View
from whosaw_protocols.recommenders._job import Ints, asker
from whosaw_protocols.recommenders._preprocessing import TICKS, as_ratings, top_tick

PARTIAL_SUMS = "partial sums"

_TOLERANCE = 1e-3


def solve_partial_sums(view: View) -> dict[str, dict[Hashable, float | None]]:
    """The asker's ratings by each user who was asked about."""
    victim, params = asker(view.world), view.params
    if victim in view.parties:
        return {}
    equations: dict[int, list[Any]] = defaultdict(list)
    for users, items, num, card, sums in view.notes(PARTIAL_SUMS):
        rows = np.unique(items, return_inverse=True)[1]
        for user, row, pair in zip(users.tolist(), rows, sums.T, strict=True):
            equations[user].append((num[row], card[row], pair))
    guesses: dict[Hashable, float | None] = {}
    for user, known in equations.items():
        num, card, sums = map(np.array, zip(*known, strict=True))
        ticks = profile(num, card, sums, top_tick(params))
        found = dict(zip(ticks, as_ratings([*map(Fraction, ticks.values())], params), strict=True))
        guesses |= {(params.users[user], item): found.get(j) for j, item in enumerate(params.items)}
    return {victim: guesses}


def profile(num: Ints, card: Ints, sums: Ints, top: int) -> dict[int, int]:
    """Ticks by item, where the solution has a whole vote that lies on the scale.

    Writing c = x + y and r = top · y turns 0 ≤ r ≤ top · c into x, y ≥ 0, which suits non-negative
    least squares. A default vote seldom lies on the scale, and so is seldom taken for a rating.
    """
    from scipy.optimize import nnls

    items = np.flatnonzero(card.any(axis=0))
    if not len(items):
        return {}
    shifts, weights = num[:, items] / top, card[:, items]
    system = np.block([[shifts, shifts + weights], [weights, weights]])
    target = np.concatenate([sums[:, 0] / top, sums[:, 1]])
    x, y = nnls(system, target, maxiter=50 * len(items))[0].reshape(2, -1)
    levels = y * top / TICKS
    whole = (abs(x + y - 1) < _TOLERANCE) & (abs(levels - np.rint(levels)) < _TOLERANCE)
    return {
        int(j): round(level) * TICKS for j, level in zip(items[whole], levels[whole], strict=True)
    }
