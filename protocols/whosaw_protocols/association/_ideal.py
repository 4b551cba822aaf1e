"""The specification in plaintext, and small worlds to test and audit against it."""

from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from whosaw import World
from whosaw_protocols.association._apriori import Itemset, Rule, candidates, rules_of
from whosaw_protocols.association._bits import bit_rows
from whosaw_protocols.association._job import thresholds_in
from whosaw_protocols.association._result import Associations


class Mined(NamedTuple):
    counts: dict[Itemset, int]
    """The frequent itemsets, shortest first."""
    rules: list[Rule]
    baskets: int


def mine(world: World) -> Mined:
    """Apriori on the pooled baskets, each itemset's baskets being the bits of an integer."""
    thresholds, pooled = thresholds_in(world), [world.inputs[o] for o in world.parties("owner")]
    baskets = sum(map(len, pooled))
    least = thresholds.min_count(baskets)
    items = np.flatnonzero(sum(held.counts() for held in pooled) >= least)
    rows = zip(*(chain.from_iterable(bit_rows(held, items)) for held in pooled), strict=True)
    columns = {
        item: int.from_bytes(b"".join(parts))
        for item, parts in zip(items.tolist(), rows, strict=True)
    }
    level: dict[Itemset, int] = {(item,): column for item, column in columns.items()}
    counts: dict[Itemset, int] = {}
    for length in range(1, world.params.longest + 1):
        if length > 1:
            joined = ((c, level[c[:-1]] & columns[c[-1]]) for c in candidates(level))
            level = {itemset: bits for itemset, bits in joined if bits.bit_count() >= least}
        if not level:
            break
        counts |= {itemset: bits.bit_count() for itemset, bits in level.items()}
    above, below = thresholds.confidence.as_integer_ratio()
    rules = [(a, x) for a, x in rules_of(counts) if counts[x] * below >= counts[a] * above]
    return Mined(counts, rules, baskets)


def owners_learn_the_rules(world: World) -> dict[str, Associations]:
    counts, rules, baskets = mine(world)
    items = world.inputs[world.parties("owner")[0]].items
    result = Associations.of(items, counts, rules, counts if world.params.counts else None, baskets)
    return dict.fromkeys(world.parties("owner"), result)


def small_worlds(like: World) -> Any:
    """A strategy for the same parties and options, with three items and a few baskets each."""
    from hypothesis import strategies as st

    owners, named = like.parties("owner"), getattr(like.params, "thresholds_from", None)
    items = ["a", "b", "c"]
    held = st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=1, max_size=3)

    @st.composite
    def world(draw: st.DrawFn) -> World:
        thresholds = {
            "min_support": draw(st.sampled_from([Fraction(1, 2), Fraction(1, 3), Fraction(2, 3)])),
            "min_confidence": draw(st.sampled_from([Fraction(2, 3), Fraction(1, 2), Fraction(1)])),
        }
        inputs: dict[str, Any] = {
            owner: [[i for i, has in zip(items, row, strict=True) if has] for row in draw(held)]
            for owner in owners
        }
        params: dict[str, Any] = {"items": items}
        if named is None:
            params |= thresholds
        else:
            inputs[named] = {"baskets": inputs[named], **thresholds}
        resized = like.with_params(**params) if like.params else replace(like, params=params)
        return resized.with_inputs(inputs)

    return world()
