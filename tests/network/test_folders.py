"""What a finished party keeps, and what can be checked with it."""

import json
import shutil
import stat
from copy import copy as shallow_copy

import msgspec
import pytest

import whosaw
from network.rig import Deployment, outputs
from whosaw import VerificationFailed
from whosaw.network.identity import read_certificate, read_key
from whosaw.network.receipts import read_receipt
from whosaw.runtime.loading import load_protocol
from whosaw.runtime.transcript.chain import ChainWriter
from whosaw.runtime.transcript.reader import Transcript

PARAMS = {
    "users": ["ada", "ben"],
    "items": ["atlas", "novel"],
    "queries": [["ada", "novel"]],
    "asker": "ann",
    "key_bits": 2048,
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A Paillier protocol, at the end of which only bob keeps his secret."""
    shops = {"ann": "ada,atlas,4\nben,atlas,2", "bob": "ben,novel,3"}
    parties = {name: {"role": "shop", "data": data} for name, data in shops.items()}
    protocol = load_protocol("slope-one-published")
    privacy = {"accept": [disclosure.name for disclosure in protocol.disclosures]}
    folder = tmp_path_factory.mktemp("finished")
    with Deployment(folder, protocol.name, parties, params=PARAMS, privacy=privacy) as rig:
        outputs({"ann": rig.start("ann"), "bob": rig.start("bob", "--keep-secret")})
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_the_secret_goes_unless_it_is_kept(finished):
    kinds = {"transcript", "output.json", "exposure.json", "receipt"}
    for name, expected in (("ann", kinds), ("bob", kinds | {"secret"})):
        files = [*(finished / name).glob(f"{name}.*")]
        assert {file.name.partition(".")[2] for file in files} == expected
        assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
        assert (finished / name / ".gitignore").read_text() == "*\n"


def test_one_party_s_sent_table_is_the_other_s_received(finished):
    ann, bob = (
        json.loads((finished / n / f"{n}.exposure.json").read_text()) for n in ("ann", "bob")
    )

    def rows(table, *keys):
        return sorted(
            [row[k] for k in ("step", "message", "field", "clear", *keys)] for row in table
        )

    assert rows(ann["sent"], "own_key", "other_key") == rows(
        bob["received"], "other_key", "own_key"
    )
    assert all(sum(row[k] for row in bob["received"]) for k in ("clear", "own_key", "other_key"))


def test_an_audit_without_the_secret_says_what_it_could_not_open(finished):
    protocol = shallow_copy(load_protocol("slope-one-published"))
    protocol.specification = None  # twin worlds would take seconds, and use nothing of the folder
    (report,) = whosaw.audit(finished / "ann", protocol=protocol).observers
    tables = json.loads((finished / "ann" / "ann.exposure.json").read_text())
    assert sum(row.decryptable for row in report.exposure) == sum(
        row["own_key"] for row in tables["received"]
    )
    assert any("secret" in note for note in report.notes)

    reports = whosaw.audit(finished / "ann", protocol=protocol, about="ann").observers
    shown = next(report for report in reports if report.parties == ["bob"]).exposure
    assert sum(row.clear for row in shown) == sum(row["clear"] for row in tables["sent"]) > 0


def test_receipts_verify_without_transcripts_and_show_no_plain_head(finished):
    receipts = [finished / name / f"{name}.receipt" for name in ("ann", "bob")]
    both = whosaw.verify(*receipts, scenario=finished / "scenario.toml")
    assert (both.parties, both.absent) == (["ann", "bob"], [])
    assert whosaw.verify(finished / "ann").absent == ["bob"]
    assert whosaw.verify(finished / "ann", receipts[1]).messages == both.messages > 0
    *_, end = Transcript(finished / "ann" / "ann.transcript").events()
    assert read_receipt(receipts[0]).sent["bob"].messages == end.sent["bob"].messages
    assert end.sent["bob"].head not in receipts[0].read_text()


def resign(folder, name, key_name, **changes):
    certificate = read_certificate(f"{key_name}.crt", folder)
    file = folder / name / f"{name}.receipt"
    receipt = msgspec.structs.replace(read_receipt(file), certificate=certificate, **changes)
    file.write_bytes(receipt.signed(read_key(folder / f"{key_name}.key", name, certificate)))


@pytest.mark.parametrize(
    ("key", "changes", "cause"),
    [
        ("bob", {"received": {}}, "bob did not receive what ann sent"),
        ("bob", {"run": "0" * 32}, "different runs"),
        ("ann", {}, "not as bob signed it"),
    ],
)
def test_receipts_that_disagree(copy, key, changes, cause):
    resign(copy, "bob", key, **changes)
    with pytest.raises(VerificationFailed, match=cause):
        whosaw.verify(copy / "ann", copy / "bob" / "bob.receipt")


def test_an_edited_receipt_and_another_scenario_s_certificates(copy):
    (copy / "bob.crt").write_bytes(whosaw.keygen("eve", copy)[1].read_bytes())
    with pytest.raises(VerificationFailed, match="the scenario's certificates"):
        whosaw.verify(copy / "ann", scenario=copy / "scenario.toml")
    file = copy / "ann" / "ann.receipt"
    file.write_text(file.read_text().replace('"messages": ', '"messages": 1', 1))
    with pytest.raises(VerificationFailed, match="not as ann signed it"):
        whosaw.verify(file)


def test_a_transcript_that_was_rewritten_with_good_hashes_is_not_the_signed_one(copy):
    transcript = Transcript(copy / "ann" / "ann.transcript")
    start, events = transcript.reached, [*transcript.events()]
    writer = ChainWriter(transcript.file, start)
    for event in events:
        if hasattr(event, "line"):
            event.line = "elsewhere.py:1"
        writer.append(event)
    writer.close()
    with pytest.raises(VerificationFailed, match="not the one that ann signed"):
        whosaw.verify(copy / "ann")
