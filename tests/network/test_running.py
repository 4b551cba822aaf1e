"""Whole runs over TLS, and the ways in which they end early."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest

import whosaw
from network.rig import SPECIMENS, Deployment, Relay, free_address, outputs, toml, wait_until
from whosaw.runtime.loading import installed_names
from whosaw.runtime.plain import plain

SCENARIOS = Path(__file__).parents[2] / "scenarios"
PAIR, TRIO = {"ann": 1, "bob": 31337}, {"ann": 1, "bob": 31337, "cy": 4}


def smallest_scenario(protocol):
    """Of those that need no public data set."""
    tables = {file: tomllib.loads(file.read_text()) for file in sorted(SCENARIOS.rglob("*.toml"))}
    own = [f for f, t in tables.items() if t.get("protocol") == protocol and "deal" not in t]
    assert own, f"{protocol} ships no scenario with data of its own"
    return min(own, key=lambda file: (len(tables[file]["parties"]), file.stat().st_size))


@pytest.mark.parametrize("protocol", installed_names())
def test_every_protocol_gives_over_tls_what_its_secrets_replay_to(protocol, tmp_path):
    run = whosaw.run(smallest_scenario(protocol), processes=True, out=tmp_path)
    replayed = {party.party: plain(party.output) for party in whosaw.replay(tmp_path)}
    assert run.outputs == replayed
    assert any(output is not None for output in replayed.values())
    assert whosaw.verify(tmp_path).messages == run.messages


def test_three_parties_on_ipv6(tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    parties = {n: {"data": v, "address": free_address("::1")} for v, n in enumerate("abc", 1)}
    with Deployment(tmp_path, "secure-sum", parties) as rig:
        assert outputs(rig.start_all()) == {"a": 6, "b": 6, "c": 6}


def test_a_party_that_only_dials_may_start_first_and_nothing_travels_in_clear(tmp_path):
    parties = {"annabel": 1, "roberto": {"data": 2, "address": None}}
    with Deployment(tmp_path, "volley", parties) as rig:
        early = rig.start("roberto")
        wait_until(rig.file("roberto", "post").joinpath("annabel.out").exists)
        time.sleep(0.5)
        with Relay(rig.parties["annabel"]["address"]) as relay:
            late = rig.start("annabel", "--listen", relay.inner)
            assert (early.outputs, late.outputs) == ({"roberto": 3}, {"annabel": 3})
    assert relay.seen.startswith(b"\x16\x03")  # a TLS handshake
    assert not [
        word for word in (b"annabel", b"roberto", b"round", b"Number") if word in relay.seen
    ]


def test_a_crash_is_named_at_once_and_its_text_stays_at_home(tmp_path):
    with Deployment(tmp_path, "volley", TRIO, params={"trouble": "raise"}, patience=600) as rig:
        running = rig.start_all()
        own = running.pop("bob").refusal(3)
        assert "bob failed in step 'round 2' at specimens.py" in own
        assert "the private value is 31337" in own
        for name, command in running.items():
            assert "bob failed" in command.refusal(3)
            files = [file for file in (tmp_path / name).rglob("*") if file.is_file()]
            kept = command.err.encode() + b"".join(map(Path.read_bytes, files))
            assert b"ValueError" not in kept
            assert b"private value" not in kept


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        (
            "deadlock",
            ["deadlock", "ann waits for Number from bob", "bob waits for Number from ann"],
        ),
        ("die", ["bob's process died with status -9"]),
        ("chatter", ["ann failed", "left Number from bob", "unread"]),
    ],
)
def test_processes_fail_as_loudly_as_one_process(trouble, words):
    with pytest.raises(whosaw.RunFailed) as failure:
        whosaw.run(f"{SPECIMENS}:volley", PAIR, params={"trouble": trouble}, processes=True)
    assert [word for word in words if word not in str(failure.value)] == []


IMPORTING = """
import logging, os, pathlib
import numpy as np
from whosaw import Protocol

here = pathlib.Path(__file__).parent
logging.basicConfig(filename=here / "notes.log", format="%(message)s")
WORDS, DRAWS = open(here / "words.txt"), [os.urandom(8).hex(), np.random.random()]
importing = Protocol("importing")

@importing.role("one", count=2)
async def one(me):
    logging.warning("%s was here", me.name)
    return WORDS.read(), *DRAWS, np.random.random()
"""


def test_each_process_has_its_own_of_what_the_protocol_makes_on_import(tmp_path):
    (tmp_path / "importing.py").write_text(IMPORTING)
    (tmp_path / "words.txt").write_text("some words")
    (tmp_path / "it.toml").write_text(
        'protocol = "importing.py"\nparties.ann.role = "one"\nparties.bob.role = "one"\n'
    )
    command = [sys.executable, "-m", "whosaw", "run", "it.toml", "--processes", "--json"]
    ann, bob = json.loads(subprocess.check_output(command, cwd=tmp_path))["outputs"].values()
    assert ann[0] == bob[0] == "some words"
    assert not {*ann[1:]} & {*bob[1:]}
    notes = (tmp_path / "notes.log").read_text().splitlines()
    assert sorted(notes) == ["ann was here", "bob was here"]


def test_a_party_that_holds_the_interpreter_is_not_taken_for_dead(tmp_path):
    params = {"trouble": "hog", "seconds": 4}
    with Deployment(tmp_path, "volley", PAIR, params=params) as rig:
        patient = rig.start("bob")
        wait_until(rig.file("bob", "post").exists)
        assert outputs({"bob": patient, "ann": rig.start("ann", "--patience", 3)})["ann"] == 31338


def test_a_silent_party_is_given_up_resumably(tmp_path):
    with Deployment(tmp_path, "volley", PAIR, params={"trouble": "pause"}) as rig:
        bob = rig.start("bob")
        wait_until(rig.file("bob", "post").exists)
        ann = rig.start("ann", "--patience", 3)
        wait_until((tmp_path / "paused").exists)
        os.kill(bob.process.pid, signal.SIGSTOP)
        error = ann.refusal(3)
        assert "heard nothing for 3 s from bob" in error
        assert "ann waits for Number from bob in step 'round 2'" in error
        assert "To resume" in error
        bob.kill()
        (tmp_path / "go").touch()
        assert outputs(rig.start_all()) == {"ann": 31338, "bob": 31338}


def test_owners_upload_and_collect_at_times_of_their_own(tmp_path):
    owner = {"role": "owner", "address": None, "offline": True}
    parties = {
        "ann": owner | {"data": "i4\ni1,i3"},
        "bob": owner | {"data": "i1,i3\ni1,i2,i3,i4"},
        "c1": {"role": "cloud"},
        "c2": {"role": "cloud"},
    }
    params = {"items": ["i1", "i2", "i3", "i4"], "min_support": 0.5, "min_confidence": 1}
    with Deployment(tmp_path, "association-rules", parties, params=params) as rig:
        clouds = {name: rig.start(name) for name in ("c1", "c2")}
        left = rig.start("bob", "--leave")  # the clouds read ann's upload first, so bob's waits
        assert left.outputs == {}
        assert "waits for Result from c1 in step 'collect'" in json.loads(left.out)["waits"][0]
        (tmp_path / "bob.csv").unlink()
        clouds["c2"].kill()
        clouds["c2"] = rig.start("c2", "--patience", 3)
        rules = rig.start("ann").outputs["ann"]
        assert [(r["if"], r["then"]) for r in rules["rules"]] == [
            (["i1"], ["i3"]),
            (["i3"], ["i1"]),
        ]
        time.sleep(3.5)
        assert all(cloud.process.is_alive() for cloud in clouds.values())
        clouds["c1"].kill()
        clouds["c1"] = rig.start("c1")
        assert rig.start("bob").outputs["bob"] == rules
        assert outputs(clouds) == {"c1": None, "c2": None}
    assert whosaw.verify(*(tmp_path / name for name in parties)).absent == []


def test_parties_that_cannot_reach_each_other_are_told_so(tmp_path):
    parties = {"ann": 1, "bob": {"data": 2, "address": None}, "cy": {"data": 3, "address": None}}
    with Deployment(tmp_path, "volley", parties) as rig:
        running = rig.start_all()
        assert 0 not in [command.status for command in running.values()]
        assert "neither of them has an `address`" in running["bob"].err + running["cy"].err


def test_the_command_starts_processes_and_refuses_a_seed(tmp_path):
    parties = {name: {"role": "holder", "holds": {"value": value}} for name, value in PAIR.items()}
    with Deployment(tmp_path, "volley", {}) as rig:
        table = {"protocol": rig.settings["protocol"], "parties": parties, "digests_only": True}
        (tmp_path / "local.toml").write_text(toml(table))
        run = ["run", "local.toml", "--processes", "--json"]
        assert rig.command(*run).outputs == {"ann": 31338, "bob": 31338}
        assert "fixed seed" in rig.command(*run, "--seed", 1).refusal(2)


def test_a_round_number_says_nothing_of_the_exchanges_among_others(tmp_path):
    with Deployment(tmp_path, "haggle", {"ann": 20, "bob": 0, "cy": 0}) as rig:
        running = rig.start_all()
        assert [running[name].status for name in TRIO] == [0, 0, 0]
        assert [json.loads(running[name].out)["rounds"] for name in ("ann", "cy")] == [42, 1]
