"""The published protocol gives away what it declares, and nothing else that the audit can find."""

from pathlib import Path

import numpy as np
import pytest

import whosaw
from whosaw.scenario.file import load_scenario
from whosaw_protocols.recommenders import _slope_one_published as published
from whosaw_protocols.recommenders import slope_one_published as protocol
from whosaw_protocols.recommenders._slope_one_attack import profile

SCENARIOS = Path(__file__).parents[2] / "scenarios"
SMALL = SCENARIOS / "slope-one-published.toml"
DECLARED = {disclosure.name for disclosure in protocol.disclosures}


def test_accepting_every_disclosure_leaves_nothing_to_find():
    audit = whosaw.audit(SMALL, accept=sorted(DECLARED), effort=0.1, workers=1)
    assert {observer.verdict for observer in audit.observers} == {"nothing-found"}


@pytest.mark.parametrize(
    ("refused", "message"), [("user-statistics", "Statistics"), ("deviations", "Opening")]
)
def test_a_disclosure_that_is_not_accepted_is_found(refused, message):
    accepted = sorted(DECLARED - {refused})
    audit = whosaw.audit(SMALL, accept=accepted, observers=["bob"], effort=0.3, workers=1)
    assert message in {finding.message for finding in audit.findings}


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
    run = whosaw.run(
        protocol, tables, params=params | {"key_bits": 512, "insecure_small_keys": True}
    )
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
