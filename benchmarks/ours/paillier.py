"""Paillier arrays. Keys are made beforehand; their tables are not."""

import numpy as np
from harness import timed
from workloads.paillier import BITS, CALLS, DECRYPTIONS, LARGEST, LEFT, RIGHT, VALUES

from whosaw import hazmat
from whosaw.primitives import PaillierKey, PaillierPublicKey

KEY = PaillierKey.generate(BITS)


def encrypt(owner, singly):
    """Single calls come after an array, whose tables they reuse."""
    key = KEY if owner else PaillierPublicKey.from_phe(KEY.public.to_phe())
    figures, array = timed(lambda: key.encrypt(VALUES))
    assert np.array_equal(KEY.decrypt(array[:DECRYPTIONS]), VALUES[:DECRYPTIONS])
    if not singly:
        return figures.per(len(VALUES))
    figures, ciphertexts = timed(lambda: [key.encrypt(value) for value in VALUES[:CALLS]])
    assert KEY.decrypt(ciphertexts[-1]) == VALUES[CALLS - 1]
    return figures.per(CALLS)


def decrypt(bounded, singly):
    array = KEY.encrypt(VALUES[:DECRYPTIONS])
    array = array if bounded else hazmat.mod_n(array)
    parts = [array[at : at + 1] for at in range(DECRYPTIONS)] if singly else [array]
    figures, opened = timed(lambda: [KEY.decrypt(part) for part in parts])
    assert np.array_equal(np.concatenate(opened), VALUES[:DECRYPTIONS])
    return figures.per(DECRYPTIONS)


def product():
    def work():
        return KEY.decrypt(KEY.encrypt(LEFT, bounds=(0, 255), smallest=0, largest=LARGEST) @ RIGHT)

    figures, result = timed(work)
    assert np.array_equal(result, LEFT @ RIGHT)
    return figures
