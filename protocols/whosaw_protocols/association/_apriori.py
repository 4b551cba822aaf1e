"""The public part of Apriori: which itemsets to count next, and which rules to test."""

from collections.abc import Iterable, Iterator
from itertools import combinations

Itemset = tuple[int, ...]
"""Places in the catalogue, ascending."""

Rule = tuple[Itemset, Itemset]
"""An antecedent and the whole itemset that it is part of."""


def candidates(frequent: Iterable[Itemset]) -> Iterator[Itemset]:
    """In order, the itemsets one item longer, all of whose parts of this length are frequent."""
    ends: dict[Itemset, set[int]] = {}
    for itemset in sorted(frequent):
        ends.setdefault(itemset[:-1], set()).add(itemset[-1])
    for prefix, family in ends.items():
        shorter = [prefix[:at] + prefix[at + 1 :] for at in range(len(prefix))]
        for item in sorted(family):
            fitting = family.intersection(*(ends.get((*part, item), ()) for part in shorter))
            yield from ((*prefix, item, last) for last in sorted(fitting) if last > item)


def rules_of(itemsets: Iterable[Itemset]) -> Iterator[Rule]:
    """Every way to split each itemset into an antecedent and one or more consequents."""
    for itemset in itemsets:
        for length in range(1, len(itemset)):
            for antecedent in combinations(itemset, length):
                yield antecedent, itemset
