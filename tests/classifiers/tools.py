"""Made-up tables, and scikit-learn's opinion of them."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import whosaw

SCENARIOS = Path(__file__).parents[2] / "scenarios"
COLUMNS = {
    "tiny": {"min": 0, "max": 1e-3},
    "huge": {"min": -1000, "max": 1000},
    "constant": {"min": 0, "max": 10},
    "colour": ["red", "green", "blue"],
    "grade": [1, 2, 3, 4],
}
PARAMS = {"columns": COLUMNS, "classes": ["a", "b", "c"]}


def made_up(rows, seed, gaps=0.1):
    random = np.random.default_rng(seed)
    kind = random.integers(3, size=rows)
    frame = pd.DataFrame(
        {
            "tiny": random.normal(4e-4 + 1e-4 * kind, 1e-4).clip(0, 1e-3),
            "huge": random.normal(-100.0 * kind, 100 + 50 * kind).clip(-1000, 1000),
            "constant": 7.0,
            "colour": np.array(COLUMNS["colour"])[(kind + random.binomial(2, 0.3, rows)) % 3],
            "grade": 1 + random.binomial(3, 0.2 + 0.3 * kind),
        }
    )
    frame = frame.mask(random.random(frame.shape) < gaps)
    return frame.assign(**{"class": np.array(PARAMS["classes"])[kind]})


def run(protocol, sites, queries, params=PARAMS, **options):
    inputs = {f"site{number}": rows for number, rows in enumerate(sites, 1)}
    return whosaw.run(protocol, inputs | {"querier": queries}, params=params, seed=0, **options)


def frame_of(table):
    return pd.DataFrame({name: table.values(name) for name in table.columns})


def log_likelihoods(train, queries, params, smoothing=1):
    """Queries by classes, in each column's own units: one scikit-learn model for each column."""
    with np.errstate(divide="ignore"):
        sizes = np.array([(train["class"] == label).sum() for label in params["classes"]])
        total = np.tile(np.log(sizes / len(train)), (len(queries), 1))
        for name, column in params["columns"].items():
            known, asked = train[train[name].notna()], queries[name].notna().to_numpy()
            if isinstance(column, dict):
                model = GaussianNB(var_smoothing=0).fit(known[[name]], known["class"])
                floor = 1e-9 * (column["max"] - column["min"]) ** 2
                spread = np.sqrt(np.maximum(model.var_.T, floor))
                logs = norm.logpdf(queries[[name]][asked].to_numpy(float), model.theta_.T, spread)
            else:
                model = CategoricalNB(alpha=smoothing, min_categories=len(column))
                model.fit([[column.index(cell)] for cell in known[name]], known["class"])
                places = [column.index(cell) for cell in queries[name][asked]]
                logs = model.feature_log_prob_[0][:, places].T
            total[np.ix_(asked, [params["classes"].index(c) for c in model.classes_])] += logs
    return total


def assert_agrees(labels, likelihoods, classes):
    """At least 99.9% of the labels are the oracle's, and the others are near ties."""
    chosen = likelihoods[np.arange(len(likelihoods)), [classes.index(label) for label in labels]]
    shortfall = likelihoods.max(1) - chosen
    assert (shortfall == 0).mean() >= 0.999
    assert shortfall.max() < 1e-3
