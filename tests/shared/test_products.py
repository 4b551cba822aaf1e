"""The routes that large products take, each against Python's integers."""

from functools import partial

import numpy as np
import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from shared.tools import (
    assert_same,
    both,
    drawn,
    every_source,
    opened,
    real_sources,
    run,
    simulation,
    traffic,
)
from whosaw import Random, RunFailed, World
from whosaw.primitives import Traffic
from whosaw.primitives.ot.blocks import Permutation
from whosaw.primitives.ot.punctured import all_but_one, all_four
from whosaw.primitives.shared import chosen, circuits, dealer, lookups, matrices, products
from whosaw.runtime.actor import Actor


@given(st.integers(1, 140), st.sampled_from([1, 3, 9, 600]), st.sampled_from([1, 8]), st.booleans())
def test_local_products_are_exact_at_every_width(width, terms, side, greatest):
    x, y = Random(b"").below(2**width, (2, 1, side, terms)).astype(object)
    if greatest:
        x = y = x * 0 + 2**width - 1
    y = y.swapaxes(1, 2)
    assert matrices.matmul(x, y, width).tolist() == (x @ y % 2**width).tolist()


def test_the_chooser_gets_every_key_but_that_of_its_digit():
    digits, permutation = np.arange(4, dtype=np.int8), Permutation(bytes(16))
    zero, one = Random(b"").words((2, 4, 2, 2))
    picked = np.where(np.stack([digits & 1, digits >> 1], -1)[..., None], one, zero)
    keys, hints = all_four(zero, one, permutation)
    known = all_but_one(digits, picked, hints, permutation)
    assert np.unique(keys).size == 32
    for digit in digits:
        found = {int(number[digit]): key[digit].tolist() for number, key in known}
        assert found == {at: keys[at][digit].tolist() for at in range(4) if at != digit}
        seen = [*picked[digit], *hints[digit].reshape(2, 2), *(key[digit] for _, key in known)]
        for subset in np.ndindex(*[2] * len(seen)):
            combined = np.bitwise_xor.reduce(np.compress(subset, seen, axis=0), axis=0)
            assert combined.tolist() != keys[digit][digit].tolist()


@real_sources
@pytest.mark.parametrize("origins", [("ann", "bob"), ("tight", "roomy"), ("bob", "tight")])
@pytest.mark.parametrize("bits", [2, 5, 16, 40])
def test_long_rows_go_by_digits_of_two_bits(source, origins, bits):
    x, y = drawn((2, 5), bits, origins[0], low=-1), drawn((5, 130), bits, origins[1], low=-2)

    async def shared(x, y):
        return [await (x @ y)]

    assert_same(opened(shared, [x, y], source), [x.units @ y.units])


@pytest.mark.parametrize(("bits", "origin"), [(8, "bob"), (7, "tight"), (16, "roomy")])
@pytest.mark.parametrize("low", [0, -100])
def test_short_sums_in_half_a_word_are_exact_and_send_less(bits, origin, low, monkeypatch):
    x, y = drawn((9, 100), bits, "ann", low=low), drawn((100, 70), bits, origin, low=low)
    x.units[0], y.units[:, 0], y.units[:, 1] = x.high, y.high, y.low

    async def body(me, two):
        return await (await (await x.shared(me, two) @ await y.shared(me, two))).open()

    assert_same([run(body)], [x.units @ y.units])
    narrow, _ = traffic(body)
    monkeypatch.setattr(products, "_WIDENING", np.inf)
    assert narrow < traffic(body)[0]


@every_source
@pytest.mark.parametrize("origins", [("ann", "bob"), ("tight", "roomy"), ("ann", "ann")])
@pytest.mark.parametrize(("bits", "count"), [(3, 0), (3, 90), (40, 20)])
def test_chosen_cells_are_those_of_the_whole_product(source, origins, bits, count, monkeypatch):
    monkeypatch.setattr(dealer, "CELLS", 128)
    monkeypatch.setattr(chosen, "_GATHERED", 100)
    x, y = drawn((2, 9, 11), bits, origins[0], low=-3), drawn((6, 11), bits, origins[1])
    rows, columns = Random(b"r").below(9, count), Random(b"c").below(5, count)

    async def shared(x, y):
        return [await x.dot_rows(y, rows, columns), await x[1].dot_rows(y, rows, columns)]

    expected = (x.units @ y.units.T)[:, rows, columns]
    assert_same(opened(shared, [x, y], source), [expected, expected[1]])


@pytest.mark.parametrize(
    ("rows", "columns", "cause"),
    [
        ([0], [0, 1], "one length"),
        ([2], [0], "under 2"),
        ([0], [-1], "under 2"),
        ([0.5], [0], "int"),
    ],
)
def test_cells_outside_the_product_are_refused(rows, columns, cause):
    async def body(me, two):
        x, y = await two.inputs(np.eye(2), bounds=(0, 1))
        await x.dot_rows(y, rows, columns)

    with pytest.raises(RunFailed, match=cause):
        run(body, "dealer")


def test_the_dealer_refuses_cells_outside_the_product():
    wanted = dealer.Product((1, 2, 3, 2), 8, (0,), np.uint32([[1], [2]]))
    with pytest.raises(dealer.PeerError, match="bob asked for cells"):
        dealer._check("bob", wanted)


@real_sources
def test_bounds_on_a_product_keep_its_ring_narrow(source):
    x, y = drawn((200,), 40), drawn((200,), 40, "roomy")
    y.units[:] = 2**50 // (x.units + 2**11)

    async def body(me, two, bounded=True):
        a, b = await x.shared(me, two), await y.shared(me, two)
        return await (await (a.multiply(b, bounds=(0, 2**50)) if bounded else a * b)).open()

    assert_same([run(body, source)], [x.units * y.units])
    assert traffic(body, source)[0] < 0.9 * traffic(partial(body, bounded=False), source)[0]


CELLS = 4096
ROWS, COLUMNS = np.divmod(np.arange(0, 32 * 64, 3), 64)


@real_sources
@pytest.mark.parametrize(
    ("operation", "formula"),
    [
        (lambda x, y: x < y, lambda t: t.compare(CELLS, 20)),
        (lambda x, y: x == y, lambda t: t.equal(CELLS, 20)),
        (lambda x, y: x * y, lambda t: t.product((CELLS, 1, 1, 1), bits=20)),
        (lambda x, y: x.maximum(y), lambda t: t.compare(CELLS, 20) + t.select(CELLS)),
        (lambda x, y: x[:8] @ y, lambda t: t.product((1, 8, 64, 64), bits=20) + t.widen(512)),
        (
            lambda x, y: x.dot_rows(y, ROWS, COLUMNS),
            lambda t: t.dot_rows((1, 32, 64, 64), len(ROWS), bits=20) + t.widen(len(ROWS)),
        ),
        (lambda x, y: x // (y + 2**12), lambda t: t.divide(CELLS, bits=28, digits=8)),
        (lambda x, y: x.open(), lambda t: t.open(CELLS)),
    ],
)
def test_traffic_is_what_each_party_receives(source, operation, formula, monkeypatch):
    take, received = Actor.take, {}

    def counted(actor, *arguments):
        frame = take(actor, *arguments)
        received[actor.name] = received.get(actor.name, 0) + len(frame.payload)
        return frame

    async def body(me, two):
        x, y = [await drawn((64, 64), 20, "roomy").shared(me, two) for _ in "xy"]
        x, y = await x.in_ring(64), await y.in_ring(64)
        received[me.name] = 0
        await operation(x, y)

    monkeypatch.setattr(Actor, "take", counted)
    trio.run(simulation(both(body), source).outputs)
    roles = {"ann": "ann", "bob": "bob"} | ({"dee": "dealer"} if source == "dealer" else {})
    for party in ("ann", "bob"):
        estimate = formula(Traffic(World(roles=roles), party, ["bob", "ann"]))
        assert 0.67 < estimate / received[party] < 1.1


@pytest.mark.parametrize("width", [3, 4, 6])
def test_the_chooser_can_open_one_entry_of_a_table_alone(width, monkeypatch):
    """With equal inputs in every cell, what is left of any other entry must be noise."""
    seen, honest = {}, lookups._choose

    async def watched(link, bits, digits):
        exchange, receive = link.transfer.exchange, link.receive

        async def keep(name, call, *arguments, **options):
            seen[name] = await call(*arguments, **options)
            return seen[name]

        with monkeypatch.context() as patch:
            patch.setattr(link.transfer, "exchange", partial(keep, "keys", exchange))
            patch.setattr(link, "receive", partial(keep, "tables", receive))
            return await honest(link, bits, digits)

    async def body(me, two):
        await circuits.carry(two._link, np.zeros(4096, np.uint8), width)

    monkeypatch.setattr(lookups, "_choose", watched)
    run(body)
    last = (width - 1) % 4 + 1
    (tables,), keys = seen["tables"], seen["keys"].chosen.reshape(width, -1)
    opened_table = tables[-1] ^ np.bitwise_xor.reduce(keys[-last:])
    assert not (tables[-1].astype(np.uint64) >> (2 << last)).any()
    for entry in range(1, 2**last):
        against_own = (opened_table >> 2 * entry ^ opened_table) & 3
        assert np.bincount(against_own, minlength=4).min() > 900
