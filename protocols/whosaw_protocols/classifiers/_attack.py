"""What the master of `naive-bayes-published` can make of the scores that it decrypts.

Among the queries to which a site gives one label, the logarithm of its score is linear in a flag
for each category, each number x and each x². Least squares gives the coefficients. Those of x and
x² are m/σ² and −1/(2σ²), and two categories' differ by the logarithm of their frequencies' ratio.
"""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from whosaw import TableRows, View
from whosaw_protocols.classifiers._job import ClassifierParams, Floats, Rows, TrainingRows, the
from whosaw_protocols.classifiers._local import LocalModel, from_scores

Facts = dict[Hashable, float | None]

_MOST_UNKNOWNS = 2_000


@dataclass(frozen=True, eq=False)
class _About:
    """Equals a guess that is right to five digits, or within `slack`."""

    value: float
    slack: float

    def __eq__(self, guess: object) -> bool:
        return isinstance(guess, float) and math.isclose(
            guess, self.value, rel_tol=1e-5, abs_tol=self.slack
        )


class ModelledRows(TrainingRows):
    """A site's table, in which the facts of its model count as cells for an attack to guess."""

    def cells(self, value: TableRows) -> Mapping[Hashable, Any]:
        model, params = LocalModel.of(value, self.params), self.params
        cells = dict(super().cells(value))
        for place in np.flatnonzero(model.priors).tolist():
            with np.errstate(divide="ignore", invalid="ignore"):
                ratios = [shares[place, 1:] / shares[place, :-1] for shares in model.frequencies]
            gaussians = model.means[place], model.variances[place]
            for label, fact in _facts(params, place, *gaussians, np.concatenate([[], *ratios])):
                slack = 1e-7 * params.numeric[label[2]].width if label[0] == "mean" else 0
                if fact is not None:
                    cells[label] = _About(fact, slack)
        return cells


def fit_the_sites_models(view: View) -> dict[str, Facts]:
    """Each site's means, variances and frequency ratios, as far as the queries fix them."""
    params, guesses = view.params, dict[str, Facts]()
    queries = next(view.messages(type="Queries"), None)
    if queries is None or the("master", view.world) not in view.parties:
        return {}
    asked = Rows(queries.fields["numbers"], queries.fields["places"])
    if sum(params.sizes) + 3 * len(params.numeric) > _MOST_UNKNOWNS:
        return {}
    for reply in view.messages(type="LocalResults"):
        if reply.sender in view.parties:
            continue
        fields, facts = reply.fields, guesses.setdefault(reply.sender, {})
        ciphers = zip(fields["scores"], fields["primes"]["values"], strict=True)
        scores = from_scores([cipher % prime for cipher, prime in ciphers])
        for place in range(len(params.classes)):
            won = np.isfinite(scores) & np.equal(fields["labels"]["values"], place)
            rows = Rows(asked.numbers[won], asked.places[won])
            facts.update(_facts(params, place, *_solved(rows, scores[won], params)))
    return guesses


def _solved(rows: Rows, scores: Floats, params: ClassifierParams) -> tuple[Floats, Floats, Floats]:
    """Means, variances and ratios, with NaN for those that the equations leave open."""
    x, categories = np.nan_to_num(rows.numbers), sum(params.sizes)
    terms = [rows.one_hot(params), x, x * x, ~np.isnan(rows.numbers), np.ones((rows.size, 1))]
    system = np.hstack(terms)
    norms = np.linalg.norm(system, axis=0)
    norms[norms == 0] = 1
    left, strengths, right = np.linalg.svd(system / norms, full_matrices=False)
    firm = strengths > 1e-9
    left, strengths, right = left[:, firm], strengths[firm], right[firm]
    coefficients = right.T @ (left.T @ scores / strengths) / norms

    def fixed(questions: Floats) -> Floats:
        """Sums of coefficients. The equations fix those that lie in their row space."""
        scaled = questions / norms
        outside = np.linalg.norm(scaled - scaled @ right.T @ right, axis=1)
        answers = questions @ coefficients
        return np.where(outside < 1e-6 * np.linalg.norm(scaled, axis=1), answers, np.nan)

    each = np.eye(len(norms))
    later = np.setdiff1d(np.arange(categories), np.cumsum([0, *params.sizes]))
    linear = categories + np.arange(x.shape[1])
    with np.errstate(all="ignore"):
        variances = -0.5 / fixed(each[linear + x.shape[1]])
        means = fixed(each[linear]) * variances
        return means, variances, np.exp(fixed(each[later] - each[later - 1]))


def _facts(
    params: ClassifierParams, place: int, means: Floats, variances: Floats, ratios: Floats
) -> Iterator[tuple[tuple[Any, ...], float | None]]:
    """In the columns' own units. A ratio is a category's frequency over the previous one's."""
    label = params.classes[place]
    for (name, bounds), mean, variance in zip(
        params.numeric.items(), means, variances, strict=True
    ):
        yield ("mean", label, name), _finite(bounds.min + mean * bounds.width)
        yield ("variance", label, name), _finite(variance * bounds.width**2)
    later = ((name, c) for name, categories in params.nominal.items() for c in categories[1:])
    for (name, category), ratio in zip(later, ratios, strict=True):
        yield ("ratio", label, name, category), _finite(ratio) or None


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
