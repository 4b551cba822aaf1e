"""What the published protocol takes at least: the table, its items, and pairs of frequent items.

Longer itemsets are found only by mining, and `max_ciphertexts` limits them then.
"""

import math

import numpy as np

from whosaw import Cost, World
from whosaw.primitives import AssistTraffic, paillier_bytes
from whosaw_protocols.association._job import thresholds_in

_BESIDE_A_CIPHERTEXT = 120  # bytes of Python's


def up_to_pairs(world: World, party: str) -> Cost:
    """A cloud that runs alone is told the number of baskets only once the run has begun."""
    bits, items = world.params.key_bits, len(world.params.items)
    if world.roles[party] == "owner":
        return Cost(memory=len(world.inputs.get(party, ())) * items)
    if world.roles[party] != "cloud":
        return Cost()
    total, first = sum(map(len, world.inputs.values())), party == world.parties("cloud")[0]
    cells, pairs = total * items, _pairs(world, total)
    products = pairs * total if world.params.longest > 2 else pairs
    traffic = AssistTraffic(key_bits=bits, key_holder=not first)
    received = (
        cells * bits // 8
        + traffic.product(2 * pairs * total, 1, products)
        + traffic.compare(items + pairs, total.bit_length() + 1)
    )
    if not first:
        return Cost(received=received)
    table = paillier_bytes(bits, (cells,))
    return Cost(memory=table + cells * _BESIDE_A_CIPHERTEXT, received=received + table)


def _pairs(world: World, total: int) -> int:
    """How many are counted, which shows only where every owner's baskets are at hand."""
    if world.params.longest < 2 or world.inputs.keys() != set(world.parties("owner")):
        return 0
    counts = np.sum([baskets.counts() for baskets in world.inputs.values()], axis=0)
    return math.comb(int((counts >= thresholds_in(world).min_count(total)).sum()), 2)
