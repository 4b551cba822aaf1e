"""The published protocol's results, against exact counting, mlxtend and the deployable protocol."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whosaw
from association.tools import EXAMPLE, EXAMPLE_RESULT, as_sets, by_mlxtend, exact
from whosaw.testing import assert_matches_ideal, assert_order_independent
from whosaw_protocols.association import (
    _outsourcing,
    _published,
    association_rules,
    association_rules_published,
)

SCENARIO = Path(__file__).parents[2] / "scenarios" / "association-rules-published.toml"
SMALL = {"key_bits": 512, "insecure_small_keys": True}


def mine(hands, support, confidence, *, items="abcd", private=False, **params):
    inputs = {f"owner{at}": hand for at, hand in enumerate(hands)}
    thresholds = {"min_support": support, "min_confidence": confidence}
    if private:
        last = list(inputs)[-1]
        inputs[last], thresholds = {"baskets": hands[-1], **thresholds}, {"thresholds_from": last}
    params = {"items": list(items), **thresholds, **SMALL, **params}
    run = whosaw.run(association_rules_published, inputs, params=params)
    assert run.outputs == run.ideal
    return run.outputs["owner0"]


def generated(count, items="abcdef"):
    present = np.random.default_rng(1).random((count, len(items))) < 0.6
    return [[item for item, has in zip(items, row, strict=True) if has] for row in present]


def test_the_worked_example():
    run = whosaw.run(SCENARIO)
    assert run.rounds < 50  # loose bounds would add two rounds for each needless bit
    assert run.outputs == {"ann": EXAMPLE_RESULT, "bob": EXAMPLE_RESULT, "c1": None, "c2": None}
    assert mine([EXAMPLE], 0.5, 1, items=["i1", "i2", "i3", "i4"]) == EXAMPLE_RESULT


@settings(max_examples=20)
@given(
    st.lists(st.lists(st.lists(st.sampled_from("abcd")), max_size=4), min_size=1, max_size=3),
    st.sampled_from(["1/10", "1/3", "1/2", "1"]),
    st.sampled_from(["0", "1/2", "2/3", "0.667", "1"]),
    st.sampled_from([None, 1, 2]),
    st.fixed_dictionaries({"private": st.booleans(), "counts": st.booleans()}),
)
def test_it_agrees_with_exact_counting(hands, support, confidence, max_length, options):
    pooled = [basket for hand in hands for basket in hand]
    found = mine(hands, support, confidence, max_length=max_length, **options)
    assert as_sets(found) == exact(pooled, support, confidence, max_length)


def test_it_agrees_with_mlxtend_and_the_deployable_protocol(monkeypatch):
    monkeypatch.setattr(_outsourcing, "_AT_ONCE", 50)
    monkeypatch.setattr(_published, "_CELLS_AT_ONCE", 130)
    monkeypatch.setattr(_published, "_RULES_AT_ONCE", 30)
    pooled = generated(20)
    found = mine([pooled[:11], pooled[11:]], 0.2, 0.6, items="abcdef", counts=True)
    assert as_sets(found) == by_mlxtend(pooled, 0.2, 0.6)
    assert any(len(rule["then"]) > 1 for rule in found["rules"])
    params = {"items": list("abcdef"), "min_support": 0.2, "min_confidence": 0.6, "counts": True}
    assert whosaw.run(association_rules, {"ann": pooled}, params=params).outputs["ann"] == found


@pytest.mark.parametrize("private", [False, True])
def test_counts_exactly_on_a_threshold_pass(private):
    pooled = [["a", "b"]] * 7 + [["a"]] * 18 + [["c"]] * 6 + [[]] * 69
    itemsets, rules = as_sets(mine([pooled], 0.07, 0.28, items="abc", private=private))
    assert itemsets == {frozenset("a"), frozenset("b"), frozenset("ab")}
    assert (frozenset("a"), frozenset("b")) in rules
    _, stricter = as_sets(mine([pooled], 0.07, 0.280001, items="abc", private=private))
    assert stricter == {(frozenset("b"), frozenset("a"))}


@pytest.mark.parametrize("hands", [[[]], [[], [[], []]], [[["a"], ["b"]], [], [["c"]]]])
def test_nothing_is_frequent(hands):
    assert mine(hands, 0.5, 0, counts=True) == {"itemsets": [], "rules": []}


@pytest.mark.parametrize(
    ("count", "most", "cause"),
    [(20, 79, "table of 80 cells"), (4, 200, "itemsets of length 2"), (4, 400, "the rules")],
)
def test_too_large_a_job_is_refused(count, most, cause):
    with pytest.raises(whosaw.WhosawError, match=f"{cause}.*raise max_ciphertexts"):
        mine([[list("abcd")] * count], 0.5, 1, max_ciphertexts=most)


def test_a_short_key_must_be_asked_for():
    with pytest.raises(whosaw.BadInput, match="too weak"):
        mine([[["a"]]], 0.5, 1, insecure_small_keys=False)


def test_the_testing_kit():
    assert_matches_ideal(association_rules_published, examples=10)
    assert_order_independent(association_rules_published, examples=2)
