import time
from contextlib import asynccontextmanager

import msgspec
import pytest
import trio

from runtime.tools import SALARIES, Anything, Number, cast, relay
from whosaw import BadInput, Deadlock, RunFailed
from whosaw.runtime.memory import MemoryNetwork
from whosaw.testing import Corrupt, Crash, Delay, Drop, check_transport, simulate


def test_latency_is_paid_once_a_round():
    run = simulate(relay, SALARIES, latency=100)
    assert (run.seconds, run.rounds, run.outputs["di"]) == (500, 5, 19_300)


def test_a_partys_messages_share_its_bandwidth():
    async def ann(me):
        await me.compute(time.sleep, 0)
        for peer in ("bob", "cy"):
            await me.send(peer, Anything(bytes(125_000)))

    async def listen(me):
        await me.receive("ann", Anything)

    run = simulate(cast(ann=ann, bob=listen, cy=listen), latency=0.5, bandwidth=1e6)
    assert run.seconds == pytest.approx(2.5, abs=0.01)


def test_a_protocols_own_thread_takes_no_simulated_time():
    async def ann(me):
        await trio.to_thread.run_sync(time.sleep, 0.02)
        await me.send("bob", Number(1))

    async def bob(me):
        await me.receive("ann", Number)

    assert simulate(cast(ann=ann, bob=bob), latency=1).seconds == 1


def test_a_dropped_message_is_a_deadlock():
    with pytest.raises(Deadlock, match="cy waits for Number from ann in step 'announce'"):
        simulate(relay, SALARIES, faults=[Drop(step="announce", receiver="cy", message=Number)])


def test_a_delay_costs_time_and_nothing_else():
    run = simulate(relay, SALARIES, faults=[Delay(3600, step="add", nth=3)])
    assert (run.seconds, run.outputs["ann"]) == (3600, 19_300)


def test_corruption_changes_a_value_or_is_refused():
    add_one = Corrupt(lambda fields: {"value": fields["value"] + 1}, sender="bob")
    assert simulate(relay, SALARIES, faults=[add_one]).outputs["ann"] == 19_301
    assert simulate(relay, SALARIES, faults=[Corrupt()]).outputs["ann"] != 19_300
    with pytest.raises(RunFailed, match=r"cy failed .* refused Number from bob"):
        simulate(relay, SALARIES, faults=[Corrupt(lambda _: b"\xc1", sender="bob")])


async def rounds(me):
    for _ in range(3):
        with me.step("round"), me.step("inner"):
            await me.send("ann", Number(0))
            await me.receive("ann", Number)


@pytest.mark.parametrize(
    ("crash", "step"),
    [
        (Crash("ann", step="round"), "round"),
        (Crash("ann", step="round", nth=2), "round#2"),
        (Crash("ann", step="round#3/inner"), "round#3/inner"),
        (Crash("ann", nth=3), "round#2/inner"),
    ],
)
def test_a_crash_strikes_at_the_chosen_step(crash, step):
    with pytest.raises(RunFailed, match=r"at test_networks\.py:\d+: it was crashed") as caught:
        simulate(cast(ann=rounds), faults=[crash])
    assert (caught.value.party, caught.value.step) == ("ann", step)


@pytest.mark.parametrize("faults", [[Drop(step="ad")], [Drop(), Crash("cy", step="announce")]])
def test_a_fault_that_never_strikes_is_an_error(faults):
    with pytest.raises(AssertionError, match=r"never struck.*'add'"):
        simulate(relay, SALARIES, faults=faults)


@pytest.mark.parametrize("options", [{"faults": [Crash("an")]}, {"latency": -1}, {"bandwidth": 0}])
def test_impossible_conditions_are_refused(options):
    with pytest.raises(BadInput):
        simulate(relay, SALARIES, **options)


class Repeating(MemoryNetwork):
    def carry(self, sender, peer, frame):
        self.deliver(sender, peer, frame)
        self.deliver(sender, peer, frame)


class Clipping(MemoryNetwork):
    def carry(self, sender, peer, frame):
        self.deliver(sender, peer, msgspec.structs.replace(frame, payload=frame.payload[:65_535]))


class Losing(MemoryNetwork):
    def carry(self, sender, peer, frame):
        if sender != peer:
            self.deliver(sender, peer, frame)


def connecting(network):
    @asynccontextmanager
    async def connect(names):
        yield network(names).ends

    return connect


async def test_the_memory_network_conforms(autojump_clock):
    await check_transport(connecting(MemoryNetwork))


@pytest.mark.parametrize(
    ("network", "cause"), [(Repeating, "repeated"), (Clipping, "unchanged"), (Losing, "stalled")]
)
async def test_faulty_transports_do_not(autojump_clock, network, cause):
    with pytest.raises(AssertionError, match=cause):
        await check_transport(connecting(network))
