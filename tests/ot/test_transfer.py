import numpy as np
import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from nacl import bindings as sodium

from shared.tools import simulation
from whosaw import Random, RunFailed
from whosaw.primitives import oblivious_transfer
from whosaw.primitives.ot import extension, session
from whosaw.primitives.ot.base import BaseOfferer, base_choose
from whosaw.primitives.ot.blocks import Permutation, to_columns, to_rows
from whosaw.primitives.ot.extension import Chooser, Offerer

NONCE = bytes(range(16))
ORDER_TWO = (2**255 - 20).to_bytes(32, "little")


def ends(width=128):
    random = Random(b"keys")
    zero, one = ([random.bytes(16) for _ in range(width)] for _ in range(2))
    secret = random.bits(width)
    picked = [b if bit else a for a, b, bit in zip(zero, one, secret, strict=True)]
    return Chooser(zero, one), Offerer(secret, picked)


def unpacked(words):
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


def test_base_transfers_give_the_chosen_key_and_not_the_other():
    offerer, choices = BaseOfferer(Random(b"a")), Random(b"c").bits(16)
    answers, chosen = base_choose(offerer.point, choices, Random(b"b"))
    keys = offerer.keys(answers)
    assert chosen == [keys[int(choice)][i] for i, choice in enumerate(choices)]
    assert len({*keys[0], *keys[1]}) == 32


def test_points_outside_the_group_are_refused():
    offerer = BaseOfferer(Random(b"a"))
    twisted = sodium.crypto_core_ed25519_add(offerer.point, ORDER_TWO)
    for point in (bytes(32), b"\x01" + bytes(31), ORDER_TWO, twisted, b"\xff" * 32, b"short"):
        with pytest.raises(ValueError, match="not in the group"):
            offerer.keys([point])
        with pytest.raises(ValueError, match="not in the group"):
            base_choose(point, [True], Random(b"b"))


@given(st.integers(1, 200), st.integers(1, 8))
def test_transposes_agree_with_numpy(count, width):
    rows = Random(b"rows").words((count, width))
    columns = to_columns(rows)
    assert (unpacked(columns)[:, :count] == unpacked(rows).T).all()
    assert (to_rows(columns)[:count] == rows).all()


def test_the_permutation_is_aes():
    block = np.frombuffer(bytes.fromhex("00112233445566778899aabbccddeeff"), np.uint64)
    assert (
        Permutation(NONCE)(block).tobytes().hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"
    )  # FIPS 197


def test_the_hash_takes_the_index_and_stretching_does_not_repeat():
    permutation, equal = Permutation(NONCE), np.zeros((100, 2), np.uint64)
    hashes = permutation.hash(equal, 0)
    assert np.unique(hashes).size == 200
    assert (permutation.hash(equal[:10], 90) == hashes[90:]).all()
    assert np.unique(permutation.stretch(hashes, 50)).size == 10_000


@pytest.mark.parametrize("count", [1, 127, 128, 129, 70_001])
def test_the_chooser_cannot_open_the_unchosen_message(count):
    (chooser, offerer), choices = ends(), Random(b"c").bits(count)
    message, chosen = chooser.keys(NONCE, choices, 16)
    zero, one = offerer.keys(NONCE, message, count, 16)
    assert (chosen == np.where(choices[:, None], one, zero)).all()
    # Without the hash, the two keys of every transfer would differ by the same secret.
    unchosen = np.where(choices[:, None], zero, one)
    assert np.unique([chosen, unchosen, chosen ^ unchosen]).size == 6 * count
    assert abs(unpacked(chosen ^ unchosen).mean() - 0.5) < 3 / np.sqrt(128 * count)


def test_generators_never_restart_within_or_between_batches():
    chooser, _ = ends()
    choices = np.zeros(3 * extension._BLOCK // 128, bool)
    messages = [chooser.keys(Random(seed).bytes(16), choices, 1)[0] for seed in (b"1", b"2")]
    assert np.unique(messages).size == 2 * messages[0].size


@pytest.mark.parametrize(("width", "count"), [(64, 5), (448, 20_000), (512, 128)])
def test_wide_rows_differ_by_the_code_word_under_the_secret(width, count):
    (chooser, offerer), codes = ends(width), Random(b"codes").words((count, width // 64))
    message, rows = chooser.rows(NONCE, codes)
    assert (offerer.rows(NONCE, message, count) == rows ^ (codes & offerer.secret)).all()


@pytest.mark.parametrize("real", [(), ("ot",), ("ot", "base-ot")])
def test_both_directions_in_batches(real, monkeypatch):
    monkeypatch.setattr(session, "BATCH", 300)
    choices = {"ann": Random(b"a").bits(1000), "bob": Random(b"b").bits(310)}

    async def party(me):
        (peer,) = choices.keys() - {me.name}
        transfer = await oblivious_transfer(me, peer)
        return [await transfer.exchange(choices[me.name], len(choices[peer])) for _ in range(2)]

    outputs = trio.run(simulation({"ann": party, "bob": party}, "stand-in", real=real).outputs)
    for name, peer in (("ann", "bob"), ("bob", "ann")):
        for mine, theirs in zip(outputs[name], outputs[peer], strict=True):
            assert (mine.chosen == np.where(choices[name][:, None], theirs.one, theirs.zero)).all()
    offered = [k for calls in outputs.values() for keys in calls for k in (keys.zero, keys.one)]
    assert np.unique(np.concatenate(offered)).size == 2 * 2 * 2 * 1310


def test_a_matrix_of_the_wrong_size_names_its_sender():
    async def ann(me):
        await (await oblivious_transfer(me, "bob")).choose(np.ones(10))

    async def bob(me):
        await (await oblivious_transfer(me, "ann")).offer(1000)

    with pytest.raises(RunFailed, match="ann sent a matrix that is not for 1000 transfers"):
        trio.run(simulation({"ann": ann, "bob": bob}).outputs)
