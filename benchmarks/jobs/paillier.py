"""Paillier arrays, the protocols on them, Freedman's matching and RSA, at 3072 bits."""

from pathlib import Path

import numpy as np

from jobs import Job

PROTOCOLS = Path(__file__).resolve().parent / "protocols" / "paillier.py"


def scenario(folder, protocol, **held):
    """Each party is named after its role."""
    lines = [f"protocol = '{PROTOCOLS}:{protocol}'"]
    for role, values in held.items():
        lines += [f"[parties.{role}]", f"role = '{role}'"]
        if values is not None:
            np.savetxt(folder / f"{role}.csv", values, "%s", ",")
            lines += [f"holds.file = '{role}.csv'"]
    (file := folder / "scenario.toml").write_text("\n".join(lines))
    return file


def product(folder, large):
    (rows, side), draw = (1000, 200) if large else (4, 3), np.random.default_rng(1).integers
    records, weights = draw(256, size=(rows, side)), draw(16, size=(side, side))
    return scenario(folder, "product", client=records, server=weights)


def near(folder, large):
    first, second = np.random.default_rng(1).integers(256, size=(2, 300 if large else 2, 2))
    return scenario(folder, "near", traveller=first, shop=second)


def matching(folder, large):
    count = 1000 if large else 4
    ids = [f"user{n}@example.org" for n in np.random.default_rng(1).permutation(2 * count)]
    return scenario(folder, "matching", chooser=ids[:count], sender=ids[count // 2 :][:count])


def post(folder, large):
    values = np.random.default_rng(1).integers(2**62, size=300_000 if large else 3)
    return scenario(folder, "post", writer=values, reader=None)


JOBS = [
    Job("Paillier arrays", "1,000×200 encrypted, times 200×200", product),
    Job("Protocols on Paillier", "300 squared distances, each compared in 19 bits", near),
    Job("private_matching", "1,000 × 1,000 ids", matching),
    Job("RSA", "300,000 values of 8 bytes", post),
]
