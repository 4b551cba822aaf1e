"""The public part of Apriori: which itemsets to count next, and which rules to test."""

from collections.abc import Iterable, Iterator
from itertools import combinations, groupby

Itemset = tuple[int, ...]
"""Places in the catalogue, ascending."""

Rule = tuple[Itemset, Itemset]
"""An antecedent and the whole itemset that it is part of."""


def candidates(frequent: Iterable[Itemset]) -> Iterator[Itemset]:
    """In order, the itemsets one item longer, all of whose parts of this length are frequent."""
    known = set(frequent)
    for prefix, family in groupby(sorted(known), key=lambda itemset: itemset[:-1]):
        for ends in combinations([itemset[-1] for itemset in family], 2):
            longer = prefix + ends
            if all(longer[:at] + longer[at + 1 :] in known for at in range(len(prefix))):
                yield longer


def rules_of(itemsets: Iterable[Itemset]) -> Iterator[Rule]:
    """Every way to split each itemset into an antecedent and one or more consequents."""
    for itemset in itemsets:
        for length in range(1, len(itemset)):
            for antecedent in combinations(itemset, length):
                yield antecedent, itemset
