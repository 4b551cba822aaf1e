"""What the owners learn: the contract's plain mapping, which can also lay itself out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from whosaw_protocols.association._apriori import Itemset, Rule
from whosaw_protocols.association._job import Id


class Associations(dict[str, list[dict[str, Any]]]):
    """`{"itemsets": [{"items": [...]}], "rules": [{"if": [...], "then": [...]}]}`."""

    @classmethod
    def of(
        cls,
        items: Sequence[Id],
        itemsets: Iterable[Itemset],
        rules: Iterable[Rule],
        counts: Mapping[Itemset, int] | None = None,
        baskets: int = 0,
    ) -> "Associations":
        """Name the items and put all in order: shortest first, then as in the catalogue."""

        def named(itemset: Iterable[int]) -> list[Id]:
            return [items[place] for place in itemset]

        def itemset_entry(itemset: Itemset) -> dict[str, Any]:
            return {"items": named(itemset), **frequency(itemset)}

        def frequency(itemset: Itemset) -> dict[str, Any]:
            if counts is None:
                return {}
            return {"count": counts[itemset], "support": counts[itemset] / baskets}

        def rule_entry(antecedent: Itemset, whole: Itemset) -> dict[str, Any]:
            consequent = tuple(place for place in whole if place not in antecedent)
            entry = {"if": named(antecedent), "then": named(consequent), **frequency(whole)}
            if counts is not None:
                entry["confidence"] = counts[whole] / counts[antecedent]
                entry["lift"] = counts[whole] * baskets / (counts[antecedent] * counts[consequent])
            return entry

        in_order = sorted(rules, key=lambda rule: (_rank(rule[1]), _rank(rule[0])))
        return cls(
            itemsets=[itemset_entry(itemset) for itemset in sorted(itemsets, key=_rank)],
            rules=[rule_entry(*rule) for rule in in_order],
        )


def _rank(itemset: Itemset) -> tuple[int, Itemset]:
    return len(itemset), itemset
