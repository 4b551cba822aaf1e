import shutil
import subprocess
import sys

import pytest

import whosaw
from whosaw.runtime.loading import load_protocol

PROTOCOL = """
from pathlib import Path
from whosaw import Cost, Params, Protocol

class Needs(Params):
    memory: float = 0
    received: float = 0

needy = Protocol("needy", params=Needs)

@needy.role("one", count=2)
async def one(me):
    Path(__file__).with_name("started").touch()

needy.costs(lambda world, party: Cost(memory=world.params.memory, received=world.params.received))
"""


@pytest.fixture
def needy(tmp_path):
    (tmp_path / "needy.py").write_text(PROTOCOL)
    return load_protocol("needy.py", tmp_path)


def test_too_much_memory_is_refused_before_anything_is_written(needy, tmp_path):
    with pytest.raises(whosaw.BadInput, match=r"about 2\.0 PB of memory, .* of memory is free"):
        whosaw.run(needy, params={"memory": 1e15}, out=tmp_path / "out")
    assert [file.name for file in tmp_path.glob("[os]*")] == []


def test_the_parties_transcripts_must_fit_together_unless_they_hold_digests(needy, tmp_path):
    params = {"received": 0.7 * shutil.disk_usage(tmp_path).free}
    with pytest.raises(whosaw.BadInput, match="record digests only"):
        whosaw.run(needy, params=params, out=tmp_path / "new" / "out")
    whosaw.run(needy, params=params, out=tmp_path / "new" / "out", digests_only=True)
    assert (tmp_path / "started").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_the_command_heeds_its_own_limit_and_leaves_no_folder(needy, tmp_path):
    (tmp_path / "s.toml").write_text(
        'protocol = "needy.py"\nparams.memory = 1.1e9\n'
        'parties = { a.role = "one", b.role = "one" }\n'
    )
    line = ["sh", "-c", 'ulimit -v 2000000; exec "$0" -m whosaw run s.toml', sys.executable]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "s.toml: this job would take about 2.2 GB of memory" in done.stderr
    assert not list(tmp_path.glob("runs/*"))


def test_an_estimate_that_fails_is_named(needy):
    needy.costs(lambda world, party: world.inputs["bob"])
    with pytest.raises(whosaw.ProtocolError, match=r"`costs` of needy .* KeyError at .*\.py:\d+"):
        whosaw.run(needy)


def test_a_process_for_each_party_counts_too(monkeypatch):
    monkeypatch.setattr("whosaw.api.capacity.free_memory", lambda: 10**9)
    with pytest.raises(whosaw.BadInput, match=r"about 3\.\d GB of memory"):
        whosaw.run("secure-sum", [1] * 200, processes=True)
