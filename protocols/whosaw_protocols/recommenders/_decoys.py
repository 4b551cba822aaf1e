"""An attack on the predictions themselves, which no protocol for them can prevent.

The asker invents a customer, the decoy, who shares a rated item with one real customer and with
nobody else. That customer is then the decoy's only neighbour, so the decoy's predictions are the
customer's ratings, shifted by a constant. The ratings that the asker already has give the shift.
"""

from collections.abc import Hashable

import numpy as np

from whosaw import RatingTable, View
from whosaw_protocols.recommenders._job import asker, other
from whosaw_protocols.recommenders._request import Request

Guesses = dict[Hashable, float | None]


def decoy_customers(view: View) -> dict[str, Guesses]:
    shop = asker(view.world)
    if view.parties != (shop,) or not view.params.queries or shop not in view.outputs:
        return {}
    table = view.inputs[shop]
    request = Request.of(view.params, table.users)
    return {other(view.world, shop): read_decoys(request, table, view.outputs[shop])}


def read_decoys(request: Request, table: RatingTable, predictions: list[float]) -> Guesses:
    """Guesses at the ratings that the asker lacks, None where a cell seems to be empty."""
    domain, (user, item), own = request.domain, request.asked, request.holding(table)
    assert domain.users is not None
    low, step = float(domain.low), float(domain.step)
    levels = (np.array(predictions) - low) / step
    informative = np.array(predictions) != request.predictions(request.fallbacks(own))
    unclipped = (levels > 0) & (levels < request.top_level)
    guesses: Guesses = {}
    for decoy in np.unique(user):
        near = np.setdiff1d(own.rated[:, own.rated[decoy]].nonzero()[0], decoy)
        if len(near) != 1:
            continue
        victim, asked = int(near[0]), user == decoy
        known = own.rated[victim, item]
        if not (gauge := asked & known & informative & unclipped).any():
            continue
        shift = np.median(levels[gauge] - own.level[victim, item[gauge]])
        read = np.clip(np.rint(levels - shift), 0, request.top_level).astype(int)
        for at in np.flatnonzero(asked & ~known & ~own.rated[decoy, item]):
            rating = float(domain.low + int(read[at]) * domain.step) if informative[at] else None
            guesses[domain.users.ids[victim], domain.items.ids[item[at]]] = rating
    return guesses
