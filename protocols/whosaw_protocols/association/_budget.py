"""What a search will cost, from public sizes alone, so that a hopeless one is never begun."""

from math import comb

from whosaw import BadInput
from whosaw_protocols.association._job import MiningParams

# Bytes between the clouds with no dealer: for an itemset and a basket, and for a comparison.
_CELL, _COMPARISON = 2.2, 1200


class RulesParams(MiningParams, frozen=True, kw_only=True):
    prune: bool = False
    max_gigabytes: float = 10
    """The most traffic that the clouds agree to. Their transcripts take as much of the disk."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.max_gigabytes <= 1e6:
            raise ValueError("max_gigabytes must be above 0, and at most a million")
        if refusal := too_large(self, baskets=0):
            raise ValueError(refusal)


def itemset_bytes(baskets: int, length: int) -> float:
    return _COMPARISON + (_CELL * baskets if length > 1 else 0)


def rule_bytes(length: int) -> float:
    """For all the rules of one itemset."""
    return _COMPARISON * (2.0 ** min(length, 100) - 2)


def longest_within(budget: float, items: int, baskets: int) -> int:
    """The greatest length up to which all the itemsets of a catalogue can be counted."""
    for length in range(1, items + 1):
        budget -= comb(items, length) * (itemset_bytes(baskets, length) + rule_bytes(length))
        if budget < 0:
            return length - 1
    return items


def too_large(params: RulesParams, baskets: int) -> str | None:
    """Why a job without pruning cannot be done, and the ways out."""
    items = len(params.items)
    fitting = longest_within(params.max_gigabytes * 1e9, items, baskets)
    if params.prune or fitting >= params.longest:
        return None
    reach = f"up to length {params.max_length}" if params.max_length else "of any length"
    shorter = f"set max_length = {fitting}{' or less' * (fitting > 1)}, " * bool(fitting)
    return (
        f"counting every itemset {reach} among {items:,} items would take over "
        f"{params.max_gigabytes:g} GB of traffic. Either {shorter}list fewer items, raise "
        "max_gigabytes, or set prune = true, which shows the clouds the search's shape"
    )


class Budget:
    """The traffic that a pruned search has left. Its cost shows only level by level."""

    def __init__(self, params: RulesParams) -> None:
        self._gigabytes = params.max_gigabytes
        self._left = params.max_gigabytes * 1e9

    def affords(self, each: float) -> int:
        return int(self._left // each)

    def spend(self, amount: float, length: int) -> None:
        self._left -= amount
        if self._left < 0:
            shorter = f"set max_length = {length - 1}, " * (length > 1)
            raise BadInput(
                f"the itemsets of length {length} would take the search over {self._gigabytes:g} "
                f"GB of traffic. Either {shorter}raise min_support, or raise max_gigabytes"
            )
