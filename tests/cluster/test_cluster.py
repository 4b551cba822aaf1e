import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import msgspec
import numpy as np
import pytest

import whosaw
from whosaw.audit.search import Share
from whosaw.cluster import client
from whosaw.cluster.parcel import Packer

SCENARIOS = Path(__file__).parents[2] / "scenarios"
SECRETS = "zebra-quince-0417", "walrus-damson-9921"

PROTOCOL = """
from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated

import beside
from msgspec import Meta

from whosaw import Bounded, Contents, Message, Params, Protocol, Text, WireType

SEEN = []
RING = int(Path(__file__).with_name("ring.txt").read_text())


class Settings(Params):
    shift: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self):
        assert isinstance(self, Settings)


@dataclass
class Wrapped(WireType, name="wrapped"):
    value: int

    @cached_property
    def fields(self):
        return {"value": self.value}

    def to_wire(self):
        return self.fields

    @classmethod
    def from_wire(cls, fields, me):
        return cls(fields["value"])

    @classmethod
    def contents(cls, fields):
        return Contents(1)

    @classmethod
    def view(cls, fields, keys):
        return {"unwrapped": fields["value"]}


class Inner(Message):
    small: Annotated[int, Bounded(0, 9)] = 3


class Hint(Message):
    wrapped: Wrapped
    inner: list[Inner]


@cache
def weight(letter):
    return beside.code(letter) % RING


hinting = Protocol("hinting", params=Settings)


@hinting.role("ann", holds=Text(max_length=20, private_length=True))
async def ann(me, text):
    SEEN.append(text)
    await me.send("bob", Hint(Wrapped(sum(map(weight, text)) + me.params.shift), [Inner()]))


@hinting.role("bob", holds=Text(max_length=20, private_length=True))
async def bob(me, text):
    await me.receive("ann", Hint)


hinting.ideal(lambda world: {})

if __name__ == "__main__":
    print("zebra-quince-0417")
"""
SCENARIO = f"""
protocol = "hinting.py"
params.shift = 2
parties.ann = {{ role = "ann", holds.value = "{SECRETS[0]}" }}
parties.bob = {{ role = "bob", holds.value = "{SECRETS[1]}" }}
"""


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "hinting.py").write_text(PROTOCOL)
    (tmp_path / "beside.py").write_text("def code(letter):\n    return ord(letter)\n")
    (tmp_path / "ring.txt").write_text("97")
    (tmp_path / "scenario.toml").write_text(SCENARIO)
    return tmp_path / "scenario.toml"


def command(*words, folder):
    line = [sys.executable, "-m", "whosaw", *map(str, words)]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)


def test_a_protocol_in_the_users_files_is_audited_as_it_is_here(cluster, scenario):
    words = "audit", scenario, "--effort", 0.25, "--seed", 5, "--json"
    here = command(*words, folder=scenario.parent)
    there = command(*words, "--cluster", cluster.address, folder=scenario.parent)
    assert here.returncode == there.returncode == 1
    observers = json.loads(there.stdout)["observers"]
    assert observers == json.loads(here.stdout)["observers"]
    assert observers[1]["findings"][0]["field"] == "wrapped.unwrapped"


def test_a_protocol_in_a_script_is_audited_as_it_is_here(cluster, tmp_path):
    (tmp_path / "script.py").write_text(
        (SCENARIOS / "ring.py").read_text()
        + "import sys, whosaw\n"
        + "options = dict(observers=[['a', 'c'], 'b'], effort=0.25)\n"
        + "inputs = dict(a=1, b=2, c=3, d=4)\n"
        + "here = whosaw.audit(payroll, inputs, workers=1, **options)\n"
        + "there = whosaw.audit(payroll, inputs, cluster=sys.argv[1], **options)\n"
        + "print(there.verdict, here.observers == there.observers)\n"
    )
    line = [sys.executable, tmp_path / "script.py", cluster.address]
    assert subprocess.check_output(line, text=True) == "leak True\n"


def test_an_installed_protocol_is_audited_through_a_client_that_stays_open(cluster):
    options = {"observers": ["master"], "effort": 0.1}
    here = whosaw.audit("naive-bayes-published", workers=1, **options)
    there = whosaw.audit("naive-bayes-published", cluster=cluster.client, **options)
    assert msgspec.json.encode(there.observers) == msgspec.json.encode(here.observers)
    assert cluster.client.status == "running"


def test_an_audit_sends_no_input_where_a_sweep_does(tapped, scenario):
    address, sent = tapped
    whosaw.audit(scenario, effort=0.25, cluster=address)
    assert b"Wrapped" in sent
    assert not any(secret.encode() in sent for secret in SECRETS)
    whosaw.sweep(scenario, measure="bytes", trials=1, cluster=address)
    assert all(secret.encode() in sent for secret in SECRETS)


def test_the_pass_at_the_scenarios_own_size_stays_here(cluster, monkeypatch):
    sent, pack = [], Packer.pack
    monkeypatch.setattr(Packer, "pack", lambda own, task: sent.extend(task.args) or pack(own, task))
    inputs, options = [np.arange(30), np.arange(30) + 7], {"observers": ["network"], "effort": 0.25}
    report = whosaw.audit("secure-sum", inputs, cluster=cluster.client, **options).observers[0]
    shares = [share for share in sent if isinstance(share, Share)]
    assert [share.lengths for share in shares] == [None]
    assert report.effort.worlds == len(shares[0].outlines) + 1


def test_a_sweep_gives_the_same_tables(cluster, tmp_path):
    (tmp_path / "noise.py").write_text(
        "from whosaw import Integers, Protocol\n"
        "noise = Protocol('noise')\n"
        "@noise.role('one', holds=Integers(0, 9))\n"
        "async def one(me, value):\n"
        "    return value + me.random.below(1000)\n"
    )
    (tmp_path / "noise.toml").write_text(
        'protocol = "noise.py"\nparties.a = { role = "one", holds.value = 1 }\n'
    )
    words = "sweep", "noise.toml", "--vary", "parties.a.holds.value=1,5", "--measure", "output"
    words += "--real", "--trials", 4, "--json"
    here, there = (
        json.loads(command(*words, *more, folder=tmp_path).stdout)["tables"]
        for more in ((), ("--cluster", cluster.address))
    )
    assert here == there


def test_a_trials_failure_names_its_cell(cluster, scenario):
    with pytest.raises(whosaw.BadInput, match="shift = 1: each party is left without an output"):
        whosaw.sweep(scenario, vary={"params.shift": [1]}, measure="output", cluster=cluster.client)


def test_the_result_is_the_same_when_a_worker_dies_in_a_task(bare_cluster, tmp_path):
    dying = "    if os.environ.get('DOOMED'):\n        os._exit(9)\n"
    source = (SCENARIOS / "ring.py").read_text()
    head, _, body = source.partition("-> int:\n")
    (tmp_path / "ring.py").write_text(f"{head}-> int:\n    import os\n{dying}{body}")
    [doomed] = bare_cluster.add_workers(1, DOOMED="1")
    bare_cluster.add_workers(1)
    options = {"observers": ["network", "wiretap"], "effort": 0.75}
    there = whosaw.audit(str(tmp_path / "ring.py"), cluster=bare_cluster.address, **options)
    assert doomed.wait(10) == 9
    assert there.observers == whosaw.audit(str(tmp_path / "ring.py"), **options).observers


def test_a_cluster_without_workers_or_scheduler_is_given_up(bare_cluster, monkeypatch, caplog):
    monkeypatch.setattr(client, "PATIENCE", 0)
    with pytest.raises(whosaw.RunFailed, match="has had no worker"):
        whosaw.audit("secure-sum", cluster=bare_cluster.address)
    assert "waiting" in caplog.text

    @contextmanager
    def killing(*_):
        bare_cluster.scheduler.kill()
        bare_cluster.scheduler.wait()
        yield lambda count: None

    monkeypatch.setattr(client, "CONNECT_SECONDS", 2)
    with pytest.raises(whosaw.RunFailed, match="scheduler was lost"):
        whosaw.audit("secure-sum", cluster=bare_cluster.address, progress=killing)


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(client, "code_of", lambda packages: "other code")
    with pytest.raises(whosaw.BadInput, match="install the same whosaw and whosaw_protocols"):
        whosaw.audit("secure-sum", cluster=cluster.client)


def test_an_import_that_workers_could_not_make_is_refused(cluster, scenario):
    file = scenario.with_name("hinting.py")
    file.write_text(PROTOCOL.replace("    return beside.", "    import beside\n    return beside."))
    with pytest.raises(whosaw.BadInput, match=r"hinting\.py:\d+: .* cannot import beside"):
        whosaw.audit(scenario, cluster=cluster.client)


def test_an_address_where_nothing_listens_is_refused_before_the_run(monkeypatch):
    monkeypatch.setattr(client, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(whosaw.BadInput, match="cannot reach a Dask scheduler"):
            whosaw.audit("missing.toml", cluster=address)
