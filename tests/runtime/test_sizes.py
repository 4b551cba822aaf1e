"""Long transcripts are read in little memory, and a machine that is too small says so."""

import errno
import json
import os
import shutil
import tracemalloc
from contextlib import contextmanager
from functools import partial

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import whosaw
from runtime.tools import SALARIES, Anything, Number, cast, idle, relay
from whosaw import RunFailed, VerificationFailed
from whosaw.report import values
from whosaw.report.results import Layout
from whosaw.report.transcripts import json_lines, text_lines
from whosaw.runtime.actor import no_progress
from whosaw.runtime.plain import plain
from whosaw.runtime.transcript import replay, verify
from whosaw.runtime.transcript.chain import ChainWriter, Damaged
from whosaw.runtime.transcript.reader import Transcript, open_transcripts
from whosaw.runtime.transcript.records import PART_SIZE

LONG = np.arange(PART_SIZE, dtype=np.uint64)


@contextmanager
def within(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


async def speaker(me):
    await me.send("bob", Anything(LONG))


async def listener(me):
    return int((await me.receive("ann", Anything)).value.sum())


talk = cast(ann=speaker, bob=listener)


@pytest.fixture
def folder(tmp_path):
    return whosaw.run(talk, out=tmp_path / "run").folder


def test_a_long_message_is_verified_and_listed_without_being_held(folder):
    with within(LONG.nbytes / 2):
        assert whosaw.verify(folder).messages == 1
        lines = [*text_lines(Transcript(folder / "bob.transcript"), values=False, step=None)]
    assert "Anything, 8.4 MB" in lines[1]


def test_its_values_are_shown_without_becoming_lists(folder):
    _, line, _ = json_lines(Transcript(folder / "bob.transcript"), values=True, step=None)
    with within(LONG.nbytes):
        assert max(len(next(line)) for _ in range(8)) > 100_000


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda e: {"payload": e.payload[:99] + b"!" + e.payload[100:]}, "channel's chain"),
        (lambda e: {"size": e.size - 1}, "size that it states"),
    ],
)
@pytest.mark.parametrize("payloads", [True, False])
def test_a_payload_rewritten_with_good_record_hashes_is_found(folder, change, cause, payloads):
    transcript = Transcript(folder / "bob.transcript")
    start, (event, end) = transcript.reached, transcript.events()
    writer = ChainWriter(transcript.file, start)
    writer.append_in_parts(msgspec.structs.replace(event, **change(event)))
    writer.append(end)
    writer.close()
    with pytest.raises(Damaged, match=cause):
        list(transcript.events(payloads=payloads))


def test_workers_give_the_same_results_and_the_same_faults(folder, monkeypatch):
    monkeypatch.setattr(verify, "_WORTH_WORKERS", 0)
    for module in (verify, replay):
        monkeypatch.setattr(module, "cores", lambda: 2)
    apart = partial(replay.replay_apart, talk, open_transcripts(folder), no_progress)
    assert apart() == whosaw.replay(folder, talk)
    assert whosaw.verify(folder).parties == ["ann", "bob"]
    os.truncate(folder / "bob.transcript", 3 * PART_SIZE)
    for read in (apart, partial(whosaw.verify, folder)):
        with pytest.raises(VerificationFailed, match=r"bob\.transcript: record 3, .* cut off"):
            read()
    with pytest.raises(Damaged) as raised:  # once Dask is imported, a cycle cannot be pickled
        whosaw.replay(folder, talk)
    assert getattr(raised.value.__context__, "__cause__", None) is not raised.value


def test_a_replay_does_not_read_ahead_for_a_task_that_waits_long():
    async def chatter(me):
        for _ in range(3000):
            await me.send("ann", Number(1))
            await me.receive("ann", Number)
        with me.step("done"):
            await me.send("bob", Number(1))

    async def ann(me):
        late = partial(me.receive, "bob", Number)
        await me.concurrently({"late": late, "chatter": partial(chatter, me)})

    async def bob(me):
        with me.step("chatter"), me.step("done"):
            await me.receive("ann", Number)
        with me.step("late"):
            await me.send("ann", Number(2))

    run = whosaw.run(protocol := cast(ann=ann, bob=bob))
    whosaw.replay(run.folder / "bob.transcript", protocol)  # for what is loaded only once
    with within(1_000_000):
        assert whosaw.replay(run.folder / "ann.transcript", protocol)[0].messages == 3001


SHAPES = arrays.array_shapes(min_dims=0, min_side=0, max_side=30)
LEAVES = st.none() | st.integers() | st.text() | st.binary(max_size=300)
TREES = st.recursive(
    LEAVES | arrays.arrays(st.sampled_from(["?", "u8", "f4"]), SHAPES),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab\n") | st.integers(), inner),
    max_leaves=5,
)


@given(TREES)
def test_a_value_in_pieces_reads_as_it_would_whole(tree):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(values, "_AT_ONCE", 7)
        whole = json.loads(msgspec.json.encode(plain(tree)))
        assert json.loads("".join(values.json_pieces(tree))) == whole
        for abridged in (True, False):
            text = "".join(values.text_pieces(tree, abridged=abridged))
            assert text == Layout(abridged).inline(plain(tree))


@pytest.mark.parametrize("room", [0, 900, 4500])
def test_a_disk_that_fills_ends_in_one_message(tmp_path, monkeypatch, room):
    write = os.write

    def filling(descriptor, data):
        nonlocal room
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        room -= (written := write(descriptor, data[:room]))
        return written

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", filling)
        with pytest.raises(RunFailed, match=r"the disk is full .* --out"):
            whosaw.run(relay, SALARIES, out=tmp_path / "run")
    for file in (tmp_path / "run").glob("*.transcript"):
        with pytest.raises(VerificationFailed, match=r"cut off|is empty"):
            whosaw.verify(shutil.copy(file, tmp_path))


def test_running_out_of_memory_names_the_party_and_the_line():
    async def ann(me):
        np.zeros(1 << 60, np.uint8)

    with pytest.raises(
        RunFailed, match=r"ann failed .* test_sizes.py:\d+: there is not enough mem"
    ):
        whosaw.run(cast(ann=ann, bob=idle))
