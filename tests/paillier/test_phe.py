"""python-paillier reads our keys and ciphertexts, and we read its."""

import phe
import pytest

from paillier.tools import KEY
from whosaw import hazmat
from whosaw.primitives import PaillierKey, PaillierPublicKey

VALUES = [0, 1, -1, 2**53 + 1, -(2**64)]


@pytest.fixture(scope="module")
def theirs():
    return phe.generate_paillier_keypair(n_length=2048)


def test_phe_decrypts_and_computes_on_ours():
    private = KEY.to_phe()
    numbers = KEY.export_phe(KEY.encrypt(VALUES) * 3)
    assert [private.decrypt(x + 1) for x in numbers] == [3 * value + 1 for value in VALUES]
    assert private.decrypt(KEY.export_phe(KEY.encrypt(-2.625, scale=8))) == -2.625


def test_we_decrypt_and_compute_on_theirs(theirs):
    public, private = theirs
    key = PaillierKey.from_phe(private)
    array = key.import_phe([public.encrypt(value) for value in VALUES])
    assert key.decrypt(array - 1).tolist() == [value - 1 for value in VALUES]
    assert private.decrypt(key.export_phe(array.sum())) == sum(VALUES)
    reals = key.import_phe([public.encrypt(1.5), public.encrypt(-2)], scale=16**14)
    assert key.decrypt(reals).tolist() == [1.5, -2]


def test_their_public_key_alone_is_enough_to_encrypt(theirs):
    public, private = theirs
    key = PaillierPublicKey.from_phe(public)
    assert key.to_phe() == public
    ciphertexts = hazmat.ciphertexts(key.encrypt(VALUES))
    assert [private.raw_decrypt(c) for c in ciphertexts] == [value % key.n for value in VALUES]


def test_raw_ciphertexts_come_in():
    ciphertext = KEY.public.to_phe().raw_encrypt(KEY.n - 5)
    assert KEY.decrypt(hazmat.from_ciphertexts(KEY, ciphertext) + 7) == 2
    with pytest.raises(ValueError, match="no ciphertext"):
        hazmat.from_ciphertexts(KEY, KEY.n)


def test_an_export_is_re_randomised():
    assert KEY.export_phe(KEY.encrypt(4) * 0).ciphertext(be_secure=False) != 1


def test_what_phe_cannot_represent_is_refused(theirs):
    with pytest.raises(ValueError, match="packed"):
        KEY.export_phe(KEY.encrypt([1, 2], bounds=(0, 2), largest=2))
    with pytest.raises(ValueError, match="power of two"):
        KEY.export_phe(KEY.encrypt(0.1, scale=10))
    with pytest.raises(ValueError, match="16\\*\\*13"):
        KEY.import_phe(KEY.public.to_phe().encrypt(1.5))
    with pytest.raises(ValueError, match="another key"):
        KEY.import_phe(theirs[0].encrypt(1))
    with pytest.raises(ValueError, match="too weak"):
        PaillierPublicKey.from_phe(KEY.public.to_phe())
