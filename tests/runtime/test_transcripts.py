import shutil
import signal
import stat
import subprocess
import sys
from contextlib import closing
from itertools import accumulate
from pathlib import Path

import msgpack
import pytest

import whosaw
from runtime.tools import SALARIES, Anything, cast, relay
from whosaw import BadInput, VerificationFailed
from whosaw.runtime import wire
from whosaw.runtime.plain import plain
from whosaw.runtime.transcript.chain import ChainWriter, Damaged
from whosaw.runtime.transcript.reader import Transcript

VERSION_1 = Path(__file__).parent / "version1"


@pytest.fixture
def folder(tmp_path):
    return whosaw.run(relay, SALARIES, out=tmp_path / "run").folder


@pytest.fixture
def scenario(tmp_path):
    """A copy of the kept scenario, whose protocol leaves a mark whenever it is loaded."""
    home = shutil.copytree(VERSION_1, tmp_path / "home", ignore=shutil.ignore_patterns("run"))
    with (home / "greeting.py").open("a") as code:
        code.write(f"open({str(tmp_path / 'mark')!r}, 'w').close()\n")
    return home / "greeting.toml"


def records(file):
    with file.open("rb") as stream:
        return list(msgpack.Unpacker(stream))


def record_starts(file):
    return [0, *accumulate(len(msgpack.packb(record)) for record in records(file))]


def test_every_changed_byte_and_every_cut_is_located(folder):
    file = folder / "bob.transcript"
    whole, starts = file.read_bytes(), record_starts(file)
    assert starts[-1] == len(whole)
    for at, byte in enumerate(whole):
        changed = whole[:at] + bytes([byte ^ 1 << at % 8]) + whole[at + 1 :]
        for damaged in (changed, whole[:at]):
            with file.open("r+b") as stream:
                stream.truncate(stream.write(damaged))
            with pytest.raises(Damaged) as caught:
                list(Transcript(file).events())
            assert caught.value.offset == max(start for start in starts if start <= at)


def test_records_cannot_be_dropped_swapped_or_added(folder):
    file = folder / "bob.transcript"
    head, first, second, *rest = (msgpack.packb(record) for record in records(file))
    for pieces in ([second, *rest], [second, first, *rest], [first, second, *rest, b"\0"]):
        file.write_bytes(b"".join([head, *pieces]))
        with pytest.raises(VerificationFailed, match=r"bob\.transcript: record \d"):
            whosaw.verify(folder)


def test_a_changed_secret_is_refused(folder):
    file = folder / "bob.secret"
    whole = file.read_bytes()
    for at in range(0, len(whole), 7):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(VerificationFailed, match=r"bob\.secret"):
            Transcript(folder / "bob.transcript").secret()


def test_a_secret_that_is_cut_between_records_is_refused():
    async def ann(me):
        me.keep_key("public", 5)
        me.note("idea", 6, keep=True)

    run = whosaw.run(cast(ann=ann))
    transcript, file = Transcript(run.folder / "ann.transcript"), run.folder / "ann.secret"
    assert (transcript.secret().keys, transcript.secret().notes) == (
        {"public": 5},
        [("", "idea", 6)],
    )
    for length in reversed(record_starts(file)[:-1]):
        file.write_bytes(file.read_bytes()[:length])
        with pytest.raises(VerificationFailed, match=r"ann\.secret.* (cut off|empty)"):
            transcript.secret()


@pytest.mark.parametrize(("seed", "cause"), [(2, "different runs"), (1, "does not hold what")])
def test_a_transcript_from_another_run_is_refused(seed, cause):
    ours = whosaw.run(relay, SALARIES, seed=1)
    theirs = whosaw.run(relay, {**SALARIES, "ann": 1}, seed=seed)
    shutil.copy(theirs.folder / "bob.transcript", ours.folder)
    with pytest.raises(VerificationFailed, match=cause):
        whosaw.verify(ours.folder)


def test_a_rewritten_transcript_that_keeps_its_totals_is_refused():
    """One record moves to another step. Each step's last digest stays, so the end record does."""

    async def ann(me):
        for step in ("first", "second"):
            with me.step(step):
                for _ in range(2):
                    await me.send("bob", Anything(1))

    async def bob(me):
        for step in ("first", "second"):
            with me.step(step):
                for _ in range(2):
                    await me.receive("ann", Anything)

    run = whosaw.run(cast(ann=ann, bob=bob))
    transcript = Transcript(run.folder / "ann.transcript")
    moved, last_of_first, *second, end = transcript.events()
    moved.step, last_of_first.seq = "second", 0
    for event in second:
        event.seq += 1
    transcript.file.unlink()
    with closing(ChainWriter(transcript.file)) as chain:
        for record in (transcript.header, last_of_first, moved, *second, end):
            chain.append(record)
    with pytest.raises(VerificationFailed, match="does not hold what ann sent in step 'first'"):
        whosaw.verify(run.folder)


def test_plain_msgpack_reads_a_message_beyond_its_buffer():
    async def ann(me):
        await me.send("ann", Anything(bytes(101 << 20)))
        await me.receive("ann", Anything)

    run = whosaw.run(cast(ann=ann))
    kinds = [record.get("record") for record in records(run.folder / "ann.transcript")]
    assert kinds == [None, "sent", *["part"] * 101, "received", "end"]
    assert whosaw.verify(run.folder).messages == 1


def test_a_killed_process_leaves_all_that_it_had_read(tmp_path):
    script = f"""
import os, whosaw
class Tick(whosaw.Message):
    count: int
doomed = whosaw.Protocol("doomed")
@doomed.role("ann")
async def ann(me):
    for count in range(5):
        await me.send("ann", Tick(count))
        await me.receive("ann", Tick)
    me.note("n", count, keep=True)
    os.kill(os.getpid(), 9)
whosaw.run(doomed, out={str(tmp_path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    events = []
    with pytest.raises(Damaged, match="no end record"):
        events.extend(Transcript(tmp_path / "ann.transcript").events())
    assert [event.seq for event in events] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert Transcript(tmp_path / "ann.transcript").secret().notes == [("", "n", 4)]


def test_files_are_private_ignored_and_never_overwritten(folder):
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {0o600}
    assert (folder / ".gitignore").read_text() == "*\n"
    with pytest.raises(BadInput, match="no run is overwritten"):
        whosaw.run(relay, SALARIES, out=folder)


def test_a_strangers_folder_runs_no_code(scenario, tmp_path, monkeypatch):
    run, mark = whosaw.run(scenario, out=scenario.parent / "run"), tmp_path / "mark"
    assert len(whosaw.replay(run.folder)) == 2
    mark.unlink()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    monkeypatch.chdir(shutil.copy(scenario.with_suffix(".py"), run.folder).rpartition("/")[0])
    whosaw.verify(run.folder)
    for read in (whosaw.replay, whosaw.audit):
        with pytest.raises(BadInput, match="not run unasked"):
            read(run.folder)
    assert not mark.exists()
    assert len(whosaw.replay(run.folder, "greeting.py:greeting")) == 2


def test_changed_code_verifies_but_does_not_replay(scenario):
    run = whosaw.run(scenario)
    with scenario.with_suffix(".py").open("a") as code:
        code.write("CHANGED = True\n")
    whosaw.verify(run.folder)
    with pytest.raises(VerificationFailed, match="fingerprint differs"):
        whosaw.replay(run.folder)


def test_each_protocol_file_gets_the_modules_beside_it(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "its_helper.py").write_text(f"async def role(me): return {name!r}")
        (file := tmp_path / name / "main.py").write_text(
            "import its_helper, whosaw\np = whosaw.Protocol('p')\np.role('ann')(its_helper.role)"
        )
        assert whosaw.run(f"{file}:p").outputs == {"ann": name}


def test_files_of_format_version_1_still_open():
    assert whosaw.verify(VERSION_1 / "run").parties == ["ann", "bob"]
    transcript = Transcript(VERSION_1 / "run" / "ann.transcript")
    assert (transcript.header.version, transcript.secret().input) == (1, 7)
    assert [getattr(event, "type", None) for event in transcript.events()] == ["Hello", None]
    assert whosaw.run(VERSION_1 / "greeting.toml").outputs == {"ann": None, "bob": 21}
    received, _ = Transcript(VERSION_1 / "run" / "bob.transcript").events()
    fields = plain(wire.decode(received.payload))
    assert fields == {"word": "hi", "numbers": [8, 8, 8], "offset": -3}


def test_a_secret_of_format_version_2_still_opens():
    run = VERSION_1.with_name("version2")
    assert records(run / "ann.secret")[0]["version"] == 2
    assert Transcript(run / "ann.transcript").secret().input == 7
