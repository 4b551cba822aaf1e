"""The published protocols give away what they declare, and nothing else that the audit can find."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import whosaw
from whosaw.scenario.file import ScenarioFile, load_scenario
from whosaw_protocols.recommenders import _slope_one_published as published
from whosaw_protocols.recommenders import slope_one_published as protocol
from whosaw_protocols.recommenders._slope_one_attack import profile

SCENARIOS = Path(__file__).parents[2] / "scenarios"
SMALL_KEYS = {"key_bits": 512, "insecure_small_keys": True}


@cache
def small(method, scheme):
    changes = {"params": {"scheme": scheme}}
    scenario = ScenarioFile(SCENARIOS / f"{method}-published.toml", changes).load()
    return whosaw.run(scenario, seed=1), {disclosure.name for disclosure in scenario.unaccepted()}


@pytest.mark.parametrize(
    ("method", "scheme", "observer"),
    [
        ("slope-one", "plain", "bob"),
        ("pearson", "ultimate", "alice"),
    ],
)
def test_accepting_every_disclosure_leaves_nothing_to_find(method, scheme, observer):
    run, declared = small(method, scheme)
    audit = whosaw.audit(run, accept=sorted(declared), observers=[observer], effort=0.5, workers=1)
    assert audit.verdict == "nothing-found"


@pytest.mark.parametrize(
    ("method", "scheme", "refused", "observer", "message"),
    [
        ("slope-one", "plain", "user-statistics", "bob", "Statistics"),
        ("slope-one", "plain", "deviations", "bob", "Opening"),
        ("slope-one", "plain", "partial-sums", "bob", "Sums"),
        ("slope-one", "plain", "numerators-and-denominators", "alice", "Sums"),
        ("slope-one", "ultimate", "overlaps", "bob", "common"),
        ("slope-one", "ultimate", "rating-counts", "bob", "Terms"),
        ("pearson", "plain", "similarities", "bob", "Opening"),
        ("pearson", "plain", "numerators-and-denominators", "alice", "Sums"),
    ],
)
def test_a_disclosure_that_is_not_accepted_is_found(method, scheme, refused, observer, message):
    run, declared = small(method, scheme)
    assert refused in declared
    accept = sorted(declared - {refused})
    audit = whosaw.audit(run, accept=accept, observers=[observer], workers=1)
    assert message in {finding.message for finding in audit.findings}


def test_the_statistics_of_a_user_with_one_rating_are_that_rating():
    tables = {"a": [(1, 1, 4), (2, 1, 2), (2, 2, 3), (3, 2, 1)], "b": []}
    params = {"users": [1, 2, 3], "items": [1, 2], "queries": [], "theta": 0}
    world = whosaw.run(protocol, tables, params=params | SMALL_KEYS).world
    [statistics] = (d for d in protocol.disclosures if d.name == "user-statistics")
    counts, sums, _ = statistics.function(world, "b")
    assert (1 + sums[counts == 1] / 100).tolist() == [4, 1]
    assert protocol.measures["lone_votes"](world) == 2


def test_the_attack_recovers_a_profile_from_a_recorded_view():
    generator, users, items = np.random.default_rng(1), range(30), range(24)
    tables = {
        shop: [
            (u, j, generator.integers(1, 6))
            for u in users
            for j in items
            if generator.random() < 0.3
        ]
        for shop in "ab"
    }
    params = {"users": users, "items": items, "queries": [[0, j] for j in items], "theta": 0}
    run = whosaw.run(protocol, tables, params=params | SMALL_KEYS)
    [result] = whosaw.audit(run, observers=["b"], effort=0.05, workers=1)["b"].reconstructions
    held = sum(user == 0 for user, _, _ in tables["a"])
    assert held > 3
    assert (result.about, result.recovered, result.wrong, result.from_outputs) == ("a", held, 0, 0)


def test_300_queries_give_away_a_movielens_profile(data):
    world = load_scenario(SCENARIOS / "slope-one-published-probing.toml").world
    votes, asked = published.votes_in(world), published.queries(world.params)
    held = published.held_by(world, "bob", votes)
    sums = published.prediction_sums(held, votes["alice"], asked)
    guesses = profile(held.num[asked.item], held.card[asked.item], sums.T, 400)
    truth = {j - 1: (r - 1) * 100 for u, j, r in world.inputs["alice"].triples() if u == 1}
    assert len(guesses.items() & truth.items()) > 0.85 * max(len(truth), len(guesses), 100)
