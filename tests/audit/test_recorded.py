"""What the audit takes from a recorded run: exposure, faults, size, and attacks."""

from hashlib import sha256

import numpy as np
import pytest

import whosaw
from audit.tools import WORD, bobs, telling
from whosaw import Integers, Message, Protocol, hazmat
from whosaw.primitives import Encrypted, PaillierParams, paillier_key

RECORDS = Integers(0, 65535, shape=(None,))
VALUES = [(i * i * 7919) % 65536 for i in range(600)]


class Sealed(Message):
    values: Encrypted
    count: int


def relay(seal):
    """Ann's ciphertexts go to Bob, and Bob returns them."""
    protocol = Protocol("relay", params=PaillierParams)
    protocol.ideal(lambda world: {})

    @protocol.role("ann", holds=Integers(0, 9, shape=3))
    async def ann(me, values):
        with me.step("there"):
            await me.send("bob", Sealed(seal(await paillier_key(me), values), 3))
        with me.step("back"):
            await me.receive("bob", Sealed)

    @protocol.role("bob")
    async def bob(me):
        with me.step("there"):
            sealed = await me.receive("ann", Sealed)
        with me.step("back"):
            await me.send("ann", Sealed(sealed.values + 1, 3))

    return protocol


def encrypted(key, values):
    return key.encrypt(values, bounds=(0, 9))


@pytest.mark.parametrize("digests_only", [False, True])
def test_exposure_tells_clear_from_decryptable_from_sealed(digests_only):
    params = {"key_bits": 2048}
    run = whosaw.run(relay(encrypted), [[1, 2, 3]], params=params, digests_only=digests_only)
    result = whosaw.audit(run, effort=0.25, workers=1)

    def table(name):
        return [(r.step, r.field, r.clear, r.decryptable, r.sealed) for r in result[name].exposure]

    assert table("bob") == [("there", "values", 0, 0, 3), ("there", "count", 1, 0, 0)]
    assert table("ann") == [("back", "values", 0, 3, 0), ("back", "count", 1, 0, 0)]
    assert not any(clear or opened for *_, clear, opened, _ in table("network"))
    assert (result.verdict, result["bob"].trusted) == ("nothing-found", ["paillier"])


def test_a_weak_key_shows_in_the_run():
    params = {"key_bits": 512, "insecure_small_keys": True}
    [finding] = bobs(relay(encrypted), [1, 2, 3], params=params, effort=0.25).findings
    assert (finding.basis, finding.step) == ("this run", "there")
    assert "512" in finding.summary
    assert finding.line.startswith("test_recorded.py:")


def test_a_repeated_ciphertext_shows_in_the_run():
    def twice(key, values):
        return hazmat.raw(hazmat.encrypt_mod_n(key, values)[[0, 0, 1]])

    report = bobs(relay(twice), [1, 2, 3], params={"key_bits": 2048}, effort=0.25)
    assert any("repeated ciphertext" in finding.summary for finding in report.findings)


def test_an_input_sent_verbatim_shows_even_if_no_generated_world_does_it():
    protocol = telling(lambda me, v: v if v.tolist() == VALUES[:40] else v * 0, holds=RECORDS)
    findings = bobs(protocol, VALUES[:40]).findings
    assert [(f.kind, f.basis, f.about) for f in findings] == [("verbatim", "this run", ["ann"])]


def test_a_small_value_that_matches_by_chance_is_no_finding():
    assert bobs(telling(lambda me, value: 7), 7).verdict == "nothing-found"


def test_a_large_value_that_the_observer_is_meant_to_learn_is_no_finding():
    holds = Integers(0, 2**62, shape=3)
    protocol = telling(lambda me, v: v.max(), learns=max, conclude=int, holds=holds)
    assert bobs(protocol, [5, 987_654_321_987_654, 9]).verdict == "nothing-found"


def test_a_mask_stream_that_repeats_only_at_full_size_is_found():
    def masked(me, values):
        return values.astype(np.uint64) + np.resize(me.random.words(256), len(values))

    protocol = telling(masked, holds=RECORDS)
    assert bobs(protocol, VALUES[:200], effort=0.25).verdict == "nothing-found"
    assert bobs(protocol, VALUES, effort=0.25).verdict == "leak"


def scores(report):
    return [(r.recovered, r.held, r.wrong, r.from_outputs) for r in report.reconstructions]


@pytest.mark.parametrize("modulus", [WORD, 2**32, 2**61 - 1, 10**6])
def test_the_generic_fit_undoes_a_reused_mask(modulus):
    def masked(me, values):
        mask = me.random.below(modulus)
        return [values[0], *((value + mask) % modulus for value in values.tolist())]

    holds = Integers(0, 65535, shape=3)
    protocol = telling(masked, learns=lambda v: v[0], conclude=lambda v: v[0], holds=holds)
    assert scores(bobs(protocol, [4711, 65535, 12])) == [(3, 3, 0, 1)]


def test_the_generic_fit_inverts_hashes_and_packed_sums():
    def digest(me, values):
        first, *rest = values.tolist()
        return [sha256(bytes([first])).digest(), sum(v * v * 100**i for i, v in enumerate(rest))]

    protocol = telling(digest, holds=Integers(0, 9, shape=4))
    assert scores(bobs(protocol, [7, 3, 0, 9])) == [(4, 4, 0, 0)]


def test_a_shipped_attack_is_scored_and_cannot_reach_the_truth():
    protocol = telling(lambda me, v: v * v, holds=Integers(0, 65535, shape=3))

    @protocol.attack
    def square_roots(view):
        assert "ann" not in view.inputs
        [note] = view.messages(type="Note")
        return {"ann": {(0, 0): int(note.fields["value"][0] ** 0.5), (1, 0): -1}}

    [result] = bobs(protocol, [300, 5, 6]).reconstructions
    assert (result.attack, result.recovered, result.wrong) == ("square_roots", 1, 1)


def test_an_attack_that_fails_is_noted_without_its_text():
    protocol = telling(lambda me, value: value)
    protocol.attack(lambda view: {}[next(view.messages()).fields["value"]])
    report = bobs(protocol, 54321)
    assert report.verdict == "leak"
    assert "failed with KeyError at test_recorded.py:" in report.notes[0]
    assert "54321" not in report.notes[0]
