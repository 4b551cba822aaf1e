"""The hash tables and the switching network, and the failure bounds that are claimed for them."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.special import gammaln, logsumexp
from scipy.stats import binom

from whosaw import Random, RunFailed
from whosaw.primitives.ot.blocks import Permutation
from whosaw.primitives.sets import oprf, revealed, switching, tables
from whosaw.primitives.sets.freedman import Plan, fullest
from whosaw.primitives.sets.ids import MAX_IDS
from whosaw.primitives.sets.tables import DENSE, Places, part_size


def log_choose(n, k):
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def places_in(part, keys, seed):
    """Keys in a table of any load, also one far above what the protocols use."""
    random = Random(str(seed).encode())
    slots = random.below(part, (3, keys)) + part * np.arange(3)[:, None]
    return Places(slots, random.words(keys), 3 * part)


def hall_bound(n):
    """log2 of the union bound. Past 20,000 terms, sampled ones stand for their neighbours."""
    m, s = 3 * part_size(n), np.arange(4, min(n, 20_000) + 1.0)
    far = np.geomspace(20_000, n, 20_000) if n > 20_000 else s[:0]
    near, far = (
        log_choose(n, x) + log_choose(m, x - 1) + 3 * x * np.log((x - 1) / m) for x in (s, far)
    )
    return logsumexp([*near, far.max(initial=-np.inf) + math.log(n)]) / math.log(2)


def test_cuckoo_tables_fail_with_a_chance_under_2_to_the_minus_42():
    sizes = [*range(4, 1500), *np.geomspace(1500, MAX_IDS, 40).astype(int).tolist()]
    assert max(map(hall_bound, sizes)) < -42


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 9, 16, 17, 60, 250, 1000, 3000])
def test_few_sets_of_keys_cancel_in_a_store(n):
    """s keys meet each of w slots evenly with a chance of E[(1 − 2J/w)^s], J binomial."""
    w, s = part_size(n), np.arange(2, n + 1, 2)
    j = np.array([j for j in range(w + 1) if 2 * j != w])
    even = logsumexp(binom.logpmf(j, w, 0.5) + s[:, None] * np.log(abs(1 - 2 * j / w)), axis=1)
    assert np.exp(log_choose(n, s) + 3 * even).sum() < 8


@given(st.integers(1, 12), st.floats(0.6, 1), st.integers(0, 10**6))
def test_keys_are_seated_whenever_they_can_be(part, load, seed):
    for attempt in range(10):
        keys = math.ceil(3 * part * load)
        places = places_in(part, keys, (seed, attempt))
        edges = np.tile(np.arange(keys), 3), places.slots.ravel()
        graph = csr_array((np.ones(3 * keys), edges), (keys, places.total))
        if (maximum_bipartite_matching(graph, perm_type="column") < 0).any():
            with pytest.raises(RunFailed, match="do not fit"):
                tables.seat(places)
        else:
            seats = tables.seat(places)
            assert len(set(seats.tolist())) == keys
            assert (places.slots == seats).any(axis=0).all()


@pytest.mark.parametrize(("part", "keys"), [(1, 1), (1, 3), (1, 20), (40, 110), (700, 1000)])
def test_a_store_gives_back_what_was_put_in_also_where_peeling_sticks(part, keys):
    places, random = places_in(part, keys, 0), Random(b"store")
    values, table = random.words((keys, 3)), random.words((places.total + DENSE, 3)).copy()
    assert np.array_equal(tables.look_up(places, tables.store(places, values, table)), values)


def test_a_store_refuses_dependent_keys():
    twice = Places(np.array([[0, 0], [1, 1], [2, 2]]), np.array([5, 5], np.uint64), 3)
    with pytest.raises(RunFailed):
        tables.store(twice, np.eye(2, dtype=np.uint64), np.zeros((3 + DENSE, 2), np.uint64))


def test_hashes_spread_keys_that_differ_little():
    digests = np.stack([np.arange(30_000), np.zeros(30_000)], axis=1).astype(np.uint64)
    places = Places.of(digests, 4, Permutation(bytes(16)))
    pairs = np.unique(places.slots[0] * 1000 + places.slots[1], return_counts=True)[1]
    assert len(pairs) == part_size(4) ** 2
    assert 0.8 < pairs.var() / pairs.mean() < 1.2


def test_the_row_hash_depends_on_every_bit_and_on_the_slot():
    rows = np.packbits(np.eye(514, 512, dtype=np.uint8), axis=1).view(np.uint64)
    hashes = oprf._hash(Permutation(bytes(16)), rows, np.arange(514) // 513)
    assert len(np.unique(hashes)) == 2 * 514


def test_tags_that_begin_alike_are_sorted_and_found():
    values = np.array([[7, 3], [7, 1], [9, 0], [7, 2], [2, 5]], np.uint64)
    ordered = revealed._sorted(values)
    assert ordered.tolist() == sorted(values.tolist())
    wanted = np.array([[7, 3], [7, 4], [7, 1], [10, 0], [9, 0], [1, 5]], np.uint64)
    found = revealed._among(wanted, ordered.view(np.uint8)[:, :10])
    assert found.tolist() == [True, False, True, False, True, False]


def switched(order):
    rows = np.arange(len(order))
    for stride, bits in zip(switching.strides(len(rows)), switching.route(order), strict=True):
        lower = switching.switches(len(rows), stride)[bits]
        rows[lower], rows[lower + stride] = rows[lower + stride], rows[lower]
    return rows


def test_the_network_realises_every_order():
    small = (order for n in range(1, 7) for order in itertools.permutations(range(n)))
    large = (Random(b"").permutation(n) for n in [*range(7, 70), 1023, 1024, 1025, 9999])
    for order in map(np.array, itertools.chain(small, large)):
        assert np.array_equal(switched(order), order)


@pytest.mark.parametrize(("ids", "buckets"), [(1, 1), (9, 1), (9, 3), (60, 60), (400, 50)])
def test_buckets_overflow_with_a_chance_under_2_to_the_minus_42(ids, buckets):
    def chance(load):
        ways = (math.comb(ids, k) * (buckets - 1) ** (ids - k) for k in range(load + 1, ids + 1))
        return Fraction(buckets * sum(ways), buckets**ids)

    degree = fullest(ids, buckets)
    assert chance(degree) <= Fraction(1, 2**42) < chance(degree - 2)


@pytest.mark.parametrize("sizes", [(1, MAX_IDS), (MAX_IDS, 1), (MAX_IDS, MAX_IDS), (27_000, 9)])
def test_freedmans_parameters_hold_at_the_limits(sizes):
    plan, (chooser, sender) = Plan.of(*sizes), sizes
    assert plan.buckets * binom.sf(plan.degree, chooser, 1 / plan.buckets) <= 2**-42
    assert plan.prime > 2 * chooser * sender * 2**42
    assert plan.slots(2048) >= 7
