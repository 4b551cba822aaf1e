"""The deployable protocol's results, against exact counting and mlxtend."""

import math
from fractions import Fraction

import msgpack
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whosaw
from association.tools import (
    EXAMPLE,
    EXAMPLE_PARAMS,
    EXAMPLE_RESULT,
    as_sets,
    by_mlxtend,
    exact,
    mlxtend_frames,
)
from whosaw.testing import assert_matches_ideal, assert_order_independent
from whosaw_protocols.association import _bits, _deployable, _prices, association_rules
from whosaw_protocols.association._thresholds import next_fraction

either_search = pytest.mark.parametrize("prune", [False, True])


def mine(hands, support, confidence, *, items="abcde", private=False, dealer=False, **params):
    """Every owner must get the same, and it must be what `ideal` says."""
    inputs = {f"owner{at}": hand for at, hand in enumerate(hands)}
    thresholds = {"min_support": support, "min_confidence": confidence}
    if private:
        last = list(inputs)[-1]
        inputs[last], thresholds = {"baskets": hands[-1], **thresholds}, {"thresholds_from": last}
    params |= {"items": list(items), **thresholds}
    run = whosaw.run(
        association_rules, inputs, params=params, roles={"dee": "dealer"} if dealer else {}
    )
    assert run.outputs == run.ideal
    return run.outputs["owner0"]


def generated(seed, count, items="abcdefgh"):
    present = np.random.default_rng(seed).random((count, len(items))) < 0.5
    return [[item for item, has in zip(items, row, strict=True) if has] for row in present]


@either_search
@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("dealer", [False, True])
def test_the_worked_example(prune, private, dealer):
    options = {"items": EXAMPLE_PARAMS["items"], "prune": prune, "private": private}
    assert mine([EXAMPLE], 0.5, 1, dealer=dealer, **options) == EXAMPLE_RESULT


@either_search
@settings(max_examples=20)
@given(
    hands=st.lists(
        st.lists(st.lists(st.sampled_from("abcde"), max_size=6), max_size=9), min_size=1, max_size=3
    ),
    support=st.fractions(Fraction(1, 12), 1, max_denominator=12),
    confidence=st.fractions(0, 1, max_denominator=6),
    max_length=st.sampled_from([None, 1, 2, 3, 9]),
    flags=st.fixed_dictionaries(dict.fromkeys(["private", "dealer", "counts"], st.booleans())),
)
def test_against_exact_counting(prune, hands, support, confidence, max_length, flags):
    output = mine(hands, support, confidence, prune=prune, max_length=max_length, **flags)
    pooled = [basket for hand in hands for basket in hand]
    assert as_sets(output) == exact(pooled, support, confidence, max_length)


@either_search
def test_frames_equal_mlxtends(prune):
    baskets = generated(1, 200)
    output = mine(
        [baskets[:77], baskets[77:]], 0.1, 0.5, items="abcdefgh", prune=prune, counts=True
    )
    keys = ["itemsets"], ["antecedents", "consequents"]
    ours = output.to_frame("itemsets"), output.to_frame()
    for frame, theirs, key in zip(ours, mlxtend_frames(baskets, 0.1, 0.5), keys, strict=True):
        assert list(frame) == [name for name in theirs if name in frame]
        joined = frame.merge(theirs, on=key, suffixes=("", " there"))
        assert len(joined) == len(frame) == len(theirs) > 50
        for name in frame.columns.drop(key):
            assert np.allclose(joined[name], joined[f"{name} there"])


def test_frames_without_counts_or_without_rules():
    assert list(mine([[["a", "b"]]], 1, 1).to_frame()) == ["antecedents", "consequents"]
    assert list(mine([[["a"]]], 1, 1).to_frame("itemsets").itemsets) == [{"a"}]
    empty = mine([[["a"]]], 1, 1, counts=True).to_frame()
    assert empty.empty
    assert "lift" in empty


@either_search
@pytest.mark.parametrize("private", [False, True])
def test_counts_exactly_on_a_threshold(prune, private):
    """As floats, 0.07 · 100 is above 7, and 0.28 · 25 is above 7."""
    baskets = [["a", "b"]] * 7 + [["b"]] * 18 + [["c"]] * 6 + [[]] * 69
    itemsets, rules = as_sets(mine([baskets], 0.07, 0.28, prune=prune, private=private))
    assert itemsets == set(map(frozenset, ["a", "b", "ab"]))
    assert (frozenset("b"), frozenset("a")) in rules
    assert len(mine([baskets], 0.07, 0.280001, prune=prune, private=private)["rules"]) == 1
    assert len(mine([baskets], 0.070001, 0, prune=prune, private=private)["itemsets"]) == 1


def test_duplicates_in_a_basket_count_once():
    output = mine([[["a", "a", "b"], ["a"], ["b"]]], "1/3", 1, counts=True)
    assert [(e["items"], e["count"]) for e in output["itemsets"]] == [
        (["a"], 2),
        (["b"], 2),
        (["a", "b"], 1),
    ]


@either_search
@pytest.mark.parametrize("hands", [[[]], [[], []], [[[], []]], [[["a"], ["b"]], [], [["c"]]]])
def test_no_frequent_item_at_all(prune, hands):
    for private in (False, True):
        output = mine(hands, 0.5, 0.5, prune=prune, private=private, counts=True)
        assert output == {"itemsets": [], "rules": []}


def test_an_upload_in_many_parts(monkeypatch):
    monkeypatch.setattr(_bits, "_PART", 12)
    baskets = generated(2, 70)
    output = mine([baskets[:33], [], baskets[33:]], 0.2, 0.5, items="hgfedcbaz", prune=True)
    assert as_sets(output) == exact(baskets, 0.2, 0.5)


@pytest.mark.parametrize("options", [{"prune": True}, {"max_length": 2}])
@pytest.mark.parametrize("sizes", [(70, 90), (70, 9, 0)])
def test_owners_with_many_baskets_count_their_own_pairs(monkeypatch, options, sizes):
    monkeypatch.setattr(_prices, "_BASKETS_AN_ITEM", 5)
    monkeypatch.setattr(_bits, "_WORDS_AT_ONCE", 1)
    hands = [generated(size, size) for size in sizes]
    output = mine(hands, 0.1, 0.5, items="hgfedcbaz", counts=True, **options)
    pooled = [basket for hand in hands for basket in hand]
    assert as_sets(output) == exact(pooled, 0.1, 0.5, options.get("max_length"))


def test_counting_ahead_saves_traffic_and_changes_no_result(monkeypatch):
    hands = [np.random.default_rng(0).random((2000, 8)) < 0.4]
    params = {"items": list(range(8)), "min_support": 0.05, "min_confidence": 1, "prune": True}
    ahead = whosaw.run(association_rules, hands, params=params)
    monkeypatch.setattr(_deployable, "counted_ahead", lambda *_: [])
    stepwise = whosaw.run(association_rules, hands, params=params)
    assert ahead.outputs == stepwise.outputs == ahead.ideal
    assert ahead.bytes < 0.7 * stepwise.bytes


def test_baskets_from_data_frames():
    pairs = pd.DataFrame({"order": [1, 1, 2], "item": ["a", "b", "a"]})
    table = pd.DataFrame({"b": [True, False], "a": [True, True]})
    assert as_sets(mine([pairs, table], 0.5, 1)) == exact(["ab", "a", "ab", "a"], 0.5, 1)


@given(st.fractions(0, 1), st.integers(1, 40))
def test_a_long_confidence_is_shortened_without_changing_any_test(value, most):
    least = min(Fraction(math.ceil(value * below), below) for below in range(1, most + 1))
    assert next_fraction(value, most) == least


@either_search
def test_stand_ins_and_schedules(prune):
    assert_matches_ideal(association_rules, params={"prune": prune, "counts": True}, examples=8)
    assert_order_independent(association_rules, params={"prune": prune}, examples=2)


@either_search
def test_owners_send_everything_before_they_hear_anything(prune, tmp_path):
    params = EXAMPLE_PARAMS | {"prune": prune}
    whosaw.run(association_rules, [EXAMPLE] * 3, params=params, out=tmp_path)
    for name in ("owner1", "owner2", "owner3"):
        with (tmp_path / f"{name}.transcript").open("rb") as stream:
            records = [record.get("record") for record in msgpack.Unpacker(stream)]
        assert records == [None, "sent", "sent", "sent", "received", "received", "end"]


@pytest.mark.parametrize(
    ("params", "held", "cause"),
    [
        ({"min_support": 0}, {}, "above 0 and at most 1"),
        ({"min_support": 2}, {}, "fraction of the baskets"),
        ({"min_confidence": 50}, {}, "from 0 to 1"),
        ({"min_support": None}, {}, "missing parameter min_support"),
        ({"max_length": 0}, {}, "at least 1"),
        ({"thresholds_from": "ann"}, {}, "not both"),
        ({"items": list(range(169))}, {}, "max_length = 3.*prune = true"),
        ({"items": list(range(10**5)), "max_length": 2}, {}, "max_length = 1.*prune = true"),
        ({"max_gigabytes": 3e-6, "prune": True}, {}, "length 2.*raise min_support"),
        ({"max_gigabytes": 1e-8, "prune": True}, {}, "with 40 baskets, the uploads of 4 items"),
        ("ann", {}, "ann decides, so needs holds.min_support"),
        ("eve", {}, "must name an owner"),
        ("ann", {"min_support": 0.5}, "min_confidence must be given"),
        ("ann", {"min_support": 1 / 3, "min_confidence": 1}, "six decimals"),
        ("bob", {"min_support": 1, "min_confidence": 1}, "ann holds thresholds|bob decides"),
    ],
)
def test_refusals_name_the_cause(params, held, cause):
    if isinstance(params, str):
        params = {"thresholds_from": params, "min_support": None, "min_confidence": None}
    inputs = {"ann": {"baskets": EXAMPLE, **held} if held else EXAMPLE * 10, "bob": []}
    with pytest.raises(whosaw.BadInput, match=cause):
        whosaw.run(association_rules, inputs, params=EXAMPLE_PARAMS | params)


@pytest.mark.parametrize(
    ("file", "support", "confidence", "sizes"),
    [
        ("groceries/groceries.csv", 0.01, 0.25, (333, 170)),
        ("fimi/chess.dat", 0.9, 0.95, (622, 6855)),
        ("fimi/mushroom.dat", 0.4, 0.9, (565, 2404)),
    ],
)
def test_public_data(data, file, support, confidence, sizes):
    lines = (data / file).read_text().splitlines()
    baskets = [[i.strip() for i in line.split("," if "csv" in file else None)] for line in lines]
    items = sorted({item for basket in baskets for item in basket})
    hands = [baskets[at::3] for at in range(3)]
    found = as_sets(mine(hands, support, confidence, items=items, prune=True))
    assert tuple(map(len, found)) == sizes
    assert found == by_mlxtend(baskets, support, confidence)
