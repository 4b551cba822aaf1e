import os
import random
import shutil
import time
from functools import partial

import pytest
import trio

import whosaw
from runtime.tools import SALARIES, Number, cast, relay
from whosaw import BadInput, Integers, Protocol, VerificationFailed
from whosaw.runtime.transcript.reader import Transcript

busy = Protocol("busy")


async def dawdle(me):
    """Upset the schedule, with randomness that no seed fixes."""
    for _ in range(random.randrange(4)):
        await trio.lowlevel.checkpoint()
    if random.random() < 0.3:
        await me.compute(time.sleep, random.random() / 500)


async def lane(me):
    peers = [name for name in me.parties("player") if name != me.name]
    await dawdle(me)
    await me.send("bank", Number(0))
    await me.send("bank", Number(0))
    dealt = [(await me.receive("bank", Number)).value for _ in range(2)]
    for peer in peers:
        await dawdle(me)
        await me.send(peer, Number(me.random.below(2**64)))
    heard = [await me.receive_any(peers, Number) for _ in peers]
    return {"dealt": dealt, "heard": [(sender, number.value) for sender, number in heard]}


@busy.role("player", holds=Integers(0, 99), many=True)
async def player(me, value):
    lanes = await me.concurrently({name: partial(lane, me) for name in "abc"})
    totals = [await relay.call(me, "member", value * n) for n in (1, 2)]
    return {"lanes": lanes, "totals": totals, "coin": me.coins("toss").below(2**64)}


@busy.role("bank", serves=True)
async def bank(me):
    async for client, _ in me.requests(Number):
        await me.send(client, Number(me.common_random("deal").below(2**64)))


def test_each_party_replays_alone_from_its_two_files(tmp_path):
    run = whosaw.run(busy, [1, 2, 3])
    assert run.outputs["player1"]["totals"] == [6, 12]
    assert whosaw.verify(run.folder).messages == run.messages
    for party, output in run.outputs.items():
        (alone := tmp_path / party).mkdir()
        for suffix in ("transcript", "secret"):
            shutil.copy(run.folder / f"{party}.{suffix}", alone)
        (replayed,) = whosaw.replay(alone / f"{party}.transcript", busy)
        assert replayed.output == output


def test_equal_seeds_give_equal_runs_under_any_schedule():
    first, *others = (whosaw.run(busy, [1, 2, 3], seed=5) for _ in range(6))
    assert all((run.outputs, run.rounds) == (first.outputs, first.rounds) for run in others)
    assert whosaw.run(busy, [1, 2, 3], seed=6).outputs != first.outputs


def test_equal_seeds_give_equal_files_and_no_seed_gives_fresh_ones():
    runs = [whosaw.run(relay, SALARIES, seed=seed) for seed in (1, 1, None, None)]
    files = [(run.folder / "bob.transcript").read_bytes() for run in runs]
    assert files[0] == files[1]
    assert len(set(files)) == 3


def test_a_server_deals_alike_within_a_step_and_never_twice():
    run = whosaw.run(busy, [1, 2])
    first, second = (
        [value for lane in run.outputs[name]["lanes"].values() for value in lane["dealt"]]
        for name in ("player1", "player2")
    )
    assert first == second
    assert len(set(first)) == 6
    assert run.outputs["player1"]["coin"] == run.world.coins("player1", "toss").below(2**64)


def test_replay_finds_randomness_from_elsewhere():
    async def ann(me):
        await me.send("ann", Number(int.from_bytes(os.urandom(8))))
        await me.receive("ann", Number)

    async def bob(me):
        return os.urandom(8)

    run = whosaw.run(protocol := cast(ann=ann, bob=bob))
    with pytest.raises(VerificationFailed, match=r"other than me\.random"):
        whosaw.replay(run.folder / "ann.transcript", protocol)
    with pytest.raises(VerificationFailed, match="another output"):
        whosaw.replay(run.folder / "bob.transcript", protocol)


def test_digests_alone_verify_but_do_not_replay():
    run = whosaw.run(relay, SALARIES, digests_only=True)
    assert whosaw.verify(run.folder).parties == list(SALARIES)
    events = Transcript(run.folder / "bob.transcript").events()
    assert not any(getattr(event, "payload", None) for event in events)
    with pytest.raises(BadInput, match="digests only"):
        whosaw.replay(run.folder, relay)


def test_kept_notes_go_to_the_secret_alone():
    async def ann(me):
        with me.step("think"):
            me.note("idea", "kept words", keep=True)
            me.note("aside", "passing words")

    run = whosaw.run(cast(ann=ann))
    transcript = Transcript(run.folder / "ann.transcript")
    assert transcript.secret().notes == [("think", "idea", "kept words")]
    assert b"words" not in transcript.file.read_bytes()


def test_outputs_of_any_kind_are_saved_and_replayed():
    class Slotted:
        __slots__ = ("value",)

    async def ann(me):
        (thing := Slotted()).value = {frozenset("ab"), b"x", 2**5000}
        return thing, float("nan"), {(1, 2): range(3)}

    run = whosaw.run(protocol := cast(ann=ann))
    assert whosaw.replay(run.folder, protocol)[0].output[0].value == run.outputs["ann"][0].value
