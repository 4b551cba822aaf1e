"""No route by which inputs reach an audit takes them on to its cluster."""

import pickle

import pytest

import whosaw
from whosaw.cluster.parcel import Packer
from whosaw.runtime.loading import load_protocol

WORD, NUMBER = "zebra-quince-0417", 0x1234567890ABCDEF
OPTIONS = {"observers": ["bob"], "effort": 0.25}

PROTOCOL = """
import whosaw
import its_helpers
from whosaw import Domain, Grid, Message, Protocol

SEEN, LAST = [], 0


class Words(Domain):
    def __init__(self):
        self.read_so_far = {}

    def check(self, value):
        return self.read_so_far.setdefault(value, value)

    def grid(self, like=None):
        pool = POOL
        return Grid(
            columns=[(0, len(pool) - 1)],
            fewest=1,
            most=1,
            build=lambda rows: pool[rows[0][0]],
            split=lambda value: [[pool.index(value) if value in pool else 0]],
        )


class Hint(Message):
    length: int


hinting = Protocol("hinting")


@hinting.role("ann", holds=Words())
async def ann(me, word):
    SEEN.append(word)
    await me.send("bob", Hint(its_helpers.length(word)))


@hinting.role("bob", holds=whosaw.Integers(0, 2**62))
async def bob(me, number):
    global LAST
    LAST = max(LAST, number)
    await me.receive("ann", Hint)


hinting.ideal(lambda world: {})
"""
FIXED, LEARNED = '["a", "bb", "ccc"]', '[*self.read_so_far, "a", "bb"]'
SCENARIO = f"""
protocol = "hinting.py"
parties.ann = {{ role = "ann", holds.value = "{WORD}" }}
parties.bob = {{ role = "bob", holds.value = {NUMBER} }}
"""
INPUTS = {"ann": WORD, "bob": NUMBER}


def written(folder, pool=FIXED, helpers=""):
    (folder / "hinting.py").write_text(PROTOCOL.replace("POOL", pool))
    (folder / "its_helpers.py").write_text(f"{helpers}\ndef length(word):\n    return len(word)\n")
    (folder / "scenario.toml").write_text(SCENARIO)
    return folder / "scenario.toml"


def holds_an_input(sent):
    return WORD.encode() in sent or pickle.encode_long(NUMBER) in sent


def folder_of(file):
    return whosaw.run(file, out=file.with_name("run")).folder


ROUTES = {
    "scenario file": lambda file: [file],
    "scenario": lambda file: [whosaw.load_scenario(file)],
    "run": lambda file: [whosaw.run(file)],
    "folder": lambda file: [folder_of(file)],
    "transcript": lambda file: [folder_of(file) / "bob.transcript"],
    "protocol's file": lambda file: [str(file.with_name("hinting.py")), INPUTS],
    "protocol": lambda file: [load_protocol("hinting.py", file.parent), INPUTS],
}


@pytest.mark.parametrize("route", ROUTES)
def test_what_a_protocol_keeps_of_its_inputs_is_not_sent(tapped, tmp_path, route):
    address, sent = tapped
    audit = whosaw.audit(*ROUTES[route](written(tmp_path)), cluster=address, **OPTIONS)
    assert b"Share" in sent
    assert not holds_an_input(sent)
    assert audit.verdict == "leak"


def test_data_beside_a_helper_is_not_sent(tapped, tmp_path):
    address, sent = tapped
    written(tmp_path, helpers=f"inputs = {INPUTS}")
    whosaw.audit(str(tmp_path / "hinting.py"), cluster=address, **OPTIONS)
    assert b"Share" in sent
    assert not holds_an_input(sent)


def test_nor_is_it_once_another_protocol_has_been_loaded(tmp_path):
    written(tmp_path, helpers=f"inputs = {INPUTS}")
    protocol = load_protocol("hinting.py", tmp_path)
    (tmp_path / "other.py").write_text("import whosaw\nother = whosaw.Protocol('other')\n")
    load_protocol("other.py", tmp_path)
    assert not holds_an_input(Packer(protocol).pack(print))


def test_a_domain_that_generates_what_it_has_read_stays_here(tapped, tmp_path, caplog):
    address, sent = tapped
    file = written(tmp_path, LEARNED)
    there = whosaw.audit(file, cluster=address, **OPTIONS)
    assert not holds_an_input(sent)
    assert "the cluster is not used" in caplog.text
    assert there.observers == whosaw.audit(file, **OPTIONS).observers
