"""The group of ciphertexts under one key, written additively, on flat lists.

A ciphertext is (1 + m·n) · noise mod n², where the noise is an n-th power. Ours is a power of one
base, hⁿ with h = −x² (Damgård, Jurik and Nielsen 2010). x is hashed from n, so a public key is its
modulus and nothing else, as in other libraries.
"""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import sha256, shake_256
from typing import Any, ClassVar, NoReturn, Self

import gmpy2
from gmpy2 import mpz
from numpy.typing import NDArray

from whosaw.primitives.paillier._factor import MARGIN, Factor, joiner
from whosaw.primitives.paillier._kernels import Big, in_parallel, parallel_powers, powers, times
from whosaw.primitives.paillier._matrix import matrix_power
from whosaw.primitives.paillier._tables import FixedBase
from whosaw.primitives.primes import random_prime
from whosaw.runtime.randomness import Random

Source = Callable[[], Random]
"""Gives the stream to draw from now: in a protocol, that of the current step."""


def system_random() -> Random:
    return Random(secrets.token_bytes(32))


def key_id(modulus: bytes) -> str:
    return "paillier-" + sha256(modulus).hexdigest()[:16]


class Group(ABC):
    """What packing needs of a cryptosystem. Plaintexts are any integers, taken modulo `n`."""

    simulated: ClassVar[bool] = False
    secret: list[int] | None = None
    """What opens its ciphertexts, if this party has that."""

    def __init__(self, n: int, random: Source) -> None:
        self.n, self.random = n, random
        self.bits = n.bit_length()
        self.encoded = n.to_bytes(-(-self.bits // 8), "little")
        self.size = 2 * len(self.encoded)
        """Bytes in a ciphertext."""

    @abstractmethod
    def embed(self, plaintexts: Sequence[int]) -> list[Big]:
        """Ciphertexts without noise, which hide nothing yet."""

    @abstractmethod
    def add(self, left: Sequence[Big], right: Sequence[Big]) -> list[Big]: ...

    @abstractmethod
    def scale(self, elements: Sequence[Big], factors: Sequence[int]) -> list[Big]: ...

    @abstractmethod
    def combine(self, weights: NDArray[Any], rows: NDArray[Any]) -> list[Big]:
        """The matrix product of plaintext `weights` and encrypted `rows`, flattened."""

    @abstractmethod
    def blind(self, elements: Sequence[Big], random: Random, *, foreign: bool) -> list[Big]:
        """Make the noise independent of what it was, even for the key's owner.

        `foreign` says that it may lie outside the powers of our base.
        """

    def encrypt(self, plaintexts: Sequence[int], random: Random) -> list[Big]:
        return self.blind(self.embed(plaintexts), random, foreign=False)

    def decrypt(self, elements: Sequence[Big], bits: int) -> list[int]:
        """Plaintexts that should be below 2^bits. A larger one comes out larger, but changed."""
        raise ValueError("only the private key decrypts")

    @abstractmethod
    def all_valid(self, elements: Sequence[Big]) -> bool: ...

    @abstractmethod
    def outside(self, elements: Sequence[Big]) -> list[int]:
        """What shows of ciphertexts without the key."""

    @abstractmethod
    def noise(self, elements: Sequence[Big]) -> tuple[list[int], int]:
        """What the key's owner sees besides the plaintexts, with its modulus."""

    @abstractmethod
    def any_trivial(self, elements: Sequence[Big]) -> bool: ...

    def dump(self, elements: Sequence[Big]) -> bytes:
        return b"".join(element.to_bytes(self.size, "little") for element in elements)

    def load(self, data: bytes) -> list[Big]:
        starts = range(0, len(data), self.size)
        return [mpz.from_bytes(data[at : at + self.size], "little") for at in starts]


class PublicGroup(Group):
    def __init__(self, n: int, random: Source) -> None:
        super().__init__(n, random)
        self._n = mpz(n)
        self._square = self._n**2

    @cached_property
    def _root(self) -> Big:
        digest = shake_256(b"whosaw paillier base" + self.encoded).digest(self.size)
        return -(mpz.from_bytes(digest, "little") ** 2) % self._n

    @cached_property
    def _tables(self) -> tuple[FixedBase, FixedBase]:
        [base] = powers([self._root], self._n, self._square)
        return FixedBase(base, self._n, self._half), FixedBase(base, self._n, self.bits)

    @property
    def _half(self) -> int:
        return -(-self.bits // 2)

    def embed(self, plaintexts: Sequence[int]) -> list[Big]:
        return [m % self._n * self._n + 1 for m in plaintexts]

    def add(self, left: Sequence[Big], right: Sequence[Big]) -> list[Big]:
        return times(left, right, self._square)

    def scale(self, elements: Sequence[Big], factors: Sequence[int]) -> list[Big]:
        return in_parallel(
            lambda run: [powers([element], k, self._square)[0] for element, k in run],
            list(zip(elements, factors, strict=True)),
            max(map(abs, factors), default=0).bit_length(),
            self._square,
        )

    def combine(self, weights: NDArray[Any], rows: NDArray[Any]) -> list[Big]:
        return matrix_power(weights, rows, self._n)

    def encrypt(self, plaintexts: Sequence[int], random: Random) -> list[Big]:
        """Half-length exponents pass for full ones with anybody who cannot factor n."""
        exponents = random.below(1 << self._half, len(plaintexts)).tolist()
        return self._tables[0].powers(exponents, plaintexts)

    def blind(self, elements: Sequence[Big], random: Random, *, foreign: bool) -> list[Big]:
        if foreign:
            draws = random.below(self.n, len(elements)).tolist()
            return self.add(elements, parallel_powers(draws, self.n, self._square))
        return self.add(elements, self._fully_encrypt([0] * len(elements), random))

    def _fully_encrypt(self, plaintexts: Sequence[int], random: Random) -> list[Big]:
        return self._tables[1].powers(self._full_exponents(len(plaintexts), random), plaintexts)

    def _full_exponents(self, count: int, random: Random) -> list[int]:
        """The base's order divides φ(n), and n exceeds that by a negligible part."""
        return list(random.below(self.n, count))

    def all_valid(self, elements: Sequence[Big]) -> bool:
        product = mpz(1)
        for element in elements:
            if not 0 < element < self._square:
                return False
            product = product * element % self._n
        return bool(gmpy2.gcd(product, self._n) == 1)

    def outside(self, elements: Sequence[Big]) -> list[int]:
        return [int(element) for element in elements]

    def noise(self, elements: Sequence[Big]) -> tuple[list[int], int]:
        return [int(element % self._n) for element in elements], self.n

    def any_trivial(self, elements: Sequence[Big]) -> bool:
        return any(element % self._n == 1 for element in elements)


class PrivateGroup(PublicGroup):
    """Works modulo p² and q², where a full-length exponent is half as long and a product costs
    a third as much. So the owner's own encryptions need no assumption about short exponents."""

    def __init__(self, p: int, q: int, random: Source) -> None:
        super().__init__(p * q, random)
        self.secret = [p, q]
        self._p, self._q = Factor(p, q, self._root), Factor(q, p, self._root)
        self._join_primes = joiner(self._p.prime, self._q.prime)
        self._join_squares = joiner(self._p.square, self._q.square)

    def __reduce__(self) -> NoReturn:
        """The owner's arrays and public key refer to this, and would take the primes along."""
        raise TypeError("pickling this would include the private key; use to_phe or export_phe")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def encrypt(self, plaintexts: Sequence[int], random: Random) -> list[Big]:
        return self._fully_encrypt(plaintexts, random)

    def _fully_encrypt(self, plaintexts: Sequence[int], random: Random) -> list[Big]:
        exponents = self._full_exponents(len(plaintexts), random)
        return self._join_squares(*(f.encrypt(plaintexts, exponents) for f in (self._p, self._q)))

    def decrypt(self, elements: Sequence[Big], bits: int) -> list[int]:
        if bits + MARGIN < self._p.prime.bit_length():
            plaintexts = self._p.decrypt_short(elements, bits)
        else:
            plaintexts = self._join_primes(self._p.decrypt(elements), self._q.decrypt(elements))
        return [int(m) for m in plaintexts]


def draw_primes(bits: int, random: Random) -> tuple[int, int]:
    """Primes that are 3 modulo 4, with gcd(p−1, q−1) = 2 and a product of exactly `bits` bits."""
    quarter = 1 << bits // 2 - 2
    p = random_prime(3 * quarter, quarter, 1, random)
    return p, random_prime(3 * quarter, quarter, p // 2, random)
