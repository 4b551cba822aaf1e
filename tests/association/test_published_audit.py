"""What the audit finds in the published protocol, which ships no attack to help it."""

import whosaw
from whosaw.testing import simulate
from whosaw_protocols.association import association_rules_published

ROLES = {"ann": "owner", "c1": "cloud", "c2": "cloud"}
PARAMS = {"items": ["a"], "thresholds_from": "ann", "key_bits": 256, "insecure_small_keys": True}


def audit(observer, accept):
    options = {"observers": [observer], "accept": accept, "effort": 0.25, "workers": 1}
    result = whosaw.audit(association_rules_published, roles=ROLES, params=PARAMS, **options)
    return result.observers[0]


def test_the_first_cloud_learns_the_result_and_no_more():
    assert audit("c1", ["search-size"]).verdict == "leak"
    assert audit("c1", ["result"]).verdict == "nothing-found"


def test_the_traffic_follows_the_declared_size_of_the_search():
    def traffic(*baskets):
        held = {"baskets": list(map(list, baskets)), "min_support": 0.5, "min_confidence": 1}
        params = PARAMS | {"items": list("abc")}
        run = simulate(association_rules_published, {"ann": held}, roles=ROLES, params=params)
        return run.rounds, run.bytes

    assert traffic("ab", "ab", "") == traffic("bc", "b", "abc") != traffic("a", "a", "")


def test_the_two_clouds_together_learn_more():
    assert audit(["c1", "c2"], ["result", "search-size"]).verdict == "leak"
