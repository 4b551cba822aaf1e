"""Paillier without the cost or the secrecy, for an audit's replays.

Real ciphertexts form a product of two groups, plaintexts and noise. So do these: an element is an
integer modulo n·T, which is its plaintext modulo n and a tag modulo T. Every operation acts on
the tag as it would on the noise, so a reply that was not re-randomised gives itself away here too.
Packing, masks, widths and message sizes are the real ones.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from hashlib import shake_256
from typing import Any

import gmpy2
from numpy.typing import NDArray

from whosaw.primitives.paillier._groups import Group, Source
from whosaw.primitives.paillier._kernels import Big
from whosaw.runtime.randomness import Random

_TAGS = 2**127 - 1


@lru_cache(maxsize=256)
def stand_in_modulus(bits: int, seed: bytes) -> int:
    """A number of exactly `bits` bits with no factor that a protocol would meet by chance."""
    random, modulus = Random(seed), 1
    while (left := bits - modulus.bit_length()) > 128:
        modulus *= int(gmpy2.next_prime(1 << 61 | random.below(1 << 61)))
    least = (1 << bits - 1) // modulus
    return modulus * int(gmpy2.next_prime(least + random.below(1 << left - 2)))


class StandInGroup(Group):
    simulated = True

    def __init__(self, n: int, random: Source, *, owned: bool = False) -> None:
        super().__init__(n, random)
        self.secret = [] if owned else None
        self._n = gmpy2.mpz(n)
        self._order = self._n * _TAGS

    @cached_property
    def _one(self) -> Big:
        """The element with plaintext 1 and tag 0."""
        return gmpy2.invert(_TAGS, self._n) * _TAGS

    def embed(self, plaintexts: Sequence[int]) -> list[Big]:
        return [m * self._one % self._order for m in plaintexts]

    def add(self, left: Sequence[Big], right: Sequence[Big]) -> list[Big]:
        return [(a + b) % self._order for a, b in zip(left, right, strict=True)]

    def scale(self, elements: Sequence[Big], factors: Sequence[int]) -> list[Big]:
        return [x * k % self._order for x, k in zip(elements, factors, strict=True)]

    def combine(self, weights: NDArray[Any], rows: NDArray[Any]) -> list[Big]:
        return [x % self._order for x in (weights @ rows).flat]

    def blind(self, elements: Sequence[Big], random: Random, *, foreign: bool) -> list[Big]:
        tags = random.below(_TAGS, len(elements))
        return self.add(elements, [tag * self._n for tag in tags])

    def decrypt(self, elements: Sequence[Big], bits: int) -> list[int]:
        return [int(element % self._n) for element in elements]

    def all_valid(self, elements: Sequence[Big]) -> bool:
        return all(element < self._order for element in elements)

    def outside(self, elements: Sequence[Big]) -> list[int]:
        """The plaintext under a hash of the tag. As with real ciphertexts, two with equal noise
        show the difference of their plaintexts, and one without noise shows everything."""
        tags, _ = self.noise(elements)
        pads = (
            shake_256(tag.to_bytes(16)).digest(self.size // 2 + 16 if tag else 0) for tag in tags
        )
        return [
            int((x + int.from_bytes(pad)) % self._n) for x, pad in zip(elements, pads, strict=True)
        ]

    def noise(self, elements: Sequence[Big]) -> tuple[list[int], int]:
        return [int(element % _TAGS) for element in elements], _TAGS

    def any_trivial(self, elements: Sequence[Big]) -> bool:
        return any(element % _TAGS == 0 for element in elements)
