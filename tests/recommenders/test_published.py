"""An encrypted run equals `ideal`, and `ideal` equals the method worked out by its definition."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import whosaw
from paillier.tools import simulate
from recommenders import definitions
from whosaw import BadInput, World
from whosaw.scenario.file import ScenarioFile
from whosaw_protocols.recommenders import _pearson_published, _products, _slope_one_published
from whosaw_protocols.recommenders import pearson_published as pearson
from whosaw_protocols.recommenders import slope_one_published as slope_one
from whosaw_protocols.recommenders._arithmetic import exact_product
from whosaw_protocols.recommenders._preprocessing import filled_in

MOVIELENS = Path(__file__).parents[2] / "scenarios" / "pearson-published-movielens.toml"
SHOPS = {"a": "shop", "b": "shop"}
SMALL_KEYS = {"key_bits": 512, "insecure_small_keys": True}
DEFINITIONS = {slope_one: (definitions.slope_one, 1e-9), pearson: (definitions.pearson, 1e-5)}

either_method = pytest.mark.parametrize("protocol", DEFINITIONS, ids=lambda protocol: protocol.name)
either_scheme = pytest.mark.parametrize("scheme", ["plain", "ultimate"])


def world_of(protocol, a, b, **params):
    world = World(roles=SHOPS, inputs={"a": a, "b": b}, params=SMALL_KEYS | params)
    return protocol.check_world(world)


def movielens(protocol, **changes):
    return ScenarioFile(MOVIELENS, {"protocol": protocol.name, **changes}).load()


def assert_ideal_is_the_definition(protocol, world):
    (definition, precision), expected = DEFINITIONS[protocol], protocol.expected(world)
    assert expected.pop(world.params.asker) == pytest.approx([*definition(world)], abs=precision)
    assert list(expected.values()) == [None]


@st.composite
def worlds(draw, protocol):
    users = ["ann", "bob", 3, 4, 5][: draw(st.integers(1, 5))]
    items = list(range(10, 10 + draw(st.integers(1, 6))))
    (low, high), step = draw(st.sampled_from([((1, 5), 1), ((0.5, 5), 0.5), ((-10, 10), 0.25)]))
    cell = st.tuples(st.sampled_from(users), st.sampled_from(items))
    rating = st.sampled_from([low, low + step, high - step, high])
    table = st.dictionaries(
        cell, rating, min_size=draw(st.integers(0, len(users) * len(items) // 2))
    )
    tables = [[(*at, rating) for at, rating in draw(table).items()] for _ in SHOPS]
    return world_of(
        protocol,
        *tables,
        users=users,
        items=items,
        queries=draw(st.lists(cell, max_size=6)),
        scale=(low, high),
        step=step,
        asker=draw(st.sampled_from("ab")),
        scheme=draw(st.sampled_from(["plain", "ultimate"])),
        theta=draw(st.sampled_from([0, 20, 100])),
        default_vote=draw(st.sampled_from(["row", "column", "overall"])),
    )


@either_method
@given(st.data())
@settings(max_examples=60)
def test_ideal_is_the_definition(protocol, drawn):
    assert_ideal_is_the_definition(protocol, drawn.draw(worlds(protocol)))


@either_method
@either_scheme
def test_ideal_is_the_definition_on_movielens(protocol, scheme, data):
    changes = {"params": {"scheme": scheme}, "deal": {"density": 30, "test": {"first": 20}}}
    assert_ideal_is_the_definition(protocol, movielens(protocol, **changes).world)


@either_method
@given(st.data(), st.booleans())
@settings(max_examples=30)
def test_a_run_equals_ideal(protocol, drawn, stand_in):
    world = drawn.draw(worlds(protocol))
    assert simulate(protocol, world, stand_in=stand_in)[0] == protocol.expected(world)


@either_method
@either_scheme
def test_a_run_equals_ideal_on_a_corner_of_movielens(protocol, scheme, data):
    corner = {"users": {"to": 20}, "items": {"to": 40}, "scheme": scheme, **SMALL_KEYS}
    world = movielens(protocol, params=corner, deal={"unknown": "skip"}).world
    assert len(world.params.queries) > 5
    assert simulate(protocol, world)[0] == protocol.expected(world)


@either_method
@pytest.mark.parametrize("ratings", [(1, 5), (5, 1), (5, 5)])
@pytest.mark.parametrize("step", [1, 0.0004])
def test_full_tables_at_the_ends_of_the_scale_fit_in_chunks(protocol, ratings, step, monkeypatch):
    monkeypatch.setattr(_products, "_VALUES_A_MESSAGE", 100)
    monkeypatch.setattr(_slope_one_published, "_ITEMS_A_BATCH", 2)
    monkeypatch.setattr(_pearson_published, "_QUERIES_A_BATCH", 2)
    users, items = list(range(11)), list(range(70 if protocol is pearson else 11))
    table = [(u, j, ratings[j % 2]) for u in users for j in items]
    asked = [[u, u] for u in users]
    world = world_of(
        protocol, table, table, users=users, items=items, queries=asked, step=step, asker="b"
    )
    assert simulate(protocol, world, stand_in=True)[0] == protocol.expected(world)
    assert_ideal_is_the_definition(protocol, world)


@given(st.data(), st.sampled_from([2**4, 2**11, 2**13, 2**25, 2**27, 2**61]))
def test_products_are_exact_at_every_size(drawn, bound):
    entries = st.integers(bound - 9, bound) | st.integers(-bound, bound)
    left, right = (drawn.draw(arrays(np.int64, (3, 3), elements=entries)) for _ in range(2))
    assert exact_product(left, right).tolist() == (left.astype(object) @ right).tolist()


def pearson_of(a, b, user, item):
    params = {"users": [1, 2, 3], "items": [1, 2, 3, 4, 5], "queries": [[user, item]], "theta": 0}
    return whosaw.run(pearson, [a, b], params=SMALL_KEYS | params).outputs["shop1"]


def test_a_constant_profile_is_similar_to_nobody():
    varied, constant = [(1, 1, 5), (1, 2, 2)], [(2, 1, 3), (2, 2, 3), (2, 3, 3)]
    assert pearson_of(varied, constant, 1, 3) == [3.5]
    assert pearson_of([*varied, (1, 4, 5)], constant, 2, 4) == [3]
    assert pearson_of([*varied, (3, 1, 5)], [*constant, (3, 3, 1)], 1, 3) == [1.5]


def test_a_similarity_of_exactly_0_makes_no_neighbour():
    """The first user's mean is 4/3, and any rounding of it would tip the dot product off 0."""
    a = [(1, 1, 1), (1, 2, 2), (1, 3, 1)]
    for others in ([4, 4, 4, 1, 2], [2, 2, 2, 5, 4]):
        b = [(2, item, rating) for item, rating in enumerate(others, 1)]
        assert pearson_of(a, b, 1, 4) == [4 / 3]


@pytest.mark.parametrize(("scheme", "expected"), [("plain", 13 / 3), ("ultimate", 4)])
def test_only_the_plain_scheme_counts_an_overlap_twice(scheme, expected):
    a, b = [(1, "A", 5), (1, "B", 3), (3, "B", 3)], [(1, "A", 5), (2, "A", 2), (2, "B", 2)]
    params = {"users": [1, 2, 3], "items": ["A", "B"], "queries": [[3, "A"]], "theta": 0}
    run = whosaw.run(slope_one, [a, b], params=SMALL_KEYS | params | {"scheme": scheme})
    assert run.outputs["shop1"] == [expected]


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
    base, counts, ever = (
        world_of(slope_one, table, [], default_vote=default_vote, **params),
        set(),
        0,
    )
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
        ({"scheme": "best"}, "scheme"),
        ({"users": []}, "user"),
    ],
)
@either_method
def test_bad_parameters_are_refused(protocol, change, words):
    params = {"users": [1], "items": [1, 2], "queries": [[1, 2]]} | change
    with pytest.raises(BadInput, match=words):
        whosaw.run(protocol, {"a": [], "b": []}, params=params)


def test_the_thesis_tables_load_and_their_first_row_reproduces(data):
    file = MOVIELENS.with_name("recommender-tables.toml")
    [table] = whosaw.sweep(file, only=["table-3.1-whole"], trials=1, workers=1).tables.values()
    assert table.mean == pytest.approx(table.beside["thesis"], abs=0.5)


@pytest.mark.parametrize(("protocol", "reported"), [(pearson, 0.7443), (slope_one, 0.7400)])
def test_the_ultimate_schemes_have_the_thesis_error_at_density_60(protocol, reported, data):
    scenario = movielens(protocol, params={"scheme": "ultimate"}, deal={"test": {"first": 10_000}})
    errors = np.subtract(protocol.expected(scenario.world)["alice"], scenario.answers)
    assert np.abs(errors).mean() == pytest.approx(reported, abs=0.015)
