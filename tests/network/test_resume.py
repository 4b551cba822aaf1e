"""Restarts: what heals, and what must be refused."""

import shutil

import pytest

from network.mishaps import survive
from network.rig import SPECIMENS, Deployment, outputs, wait_until
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import Sent

PAIR, RIGHT = {"ann": 1, "bob": 2}, {"ann": 3, "bob": 3}


@pytest.mark.parametrize(
    ("seed", "kind", "job"),
    [(1, "kill twice", "braid"), (2, "kill all", "mining"), (5, "cut", "braid")],
)
def test_a_mishap_at_a_random_point(tmp_path, seed, kind, job):
    assert survive(tmp_path, seed, kind, job)


def pause(rig, **options):
    """Start both parties, and return once ann has sent her second message and bob stands still."""
    running = {name: rig.start(name, **options) for name in PAIR}
    wait_until((rig.folder / "paused").exists)
    wait_until(lambda: any(b"round 2" in f.read_bytes() for f in rig.folder.rglob("*/ann.in")))
    return running


@pytest.fixture
def rig(tmp_path):
    shutil.copy(SPECIMENS, tmp_path)
    with Deployment(tmp_path, "specimens.py:volley", PAIR, params={"trouble": "pause"}) as rig:
        yield rig


def test_a_restart_uses_only_what_was_stored(rig):
    running, folder = pause(rig), rig.folder
    assert "ann is already running" in rig.start("ann").refusal(2)
    running["ann"].kill()

    other = rig.write("other.toml", params={"trouble": "pause", "seconds": 7})
    assert "parameter seconds is 7.0 here" in rig.start("ann", scenario=other).refusal(2)
    (folder / "specimens.py").write_text(SPECIMENS.read_text() + "CHANGED = True\n")
    assert "fingerprint of the protocol's code" in rig.start("ann").refusal(2)
    shutil.copy(SPECIMENS, folder)

    (folder / "ann.csv").write_text("1000\n")
    for kind in ("transcript", "secret"):
        with rig.file("ann", kind).open("ab") as file:
            file.write(b"\x8a\xa6record")  # as a kill in the middle of a record leaves it
    running["ann"] = rig.start("ann")
    (folder / "go").touch()
    assert outputs(running) == RIGHT
    assert "ann's data has changed" in running["ann"].err
    assert "no run is overwritten" in rig.start("ann").refusal(2)


def test_without_a_folder_named_a_party_finds_its_unfinished_run(rig):
    running = pause(rig, out=False)
    running["ann"].kill()
    (rig.folder / "ann.csv").write_text("1000\n")
    assert "began with other data" in rig.start("ann", out=False).refusal(2)
    (rig.folder / "ann.csv").write_text("1\n")
    running["ann"] = rig.start("ann", out=False)
    (rig.folder / "go").touch()
    assert outputs(running) == RIGHT
    assert len([*(rig.folder / "runs").iterdir()]) == 2


def test_a_restored_backup_and_a_lost_folder_are_refused_and_the_run_goes_on(rig):
    running, folder = pause(rig), rig.folder
    running["bob"].kill()
    shutil.copytree(folder / "bob", folder / "backup")
    transcript = Transcript(folder / "backup" / "bob.transcript")
    before = transcript.reached
    assert isinstance(next(transcript.events()), Sent)
    with transcript.file.open("r+b") as file:
        file.truncate(before.offset)

    for stale in ("backup", "new"):
        assert "ann knows of events that this party's log lacks" in rig.start(
            "bob", out=stale
        ).refusal(3)
    assert transcript.file.stat().st_size == before.offset
    running["bob"] = rig.start("bob")
    (folder / "go").touch()
    assert outputs(running) == RIGHT


def test_a_message_that_comes_out_differently_is_never_sent(tmp_path):
    with Deployment(tmp_path, "volley", PAIR, params={"trouble": "clock"}) as rig:
        running = pause(rig)
        running["bob"].kill()
        received = rig.file("ann", "post").joinpath("bob.in").stat().st_size
        (tmp_path / "go").touch()
        assert "is not the one recorded" in rig.start("bob").refusal(3)
        assert "bob failed" in running["ann"].refusal(3)
        assert rig.file("ann", "post").joinpath("bob.in").stat().st_size == received


def test_parties_of_different_runs_do_not_mix(rig):
    for command in pause(rig).values():
        command.kill()
    for command in (rig.start("ann", out="new"), rig.start("bob")):
        assert "it is in run" in command.refusal(2)
