"""What the audit finds in the published protocol, which ships no attack to help it."""

import pytest

import whosaw
from whosaw_protocols.association import association_rules_published

ROLES = {"ann": "owner", "c1": "cloud", "c2": "cloud"}
PARAMS = {"items": ["a"], "thresholds_from": "ann", "key_bits": 256, "insecure_small_keys": True}
BOTH = ["result", "search-size"]


def audit(observer, accept):
    options = {"observers": [observer], "accept": accept, "effort": 0.25, "workers": 1}
    result = whosaw.audit(association_rules_published, roles=ROLES, params=PARAMS, **options)
    return result.observers[0]


@pytest.mark.parametrize(("cloud", "disclosure"), [("c1", "result"), ("c2", "search-size")])
def test_a_cloud_learns_what_is_declared_and_no_more(cloud, disclosure):
    assert audit(cloud, [other for other in BOTH if other != disclosure]).verdict == "leak"
    assert audit(cloud, [disclosure]).verdict == "nothing-found"


def test_the_two_clouds_together_learn_more():
    assert audit(["c1", "c2"], BOTH).verdict == "leak"
