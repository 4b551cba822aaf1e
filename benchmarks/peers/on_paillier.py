"""phe, sf-heu and pypaillier. Keys are made beforehand."""

import numpy as np
from harness import timed
from workloads.paillier import BITS, DECRYPTIONS, LEFT, RIGHT, SIDE, VALUES


def _phe():
    import phe

    public, private = phe.generate_paillier_keypair(n_length=BITS)
    return lambda xs: list(map(public.encrypt, xs)), lambda cs: list(map(private.decrypt, cs))


def _heu():
    from heu import phe

    kit = phe.setup(phe.SchemaType.ZPaillier, BITS)
    encrypt, decrypt = kit.encryptor().encrypt_raw, kit.decryptor().decrypt_raw
    return lambda xs: list(map(encrypt, xs)), lambda cs: list(map(decrypt, cs))


def _pypaillier():
    import paillier

    public, private = paillier.generate_keypair(BITS)

    def dot(blobs, weights):
        """Adding up the ciphertexts of each weight first is its quickest way."""
        used = sorted(set(weights) - {0})
        groups = ([b for b, w in zip(blobs, weights, strict=True) if w == k] for k in used)
        sums = [paillier.add_many(public, group) for group in groups]
        return paillier.add_many(public, paillier.multiply_integers_public(public, sums, used))

    return (
        lambda xs: list(map(bytes, paillier.encrypt_integers(public, xs))),
        lambda cs: [numerator for numerator, _ in paillier.decrypt_exact_many(private, cs)],
        dot,
    )


LIBRARIES = {"phe": _phe, "sf-heu": _heu, "pypaillier": _pypaillier}


def singly(library, decrypting):
    encrypt, decrypt, *_ = LIBRARIES[library]()
    values = VALUES[: DECRYPTIONS if decrypting or library == "phe" else None].tolist()
    sealing, ciphertexts = timed(lambda: encrypt(values))
    opening, opened = timed(lambda: decrypt(ciphertexts[:DECRYPTIONS]))
    assert opened == values[:DECRYPTIONS]
    return (opening if decrypting else sealing).per(len(values))


def product(slots):
    """Encrypt the columns of `LEFT`, packed by hand, and combine them by those of `RIGHT`."""
    (encrypt, decrypt, dot), bits = _pypaillier(), (BITS - 48) // slots

    def work():
        rows = []
        for start in range(0, SIDE, slots):
            columns = LEFT[start : start + slots].T.tolist()
            sealed = encrypt([sum(x << bits * i for i, x in enumerate(c)) for c in columns])
            sums = decrypt([dot(sealed, weights) for weights in RIGHT.T.tolist()])
            rows += [[x >> bits * i & (1 << bits) - 1 for x in sums] for i in range(slots)]
        return rows

    figures, rows = timed(work)
    assert np.array_equal(rows, LEFT @ RIGHT)
    return figures
