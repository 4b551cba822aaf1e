"""Paillier's additively homomorphic encryption, as arrays that pack and protect themselves."""

from whosaw.primitives.paillier._array import Encrypted
from whosaw.primitives.paillier._keyring import PaillierParams
from whosaw.primitives.paillier._keys import (
    PaillierKey,
    PaillierPublicKey,
    paillier_bytes,
    paillier_key,
)

__all__ = [
    "Encrypted",
    "PaillierKey",
    "PaillierParams",
    "PaillierPublicKey",
    "paillier_bytes",
    "paillier_key",
]
