"""The deployable protocol, against scikit-learn and against its own specification."""

import msgspec
import numpy as np
import pandas as pd
import pytest

import whosaw
from association.tools import received_by
from classifiers.tools import (
    COLUMNS,
    PARAMS,
    SCENARIOS,
    assert_agrees,
    frame_of,
    log_likelihoods,
    made_up,
    run,
)
from whosaw.scenario.file import ScenarioFile
from whosaw.testing import assert_matches_ideal, assert_no_leak, assert_order_independent
from whosaw_protocols.classifiers import _pooled
from whosaw_protocols.classifiers._job import ClassifierParams, TrainingRows

NUMBER = {"x": {"min": 0, "max": 5}}


def labels(sites, queries, columns, classes):
    result = run("naive-bayes", sites, queries, {"columns": columns, "classes": classes})
    assert result.outputs == result.ideal
    return result.outputs["querier"]


@pytest.mark.parametrize(("count", "dealer"), [(2, False), (20, True)])
def test_agrees_with_scikit_learn_on_awkward_tables(count, dealer, monkeypatch):
    """A site lacks a class, a column is constant, scales differ by 2e6, and cells are missing."""
    monkeypatch.setattr(_pooled, "_CELLS_A_BATCH", 30_000)
    sites = [made_up(60, seed) for seed in range(count)]
    sites[0] = sites[0][sites[0]["class"] != "a"]
    queries = made_up(1000, 99).drop(columns="class")
    queries.loc[::2, "constant"] = 0.3
    roles = {f"site{n + 1}": "site" for n in range(count)} | {"dee": "dealer"} if dealer else None
    result = run("naive-bayes", sites, queries, roles=roles)
    assert result.outputs == result.ideal
    oracle = log_likelihoods(pd.concat(sites), queries, PARAMS)
    assert_agrees(result.outputs["querier"], oracle, PARAMS["classes"])
    assert set(result.outputs["querier"]) == {"a", "b", "c"}


@pytest.mark.parametrize("name", ["adult", "published-breast-cancer", "published-spectf"])
def test_agrees_with_scikit_learn_on_public_data(data, name):
    given = ScenarioFile(SCENARIOS / f"naive-bayes-{name}.toml").load(deal={"incomplete": "keep"})
    world = given.world
    params = {key: msgspec.to_builtins(getattr(world.params, key)) for key in PARAMS}
    sites, queries = [world.inputs[s] for s in world.parties("site")], world.inputs["querier"]
    result = run("naive-bayes", sites, queries, params)
    oracle = log_likelihoods(pd.concat(map(frame_of, sites)), frame_of(queries), params)
    assert_agrees(result.outputs["querier"], oracle, params["classes"])


def test_an_unseen_category_is_smoothed():
    sites = [[("r", "yes"), ("r", "yes")], [("g", "yes"), ("g", "no")]]
    assert labels(sites, [["b"]], {"c": ["r", "g", "b"]}, ["no", "yes"]) == ["yes"]
    params = ClassifierParams(columns={"c": ["r", "g", "b"]}, classes=["no", "yes"])
    rows = TrainingRows(params).check([*sites[0], *sites[1]])
    model = _pooled.fit(_pooled.tally(rows, params), params)
    no, yes = np.exp((model.prior[:, 0] + model.flags[:, 2]).astype(float))
    assert yes / (yes + no) == pytest.approx(2 / 3, abs=1e-5)


def test_zero_variance_is_floored_and_a_class_without_rows_never_wins():
    sites = [[(1, "a"), (1, "a")], [(2, "b"), (4, "b")]]
    assert labels(sites, [[1], [3], [1.001]], NUMBER, ["none", "a", "b"]) == ["a", "b", "b"]
    assert labels([sites[0], []], [[5]], NUMBER, ["none", "a"]) == ["a"]


def test_a_class_with_no_number_in_a_column_is_uniform_there():
    sites = [[(None, "a"), (None, "a")], [(2, "b"), (3, "b")]]
    density = np.exp(-((np.array([1.6, 1.7]) - 2.5) ** 2) / 0.5) / np.sqrt(0.5 * np.pi)
    assert density[0] < 1 / 5 < density[1]
    assert labels(sites, [[1.6], [1.7]], NUMBER, ["a", "b"]) == ["a", "b"]


def test_one_class_equal_bounds_and_no_queries():
    columns = {"x": {"min": 3, "max": 3}}
    assert labels([[(3, "a")], []], [[3]], columns, ["a"]) == ["a"]
    assert labels([[(3, "a")], [(3, "b")]], [], columns, ["a", "b"]) == []


def test_traffic_does_not_depend_on_the_sites_rows():
    small, large = (
        run("naive-bayes", [made_up(rows, 1), made_up(rows, 2)], made_up(1, 3))
        for rows in (1, 5000)
    )
    assert (small.bytes, small.rounds) == (large.bytes, large.rounds)


def test_matches_its_ideal_on_generated_worlds():
    assert_matches_ideal("naive-bayes", examples=20)
    assert_order_independent("naive-bayes", examples=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": "tiny"}, "must not be among"),
        ({"classes": []}, "classes"),
        ({"classes": ["a", "b", "c", "a"]}, "twice"),
        ({"columns": COLUMNS | {"tiny": {"min": 1, "max": 0}}}, "must not exceed"),
        ({"columns": COLUMNS | {"tiny": {"min": 0, "max": float("inf")}}}, "within"),
        ({"columns": COLUMNS | {"colour": []}}, "colour"),
        ({"columns": COLUMNS | {"grade": list(range(700_000))}}, "an id"),
    ],
)
def test_bad_parameters_are_named(change, cause):
    with pytest.raises(whosaw.BadInput, match=cause):
        run("naive-bayes", [made_up(9, 1)] * 2, made_up(1, 2), PARAMS | change)


def test_the_master_and_a_site_learn_nothing():
    assert_no_leak("naive-bayes", observers=[["master", "site1"]], effort=0.1, workers=1)


@pytest.mark.parametrize("roles", [{}, {"dee": "dealer"}])
@pytest.mark.parametrize(("grades", "queries"), [(200, 1), (5, 1500)])
def test_the_traffic_is_estimated_closely(roles, grades, queries):
    params = PARAMS | {"columns": COLUMNS | {"grade": list(range(grades))}}
    done = run("naive-bayes", [made_up(20, 0)] * 2, made_up(queries, 1), params, roles=roles)
    for party in ("master", "querier"):
        assert (
            0.55
            < done.protocol.estimate(done.world, party).received / received_by(done, party)
            < 1.1
        )
