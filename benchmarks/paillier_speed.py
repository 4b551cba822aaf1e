"""Paillier beside phe, pypaillier and sf-heu. Keys are made beforehand; tables are not.

An argument gives another size of key.
"""

import json
import sys
from functools import partial

import numpy as np
from harness import peer, table, timed

from whosaw import hazmat
from whosaw.primitives import PaillierKey, PaillierPublicKey

BITS = int(sys.argv[1]) if len(sys.argv) > 1 else 2048
ENCRYPTIONS, CALLS, DECRYPTIONS, SIDE = 10_000, 2_000, 300, 200

generator = np.random.default_rng(1)
values = generator.integers(0, 2**32, ENCRYPTIONS)
left, right = generator.integers(0, 256, (SIDE, SIDE)), generator.integers(0, 16, (SIDE, SIDE))
key = PaillierKey.generate(BITS)
theirs = peer("paillier_peers.py", json.dumps([BITS, ENCRYPTIONS, DECRYPTIONS, SIDE]))


def measure(title, kind, count, work, *arguments):
    took, result = timed(partial(work, *arguments))
    rows = {name.partition("/")[2]: t for name, t in theirs.items() if name.startswith(kind)}
    table(title, took.per(count), rows)
    return result


def owner():
    """The key again, without the tables that it has built."""
    return PaillierKey.from_phe(key.to_phe())


def stranger():
    return PaillierPublicKey.from_phe(key.public.to_phe())


def one_by_one(encrypter):
    return [encrypter.encrypt(value) for value in values[:CALLS]]


def product(private, smallest):
    array = private.encrypt(left, bounds=(0, 255), smallest=smallest, largest=SIDE * 255 * 15)
    return private.decrypt(array @ right)


for who, encrypter in (("as the key's owner", owner()), ("with the public key", stranger())):
    title = f"Encrypt one value in an array of {ENCRYPTIONS:,}, {who}"
    array = measure(title, "encrypt", ENCRYPTIONS, encrypter.encrypt, values)
    measure(f"Then encrypt one value a call, {who}", "encrypt", CALLS, one_by_one, encrypter)

some = array[:DECRYPTIONS]
for size, ciphertexts in (("up to 64 bits", some), ("any size", hazmat.mod_n(some))):
    title = f"Decrypt one value of {size}"
    opened = measure(title, "decrypt", DECRYPTIONS, key.decrypt, ciphertexts)
    assert np.array_equal(opened, values[:DECRYPTIONS])

for sign, smallest in (("not negative", 0), ("of either sign", None)):
    title = f"Encrypt {SIDE}×{SIDE}, multiply, decrypt: results {sign}"
    assert np.array_equal(measure(title, "product", 1, product, owner(), smallest), left @ right)
