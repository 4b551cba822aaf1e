"""Random base transfers in the prime-order group of Ed25519 (Chou and Orlandi, 2015).

The offerer publishes A = aG. For a choice c the chooser answers B = bG + cA, which is uniform
whatever c is, and keeps bA. The two keys come from aB and a(B − A): finding the one that was not
chosen is the Diffie-Hellman problem.
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from nacl import bindings as sodium
from nacl.exceptions import CryptoError

from whosaw.runtime.randomness import Random


class BaseOfferer:
    def __init__(self, random: Random) -> None:
        self._secret = _scalar(random)
        self.point = sodium.crypto_scalarmult_ed25519_base_noclamp(self._secret)

    def keys(self, answers: Sequence[bytes]) -> tuple[list[bytes], list[bytes]]:
        """The keys for choice 0 and those for choice 1."""
        square = _times(self._secret, self.point)
        zero, one = [], []
        for index, answer in enumerate(answers):
            shared = _times(self._secret, answer)
            other = sodium.crypto_core_ed25519_sub(shared, square)
            zero.append(_key(index, self.point, answer, shared))
            one.append(_key(index, self.point, answer, other))
        return zero, one


def base_choose(
    point: bytes, choices: Iterable[bool], random: Random
) -> tuple[list[bytes], list[bytes]]:
    """The answers to send to the offerer, and the chosen keys."""
    answers, keys = [], []
    for index, choice in enumerate(choices):
        secret = _scalar(random)
        shared = _times(secret, point)
        blind = sodium.crypto_scalarmult_ed25519_base_noclamp(secret)
        answers.append((blind, sodium.crypto_core_ed25519_add(blind, point))[int(choice)])
        keys.append(_key(index, point, answers[-1], shared))
    return answers, keys


def _scalar(random: Random) -> bytes:
    return sodium.crypto_core_ed25519_scalar_reduce(random.bytes(64))


def _times(scalar: bytes, point: bytes) -> bytes:
    """libsodium refuses points off the curve, of small order, or outside the main subgroup."""
    try:
        return sodium.crypto_scalarmult_ed25519_noclamp(scalar, point)
    except CryptoError:
        raise ValueError("a point that is not in the group") from None


def _key(index: int, *points: bytes) -> bytes:
    return sha256(index.to_bytes(4) + b"".join(points)).digest()[:16]
