"""What travels: its checks on arrival, and what it must not show."""

from typing import Any

import gmpy2
import numpy as np
import phe
import pytest

import whosaw
from paillier.tools import KEY, SMALL, Box, between, round_trip
from whosaw import Integers, Message, Params, Protocol, Random, RunFailed, hazmat
from whosaw.primitives import (
    Encrypted,
    PaillierKey,
    PaillierParams,
    PaillierPublicKey,
    paillier_key,
)
from whosaw.runtime import wire

both = pytest.mark.parametrize("stand_in", [False, True], ids=["real", "stand-in"])


def vector(key):
    return key.encrypt([3, 1, 4, 1, 5, 9], bounds=(0, 9), largest=1000)


def metadata(seen):
    fields = seen.fields()
    return len(seen.frames[0].payload), {k: v for k, v in fields.items() if k != "data"}


def test_magnitudes_do_not_show():
    forms = [
        metadata(round_trip(lambda key, x=x: key.encrypt(x, scale=1000), lambda a: a)[2])
        for x in (0, 0.001, 1e6)
    ]
    assert forms[0] == forms[1] == forms[2]


@pytest.mark.parametrize("encrypt", [vector, lambda key: key.encrypt([3, 1, 4, 1, 5, 9])])
@pytest.mark.parametrize(
    "compute",
    [
        lambda x, k: x * k,
        lambda x, k: x + k,
        lambda x, k: x @ ([k] * 6),
        lambda x, k: x[k % 6],
        lambda x, k: x[np.roll(np.arange(6), k)],
        lambda x, k: x * ([1] * 5 + [k]),
    ],
)
def test_metadata_shows_nothing_of_the_plaintexts_applied(encrypt, compute):
    forms = [
        metadata(round_trip(encrypt, lambda x, k=k: compute(x, k), stand_in=True)[1])
        for k in (0, 1, -17)
    ]
    assert forms[0] == forms[1] == forms[2]


@both
@pytest.mark.parametrize(
    "compute", [lambda c: 0 * c, lambda c: 1 * c, lambda c: c, lambda c: c[()]]
)
def test_replies_are_re_randomised(compute, stand_in):
    _, ann, bob = round_trip(lambda key: key.encrypt(7), compute, stand_in=stand_in)
    assert ann.fields()["data"] != bob.fields()["data"]
    assert Encrypted.contents(ann.fields()).faults == ["a 768-bit key"]


@both
def test_raw_replies_are_not(stand_in):
    _, ann, bob = round_trip(lambda k: k.encrypt(7), lambda c: hazmat.raw(1 * c), stand_in=stand_in)
    assert ann.fields()["data"] == bob.fields()["data"]
    _, ann, _ = round_trip(lambda k: k.encrypt(7), lambda c: hazmat.raw(0 * c), stand_in=stand_in)
    assert "without noise" in Encrypted.contents(ann.fields()).faults[1]


@both
@pytest.mark.parametrize("protect", [True, False])
def test_the_owner_tells_factors_of_zero_apart_only_without_new_noise(protect, stand_in):
    def noise(factor, seed):
        _, ann, _ = round_trip(
            lambda key: key.encrypt(0),
            lambda c: hazmat.raw(c * factor, rerandomise=protect),
            stand_in=stand_in,
            seeds={"bob": seed},
        )
        return ann.view()["noise"].values[0]

    assert len({noise(factor, seed) for factor in (2, 3) for seed in (1, 2)}) == 2 + 2 * protect


@both
@pytest.mark.parametrize("compute", [lambda x: x[2], lambda x: x @ [1, 2, 3, 4, 5, 6]])
def test_neighbouring_slots_are_masked(compute, stand_in):
    def others(send, seed):
        options = {"stand_in": stand_in, "seeds": {"bob": seed}}
        return round_trip(vector, lambda x: send(compute(x)), **options)[1].view()["other slots"]

    def unmasked(array):
        return hazmat.raw(array, rerandomise=True)

    bare, first, second = others(unmasked, 1), others(lambda x: x, 1), others(lambda x: x, 2)
    assert bare == others(unmasked, 2)
    zero = round_trip(vector, lambda x: unmasked(0 * compute(x)))[1].view()["other slots"]
    assert bare != zero
    for plain, empty, a, b in zip(bare, zero, first, second, strict=True):
        assert abs(a - b) > abs(plain - empty) << 50


@both
def test_only_the_owner_sees_values(stand_in):
    _, ann, bob = round_trip(vector, lambda x: x, stand_in=stand_in)
    assert ann.view()["values"].tolist() == [3, 1, 4, 1, 5, 9]
    assert bob.view().keys() == {"bounds and packing", "ciphertexts"}
    contents = Encrypted.contents(bob.fields())
    assert (contents.count, len(contents.ciphertexts), [contents.key]) == (6, 2, list(ann.keys))


def test_a_fresh_array_never_travels_twice_alike():
    async def ann(me):
        array = (await paillier_key(me)).encrypt(1)
        for _ in range(3):
            await me.send("bob", Box(array))

    async def bob(me):
        for _ in range(3):
            await me.receive("ann", Box)

    seen = between(ann, bob)[1]["bob"]
    assert len({seen.fields(at)["data"] for at in range(3)}) == 3


def test_foreign_ciphertexts_do_not_show_a_factor_in_their_jacobi_symbol():
    public = KEY.public.to_phe()
    r = next(r for r in range(2, 99) if gmpy2.jacobi(r, KEY.n) == -1)
    numbers = [phe.EncryptedNumber(public, public.raw_encrypt(0, r))] * 40

    async def ann(me):
        await me.send("bob", Box(hazmat.raw(KEY.import_phe(numbers))))
        reply = hazmat.ciphertexts((await me.receive("bob", Box)).array)
        return {gmpy2.jacobi(ciphertext, KEY.n) for ciphertext in reply}

    async def bob(me):
        await me.send("ann", Box((await me.receive("ann", Box)).array * 3))

    outputs, seen = between(ann, bob)
    assert outputs["ann"] == {1, -1}
    assert seen["ann"].view()["values"].tolist() == [0] * 40  # the audit knows of her own key


@both
def test_a_sum_passes_through_many_hands(stand_in):
    def encrypt(key):
        return key.encrypt([1, 2])

    async def ann(me):
        key = await paillier_key(me)
        total = encrypt(key)
        for _ in range(10):
            await me.send("bob", Box(total))
            total = (await me.receive("bob", Box)).array - 1
        return key.decrypt(total).tolist()

    async def bob(me):
        for _ in range(10):
            total = (await me.receive("ann", Box)).array
            await me.send("ann", Box(total + encrypt(total.key) + [10, 20]))

    assert between(ann, bob, stand_in=stand_in)[0]["ann"] == [101, 212]


def test_a_packed_result_can_be_computed_on_again_only_within_stated_bounds():
    def play(declare):
        async def ann(me):
            key = await paillier_key(me)
            await me.send("bob", Box(declare(vector(key) + 1)))
            return key.decrypt((await me.receive("bob", Box)).array)

        async def bob(me):
            await me.send("ann", Box((await me.receive("ann", Box)).array.sum()))

        return between(ann, bob)[0]["ann"]

    assert play(lambda array: array.within(0, 10)) == 29
    with pytest.raises(RunFailed, match="within"):
        play(lambda array: array)


def deliver(fields, *, params=SMALL):
    """Send these fields, as a party with other code might, where an array is expected."""
    forged = type("Box", (Message,), {"__annotations__": {"array": Any}})

    async def ann(me):
        await me.send("bob", forged(fields))

    async def bob(me):
        return (await me.receive("ann", Box)).array

    return between(ann, bob, params=params)[0]["bob"]


GOOD = {"$": "paillier", **wire.decode(wire.encode(wire.pack(KEY.encrypt(5).to_wire())))}


def as_data(number):
    return {"data": number.to_bytes(len(GOOD["data"]), "little")}


@pytest.mark.parametrize(
    "change",
    [
        as_data(0),
        as_data(KEY.n),
        as_data(KEY.n**2),
        as_data(KEY.to_phe().p),
        {"data": b""},
        {"shape": [2]},
        {"shape": [-1, -1]},
        {"bounds": [5, 4]},
        {"bounds": [0, KEY.n]},
        {"scale": 0},
        {"layout": [[0, 1], 400, 2, -1, False, 0, True, False]},
        {"layout": [[-(2**64), 2**64], 200, 1, -1, False, 2**40, True, False]},
        {"layout": None},
        {"modulus": b""},
        {"modulus": (KEY.n + 1).to_bytes(96, "little")},
        {"simulated": True},
        {"extra": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_what_is_not_a_ciphertext_is_refused_naming_the_sender(change):
    assert KEY.decrypt(deliver(GOOD)) == 5
    with pytest.raises(RunFailed, match="refused Box from ann"):
        deliver(GOOD | change)


@pytest.mark.parametrize(
    ("params", "words"),
    [(Params(), "too weak"), (PaillierParams(insecure_small_keys=True), "key_bits is 3072")],
)
def test_a_short_key_is_refused_on_arrival(params, words):
    with pytest.raises(RunFailed, match=words):
        deliver(GOOD, params=params)


def test_keys_default_to_3072_bits_and_only_the_public_half_travels():
    class Hello(Message):
        key: PaillierPublicKey

    async def ann(me):
        key = await paillier_key(me)
        await me.send("bob", Hello(key.public))
        return key.bits, key.decrypt((await me.receive("bob", Box)).array)

    async def bob(me):
        await me.send("ann", Box((await me.receive("ann", Hello)).key.encrypt(-8)))

    async def careless(me):
        await me.send("bob", Hello(KEY))

    assert between(ann, bob, params=Params())[0]["ann"] == (3072, -8)
    with pytest.raises(RunFailed, match="expected PaillierPublicKey"):
        between(careless, bob)


def test_a_seeded_key_repeats_and_an_unseeded_one_does_not():
    def modulus(**options):
        return PaillierKey.generate(256, insecure_small_keys=True, **options).n

    assert modulus(random=Random(b"a")) == modulus(random=Random(b"a"))
    assert modulus() != modulus()


@pytest.mark.parametrize("encrypt", [vector, lambda key: key.encrypt([3, 1, 4, 1, 5, 9])])
@pytest.mark.parametrize(
    "total",
    [
        lambda chosen: chosen.sum(),
        lambda chosen: chosen @ np.ones(len(chosen), int),
        lambda chosen: (0 - chosen).sum() * -1,
        lambda chosen: Encrypted.concatenate([chosen[:0], chosen]).reshape(-1).sum(),
    ],
)
def test_the_size_of_a_private_selection_does_not_show(encrypt, total):
    values, forms = np.array([3, 1, 4, 1, 5, 9]), []
    for index in ([2], [0, 5, 5] * 3, slice(2), values > 3, values > 9):
        result, seen, _ = round_trip(encrypt, lambda x, at=index: total(x[at]), stand_in=True)
        assert result == values[index].sum()
        forms.append(metadata(seen))
    assert all(form == forms[0] for form in forms)


@pytest.mark.parametrize(("stated", "verdict"), [(False, "leak"), (True, "nothing-found")])
def test_the_audit_reports_a_loop_whose_length_shows_in_the_bounds(stated, verdict):
    protocol = Protocol("loop", params=PaillierParams)

    @protocol.role("ann")
    async def ann(me):
        await me.send("bob", Box((await paillier_key(me)).encrypt([0, 0, 0], bounds=(0, 9))))
        await me.receive("bob", Box)

    @protocol.role("bob", holds=Integers(1, 3))
    async def bob(me, count):
        values = (await me.receive("ann", Box)).array
        total = sum(values[at] for at in range(count))
        await me.send("ann", Box(total.within(0, 27) if stated else total))

    protocol.ideal(lambda world: {})
    assert whosaw.audit(protocol, observers=["ann"], effort=0.1).verdict == verdict
