"""Damaged transcripts, secrets, receipts and scenarios get a message, and never a traceback."""

import json
import re
import ssl
import tomllib
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgpack
import pytest

import whosaw
from fuzz.mutate import ODD_VALUES, chances
from network.rig import Deployment, toml
from whosaw import BadInput, VerificationFailed, WhosawError
from whosaw.network.identity import digest, read_certificate, read_key
from whosaw.network.job import members_of, refuse_others_data
from whosaw.network.logbook import Past
from whosaw.network.receipts import Receipt, read_receipt
from whosaw.report.terminal import emit
from whosaw.report.transcripts import json_lines, text_lines
from whosaw.runtime.transcript.reader import Transcript
from whosaw.runtime.transcript.records import Link
from whosaw.scenario.file import ScenarioFile

SCENARIOS = Path(__file__).parents[2] / "scenarios"
ODD_RECORD_VALUES = [*ODD_VALUES, b"", b"\x91" * 500, bytes(32), msgpack.ExtType(3, b"O")]


@pytest.fixture
def run(tmp_path):
    return whosaw.run("secure-sum", {"ann": 1, "bob": 2, "cy": 3}, seed=1, out=tmp_path).folder


def rehashed(records):
    """A file whose hashes are good, so that the damage reaches the code behind them."""
    data, head = b"", b""
    for record in records:
        fields = {k: v for k, v in record.items() if k != "hash"} if type(record) is dict else {}
        body = msgpack.packb({**fields, "hash": bytes(32)})[:-32]
        head = sha256(head + body).digest()
        data += body + head
    return data


def read_in_every_way(file):
    for reader in (
        lambda: whosaw.verify(file.parent),
        lambda: emit(text_lines(Transcript(file), values=True, step=None)),
        lambda: emit(json_lines(Transcript(file), values=True, step="a")),
        lambda: Past(bytes(32), Transcript(file)),
        lambda: whosaw.replay(file),
    ):
        with suppress(WhosawError):
            reader()


def test_any_change_to_a_transcript_s_bytes_shows(run):
    file = run / "ann.transcript"
    original = file.read_bytes()
    for chance in chances(150):
        if (damaged := chance.bytes_like(original)) != original:
            file.write_bytes(damaged)
            with chance, pytest.raises((VerificationFailed, BadInput)):
                whosaw.verify(file)


@pytest.mark.parametrize("kind", ["transcript", "secret"])
def test_records_with_good_hashes_and_bad_contents(run, kind):
    file = run / f"ann.{kind}"
    with file.open("rb") as stream:
        records = list(msgpack.Unpacker(stream))
    assert rehashed(records) == file.read_bytes()
    for chance in chances(60):
        file.write_bytes(rehashed(chance.tree_like(records, ODD_RECORD_VALUES)))
        with chance:
            read_in_every_way(run / "ann.transcript")


def test_receipts(tmp_path):
    key, _ = whosaw.keygen("ann", tmp_path)
    certificate, file = read_certificate("ann.crt", tmp_path), tmp_path / "ann.receipt"
    links, parties = {"bob": Link(1, 2, "ab")}, {"ann": digest(certificate), "bob": "cd"}
    receipt = Receipt(
        run="r", party="ann", parties=parties, sent=links, received={}, certificate=certificate
    )
    file.write_bytes(original := receipt.signed(read_key(key, "ann", certificate)))
    signed = read_receipt(file)
    for chance in chances(300):
        tree = json.dumps(chance.tree_like(json.loads(original))).encode()
        file.write_bytes(chance.choice([tree, chance.bytes_like(original)]))
        with chance, suppress(VerificationFailed):
            assert read_receipt(file) == signed


def load_in_every_way(path):
    try:
        file = ScenarioFile(path)
        with suppress(BadInput):
            refuse_others_data(file, "ann")
        with suppress(BadInput):
            members_of(file)
        return file.load().setting
    except BadInput as error:
        return error


def test_scenarios(tmp_path):
    parties = {name: {"holds": {"file": "ann.csv"}, "data": 1} for name in ("ann", "bob", "cy")}
    Deployment(tmp_path, "secure-sum", parties, privacy={"coalitions": [["ann", "cy"]]})
    file = tmp_path / "scenario.toml"
    shipped = [path.read_bytes() for path in sorted(SCENARIOS.glob("*.toml"))]
    texts = [file.read_bytes()] * 3 + [text for text in shipped if b"file" not in text]
    odd, results = [value for value in ODD_VALUES if value not in (None, [None])], set()
    for chance in chances(300):
        text = chance.choice(texts)
        tree = toml(chance.tree_like(tomllib.loads(text.decode()), odd))
        tree = tree.replace("Infinity", "inf").replace("NaN", "nan").encode()
        file.write_bytes(chance.choice([tree, tree, chance.bytes_like(text)]))
        with chance:
            results.add(type(load_in_every_way(file)))
    assert BadInput in results
    assert len(results) == 2


def test_certificates(tmp_path):
    original = whosaw.keygen("ann", tmp_path)[1].read_text()
    good, refused = read_certificate(original, tmp_path), 0
    for chance in chances(300):
        with chance:
            try:
                read_certificate(ssl.DER_cert_to_PEM_cert(chance.bytes_like(good)), tmp_path)
            except BadInput:
                refused += 1
    assert refused > 100


def test_text_too_long_to_name_a_file_where_a_list_belongs(tmp_path):
    """Found by test_scenarios."""
    text = (SCENARIOS / "association-rules.toml").read_text()
    (tmp_path / "long.toml").write_text(re.sub("items = .*", f'items = "{"x" * 300}"', text))
    with pytest.raises(BadInput, match="items"):
        whosaw.load_scenario(tmp_path / "long.toml")
