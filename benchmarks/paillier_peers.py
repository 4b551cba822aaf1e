"""The peers' side of paillier_speed.py. Every result is checked."""

import json
import random
import sys

import phe
from harness import publish, timed
from heu import phe as heu

import paillier

BITS, ENCRYPTIONS, DECRYPTIONS, SIDE = json.loads(sys.argv[1])
random.seed(1)
values = [random.randrange(2**32) for _ in range(ENCRYPTIONS)]
timings = {}


def singly(name, encrypt, decrypt, count):
    took, ciphertexts = timed(lambda: encrypt(values[:count]))
    timings[f"encrypt/{name}"] = took.per(count)
    took, opened = timed(lambda: decrypt(ciphertexts[:DECRYPTIONS]))
    timings[f"decrypt/{name}"] = took.per(len(opened))
    assert opened == values[:DECRYPTIONS]


def product(name, encrypt, dot, decrypt, slots, slot_bits):
    """Encrypt the columns of `left`, packed by hand, and combine them by those of `right`."""
    left = [[random.randrange(256) for _ in range(SIDE)] for _ in range(SIDE)]
    right = [[random.randrange(16) for _ in range(SIDE)] for _ in range(SIDE)]

    def work():
        rows = []
        for start in range(0, SIDE, slots):
            block = left[start : start + slots]
            packed = [
                sum(x << slot_bits * i for i, x in enumerate(line)) for line in transpose(block)
            ]
            ciphertexts = encrypt(packed)
            sums = decrypt([dot(ciphertexts, weights) for weights in transpose(right)])
            rows += [
                [x >> slot_bits * i & (1 << slot_bits) - 1 for x in sums] for i in range(len(block))
            ]
        return rows

    timings[f"product/{name}, packed by hand {slots} to a ciphertext"], rows = timed(work)
    assert rows[-1] == [
        sum(a * b for a, b in zip(left[-1], line, strict=True)) for line in transpose(right)
    ]


def transpose(matrix):
    return zip(*matrix, strict=True)


public, private = phe.generate_paillier_keypair(n_length=BITS)
phe_calls = (
    lambda xs: [public.encrypt(x) for x in xs],
    lambda cs: [private.decrypt(c) for c in cs],
)
singly("phe", *phe_calls, DECRYPTIONS)

kit = heu.setup(heu.SchemaType.ZPaillier, BITS)
encryptor, decryptor = kit.encryptor(), kit.decryptor()
singly(
    "sf-heu",
    lambda xs: [encryptor.encrypt_raw(x) for x in xs],
    lambda cs: [decryptor.decrypt_raw(c) for c in cs],
    ENCRYPTIONS,
)

pk, sk = paillier.generate_keypair(BITS)


def encrypt(xs):
    return [bytes(blob) for blob in paillier.encrypt_integers(pk, xs)]


def decrypt(blobs):
    return [numerator for numerator, _ in paillier.decrypt_exact_many(sk, blobs)]


def dot(blobs, weights):
    """Adding up the ciphertexts of each weight first is its quickest way."""
    used = sorted(set(weights) - {0})
    sums = [
        paillier.add_many(pk, [b for b, w in zip(blobs, weights, strict=True) if w == k])
        for k in used
    ]
    return paillier.add_many(pk, paillier.multiply_integers_public(pk, sums, used))


singly("pypaillier", encrypt, decrypt, ENCRYPTIONS)
for slot_bits in (40, 20):  # a comfortable width, and the least that holds the results
    product("pypaillier", encrypt, dot, decrypt, (BITS - 48) // slot_bits, slot_bits)
publish(timings)
