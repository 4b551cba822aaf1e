"""What a party checks before any data moves, and whom it turns away."""

import socket
import ssl
import stat
from contextlib import ExitStack, suppress

import pytest

import whosaw
from network.rig import SPECIMENS, Deployment, endpoint, outputs, wait_until
from whosaw import BadInput
from whosaw.network.courier.door import MOST_UNKNOWN
from whosaw.network.job import parse_address

PAIR = {"ann": 1, "bob": 2}


def test_keygen_keeps_the_key_private_and_overwrites_nothing(tmp_path):
    with Deployment(tmp_path, "volley", {}) as rig:
        assert rig.command("keygen", "zoë").status == 0
        key = (tmp_path / "zoë.key").read_bytes()
        assert stat.S_IMODE((tmp_path / "zoë.key").stat().st_mode) == 0o600
        assert "no key is overwritten" in rig.command("keygen", "zoë").refusal(2)
        assert (tmp_path / "zoë.key").read_bytes() == key
        assert "cannot name a party" in rig.command("keygen", "../zoë").refusal(2)
        assert "fixed seed" in rig.start("zoë", "--seed", 1).refusal(2)


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"parties": {"bob": {"holds": {"value": 2}}}}, {}, "contains bob's values"),
        ({"parties": {"bob": {"holds": {"file": "b", "skip": 1, "bar": 2}}}}, {}, "(holds.bar)"),
        ({"deal": {"file": "all.csv"}}, {}, "each party brings its own"),
        ({"parties": {"bob": {"certificate": None}}}, {}, "bob has no `certificate`"),
        ({"parties": {"bob": {"certificate": "ann.crt"}}}, {}, "have the same certificate"),
        ({"parties": {"bob": {"certificate": "bob.key"}}}, {}, "this is a private key"),
        ({"parties": {"bob": {"certificate": "bob.csv"}}}, {}, "no Ed25519 certificate"),
        ({"parties": {"bob": {"address": "bob.example"}}}, {}, "an address is like"),
        (
            {"parties": {"ann": {"address": None}, "bob": {"offline": True}}},
            {},
            "needs an `address`",
        ),
        ({"patience": 0}, {}, "from 1 up"),
        ({"protocol": f"{SPECIMENS}:gossip"}, {"holds": None}, "discloses 'rumour'"),
        ({}, {"seed": 1}, "refuses a fixed seed"),
        ({}, {"key": "bob.key"}, "not the key of ann's certificate"),
        ({}, {"holds": None}, "--holds"),
        ({}, {"leave": True}, "offline = true"),
        ({}, {"out": "."}, "not empty"),
    ],
)
def test_a_party_refuses(tmp_path, monkeypatch, changes, options, cause):
    monkeypatch.chdir(tmp_path)
    scenario = Deployment(tmp_path, "volley", PAIR).write("changed.toml", **changes)
    with pytest.raises(BadInput) as refusal:
        whosaw.take_part(scenario, "ann", **{"out": "run", "holds": "ann.csv", **options})
    assert cause in str(refusal.value)
    assert not (tmp_path / "run").exists()


def test_a_party_alone_runs_from_python_with_its_certificate_inline(tmp_path):
    rig = Deployment(tmp_path, f"{SPECIMENS}:gossip", {"ann": {}}, privacy={"accept": ["rumour"]})
    rig.write("scenario.toml", parties={"ann": {"certificate": (tmp_path / "ann.crt").read_text()}})
    taken = socket.create_server(endpoint(rig.parties["ann"]["address"]))
    with (
        taken,
        pytest.raises(BadInput, match=r"cannot listen at 127\.0\.0\.1:\d+: Address already"),
    ):
        whosaw.take_part(tmp_path / "scenario.toml", "ann", out=tmp_path / "run")
    assert whosaw.take_part(tmp_path / "scenario.toml", "ann", out=tmp_path / "run").finished


def test_addresses():
    assert parse_address("[::1]:7000") == ("::1", 7000)
    assert parse_address("Cloud.example:1") == ("cloud.example", 1)
    for text in ("", "::1:7000", "a:0", "a:65536", "http://a:1", "a:1/b", "me@a:1", "a..b:1", ":1"):
        with pytest.raises(BadInput):
            parse_address(text)


def test_what_a_called_protocol_discloses_must_be_accepted_too(tmp_path):
    with Deployment(tmp_path, "volley", PAIR, params={"trouble": "gossip"}) as rig:
        running = rig.start_all()
        assert "gossip discloses 'rumour'" in running["bob"].refusal(2)
        assert "bob failed" in running["ann"].refusal(3)


def test_differences_are_named_before_any_data_moves_and_can_then_be_mended(tmp_path):
    (tmp_path / "edited.py").write_text(SPECIMENS.read_text() + "EDITED = True\n")
    with Deployment(tmp_path, "volley", PAIR) as rig:
        privacy = {"coalitions": [["ann", "bob"]]}
        odd = rig.write(
            "odd.toml", protocol="edited.py:volley", params={"seconds": 9}, privacy=privacy
        )
        ann, bob = rig.start("ann"), rig.start("bob", scenario=odd)
        assert "parameter seconds is 0 here and 9.0 at bob" in ann.refusal(2).replace("0.0", "0")
        for error in (ann.err, bob.refusal(2)):
            assert "fingerprint of the protocol's code" in error
            assert "privacy.coalitions" in error
        assert not [*tmp_path.glob("*/*.transcript")]
        assert outputs(rig.start_all()) == {"ann": 3, "bob": 3}


def test_inputs_of_different_shapes_are_refused(tmp_path):
    with Deployment(tmp_path, "secure-sum", {"a": "1,2", "b": "1,2", "c": "1,2,3"}) as rig:
        for command in rig.start_all().values():
            assert "the input of a holder is" in command.refusal(2)


def call(rig, name, *, version=ssl.TLSVersion.TLSv1_3):
    """Dial ann with somebody's key, or none, and return the first bytes that she says."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = version
    if name:
        context.load_cert_chain(rig.folder / f"{name}.crt", rig.folder / f"{name}.key")
    with (
        suppress(ssl.SSLError, ConnectionError),
        socket.create_connection(endpoint(rig.parties["ann"]["address"]), 30) as plain,
        context.wrap_socket(plain) as connection,
    ):
        return connection.recv(1000)
    return b""


def test_strangers_and_impostors_are_turned_away_and_the_run_goes_on(tmp_path):
    whosaw.keygen("eve", tmp_path)
    with Deployment(tmp_path, "volley", {**PAIR, "cy": 4}) as rig, ExitStack() as stack:
        ann, address = rig.start("ann"), endpoint(rig.parties["ann"]["address"])
        wait_until(lambda: b"Hello" in call(rig, "bob"))
        assert call(rig, "eve") == call(rig, None) == b""
        assert call(rig, "bob", version=ssl.TLSVersion.TLSv1_2) == b""
        stack.enter_context(socket.create_connection(address)).sendall(b"GET / HTTP/1.0\r\n\r\n")
        for _ in range(MOST_UNKNOWN + 10):
            stack.enter_context(socket.create_connection(address))

        swapped = {"bob": {"certificate": "cy.crt"}, "cy": {"certificate": "bob.crt"}}
        impostor = rig.start(
            "bob", scenario=rig.write("swapped.toml", parties=swapped), out="cy as bob"
        )
        wait_until(lambda: "cy's certificate: it calls itself 'bob'" in ann.err)
        impostor.kill()

        running = {"ann": ann, "bob": rig.start("bob"), "cy": rig.start("cy")}
        assert outputs(running) == {"ann": 7, "bob": 7, "cy": 7}
        assert "from 127.0.0.1: its certificate is not trusted here" in ann.err
