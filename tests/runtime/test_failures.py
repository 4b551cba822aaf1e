import sys
import threading
import time

import numpy as np
import pytest
import trio

import whosaw
from runtime.tools import Anything, Number, cast, idle, line_of, play, relay
from whosaw import BadInput, Deadlock, RunFailed


def failure(kind=RunFailed, **behaviours):
    with pytest.raises(kind) as caught:
        play(**behaviours)
    return caught.value


async def wait_for_ann(me):
    with me.step("talk"):
        await me.receive("ann", Number)


async def wait_for_anyone(me):
    await me.receive_any(["bob"], Number)


def test_a_deadlock_names_both_waits():
    async def ann(me):
        with me.step("listen"):
            await me.receive("bob", Anything)

    text = str(failure(Deadlock, ann=ann, bob=wait_for_ann))
    assert f"ann waits for Anything from bob in step 'listen' at {line_of(ann, 'rece')}" in text
    assert f"from ann in step 'talk' at {line_of(wait_for_ann, 'receive')}" in text


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("method", ["send", "receive"])
def test_a_forgotten_await_is_named(method):
    async def ann(me):
        with me.step("talk"):
            await me.send("cy", Number(1))
            getattr(me, method)("bob", Number(1) if method == "send" else Number)

    text = str(failure(Deadlock, ann=ann, bob=wait_for_ann, cy=wait_for_ann))
    assert f"ann calls me.{method} without `await` at {line_of(ann, 'getattr')}" in text
    assert text.count("without `await`") == 1


def test_a_deadlock_shows_a_message_sent_in_the_wrong_step():
    async def ann(me):
        await me.send("bob", Number(1))

    text = str(failure(Deadlock, ann=ann, bob=wait_for_ann))
    assert "ann has finished" in text
    assert f"not read Number from ann (sent outside any step at {line_of(ann, 'send')})" in text


@pytest.mark.parametrize(
    "forever",
    [
        lambda me: trio.Event().wait(),
        lambda me: trio.Semaphore(0).acquire(),
        lambda me: trio.open_memory_channel(0)[1].receive(),
        lambda me: trio.sleep_forever(),
        wait_for_anyone,
    ],
)
def test_a_deadlock_inside_a_nursery_is_found_and_placed(forever):
    async def stuck(me):
        with me.step("stuck"):
            await forever(me)

    async def ann(me):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(stuck, me)

    text = str(failure(Deadlock, ann=ann, bob=wait_for_ann))
    innermost = forever if forever is wait_for_anyone else stuck
    assert f"in step 'stuck' at {line_of(innermost, 'await')}" in text


@pytest.mark.parametrize(
    "pause",
    [
        lambda me: trio.sleep(0.06),
        lambda me: me.compute(time.sleep, 0.06),
        lambda me: trio.to_thread.run_sync(time.sleep, 0.06, limiter=trio.CapacityLimiter(1)),
    ],
)
def test_threads_and_timers_are_no_deadlock(pause):
    async def ann(me):
        await pause(me)
        await me.send("bob", Number(7))

    async def bob(me):
        return (await me.receive_any(["ann"], Number))[1].value

    assert play(ann=ann, bob=bob)["bob"] == 7


def test_a_protocols_own_timeout_gets_its_turn():
    async def ann(me):
        with trio.move_on_after(0.02):
            await me.receive("bob", Number)
        return "gave up"

    assert play(ann=ann, bob=idle)["ann"] == "gave up"


def divide():
    return 1 // 0


async def directly(me):
    divide()


async def in_a_thread(me):
    await me.compute(divide)


async def in_a_nursery(me):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(trio.sleep_forever)
        nursery.start_soon(directly, me)


@pytest.mark.parametrize("how", [directly, in_a_thread, in_a_nursery])
def test_an_exception_names_party_step_line_and_waits(how):
    async def ann(me):
        for number in (1, 2):
            with me.step("round"):
                if number == 2:
                    await trio.sleep(0.01)
                    await how(me)

    error = failure(ann=ann, bob=wait_for_ann)
    assert (error.party, error.step) == ("ann", "round#2")
    assert f"ann failed in step 'round#2' at {line_of(divide, '//')}: ZeroDivision" in str(error)
    assert "bob waits for Number from ann" in str(error)


def test_exiting_is_a_failure_like_any_other():
    async def ann(me):
        sys.exit(0)

    assert f"at {line_of(ann, 'exit')}: SystemExit" in str(failure(ann=ann, bob=wait_for_ann))


def test_a_failure_does_not_wait_for_another_partys_thread():
    release = threading.Event()

    async def ann(me):
        await trio.sleep(0.01)
        divide()

    async def bob(me):
        await me.compute(release.wait)

    assert failure(ann=ann, bob=bob).party == "ann"
    release.set()


def test_an_unexpected_message_names_both_lines():
    async def ann(me):
        with me.step("talk"):
            await me.send("bob", Anything(1))

    text = str(failure(ann=ann, bob=wait_for_ann))
    assert f"bob failed in step 'talk' at {line_of(wait_for_ann, 'receive')}" in text
    assert f"got Anything from ann (sent in step 'talk' at {line_of(ann, 'send')})" in text


@pytest.mark.parametrize("late", ["ann", "bob"])
def test_an_unread_message_is_the_receivers_fault_whoever_ends_first(late):
    async def ann(me):
        await trio.sleep(0.01 * (late == "ann"))
        with me.step("talk"):
            await me.send("bob", Number(1))

    async def bob(me):
        await trio.sleep(0.01 * (late == "bob"))

    error = failure(ann=ann, bob=bob)
    assert (error.party, error.step) == ("bob", "talk")
    assert f"from ann (sent in step 'talk' at {line_of(ann, 'send')}) unread" in str(error)


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda me: me.send("bbo", Number(1)), "did you mean 'bob'"),
        (lambda me: me.send("bob", 5), "subclass of whosaw.Message"),
        (lambda me: me.send("bob", Number(np.zeros(2))), "Number.value: expected int"),
        (lambda me: me.receive_any("bob", Number), "a list of one or more peers"),
    ],
)
def test_misuse_is_explained(misuse, cause):
    async def ann(me):
        await misuse(me)

    text = str(failure(ann=ann, bob=idle))
    assert cause in text
    assert line_of(ann, "await") in text


@pytest.mark.parametrize(
    "use", [lambda me: me.random, lambda me: me.coins("noise"), lambda me: me.step("same")]
)
def test_concurrent_tasks_cannot_race_for_a_stream(use):
    async def task(me):
        use(me)

    async def ann(me):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(task, me)
            nursery.start_soon(task, me)

    assert "two concurrent tasks" in str(failure(ann=ann))


@pytest.mark.parametrize("kind", [KeyError, BadInput])
def test_only_the_failing_partys_files_hold_its_error(tmp_path, kind):
    async def ann(me):
        raise kind("salary 987654321")

    with pytest.raises(whosaw.WhosawError):
        whosaw.run(cast(ann=ann, bob=wait_for_ann), out=tmp_path)
    holders = [file.name for file in tmp_path.iterdir() if b"987654321" in file.read_bytes()]
    assert holders == ["ann.transcript"]
    with pytest.raises(whosaw.VerificationFailed, match="bob was stopped because ann failed"):
        whosaw.verify(tmp_path / "bob.transcript")


def test_numpy_integers_do_not_overflow():
    wide = whosaw.Protocol("wide")
    wide.role("holder", holds=whosaw.Integers(0, 2**62), many=True)(relay_like)
    assert set(whosaw.run(wide, [np.int64(2**62)] * 3).outputs.values()) == {3 * 2**62}
    with pytest.raises(BadInput, match=r"1,?000,?000"):
        whosaw.run(relay, [np.int64(2**62)] * 3)


async def relay_like(me, value):
    for name in me.parties():
        await me.send(name, Number(value))
    return sum([(await me.receive(name, Number)).value for name in me.parties()])
