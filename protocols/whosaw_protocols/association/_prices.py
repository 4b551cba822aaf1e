"""The bytes that each part of a search takes, from public sizes alone."""

from collections.abc import Iterator, Mapping, Sequence
from math import comb

from whosaw import World
from whosaw.primitives import Traffic, counting_traffic
from whosaw_protocols.association._apriori import Itemset
from whosaw_protocols.association._bits import row_bytes
from whosaw_protocols.association._job import MAX_DENOMINATOR, SearchParams

_MOST_PAIRED, _BASKETS_AN_ITEM, _MOST_PAIRED_CELLS = 512, 256, 1 << 31
_SHARE = 8  # bytes


class Prices:
    """What one party receives, or with none named both clouds, given each owner's baskets."""

    def __init__(
        self,
        params: SearchParams,
        roles: Mapping[str, str],
        sizes: Sequence[int],
        *,
        party: str | None = None,
    ) -> None:
        world = World(roles=dict(roles), inputs={})
        clouds, self._params = world.parties("cloud"), params
        receivers = clouds if party is None else [party]
        self._traffics = [Traffic(world, name, clouds) for name in receivers]
        self._keeps_rows = clouds[1] in receivers
        self._items, self._sizes, self.baskets = len(params.items), sizes, sum(sizes)
        self._dealt = self._traffics[0].dealt

    def uploads(self) -> float:
        """With the tests of single items, which every search begins with."""
        paired = len(self._sizes) - len(self._unpaired())
        shares = len(self._sizes) * self._items + paired * comb(self._items, 2)
        rows = self._keeps_rows * self._items * sum(map(row_bytes, self._sizes))
        return rows + _SHARE * shares * len(self._traffics) + self.tests(self._items)

    def tests(self, itemsets: int) -> float:
        bits = self.baskets.bit_length()
        return sum(traffic.compare(itemsets, bits) for traffic in self._traffics)

    def rules(self, itemsets: int, length: int) -> float:
        """All the rules of so many itemsets."""
        known = self._params.thresholds
        below = min(known.confidence.denominator, self.baskets) if known else MAX_DENOMINATOR
        rules, bits = itemsets * rules_each(length), (self.baskets * below).bit_length()
        return sum(traffic.compare(rules, bits) for traffic in self._traffics)

    def counting(self, itemsets: Sequence[Itemset]) -> float:
        parents = {s[:end] for s in itemsets for end in range(2, len(s))}
        rows = len({item for itemset in itemsets for item in itemset})
        return self._counting(rows, len(itemsets), len(parents.union(itemsets)), len(parents))

    def everything(self) -> Iterator[float]:
        """A whole search without pruning, up to each length in turn."""
        decided, sets, parents = self.uploads(), 0, 0
        for length in range(1, self._params.longest + 1):
            count = comb(self._items, length)
            decided += sum(traffic.select(count) for traffic in self._traffics)
            if length > 1:
                decided, sets = (
                    decided + self.tests(count) + self.rules(count, length),
                    sets + count,
                )
            yield decided + self._counting(self._items, sets, sets, parents)
            parents += comb(self._items - 1, length) * (length > 1)

    def least_counting(self, length: int) -> float:
        """For one more itemset in a pass."""
        return len(self._traffics) * self.counted_baskets(length) * (not self._dealt)

    def counted_baskets(self, length: int) -> int:
        """Those whose cells the clouds must multiply to count itemsets up to that length."""
        return (sum(self._unpaired()) if length == 2 else self.baskets) * (length > 1)

    def _counting(self, rows: int, sets: int, beginnings: int, parents: int) -> float:
        baskets = self.counted_baskets(3 if parents else 2)
        tree = {"rows": rows, "sets": sets, "beginnings": beginnings, "parents": parents}
        return sum(counting_traffic(traffic, baskets, **tree) for traffic in self._traffics)

    def _unpaired(self) -> list[int]:
        return [n for n in self._sizes if not counts_own_pairs(self._params, n)]


def rules_each(length: int) -> int:
    return (1 << length) - 2


def counts_own_pairs(params: SearchParams, baskets: int) -> bool:
    """Whether an owner uploads shares of its pairs' counts: where they add a quarter at most."""
    items = len(params.items)
    used = params.longest == 2 or (params.prune and params.longest > 2)
    fitting = _BASKETS_AN_ITEM * items <= baskets <= _MOST_PAIRED_CELLS // items
    return used and fitting and items <= _MOST_PAIRED
