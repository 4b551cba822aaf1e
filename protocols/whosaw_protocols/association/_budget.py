"""Holds a job to `max_gigabytes` and to the machine, so that a hopeless one is never begun."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, islice, takewhile
from math import comb

from whosaw import BadInput, Cost, World
from whosaw_protocols.association._apriori import Itemset
from whosaw_protocols.association._job import SearchParams
from whosaw_protocols.association._prices import Prices, rules_each

_CLOUDS_ALONE = {"first": "cloud", "second": "cloud"}
_USUAL_TEST = 1200
"""An itemset or a rule is reckoned at no fewer bytes, which also bounds how many are listed."""

# Bytes of memory. At a cloud: an unpacked cell, an itemset and a rule; then the same at an owner.
_CELL, _ITEMSET, _RULE = 2, 120, 48
_OWN_PURCHASE, _OWN_ITEMSET, _OWN_RULE = 16, 60, 2
_IN_FLIGHT = 40e6


class RulesParams(SearchParams, frozen=True, kw_only=True):
    max_gigabytes: float = 10
    """The most traffic that the clouds agree to. Their transcripts take as much of the disk."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.max_gigabytes <= 1e6:
            raise ValueError("max_gigabytes must be above 0, and at most a million")
        items, lengths = len(self.items), range(1, self.longest + 1)
        tests = accumulate(comb(items, n) * (1 + rules_each(n)) * _USUAL_TEST for n in lengths)
        if not self.prune and (refusal := _unpruned_refusal(self, tests)):
            raise ValueError(refusal)


def longest_within(budget: float, params: SearchParams, baskets: int) -> int:
    """The greatest length up to which one owner's itemsets can all be counted."""
    return _fitting(budget, Prices(params, _CLOUDS_ALONE, [baskets]).everything())


def _fitting(budget: float, totals: Iterable[float]) -> int:
    return len(list(takewhile(lambda total: total <= budget, totals)))


def _unpruned_refusal(params: RulesParams, totals: Iterable[float]) -> str | None:
    """Why a job cannot be done, and the ways out, given its bytes up to each length."""
    if (fitting := _fitting(params.max_gigabytes * 1e9, totals)) == params.longest:
        return None
    reach = f"up to length {params.max_length}" if params.max_length else "of any length"
    shorter = f"set max_length = {fitting}{' or less' * (fitting > 1)}, " * bool(fitting)
    return (
        f"counting every itemset {reach} among {len(params.items):,} items would take over "
        f"{params.max_gigabytes:g} GB of traffic. Either {shorter}list fewer items, raise "
        "max_gigabytes, or set prune = true, which shows the clouds the search's shape"
    )


class Budget:
    """The traffic that a job has left. A pruned search's cost shows only level by level."""

    def __init__(self, params: RulesParams, roles: Mapping[str, str], sizes: Sequence[int]) -> None:
        """Refuses a job that is too large by what these owners' counts of baskets show."""
        self.prices, self._gigabytes = Prices(params, roles, sizes), params.max_gigabytes
        uploads = self.prices.uploads()
        self.left = params.max_gigabytes * 1e9 - uploads
        if self.left < 0:
            raise BadInput(
                f"with {sum(sizes):,} baskets, the uploads of {len(params.items):,} items would "
                f"take {uploads / 1e9:.2g} GB of traffic. Either list fewer items, and set "
                '`unknown` to "skip", or raise max_gigabytes'
            )
        if not params.prune and (refusal := _unpruned_refusal(params, self.prices.everything())):
            raise BadInput(f"with {sum(sizes):,} baskets, {refusal}")

    def candidates(
        self, itemsets: Iterable[Itemset], length: int, *, counted: bool
    ) -> list[Itemset]:
        """Pays for their tests. Far too many are refused before they are all listed."""
        each = _USUAL_TEST + self.prices.least_counting(length) * (not counted)
        listed = list(islice(itemsets, int(self.left // each) + 1))
        if len(listed) * each > self.left:
            self.spend(len(listed) * each, length)
        self.spend(max(self.prices.tests(len(listed)), len(listed) * _USUAL_TEST), length)
        return listed

    def rules(self, itemsets: int, length: int) -> None:
        usual = itemsets * rules_each(length) * _USUAL_TEST
        self.spend(max(self.prices.rules(itemsets, length), usual), length)

    def spend(self, amount: float, length: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise BadInput(
                f"the itemsets of length {length} would take the search over {self._gigabytes:g} "
                f"GB of traffic. Either set max_length = {length - 1}, raise min_support, or "
                "raise max_gigabytes"
            )


def certain_cost(world: World, party: str) -> Cost:
    """Of a pruned search only the uploads and the single items are certain."""
    params, role, items = world.params, world.roles[party], len(world.params.items)
    sizes = [len(world.inputs.get(owner, ())) for owner in world.parties("owner")]
    lengths = range(1, 1 if params.prune else params.longest + 1)
    itemsets = max(items, sum(comb(items, length) for length in lengths))
    rules = sum(comb(items, length) * rules_each(length) for length in lengths)
    if role == "owner":
        purchases = len(world.inputs[party].item) if party in world.inputs else 0
        collected = not params.prune and itemsets
        return Cost(
            memory=max(_OWN_PURCHASE * purchases, _OWN_ITEMSET * itemsets + _OWN_RULE * rules),
            received=(collected + rules) / 4 + 16 * collected * params.counts,
        )
    if role != "cloud":
        return Cost()
    prices = Prices(params, world.roles, sizes, party=party)
    kept = items * sum(sizes) / 8 * (party == world.parties("cloud")[1])
    unpacked = items * prices.counted_baskets(len(lengths))
    received = prices.uploads() if params.prune else max(prices.everything())
    working = max(_CELL * unpacked, _RULE * rules) + min((received - kept) / 2, _IN_FLIGHT)
    return Cost(memory=kept + _ITEMSET * itemsets + working, received=received)
