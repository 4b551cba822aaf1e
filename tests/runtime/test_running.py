import asyncio
import gc
import os
import signal
import threading

import pandas as pd
import pytest
import trio

import whosaw
from runtime.tools import SALARIES, Number, cast, relay

TOTALS = dict.fromkeys(SALARIES, 19_300)


def test_from_a_script():
    run = whosaw.run(relay, SALARIES)
    assert (run.outputs, run.ideal, run.rounds, run.messages) == (TOTALS, TOTALS, 5, 8)
    folder = run.folder
    del run
    gc.collect()
    assert not folder.exists()


async def test_under_trio():
    assert (await whosaw.run_async(relay, SALARIES)).outputs == TOTALS
    assert whosaw.run(relay, SALARIES).outputs == TOTALS


def test_under_asyncio_and_in_a_notebooks_running_loop():
    async def cell():
        runs = await asyncio.gather(*(whosaw.run_async(relay, SALARIES) for _ in range(3)))
        with pytest.raises(whosaw.Deadlock):
            await whosaw.run_async(cast(bob=listening))
        return [run.outputs for run in (*runs, whosaw.run(relay, SALARIES))]

    assert asyncio.run(cell()) == [TOTALS] * 4


async def listening(me):
    await me.receive("bob", Number)


async def test_cancelling_the_caller_stops_the_run(tmp_path):
    started = threading.Event()

    async def ann(me):
        started.set()
        await trio.sleep(60)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: whosaw.run_async(cast(ann=ann), out=tmp_path))
        await trio.to_thread.run_sync(started.wait)
        nursery.cancel_scope.cancel()
    with pytest.raises(whosaw.VerificationFailed, match="is intact, but ann was stopped"):
        whosaw.verify(tmp_path)


def in_a_notebook(work):
    async def cell():
        work()

    loop = asyncio.new_event_loop()
    try:
        loop.run_until_complete(cell())
    finally:
        loop.close()


@pytest.mark.parametrize("host", [lambda work: work(), in_a_notebook])
@pytest.mark.parametrize("awaits", [True, False])
def test_ctrl_c_stops_the_run_and_closes_its_files(tmp_path, host, awaits):
    async def ann(me):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        while True:
            await trio.sleep(60) if awaits else threading.Event().wait(0.01)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            host(lambda: whosaw.run(cast(ann=ann, bob=listening), out=tmp_path))
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(whosaw.VerificationFailed, match="is intact, but ann was stopped"):
        whosaw.verify(tmp_path)


def test_list_parameters_may_come_from_pandas():
    class Lists(whosaw.Params):
        items: list[int | str]
        pairs: list[tuple[int, str]]

    async def ann(me):
        return me.params.items, me.params.pairs

    protocol = whosaw.Protocol("lists", params=Lists)
    protocol.role("ann")(ann)
    params = {"items": pd.Series([1, 2]), "pairs": pd.DataFrame({"a": [1], "b": ["x"]})}
    assert whosaw.run(protocol, params=params).outputs["ann"] == ([1, 2], [(1, "x")])


def test_a_misspelt_option_is_refused():
    with pytest.raises(whosaw.BadInput, match="did you mean 'seed'"):
        whosaw.run(relay, SALARIES, sed=1)


def test_a_parameter_may_default_to_a_list_which_no_run_can_change_for_the_next():
    class Settings(whosaw.Params):
        sizes: list[int] = [1, 2]  # noqa: RUF012
        names: dict[str, list[int]] = {"a": [3]}  # noqa: RUF012

    async def ann(me):
        me.params.names["a"].append(4)
        return me.params.sizes, me.params.names

    (protocol := whosaw.Protocol("defaults", params=Settings)).role("ann")(ann)
    for _ in range(2):
        assert whosaw.run(protocol).outputs["ann"] == ([1, 2], {"a": [3, 4]})
