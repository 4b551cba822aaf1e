"""The encrypted run equals `ideal`, and `ideal` equals Slope One worked out from its definition."""

import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whosaw
from paillier.tools import simulate
from whosaw import BadInput, World
from whosaw.scenario.file import load_scenario
from whosaw_protocols.recommenders import _products, _slope_one_published
from whosaw_protocols.recommenders import slope_one_published as protocol
from whosaw_protocols.recommenders._preprocessing import filled_in

SCENARIOS = Path(__file__).parents[2] / "scenarios"
SHOPS = {"a": "shop", "b": "shop"}
SMALL_KEYS = {"key_bits": 512, "insecure_small_keys": True}


def world_of(a, b, **params):
    world = World(roles=SHOPS, inputs={"a": a, "b": b}, params=SMALL_KEYS | params)
    return protocol.check_world(world)


@st.composite
def worlds(draw):
    users = ["ann", "bob", 3][: draw(st.integers(1, 3))]
    items = list(range(10, 10 + draw(st.integers(1, 6))))
    (low, high), step = draw(st.sampled_from([((1, 5), 1), ((0.5, 5), 0.5), ((-10, 10), 0.25)]))
    cell = st.tuples(st.sampled_from(users), st.sampled_from(items))
    table = st.dictionaries(cell, st.sampled_from([low, low + step, high - step, high]))
    tables = [[(*at, rating) for at, rating in draw(table).items()] for _ in SHOPS]
    return world_of(
        *tables,
        users=users,
        items=items,
        queries=draw(st.lists(cell, max_size=6)),
        scale=(low, high),
        step=step,
        asker=draw(st.sampled_from("ab")),
        theta=draw(st.sampled_from([0, 20, 100])),
        default_vote=draw(st.sampled_from(["row", "column", "overall"])),
    )


def by_definition(world):
    """In floats, one rating at a time, from the two shops' votes taken as one list."""
    params, profiles = world.params, defaultdict(list)
    for shop, votes in filled_in(world.with_inputs({})).items():
        for user, item, rating in world.inputs[shop].triples():
            profiles[user].append((item, rating))
        for u, j in np.argwhere(votes.rated > world.inputs[shop].rated()):  # the default votes
            rating = params.scale[0] + votes.ticks[u, j] / 100 * params.step
            profiles[params.users[u]].append((params.items[j], float(rating)))
    predictions = []
    for user, target in params.queries:
        differences = defaultdict(list)
        for profile in profiles.values():
            of_target = [rating for item, rating in profile if item == target]
            for theirs, (item, rating) in itertools.product(of_target, profile):
                differences[item].append(theirs - rating)
        own = profiles.get(user, [])
        guesses = [r + d for item, r in own if item != target for d in differences[item]]
        predictions.append(np.mean(guesses or [r for _, r in own] or params.scale))
    return predictions


@given(worlds())
@settings(max_examples=60)
def test_ideal_is_slope_one(world):
    expected = protocol.expected(world)
    assert expected.pop(world.params.asker) == pytest.approx(by_definition(world), abs=1e-9)
    assert list(expected.values()) == [None]


def test_ideal_is_slope_one_on_movielens(data):
    scenario = load_scenario(SCENARIOS / "slope-one-movielens.toml")
    predictions = protocol.expected(scenario.world)["alice"]
    assert predictions == pytest.approx(by_definition(scenario.world), abs=1e-9)
    assert 0.6 < np.abs(np.subtract(predictions, scenario.answers)).mean() < 0.9


@given(worlds(), st.booleans())
@settings(max_examples=50)
def test_a_run_equals_ideal(world, stand_in):
    assert simulate(protocol, world, stand_in=stand_in)[0] == protocol.expected(world)


@pytest.mark.parametrize("ratings", [(1, 5), (5, 1), (5, 5)])
def test_full_tables_at_the_ends_of_the_scale_fit_in_several_chunks(ratings, monkeypatch):
    monkeypatch.setattr(_products, "_VALUES_A_MESSAGE", 20)
    monkeypatch.setattr(_slope_one_published, "_ITEMS_A_BATCH", 2)
    users, items = list(range(5)), list(range(9))
    table = [(u, j, ratings[j > 0]) for u in users for j in items]
    world = world_of(table, table, users=users, items=items, queries=[[j % 5, j] for j in items])
    assert simulate(protocol, world)[0] == protocol.expected(world)


def test_the_textbook_example_with_default_keys():
    params = {"users": [1, 2], "items": ["A", "B", "C"], "queries": [[2, "A"]], "theta": 0}
    tables = {"a": [(1, "A", 4.5), (2, "B", 2)], "b": [(1, "B", 3), (2, "C", 5)]}
    run = whosaw.run("slope-one-published", tables, params=params | {"step": 0.5}, seed=1)
    assert run.outputs == {"a": [3.5], "b": None}


@pytest.mark.parametrize(
    ("default_vote", "expected"),
    [
        ("row", [[0, 100, 50], [400, 400, 400], [167, 167, 167]]),
        ("column", [[0, 100, 167], [400, 100, 167], [200, 100, 167]]),
        ("overall", [[0, 100, 167], [400, 167, 167], [167, 167, 167]]),
    ],
)
def test_default_votes_are_means_and_number_up_to_theta_percent(default_vote, expected):
    table = [(1, 1, 1), (1, 2, 2), (2, 1, 5)]
    params = {"users": [1, 2, 3], "items": [1, 2, 3], "queries": [], "theta": 100}
    base, counts, ever = world_of(table, [], default_vote=default_vote, **params), set(), 0
    for seed in range(60):
        world = World(
            roles=SHOPS, inputs=base.inputs, params=base.params, coin_seeds={"a": b"%d" % seed}
        )
        votes = filled_in(world)["a"]
        assert np.array_equal(votes.ticks, votes.rated * expected)
        counts.add(votes.rated.sum() - 3)
        ever |= votes.rated
    assert counts == {0, 1, 2, 3}
    assert ever.all()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"queries": [[1, 1], [1, 9]]}, "query 2: .*item"),
        ({"asker": "c"}, "asker must be 'a' or 'b'"),
        ({"theta": 101}, "percentage"),
        ({"key_bits": 1024}, "insecure_small_keys"),
        ({"items": list(range(20_001))}, "over the limit"),
        ({"step": 1e-6}, "different ratings"),
        ({"users": []}, "user"),
    ],
)
def test_bad_parameters_are_refused(change, words):
    params = {"users": [1], "items": [1, 2], "queries": [[1, 2]]} | change
    with pytest.raises(BadInput, match=words):
        whosaw.run(protocol, {"a": [], "b": []}, params=params)
