"""The deployable recommenders in floating point, straight from the textbook formulas.

Ratings are matrices of users by items, with NaN where there is none.
"""

import numpy as np


def matrix(triples, users, items):
    rows, columns = ({id_: at for at, id_ in enumerate(ids)} for ids in (users, items))
    ratings = np.full((len(users), len(items)), np.nan)
    for user, item, rating in triples:
        ratings[rows[user], columns[item]] = rating
    return ratings


def slope_one(ratings, damping):
    rated, filled = 1.0 * ~np.isnan(ratings), np.nan_to_num(ratings)
    card = rated.T @ rated
    deviation = (filled.T @ rated - rated.T @ filled) / np.maximum(card, 1)

    def predict(a, q):
        others = [j for j in np.flatnonzero(rated[a]) if j != q]
        if not (weight := card[q, others].sum()):
            return None
        total = (deviation[q, others] + ratings[a, others]) @ card[q, others]
        return (total + damping * np.nanmean(ratings[a])) / (weight + damping)

    return predict


def pearson(ratings, damping):
    rated = ~np.isnan(ratings)
    means = np.nansum(ratings, axis=1) / np.maximum(rated.sum(axis=1), 1)
    centred = np.nan_to_num(ratings - means[:, None])
    dots, norms = centred @ centred.T, np.linalg.norm(centred, axis=1)

    def predict(a, q):
        near = np.flatnonzero(rated[:, q] & (dots[a] > 1e-10) & (np.arange(len(rated)) != a))
        if not len(near):
            return None
        w = dots[a, near] / (norms[a] * norms[near])
        return means[a] + w @ centred[near, q] / (w.sum() + damping)

    return predict


def predictions(protocol, own, theirs, cells, *, scale=(1, 5), damping=0):
    """Unrounded, for the shop that holds `own`."""
    union = np.where(np.isnan(own), theirs, own)
    predict = {"slope-one": slope_one, "pearson": pearson}[protocol](union, damping)

    def fallback(a):
        return sum(scale) / 2 if np.isnan(own[a]).all() else np.nanmean(own[a])

    values = [fallback(a) if (p := predict(a, q)) is None else p for a, q in cells]
    return np.clip(values, *scale)
