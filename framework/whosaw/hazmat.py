"""Sharp tools, for following a paper to the letter and for writing protocols that leak on purpose.

Each of them switches off a protection that `whosaw.primitives` gives by default.
"""

from whosaw.primitives.paillier._raw import (
    assume_within,
    ciphertexts,
    encrypt_mod_n,
    from_ciphertexts,
    mod_n,
    raw,
)

__all__ = ["assume_within", "ciphertexts", "encrypt_mod_n", "from_ciphertexts", "mod_n", "raw"]
