"""The classifiers that one site runs on its own rows in the published protocols."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from whosaw import TableRows
from whosaw_protocols.classifiers._job import (
    VARIANCE_FLOOR,
    ClassifierParams,
    Floats,
    Ints,
    Rows,
    category_counts,
)

SCORE_BITS, SCORE_FRACTION = 80, 32
_ZERO = 1 << SCORE_BITS - 1
_GRID = 1 << 19  # on a grid this fine, sums of squares over all columns are exact in a float
_PAIRS_A_BATCH = 1 << 17


class PublishedParams(ClassifierParams):
    key_bits: Annotated[int, Meta(ge=2048, le=16384)] = 3072
    padding: Literal["oaep", "textbook"] = "oaep"


class NeighbourParams(PublishedParams):
    neighbours: Annotated[int, Meta(ge=1, le=1000)] = 3


class Verdicts(NamedTuple):
    """What a site makes of each query."""

    scores: list[int]
    """Higher is surer. 0 says that the site has no opinion."""
    labels: list[int]


Classifier = Callable[[TableRows, Rows, Any], Verdicts]


def as_scores(values: Floats) -> list[int]:
    """Reals in fixed point, moved to be positive, and 0 for −∞."""
    units = np.rint(np.ldexp(values, SCORE_FRACTION)).tolist()
    return [0 if unit == -np.inf else _ZERO + int(unit) for unit in units]


def from_scores(scores: list[int]) -> Floats:
    return np.array([(s - _ZERO) / 2**SCORE_FRACTION if s else -np.inf for s in scores])


class LocalModel(NamedTuple):
    """The paper's equations 3 and 4, with no smoothing. The first axis is the class."""

    priors: Floats
    frequencies: list[Floats]
    means: Floats
    variances: Floats
    """NaN, like the mean, where a class has no number in a column."""

    @classmethod
    def of(cls, table: TableRows, params: ClassifierParams) -> "LocalModel":
        rows, labels, classes = Rows.of(table, params), table.labels, len(params.classes)
        means, variances = np.empty((2, classes, len(params.numeric)))
        with np.errstate(invalid="ignore"):
            for place, column in enumerate(rows.numbers.T):
                x, label = column[known := ~np.isnan(column)], labels[known]
                n = np.bincount(label, minlength=classes)
                means[:, place] = mean = np.bincount(label, x, classes) / n
                variances[:, place] = np.bincount(label, (x - mean[label]) ** 2, classes) / n
        counts = (t + ~t.any(1, keepdims=True) for t in category_counts(table, params))
        return cls(
            np.bincount(labels, minlength=classes) / max(1, len(table)),
            [count / count.sum(1, keepdims=True) for count in counts],
            means,
            np.maximum(variances, VARIANCE_FLOOR),
        )

    def log_likelihoods(self, asked: Rows) -> Floats:
        """Classes by queries. Where either side has a gap, the column adds nothing."""
        with np.errstate(divide="ignore"):
            total = np.repeat(np.log(self.priors)[:, None], asked.size, 1)
            for frequencies, places in zip(self.frequencies, asked.places.T, strict=True):
                total += np.where(places >= 0, np.log(frequencies)[:, places], 0)
        for x, mean, variance in zip(asked.numbers.T, self.means.T, self.variances.T, strict=True):
            density = (x - mean[:, None]) ** 2 / variance[:, None]
            density += np.log(2 * np.pi * variance)[:, None]
            total -= np.where(np.isnan(density), 0, density / 2)
        return total


def local_naive_bayes(table: TableRows, asked: Rows, params: ClassifierParams) -> Verdicts:
    """Steps 4 and 5. A likelihood spans hundreds of powers of ten, so the score is its log."""
    model = LocalModel.of(table, params)
    best = (likelihoods := model.log_likelihoods(asked)).max(0)
    labels = np.where(np.isfinite(best), likelihoods.argmax(0), model.priors.argmax())
    return Verdicts(as_scores(best), labels.tolist())


def local_neighbours(table: TableRows, asked: Rows, params: NeighbourParams) -> Verdicts:
    """The vote of the nearest rows, scored by minus the squared distance to the nearest of all."""
    if not len(table):
        return Verdicts([0] * asked.size, [0] * asked.size)
    own, verdicts = Rows.of(table, params), Verdicts([], [])
    for distances in squared_distances(asked, own, params):
        verdicts.scores.extend(as_scores(-distances.min(1)))
        voters = table.labels[nearest(distances, min(params.neighbours, len(table)))]
        votes = (voters[:, :, None] == voters[:, None, :]).sum(2)
        verdicts.labels.extend(voters[np.arange(len(votes)), votes.argmax(1)].tolist())
    return verdicts


def squared_distances(asked: Rows, own: Rows, params: ClassifierParams) -> Iterator[Floats]:
    """Some queries at a time. Categories that differ are 1 apart, as is a gap from anything."""

    def on_grid(numbers: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        return np.rint(np.nan_to_num(numbers) * _GRID) / _GRID, ~np.isnan(numbers)

    y, has_y = on_grid(own.numbers)
    narrow = np.min_scalar_type(-max(params.sizes, default=1))
    right, their_places = np.hstack([has_y, y, y * y]).T, own.places.T.astype(narrow, order="C")
    for batch in asked.batches(max(1, _PAIRS_A_BATCH // own.size)):
        x, has_x = on_grid(batch.numbers)
        apart = np.full((batch.size, own.size), x.shape[1], np.int16)
        places = np.where(batch.places < 0, -2, batch.places).astype(narrow)
        for mine, theirs in zip(places.T, their_places, strict=True):
            apart += mine[:, None] != theirs
        yield np.hstack([x * x - has_x, -2 * x, has_x]) @ right + apart


def nearest(distances: Floats, count: int) -> Ints:
    """For each query the places of its nearest rows, nearest first, and in a tie the earlier."""
    left, found = distances.copy(), []
    for _ in range(count):
        found.append(left.argmin(1))
        left[np.arange(len(left)), found[-1]] = np.inf
    return np.stack(found, 1)
