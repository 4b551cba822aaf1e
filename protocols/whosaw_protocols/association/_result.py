"""What the owners learn: the contract's plain mapping, which can also lay itself out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from whosaw import BadInput, Listing, World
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

    def to_frame(self, part: Literal["rules", "itemsets"] = "rules") -> Any:
        """A pandas frame with mlxtend's columns. The numeric ones need `counts = true`."""
        import pandas as pd

        if part not in self:
            raise BadInput(f'a result has "rules" and "itemsets", not {part!r}')
        itemsets = self["itemsets"]
        supports = {frozenset(entry["items"]): entry.get("support") for entry in itemsets}
        counted = all("support" in entry for entry in itemsets)
        if part == "itemsets":
            frame = pd.DataFrame({"support": supports.values(), "itemsets": list(supports)})
            return frame if counted else frame[["itemsets"]]
        frame = pd.DataFrame()
        for name, side in (("antecedents", "if"), ("consequents", "then")):
            frame[name] = pd.Series([frozenset(rule[side]) for rule in self["rules"]], dtype=object)
        if counted:
            for name in ("antecedent", "consequent"):
                frame[f"{name} support"] = frame[f"{name}s"].map(supports.get).astype(float)
            for name in ("support", "confidence", "lift"):
                frame[name] = pd.Series([rule[name] for rule in self["rules"]], dtype=float)
            before, after = frame["antecedent support"], frame["consequent support"]
            frame["leverage"] = frame["support"] - before * after
            frame["conviction"] = ((1 - after) / (1 - frame["confidence"])).fillna(float("inf"))
        return frame


def result_tables(output: Mapping[str, Any], world: World) -> list[Listing]:
    """The itemsets and the rules; with counts, the most frequent and most confident first."""
    tables = []
    for title, names, numbers, rank in (
        ("itemsets", ["items"], ["count", "support"], "count"),
        ("rules", ["if", "then"], ["count", "support", "confidence", "lift"], "confidence"),
    ):
        columns = names + numbers * world.params.counts
        entries = sorted(output[title], key=lambda entry: -entry.get(rank, 0))
        tables.append(Listing(title, columns, [[e[name] for name in columns] for e in entries]))
    return tables


def _rank(itemset: Itemset) -> tuple[int, Itemset]:
    return len(itemset), itemset
