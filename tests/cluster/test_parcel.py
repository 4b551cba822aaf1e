"""Every kind of protocol in the zoo must mean the same once it has been packed by value."""

import json
import subprocess
import sys
import threading

import pytest

import whosaw
from whosaw.audit.cases import example
from whosaw.audit.observers import Observer
from whosaw.audit.outlines import outlines
from whosaw.audit.replayer import Conditions, Replayer
from whosaw.cluster.parcel import Packer
from whosaw.runtime.loops import blocking
from whosaw.runtime.params import parse_params
from zoo import listed, unseen

RUN_EACH = """
import json, pathlib, sys
from whosaw.cluster.parcel import unpack
print(json.dumps({file.name: unpack(file.read_bytes())() for file in pathlib.Path().iterdir()}))
assert "zoo" not in sys.modules
"""


def behaviour(specimen):
    def first_replay():

        world = example(specimen.protocol, outline, {}, 1)
        replayer = Replayer(specimen.protocol, Observer(specimen.observer))
        replay = blocking(lambda: replayer(world, Conditions(b"seed"), 0))
        return repr((sorted(replay.flat.items()), sorted(replay.origins.items())))

    params = parse_params(specimen.protocol.params_type, specimen.params)
    cast = whosaw.World(roles=specimen.roles, params=params)
    [outline] = outlines(specimen.protocol, cast, 0, 1)
    return first_replay


def test_a_replay_is_the_same_in_a_process_without_the_protocols_files(tmp_path):
    tasks = {s.name: behaviour(s) for s in [*listed.SPECIMENS, *unseen.SPECIMENS]}
    for name, task in tasks.items():
        (tmp_path / name).write_bytes(Packer().pack(task))
    printed = subprocess.check_output([sys.executable, "-c", RUN_EACH], cwd=tmp_path)
    assert json.loads(printed) == {name: task() for name, task in tasks.items()}


def test_what_cannot_be_packed_is_named():
    lock = threading.Lock()
    with pytest.raises(whosaw.BadInput, match=r"cannot be sent to a cluster: .*lock"):
        Packer(lambda: lock)
