"""RSA, against `cryptography`."""

import math
from dataclasses import replace

import gmpy2
import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from hypothesis import given
from hypothesis import strategies as st

import whosaw
from whosaw import Integers, Message, Params, PeerError, Protocol, Random
from whosaw.primitives import RsaEncrypted, RsaKey, RsaPublicKey, rsa_key
from whosaw.testing import Corrupt, assert_matches_ideal, simulate

OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)


class LetterParams(Params):
    key_bits: int = 2048
    padding: str = "oaep"


class Address(Message):
    key: RsaPublicKey


class Letter(Message):
    text: RsaEncrypted


def post(told):
    protocol = Protocol("post", params=LetterParams)

    @protocol.role("writer", holds=Integers(2, 5))
    async def writer(me, value):
        key = (await me.receive("reader", Address)).key
        text = key.encrypt([value], width=1, random=me.random, padding=me.params.padding)
        await me.send("reader", Letter(text))

    @protocol.role("reader")
    async def reader(me):
        key = await rsa_key(me)
        await me.send("writer", Address(key.public))
        letter = await me.receive("writer", Letter)
        return key.decrypt(letter.text)[0] if told else None

    protocol.ideal(lambda world: {"reader": world.inputs["writer"]} if told else {})
    return protocol


@pytest.fixture(scope="module")
def key():
    maker = Protocol("maker", params=LetterParams)

    @maker.role("owner")
    async def owner(me):
        return (await rsa_key(me)).primes

    return RsaKey(whosaw.run(maker, seed=1).outputs["owner"])


@pytest.fixture(scope="module")
def theirs(key):
    p, q = key.primes
    d, public = pow(65537, -1, math.lcm(p - 1, q - 1)), rsa.RSAPublicNumbers(65537, p * q)
    return rsa.RSAPrivateNumbers(
        p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public
    ).private_key()


def test_a_key_is_two_primes_of_half_its_size(key):
    assert key.public.n.bit_length() == 2048
    assert [(p.bit_length(), gmpy2.is_prime(p)) for p in key.primes] == [(1024, True)] * 2


@given(data=st.data(), width=st.sampled_from([1, 12, 95, 190]))
def test_cryptography_decrypts_our_oaep(key, theirs, data, width):
    values = data.draw(st.lists(st.integers(0, 256**width - 1), max_size=20))
    sealed = key.public.encrypt(values, width=width, random=Random(b"pad"))
    opened = b"".join(theirs.decrypt(ciphertext, OAEP) for ciphertext in sealed.ciphertexts)
    assert opened == b"".join(value.to_bytes(width) for value in values)
    assert key.decrypt(sealed) == values


def test_we_decrypt_its_oaep_and_refuse_damage(key, theirs):
    sealed = RsaEncrypted(key.public, "oaep", 2, 2, theirs.public_key().encrypt(b"\0\0\1\0", OAEP))
    assert key.decrypt(sealed) == [0, 256]
    with pytest.raises(PeerError, match="padding"):
        key.decrypt(replace(sealed, data=bytes(1) + sealed.data[:-1]))
    with pytest.raises(PeerError, match="what it is said to"):
        key.decrypt(replace(sealed, count=3))
    with pytest.raises(PeerError, match="another key"):
        key.decrypt(replace(sealed, key=RsaPublicKey(key.public.n + 2)))


def test_textbook_rsa_is_a_bare_power(key):
    sealed = key.public.encrypt([0, 7, 7], width=2, random=Random(b""), padding="textbook")
    powers = [pow(value, 65537, key.public.n) for value in (0, 7, 7)]
    assert [int.from_bytes(ciphertext) for ciphertext in sealed.ciphertexts] == powers
    assert key.decrypt(sealed) == [0, 7, 7]


def test_a_fraction_is_refused_and_not_cut_off(key):
    with pytest.raises(TypeError, match="integer"):
        key.public.encrypt([2.5], width=1, random=Random(b""))


def test_the_stand_in_has_the_real_results_and_sizes():
    assert_matches_ideal(post(True), examples=4)
    real, fake = (simulate(post(True), [4], real=real) for real in (True, False))
    assert (real.outputs, real.bytes) == (fake.outputs, fake.bytes)


def test_the_audit_opens_what_the_owner_could():
    [finding, *_] = whosaw.audit(post(False), observers=["reader"], effort=0.1)["reader"].findings
    assert finding.field == "text.values"


@pytest.mark.parametrize(("scheme", "verdict"), [("oaep", "nothing-found"), ("textbook", "leak")])
def test_the_stand_in_hides_no_leak(scheme, verdict):
    result = whosaw.audit(post(True), params={"padding": scheme}, observers=["wiretap"], effort=0.1)
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("field", "change", "cause"),
    [
        ("key", {"modulus": b"\xff" * 128}, "2048 to"),
        ("text", {"data": b"\xff" * 256}, "not below"),
        ("text", {"count": 500}, "need 768 bytes"),
        ("text", {"width": 0}, "1 to 190"),
    ],
)
def test_what_arrives_is_checked(field, change, cause):
    message = Address if field == "key" else Letter
    fault = Corrupt(lambda fields: {field: fields[field] | change}, message=message)
    with pytest.raises(whosaw.RunFailed, match=cause):
        simulate(post(True), [3], faults=[fault], real=False)
