"""The worked example, and two oracles that share no code with the protocols."""

from fractions import Fraction
from itertools import combinations

import msgpack

EXAMPLE = [["i4"], ["i1", "i3"], ["i1", "i3"], ["i1", "i2", "i3", "i4"]]
EXAMPLE_PARAMS = {"items": ["i1", "i2", "i3", "i4"], "min_support": 0.5, "min_confidence": 1}
EXAMPLE_RESULT = {
    "itemsets": [{"items": ["i1"]}, {"items": ["i3"]}, {"items": ["i4"]}, {"items": ["i1", "i3"]}],
    "rules": [{"if": ["i1"], "then": ["i3"]}, {"if": ["i3"], "then": ["i1"]}],
}


def as_sets(output):
    """An output's itemsets and rules, in the form that the oracles give."""
    itemsets = {frozenset(entry["items"]) for entry in output["itemsets"]}
    rules = {(frozenset(entry["if"]), frozenset(entry["then"])) for entry in output["rules"]}
    assert (len(itemsets), len(rules)) == (len(output["itemsets"]), len(output["rules"]))
    return itemsets, rules


def exact(baskets, support, confidence, max_length=None):
    """Count every subset of every basket."""
    counts = {}
    for basket in map(set, baskets):
        for length in range(1, min(len(basket), max_length or len(basket)) + 1):
            for itemset in map(frozenset, combinations(basket, length)):
                counts[itemset] = counts.get(itemset, 0) + 1
    support, confidence = Fraction(str(support)), Fraction(str(confidence))
    itemsets = {s for s, count in counts.items() if Fraction(count, len(baskets)) >= support}
    rules = {
        (part, whole - part)
        for whole in itemsets
        for part in itemsets
        if part < whole and Fraction(counts[whole], counts[part]) >= confidence
    }
    return itemsets, rules


def mlxtend_frames(baskets, support, confidence, max_length=None):
    """mlxtend compares floats, so it is given a hair of slack for ties."""
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth
    from mlxtend.preprocessing import TransactionEncoder

    encoder = TransactionEncoder()
    table = pd.DataFrame(encoder.fit_transform(baskets), columns=list(map(str, encoder.columns_)))
    itemsets = fpgrowth(table, support - 1e-12, use_colnames=True, max_len=max_length)
    return itemsets, association_rules(itemsets, len(table), min_threshold=confidence - 1e-12)


def by_mlxtend(baskets, support, confidence, max_length=None):
    """Items come back as text."""
    itemsets, rules = mlxtend_frames(baskets, support, confidence, max_length)
    return set(itemsets.itemsets), set(zip(rules.antecedents, rules.consequents, strict=True))


def received_by(run, party):
    with (run.folder / f"{party}.transcript").open("rb") as stream:
        return sum(r["size"] for r in msgpack.Unpacker(stream) if r.get("record") == "received")
