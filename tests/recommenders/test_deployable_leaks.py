"""Quick audits. benchmarks/recommenders_audits.py has every observer of both protocols."""

from pathlib import Path

import pytest

import whosaw
from whosaw.testing import simulate

SCENARIOS = Path(__file__).parents[2] / "scenarios"
QUICK = {"effort": 0.1, "workers": 1}


def test_the_protocol_is_clean_and_its_predictions_still_give_ratings_away():
    [report] = whosaw.audit(
        SCENARIOS / "slope-one-decoy.toml", observers=["alice"], **QUICK
    ).observers
    assert report.verdict == "nothing-found"
    assert report.effort.twins
    [score] = report.reconstructions
    assert (score.recovered, score.held, score.wrong, score.from_outputs) == (3, 3, 0, 3)


def test_the_shared_users_are_a_leak_unless_accepted():
    params = {"users": "shared", "items": [1], "queries": []}
    result = whosaw.audit("slope-one", params=params, observers=["shop2"], **QUICK)
    assert result.verdict == "leak"


@pytest.mark.parametrize("name", ["slope-one", "pearson"])
def test_traffic_shows_neither_the_ratings_nor_which_asked_users_are_shared(name):
    def traffic(ann, bob):
        params = {"users": "shared", "items": list("ABC"), "queries": [[1, "A"], [2, "B"]]}
        run = simulate(name, {"ann": ann, "bob": bob}, params=params)
        return run.rounds, run.bytes

    full = [(user, item, 1 + user * ord(item) % 5) for user in (1, 2) for item in "ABC"]
    assert traffic(full, full) == traffic([(1, "A", 1), (7, "B", 5)], [(1, "C", 1), (8, "A", 2)])
