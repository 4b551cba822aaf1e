"""What pruning shows the clouds, for an audit to hold their views against."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations

from whosaw import World
from whosaw_protocols.association._apriori import Itemset
from whosaw_protocols.association._ideal import mine

_EVERY_NAMING_UP_TO = 5  # frequent items


def search_shape(world: World) -> list[Itemset]:
    """Which sets of items are frequent, with the items' names taken off.

    Alike searches must give equal values, so this is the least over all ways to number the items.
    Where those are too many, the items are numbered by how many frequent itemsets hold them.
    """
    itemsets = list(mine(world).counts)
    degrees = Counter(item for itemset in itemsets for item in itemset)
    items = [item for item, _ in degrees.most_common()]

    def numbered(order: Sequence[int]) -> list[Itemset]:
        numbers = {item: number for number, item in enumerate(order)}
        return sorted(tuple(sorted(numbers[item] for item in itemset)) for itemset in itemsets)

    return min(map(numbered, permutations(items) if len(items) <= _EVERY_NAMING_UP_TO else [items]))
