"""`count_together` against numpy, under each source of correlated randomness."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whosaw
from shared.audited import ALONE, DEALT
from shared.tools import every_source, real_sources, run, traffic
from whosaw.primitives import count_together, pair
from whosaw.primitives.shared import counting

BITS = (False, True)


def counted(matrix, sets):
    async def body(me, two):
        mask = np.random.default_rng(0).random(matrix.shape) < 0.5
        x, y = await two.inputs(mask if me.name == "ann" else mask ^ matrix, bounds=BITS)
        return (await (await count_together(x ^ y, sets)).open()).tolist()

    return body


def plainly(matrix, sets):
    return [int(matrix[list(rows)].all(axis=0).sum()) for rows in sets]


@every_source
@settings(max_examples=10)
@given(
    columns=st.sampled_from([0, 1, 5, 126, 127, 128, 300]),
    density=st.sampled_from([0.0, 0.7, 1.0]),
    sets=st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=5), max_size=40),
)
def test_any_sets_in_any_order(source, columns, density, sets):
    matrix = np.random.default_rng(columns).random((6, columns)) < density
    assert run(counted(matrix, sets), source) == plainly(matrix, sets)


@real_sources
def test_many_blocks_and_groups_of_sets(source, monkeypatch):
    monkeypatch.setattr(counting, "_BYTES_AT_ONCE", 1)
    monkeypatch.setattr(counting, "_SETS_AT_ONCE", 50)
    matrix = np.random.default_rng(1).random((40, 400)) < 0.9
    sets = [(first, 39) for first in range(39)] + [(0, 1, last) for last in range(2, 39)]
    assert run(counted(matrix, sets), source) == plainly(matrix, sets)


@real_sources
def test_a_count_past_sixteen_bits(source):
    assert run(counted(np.ones((2, 70_000), bool), [(0, 1), (1,)]), source) == [70_000] * 2


def test_a_further_set_costs_a_little_over_two_bytes_a_column():
    matrix, pairs = np.ones((20, 1270), bool), [(a, b) for b in range(20) for a in range(b)]
    few, many = (traffic(counted(matrix, pairs[-count:]))[0] for count in (19, 190))
    assert 2 < (many - few) / (171 * 1270) < 2.25


@pytest.mark.parametrize("sets", [[()], [(0, 2)], [(-1,)]])
def test_sets_must_name_rows(sets):
    with pytest.raises(whosaw.RunFailed, match="one or more of the 2 rows"):
        run(counted(np.ones((2, 3), bool), sets))


def audit_of(sets_for, roles, **options):
    protocol = whosaw.Protocol("counting")

    @protocol.role("computer", holds=whosaw.Integers(0, 1, shape=(2, 2)), count=2)
    async def computer(me, own):
        x, y = await (await pair(me)).inputs(own.astype(bool), bounds=BITS)
        await count_together(x ^ y, await sets_for(x))

    protocol.ideal(lambda world: {})
    return whosaw.audit(protocol, roles=roles, effort=0.25, workers=1, **options)


async def one_pair(x):
    return [(0, 1)]


def test_real_messages_show_nothing():
    assert audit_of(one_pair, ALONE, real=["shared"], observers=["bob"]).verdict == "nothing-found"


def test_the_audit_would_find_corrections_without_pads(monkeypatch):
    pads = counting._pads
    monkeypatch.setattr(counting, "_pads", lambda *given: pads(*given) * 0)
    assert audit_of(one_pair, ALONE, real=["shared"], observers=["bob"]).verdict == "leak"


@pytest.mark.parametrize("nodes", [1, 16, 17, 40])
def test_no_two_nodes_have_the_same_pad(nodes):
    keys = counting.Keys(*np.random.default_rng(0).integers(2**64, size=(3, 2, 50, 2), dtype="u8"))
    pads = counting._pads(keys, np.tile([0, 1], nodes), counting.Permutation(bytes(16)))
    assert len({row.tobytes() for row in pads.reshape(-1, 50)}) == 4 * nodes


def test_the_stand_in_shows_the_dealer_how_the_sets_branch():
    async def by_a_secret(x):
        return [(0, 1), (0, 0) if await x[0, 0].open() else (1, 0)]

    assert audit_of(by_a_secret, DEALT, observers=["dee"]).verdict == "leak"
