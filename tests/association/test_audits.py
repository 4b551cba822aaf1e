"""What the audit finds, at low effort. docs/benchmarks/association-rules.md has the full audits."""

import numpy as np
import pytest

import whosaw
from association.tools import EXAMPLE_PARAMS
from whosaw import World
from whosaw_protocols.association import _prices, association_rules
from whosaw_protocols.association._shape import search_shape

ROLES = {"ann": "owner", "bob": "owner", "c1": "cloud", "c2": "cloud"}


def verdict(observer, *, accept=(), **params):
    params |= {"max_length": 2}
    options = {"roles": ROLES, "params": EXAMPLE_PARAMS | params, "accept": accept}
    return whosaw.audit(
        association_rules, observers=[observer], effort=0.25, workers=1, **options
    ).verdict


def test_an_owner_with_one_cloud_learns_nothing_more():
    assert verdict(["ann", "c2"]) == "nothing-found"


def test_the_two_clouds_together_are_reported():
    assert verdict(["c1", "c2"]) == "leak"


@pytest.mark.parametrize(
    ("accept", "expected"), [([], "leak"), (["search-shape"], "nothing-found")]
)
def test_pruning_shows_the_shape_and_no_more(accept, expected):
    assert verdict("c1", prune=True, accept=accept) == expected


def test_shares_of_an_owners_pairs_show_nothing(monkeypatch):
    monkeypatch.setattr(_prices, "_BASKETS_AN_ITEM", 0)
    assert verdict("c2", prune=True, accept=["search-shape"]) == "nothing-found"


def test_the_audit_would_find_a_search_that_is_not_relabelled(monkeypatch):
    monkeypatch.setattr(whosaw.Random, "permutation", lambda self, count: np.arange(count))
    assert verdict("c1", prune=True, accept=["search-shape"]) == "leak"


def test_a_shape_forgets_the_items_and_keeps_the_structure():
    def shape(*baskets):
        inputs = {"ann": list(map(list, baskets)), "bob": []}
        params = {"items": list("abcd"), "min_support": 0.5, "min_confidence": 1, "prune": True}
        world = World(roles=ROLES, inputs=inputs, params=params)
        return search_shape(association_rules.check_world(world))

    assert shape("ab", "cd") == shape("ac", "bd") != shape("ab", "bc") == shape("da", "dc")
