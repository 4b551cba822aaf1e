import csv
import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whosaw
from recommenders import textbook
from whosaw.cli import main
from whosaw.testing import assert_matches_ideal, assert_order_independent, simulate
from whosaw_protocols import recommenders
from whosaw_protocols.recommenders import _neighbours, _union

SCENARIOS = Path(__file__).parents[2] / "scenarios"
PROTOCOLS = {"slope-one": recommenders.slope_one, "pearson": recommenders.pearson}
DEALER = {"ann": "shop", "bob": "shop", "dee": "dealer"}
ROUNDING = 1 / 2 + 1 / 8  # of the precision

both = pytest.mark.parametrize("name", PROTOCOLS)


def shops(users, items, *, seed=0, density=0.4, values=(1, 2, 3, 4, 5)):
    """Random ratings, on which the shops often disagree, and their catalogues."""
    rng = np.random.default_rng(seed)
    cells = list(itertools.product(range(users), range(items)))
    held = {
        shop: [(*cell, float(rng.choice(values))) for cell in cells if rng.random() < density]
        for shop in ("ann", "bob")
    }
    return held, {"users": list(range(users)), "items": list(range(items))}, cells


def ideal(name, held, params):
    roles = dict.fromkeys(held, "shop")
    world = PROTOCOLS[name].check_world(whosaw.World(roles=roles, inputs=held, params=params))
    return PROTOCOLS[name].expected(world)


def answers(name, held, params, *, real=False, roles=None):
    """The first shop's output, once it is seen to equal the plaintext computation."""
    outputs = simulate(name, held, params=params, roles=roles, real=real).outputs
    assert outputs == dict.fromkeys(outputs) | ideal(name, held, params)
    return outputs["ann"]


@both
@pytest.mark.parametrize(
    "options",
    [
        {"queries": []},
        {"queries": [], "damping": 0.7, "scale": [-1, 1.5], "step": 0.5, "precision": 0.2},
        {"queries": [], "users": "shared", "asker": "bob"},
        {"top": {"n": 2, "users": []}},
        {"top": {"n": 1, "users": []}, "users": "shared", "damping": 2},
    ],
    ids=str,
)
def test_generated_worlds_match_the_plaintext(name, options):
    roles, params = {"ann": "shop", "bob": "shop"}, {"users": [1], "items": [1]} | options
    like = PROTOCOLS[name].check_world(
        whosaw.World(roles=roles, inputs={"ann": [], "bob": []}, params=params)
    )

    @settings(max_examples=8)
    @given(PROTOCOLS[name].world_strategy(like))
    def check(world):
        assert_matches_ideal(name, world)

    check()


@both
def test_the_schedule_changes_nothing(name):
    assert_order_independent(name, examples=2)


@both
@pytest.mark.parametrize("roles", [None, DEALER], ids=["transfers", "dealer"])
def test_real_primitives_give_the_plaintext(name, roles):
    held, params, cells = shops(9, 7, values=np.arange(1, 11) / 2)
    params |= {"scale": [0.5, 5], "step": 0.5, "damping": 0.1, "queries": cells[:40]}
    assert len(set(answers(name, held, params, real=True, roles=roles))) > 20


def test_shared_users_and_top_with_real_primitives():
    held, params, _ = shops(8, 6, density=0.25, seed=3)
    params |= {"users": "shared", "top": {"n": 3, "users": [0, 7, "nobody"]}}
    assert answers("slope-one", held, params, real=True)[2] == [0, 1, 2]


@both
@pytest.mark.parametrize(("users", "items"), [(9, 4), (4, 9)])
@pytest.mark.parametrize("top", [False, True])
def test_blocks_and_halved_products_change_nothing(name, users, items, top, monkeypatch):
    held, params, cells = shops(users, items, seed=1)
    asked = {"top": {"n": 2, "users": [*params["users"][::-1], 1]}}
    params |= asked if top else {"queries": cells[::-3]}
    whole = ideal(name, held, params)["ann"]
    monkeypatch.setattr(_union, "CELLS", 45 if top else 70)
    for constant, small in {"SHORTEST_HALF": 1, "TILE": 2 + top, "GROUP": 6}.items():
        monkeypatch.setattr(_neighbours, constant, small)
    assert answers(name, held, params) == whole
    assert answers(name, held, params, real=True, roles=DEALER) == whole


@both
def test_numbers_wider_than_a_word(name):
    held, params, cells = shops(4, 6, values=(0, 1, 5000, 9999, 10_000))
    params |= {"scale": [0, 10_000], "precision": 0.0001, "queries": cells[::2]}
    expected = textbook.predictions(name, *matrices(held, params), cells[::2], scale=(0, 10_000))
    found = answers(name, held, params, real=True, roles=DEALER)
    assert found == pytest.approx(expected, abs=ROUNDING * 0.0001)


def matrices(held, params):
    return [textbook.matrix(triples, params["users"], params["items"]) for triples in held.values()]


@both
@given(
    shape=st.tuples(st.integers(1, 7), st.integers(1, 7)),
    seed=st.integers(0, 2**32),
    density=st.sampled_from([0.1, 0.3, 0.9]),
    scale=st.sampled_from([(1, 5, 1), (0.5, 5, 0.5), (-10, 10, 2.5), (0, 1, 1)]),
    precision=st.sampled_from([0.01, 0.3, 1, 0.0001]),
    damping=st.sampled_from([0, 0.1, 20]),
)
def test_the_plaintext_is_the_textbook(name, shape, seed, density, scale, precision, damping):
    *scale, step = scale
    values = np.arange(scale[0], scale[1] + step, step)
    held, params, cells = shops(*shape, seed=seed, density=density, values=values)
    params |= {"scale": scale, "step": step, "precision": precision, "damping": damping}
    found = ideal(name, held, params | {"queries": cells})["ann"]
    own, theirs = matrices(held, params)
    expected = textbook.predictions(name, own, theirs, cells, scale=scale, damping=damping)
    assert found == pytest.approx(expected, abs=ROUNDING * precision)
    assert all(p in scale or round(p / precision, 6).is_integer() for p in found)


@both
def test_the_plaintext_is_the_textbook_on_movielens(name, data):
    scenario = whosaw.load_scenario(SCENARIOS / f"{name}-movielens.toml")
    params, tables = scenario.world.params, scenario.world.inputs.values()
    found = np.array(scenario.protocol.expected(scenario.world)["alice"])
    own, theirs = (table.dense(table.rating, np.nan) for table in tables)
    expected = textbook.predictions(name, own, theirs, np.array(params.queries) - 1)
    assert len(found) == 10_000
    assert abs(found - expected).max() <= ROUNDING * 0.01
    assert abs(found - scenario.answers).mean() < 0.76


@both
def test_top_is_the_best_predictions_not_rated_at_the_asker(name):
    held, params, cells = shops(6, 8, seed=2)
    scores = dict(zip(cells, ideal(name, held, params | {"queries": cells})["ann"], strict=True))
    seen = {(user, item) for user, item, _ in held["ann"]}
    ranked = [
        sorted((j for j in range(8) if (u, j) not in seen), key=lambda j, u=u: -scores[u, j])
        for u in (5, 0, 3)
    ]
    for n in (3, 100):
        found = answers(name, held, params | {"top": {"n": n, "users": [5, 0, 3]}})
        assert found == [best[:n] for best in ranked]
    assert any((5, j, 1.0 * r) in held["bob"] for j in ranked[0] for r in range(1, 6))


def test_the_slope_one_formula():
    held = {"ann": [(1, "A", 4.5), (2, "B", 2)], "bob": [(1, "B", 3), (2, "C", 5)]}
    params = {"users": [1, 2], "items": ["A", "B", "C"], "step": 0.5, "queries": [[2, "A"]]}
    assert answers("slope-one", held, params, real=True) == [3.5]


def test_a_constant_profile_is_nobodys_neighbour():
    held = {"ann": [(1, "A", 5), (1, "B", 2)], "bob": [(2, item, 3) for item in "ABC"]}
    params = {"users": [1, 2], "items": list("ABCD"), "queries": [[1, "C"], [2, "A"]]}
    assert answers("pearson", held, params, real=True) == [3.5, 3.0]


@both
@pytest.mark.parametrize("damping", [0, 1])
def test_no_evidence_says_nothing_of_the_other_shop(name, damping):
    params = {"users": [1, 2], "items": list("ABC"), "queries": [[1, "C"], [2, "C"], [2, "A"]]}
    for rating in (1, 5):
        held = {"ann": [(1, "A", 2)], "bob": [(1, "B", rating), (2, "A", rating)]}
        assert answers(name, held, params | {"damping": damping}) == [2.0, 3.0, 3.0]


def test_an_overlap_counts_once_and_the_askers_rating_decides():
    common = [(1, "A", 1), (2, "A", 1), (2, "B", 2), (3, "A", 1)]
    held = {"ann": [*common, (1, "B", 5)], "bob": [(1, "A", 1), (1, "B", 3)]}
    params = {"users": [1, 2, 3], "items": ["A", "B"], "queries": [[3, "B"]]}
    assert answers("slope-one", held, params) == [3.5]
    assert ideal("slope-one", held, params | {"asker": "bob"}) == {"ann": None, "bob": [2.5]}


@both
def test_shared_users_are_the_common_customers(name):
    held, params, cells = shops(6, 5, density=0.7)
    asked = {"queries": [(str(user), item) for user, item in cells]}
    expected = ideal(name, held, params | asked)["ann"]
    held["ann"] += [("kim", 0, 5), ("kim", 1, 2), ("lee", 0, 1), ("lee", 2, 5)]
    held["bob"] += [("max", 0, 1), ("max", 3, 5)]
    asked["queries"] += [("kim", 2), ("max", 1)]
    assert answers(name, held, params | asked | {"users": "shared"}) == [*expected, 3.5, 3.0]


def test_a_shared_user_may_be_written_as_a_float():
    held = {"ann": [("7.0", "a", 4), ("2.0", "b", 2)], "bob": [(7, "b", 3), (2, "c", 5)]}
    params = {"users": "shared", "items": ["a", "b", "c"], "queries": [[2, "a"], ["7.0", "c"]]}
    assert answers("slope-one", held, params) == [3.0, 5.0]
    params["queries"] = [["7.0", "a"]]
    assert answers("slope-one", held, params) == [4.0]


def test_the_cost_follows_the_fewer_of_the_users_and_items_asked_about():
    held, params, cells = shops(100, 100, density=0.1)
    one_user, one_item, everything = (
        simulate("slope-one", held, params=params | {"queries": queries}).bytes
        for queries in (cells[:5], cells[:500:100], cells[::101])
    )
    assert one_user == one_item < everything / 10


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"queries": None}, "either `queries` or `top`"),
        ({"top": {"users": [1]}}, "either `queries` or `top`"),
        ({"queries": None, "top": {"n": 0, "users": [1]}}, "at least 1"),
        ({"queries": None, "top": {"users": [9]}}, "user 9"),
        ({"queries": [[1, "A"], [1, "Z"]]}, "query 2: .*'Z'"),
        ({"users": "everyone"}, "everyone"),
        ({"users": list(range(6000)), "items": list(range(20_000))}, "over the limit"),
        ({"precision": 0}, "precision must be"),
        ({"precision": 10}, "precision must be"),
        ({"damping": -1}, "damping must be"),
        ({"damping": 1e-300}, "at most 9 decimals"),
        ({"damping": float("nan")}, "damping must be"),
        ({"items": [], "queries": []}, "`items` is empty"),
        ({"users": "shared", "queries": [[" ", "A"]]}, "query 1: an id is missing"),
        ({"asker": "cy"}, "asker must be"),
    ],
)
def test_bad_parameters_are_refused(change, cause):
    params = {"users": [1, 2], "items": ["A", "B"], "queries": [[1, "A"]]} | change
    with pytest.raises(whosaw.BadInput, match=cause):
        whosaw.run("pearson", {"ann": [], "bob": []}, params=params)


@both
def test_answers_are_saved_with_their_ids(name, tmp_path):
    file, saved = SCENARIOS / f"{name}.toml", tmp_path / "answers.csv"
    with pytest.raises(SystemExit, match="0"):
        main(["run", str(file), "--out", str(tmp_path / "run"), "--save", str(saved)])
    scenario = whosaw.load_scenario(file)
    params, output = scenario.world.params, scenario.protocol.expected(scenario.world)["alice"]
    header, *rows = csv.reader(saved.read_text().splitlines())
    if params.top:
        assert header == ["user", "rank", "item"]
        assert rows[:2] == [["ada", "1", output[0][0]], ["ada", "2", output[0][1]]]
        assert len(rows) == sum(map(len, output))
    else:
        assert header == ["user", "item", "prediction"]
        assert rows == [[*q, str(p)] for q, p in zip(params.queries, output, strict=True)]
