"""Chunks, costs, concurrency and shares in messages."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
import trio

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
from whosaw import Message, RunFailed
from whosaw.primitives import Share, combine, pair, split
from whosaw.primitives.paillier import PaillierParams
from whosaw.primitives.shared import dealer, packed, ring, transfers
from whosaw.primitives.shared.shares import Kind
from whosaw.runtime.standins import StandIns


@pytest.fixture
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(transfers, "ROW", 64)
    monkeypatch.setattr(transfers, "MESSAGE", 20_000)
    monkeypatch.setattr(transfers, "_BLOCK", 1000)
    monkeypatch.setattr(dealer, "CELLS", 256)
    for link in (transfers.TransferLink, dealer.DealerLink):
        monkeypatch.setattr(link, "gates_at_once", 3000)


@real_sources
@pytest.mark.parametrize("bits", [1, 5, 20, 40])
@pytest.mark.usefixtures("tiny_chunks")
def test_chunks_join_up(source, bits):
    x, y = drawn((2, 9, 11), bits), drawn((11, 37), bits, low=-3)

    async def shared(x, y):
        return [await (x @ y), await (y * y[0]), await (y < y[::-1]), await (y == y[0])]

    a, b = x.units, y.units
    assert_same(opened(shared, [x, y], source), [a @ b, b * b[0], b < b[::-1], b == b[0]])


@real_sources
@pytest.mark.parametrize("bits", [1, 3, 11, 27, 38, 60])
def test_products_large_enough_for_floats_are_exact(source, bits):
    x, y = drawn((9, 20), bits, "ann", low=-(2**bits // 3)), drawn((20, 8), bits)

    async def shared(x, y):
        return [await (x @ y), await (y.T @ y)]

    assert_same(opened(shared, [x, y], source), [x.units @ y.units, y.units.T @ y.units])


@real_sources
@pytest.mark.usefixtures("tiny_chunks")
def test_chunks_show_progress(source):
    bars = []

    @contextmanager
    def progress(party, label, total):
        steps = []
        yield steps.append
        bars.append((label, total, sum(steps)))

    async def body(me, two):
        await (await drawn((500,), 20).shared(me, two) < 7)

    job = simulation(both(body), source)
    job.actors["ann"].progress = progress
    trio.run(job.outputs)
    chunks = 7 if source == "dealer" else 4
    assert bars == [("compare: chunks", chunks, chunks)]


@real_sources
def test_a_chain_of_additions_has_no_limit_and_is_widened_once(source):
    bits = drawn((3000,), 1)

    async def body(me, two, uses=1):
        total = sum(await bits.shared(me, two))
        return [await total.open() for _ in range(uses)]

    assert run(body, source) == [bits.units.sum()]
    assert traffic(partial(body, uses=3), source)[0] < traffic(body, source)[0] + 1000


def test_an_index_that_changes_later_does_not_change_the_result():
    async def body(me, two):
        x = await drawn((4,), 7).shared(me, two)
        index, factor = np.array([0, 1]), np.array([300, 400])
        result = (x * 1000)[index] * factor
        index[:], factor[:] = 3, 0
        return await result.open()

    assert_same(run(body, "dealer"), drawn((4,), 7).units[:2] * [300_000, 400_000])


@pytest.mark.parametrize(
    ("operands", "operation", "expected", "rounds"),
    [
        ([(32, "roomy"), (32, "roomy")], lambda x, y: x < y, (24 * 32, 1.7 * 32), 7),
        ([(32, "roomy"), (32, "roomy")], lambda x, y: x == y, (24 * 32, 32), 6),
        ([(1, "tight"), (1, "tight")], lambda x, y: x & y, (33, 1), 2),
        ([(24, "roomy"), (30, "roomy")], lambda x, y: x * y, (2 * 25 * 24, 40), 2),
        ([(30, "roomy"), (1, "tight")], lambda x, y: x * y, (2 * 24, 40 + 24), 2),
        ([(30, "ann"), (8, "bob")], lambda x, y: x * y, (8 * 24, 24), 2),
        ([(30, "bob"), (8, "bob")], lambda x, y: x * y, (0, 0), 0),
    ],
)
def test_costs_are_as_documented(operands, operation, expected, rounds):
    async def body(me, two, compute=True):
        x, y = [await drawn((4096,), *operand).shared(me, two) for operand in operands]
        if compute:
            await operation(x, y)

    for source, size in zip(("transfers", "dealer"), expected, strict=True):
        cost = np.subtract(traffic(body, source), traffic(partial(body, compute=False), source))
        assert cost[0] / 4096 == pytest.approx(size, rel=0.1)
        assert cost[1] <= rounds + 3 * (source == "dealer")


@pytest.mark.parametrize("origins", [("ann", "bob"), ("tight", "roomy"), ("roomy", "ann")])
def test_a_slow_link_takes_matrix_products_by_paillier(origins, monkeypatch):
    monkeypatch.setattr(packed, "_COLUMNS", 16)
    x, y = drawn((2, 12, 10), 12, origins[0], low=-9), drawn((2, 10, 20), 9, origins[1], low=-400)

    async def party(me, megabits):
        two = await pair(me, "bob" if me.name == "ann" else "ann", megabits=megabits)
        return await (await (await x.shared(me, two) @ await y.shared(me, two))).open()

    sizes = []
    for megabits in (1e-3, 1e4):
        behaviours = dict.fromkeys(("ann", "bob"), partial(party, megabits=megabits))
        job = simulation(behaviours, params=PaillierParams(key_bits=768, insecure_small_keys=True))
        assert_same(trio.run(job.outputs)["ann"], x.units @ y.units)
        sizes.append(sum(actor.bytes_sent for actor in job.actors.values()))
    assert sizes[0] < sizes[1] / 2


@real_sources
def test_concurrent_steps_share_a_pair_whatever_the_schedule(source):
    x = drawn((5,), 6)

    async def body(me, two, delays):
        grown = (await x.shared(me, two)) * 1000

        async def job(number):
            await trio.sleep(delays[me.name][number] / 1000)
            return await (await (grown * (await (grown > 9000 * number)))).share()

        return await me.concurrently({str(number): partial(job, number) for number in range(3)})

    runs = [
        trio.run(simulation(both(partial(body, delays={"ann": a, "bob": b})), source).outputs)
        for a, b in [((0, 0, 0), (0, 0, 0)), ((9, 5, 0), (0, 9, 5))]
    ]
    for number, name in enumerate("012"):
        assert_same(*(outputs["ann"][name].values for outputs in runs))
        found = combine(runs[1]["ann"][name], runs[1]["bob"][name])
        assert_same(found, np.where(x.units > 9 * number, 1000 * x.units, 0))


@every_source
def test_one_party_may_be_in_several_pairs(source):
    values = {"ann": 5, "bob": 3, "cy": 9}

    async def party(me):
        larger = []
        for peer in sorted(values.keys() - {me.name}):
            x, y = await (await pair(me, peer)).inputs(values[me.name], bounds=(0, 9))
            larger.append(await (await x.maximum(y)).open())
        return larger

    outputs = trio.run(simulation(dict.fromkeys(values, party), source).outputs)
    assert [outputs[name] for name in values] == [[5, 9], [5, 9], [9, 9]]


class Upload(Message):
    share: Share


def outsourcing(make_shares):
    async def cloud(me):
        two = await pair(me, "bob" if me.name == "ann" else "ann")
        x = two.join((await me.receive("owner", Upload)).share)
        for result in (x, x.sum()):
            await me.send("owner", Upload(await result.share()))

    async def owner(me):
        sent = make_shares(me)
        for name, share in zip(("ann", "bob"), sent, strict=True):
            await me.send(name, Upload(share))
        back = [[(await me.receive(n, Upload)).share for n in ("ann", "bob")] for _ in range(2)]
        return sent, back

    return {"ann": cloud, "bob": cloud, "owner": owner}


@every_source
@pytest.mark.parametrize("bounds", [(False, True), (-5, 5), (0, 2**100)])
def test_shares_travel_in_messages_and_come_back_masked_afresh(source, bounds):
    values = np.arange(100) % 3 == 0
    parties = outsourcing(lambda me: split(me, values, bounds=bounds))
    sent, (same, total) = trio.run(simulation(parties, source).outputs)["owner"]
    assert (combine(*same) == values).all()
    assert combine(*total) == 34
    assert (same[0].values != sent[0].values).any()


@pytest.mark.parametrize(
    ("share", "cause"),
    [
        (Share(np.zeros(3, np.uint8), 8, Kind(0, 255, 0, False)), "cannot hold its bounds"),
        (Share(np.zeros(3, np.uint8), 64, Kind(0, 255, 0, False)), "do not have 64 bits"),
    ],
)
def test_a_malformed_share_names_its_sender(share, cause):
    with pytest.raises(RunFailed, match=f"from owner.*{cause}"):
        trio.run(simulation(outsourcing(lambda me: [share, share]), "stand-in").outputs)


@pytest.mark.parametrize(
    ("operation", "numbers"),
    [
        (lambda x, y, c: x + y < c, (100, 128)),
        (lambda x, y, c: x + y == c, (100, 127)),
        (lambda x, y, c: ((x + y) * 2.0**-c).truncate(), (2, 5)),
        (lambda x, y, c: x.divide(y, fraction=0, clip=(0, c)), (3, 15)),
        (lambda x, y, c: (x + y + c).sqrt(fraction=0), (0, 1000)),
        (lambda x, y, c: (x + y + c).log(fraction=0), (1, 1000)),
        (lambda x, y, c: (x + y).dot([y, x + y][c].assume(0, 127)), (0, 1)),
    ],
)
def test_the_stand_in_shows_what_real_lengths_depend_on(operation, numbers, monkeypatch):
    honest, shown, sent = StandIns.compute, {number: [] for number in numbers}, set()

    async def body(me, two, number):
        await operation(*await two.inputs(np.zeros(64, int), bounds=(0, 127)), number)

    for number in numbers:

        def watched(*args, seen=shown[number], **options):
            seen.append(options["sizes"])
            return honest(*args, **options)

        monkeypatch.setattr(StandIns, "compute", watched)
        run(partial(body, number=number), "stand-in")
        sent.add(traffic(partial(body, number=number), "dealer")[0])
    assert len(sent) == 2
    assert shown[numbers[0]] != shown[numbers[1]]


@pytest.mark.usefixtures("tiny_chunks")
def test_limbs_do_not_grow_with_the_length_of_a_sum(monkeypatch):
    honest, largest = ring.from_limbs, []

    def watched(limbs, width):
        largest.append(abs(limbs).max())
        return honest(limbs, width)

    async def shared(x, y):
        return [await (x @ y)]

    monkeypatch.setattr(ring, "from_limbs", watched)
    x, y = drawn((100,), 50, "ann"), drawn((100,), 50, "bob")
    assert_same(opened(shared, [x, y], "transfers"), [x.units @ y.units])
    assert max(largest) < 2**32


def test_pairs_whose_names_read_alike_get_seeds_of_their_own():
    peers = {"a and b": "c", "a": "b and c"}
    peers |= {second: first for first, second in peers.items()}

    async def party(me):
        return (await pair(me, peers[me.name]))._link._seed

    seeds = trio.run(simulation(dict.fromkeys(peers, party), "dealer").outputs)
    assert len({seeds[name] for name in peers}) == 4
