"""The published association rules on a slice, phase by phase, beside the deployable protocol.

python benchmarks/checks/association_published.py [KEY_BITS ...]
"""

import sys
import time
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

import whosaw
from whosaw.primitives import PaillierKey
from whosaw_protocols.association import (
    _outsourcing,
    _published,
    association_rules,
    association_rules_published,
)

ITEMS = list(range(20))
JOB = {"items": ITEMS, "min_support": 0.05, "min_confidence": 0.5, "max_length": 5}
TABLE = np.random.default_rng(1).random((5000, len(ITEMS))) < 0.4
BASKETS, COLUMNS = 100, 10


def timed(work):
    """CPU seconds, and the result."""
    start, result = time.process_time(), work()
    return time.process_time() - start, result


def baskets_of(rows):
    return [np.flatnonzero(row).tolist() for row in rows]


@contextmanager
def phases(*names):
    """CPU seconds, of all the parties, while C1 is in each of these functions."""
    spent = Counter()

    def clocked(name, function):
        async def wrapper(*args):
            start = time.process_time()
            result = await function(*args)
            spent[name] += time.process_time() - start
            return result

        return wrapper

    with patch.multiple(_published, **{n: clocked(n, getattr(_published, n)) for n in names}):
        yield spent


def owners_work(bits):
    """An owner's splitting of the whole table, with no cloud at work."""
    modulus = PaillierKey.generate(bits, insecure_small_keys=True).n
    protocol = whosaw.Protocol("outsourcing")

    @protocol.role("owner")
    async def owner(me):
        await _outsourcing.split(me, modulus, TABLE.astype(int))

    @protocol.role("cloud", count=2)
    async def cloud(me):
        for _ in _outsourcing._starts(TABLE.size):
            await me.receive("ann", _outsourcing.Addends)

    roles = {"ann": "owner", "c1": "cloud", "c2": "cloud"}
    return min(timed(lambda: whosaw.testing.simulate(protocol, {}, roles=roles))[0] for _ in "123")


def work_of(rows, items):
    """The products of cells and the rules that the published protocol has to test."""
    world = association_rules_published.check_world(
        whosaw.World(
            roles={"ann": "owner", "c1": "cloud", "c2": "cloud"},
            params=JOB | {"items": items},
            inputs={"ann": baskets_of(rows)},
        )
    )
    size = _published.the_work_shows(world)
    return sum(size["candidates"][1:]) * len(rows), size["rules"]


def measure(bits):
    rows, job = TABLE[:BASKETS, :COLUMNS], JOB | {"items": ITEMS[:COLUMNS]}
    inputs, keys = {"ann": baskets_of(rows)}, {"key_bits": bits, "insecure_small_keys": True}
    with phases("find_itemsets", "find_rules") as spent:
        slow, published = timed(
            lambda: whosaw.run(association_rules_published, inputs, params=job | keys)
        )
    fast, deployable = timed(
        lambda: whosaw.run(association_rules, inputs, params=job | {"prune": True})
    )
    assert published.outputs == deployable.outputs == published.ideal
    products, rules = work_of(rows, job["items"])
    print(f"\n{BASKETS} × {COLUMNS}, at {bits} bits")
    for name, seconds, run in (("published", slow, published), ("deployable", fast, deployable)):
        print(f"{name}: {seconds:.2f} s, {run.bytes / 1e6:.1f} MB, {run.rounds} rounds")
    print(f"itemsets: {spent['find_itemsets']:.1f} s, with {products:,} products")
    print(f"rules: {spent['find_rules']:.1f} s for {rules:,}")
    print(f"an owner's 5,000 × 20 cells: {owners_work(bits):.2f} s", flush=True)


if __name__ == "__main__":
    print("the whole table: {:,} products and {:,} rules".format(*work_of(TABLE, ITEMS)))
    for key_bits in sys.argv[1:] or (1024, 2048):
        measure(int(key_bits))
