"""The paper's protocols: what they compute, and what they give away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

import whosaw
from classifiers.tools import COLUMNS, PARAMS, SCENARIOS, log_likelihoods, made_up, run
from whosaw.testing import Corrupt, assert_matches_ideal, assert_no_leak, simulate
from whosaw_protocols.classifiers import mapping_table

QUICK = PARAMS | {"key_bits": 2048}
SMALL = SCENARIOS / "naive-bayes-published.toml"
BOTH = ["naive-bayes-published", "nearest-neighbours-published"]


def test_table_1():
    assert mapping_table([20, 10, 40, 30]).tolist() == [
        [+1, +1, -1, -1],
        [-1, +1, -1, -1],
        [+1, +1, +1, +1],
        [+1, +1, -1, +1],
    ]


@pytest.mark.parametrize("padding", ["oaep", "textbook"])
def test_the_surest_sites_naive_bayes_decides(padding):
    sites, queries = [made_up(60, seed) for seed in range(3)], made_up(200, 9)
    sites[0] = sites[0][sites[0]["class"] != "a"]
    result = run("naive-bayes-published", sites, queries, QUICK | {"padding": padding})
    each = np.hstack([log_likelihoods(site, queries, PARAMS, smoothing=0) for site in sites])
    assert result.outputs == result.ideal
    assert result.outputs["querier"] == ["abc"[place % 3] for place in each.argmax(1)]


def test_the_site_with_the_nearest_row_votes():
    def points(frame):
        numbers = [frame["tiny"] / 1e-3, frame["huge"] / 2000]
        flags = [frame[name] == value for name in ("colour", "grade") for value in COLUMNS[name]]
        return np.column_stack([*numbers, *(flag / np.sqrt(2) for flag in flags)])

    sites, queries = [made_up(50, seed, gaps=0) for seed in range(3)], made_up(200, 9, gaps=0)
    found = [NearestNeighbors().fit(points(s)).kneighbors(points(queries), 3) for s in sites]
    expected = []
    for query, site in enumerate(np.argmin([distances[:, 0] for distances, _ in found], 0)):
        first, second, third = sites[site]["class"].iloc[found[site][1][query]]
        expected.append(second if second == third else first)
    result = run("nearest-neighbours-published", sites, queries, QUICK)
    assert result.outputs == result.ideal
    assert result.outputs["querier"] == expected


def test_a_gap_is_far_from_everything_and_an_empty_site_has_no_say():
    params = {"columns": {"x": {"min": 0, "max": 1}, "c": ["r", "g"]}, "classes": ["a", "b"]}
    sites = [[], [(None, None, "a")], [(0.9, "g", "b")]]
    result = run("nearest-neighbours-published", sites, [(0, None)], params | {"key_bits": 2048})
    assert result.outputs["querier"] == ["b"]


def test_zero_variance_and_a_category_that_no_site_has_seen():
    params = {"columns": {"x": {"min": 0, "max": 5}, "c": ["r", "g"]}, "classes": ["z", "a", "b"]}
    rows = [(1, "r", "a"), (1, "r", "a"), (2, "r", "b"), (4, "r", "b")]
    queries = [(1, "r"), (3, "r"), (3, "g")]
    result = run("naive-bayes-published", [rows] * 2, queries, params | {"key_bits": 2048})
    assert result.outputs["querier"] == ["a", "b", "a"]


@pytest.mark.parametrize("protocol", BOTH)
def test_matches_its_ideal_on_generated_worlds(protocol):
    assert_matches_ideal(protocol, examples=25)


def test_queries_that_do_not_fit_are_refused():
    stray = Corrupt(lambda fields: fields | {"places": fields["places"] + 9}, sender="querier")
    with pytest.raises(whosaw.RunFailed, match="queries from querier do not fit"):
        simulate(SMALL, faults=[stray], real=False)


def audited(observer, protocol=BOTH[0], **options):
    options.setdefault("params", QUICK)
    return whosaw.audit(protocol, observers=[observer], effort=0.15, **options)[observer].findings


@pytest.mark.parametrize("protocol", BOTH)
def test_every_site_sees_every_query(protocol):
    assert any((f.message, f.about) == ("Queries", ["querier"]) for f in audited("site1", protocol))


def test_the_master_sees_each_sites_results():
    assert any(f.message == "LocalResults" for f in audited("master", accept=["queries"]))


@pytest.mark.parametrize("padding", ["oaep", "textbook"])
def test_a_wiretap_reads_labels_under_textbook_rsa_alone(padding):
    params = QUICK | {"padding": padding}
    read = [f for f in audited("wiretap", params=params) if f.field.startswith("labels.cipher")]
    assert bool(read) == (padding == "textbook")


@pytest.mark.parametrize("protocol", BOTH)
def test_nothing_leaks_beyond_what_is_declared(protocol):
    accept = ["queries", "local-results"]
    assert_no_leak(protocol, observers=["master"], accept=accept, effort=0.1, workers=1)


def test_the_attack_recovers_means_and_variances_from_the_masters_files(tmp_path):
    sites = [made_up(150, seed) for seed in range(2)]
    run("naive-bayes-published", sites, made_up(600, 9), QUICK, out=tmp_path / "run")
    report = whosaw.audit(
        tmp_path / "run", observers=["master"], effort=0.1, reveal=True, workers=1
    )["master"]
    shipped = [s for s in report.reconstructions if s.attack == "fit_the_sites_models"]
    for score, site in zip(shipped, sites, strict=True):
        assert (score.wrong, score.from_outputs) == (0, 0)
        assert score.recovered >= 24
        for label, rows in pd.DataFrame(site).groupby("class"):
            for name in ("tiny", "huge"):
                mean, variance = (
                    score.guesses[str([f, label, name])] for f in ("mean", "variance")
                )
                assert mean == pytest.approx(rows[name].mean(), rel=1e-6)
                assert variance == pytest.approx(rows[name].var(ddof=0), rel=1e-6)
