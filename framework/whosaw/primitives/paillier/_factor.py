"""The arithmetic modulo the square of one of a key's primes, which only its owner can do."""

from collections.abc import Callable, Sequence
from functools import cached_property
from hashlib import shake_256

import gmpy2
from gmpy2 import mpz

from whosaw.primitives.paillier._kernels import (
    Big,
    in_parallel,
    multi_power,
    parallel_powers,
    powers,
    times,
)
from whosaw.primitives.paillier._tables import FixedBase

MARGIN = 40
"""A plaintext beyond its bound goes unnoticed with a chance of 2^-MARGIN."""

_CHECK = 16  # about the products that checking one folded plaintext takes


class Factor:
    def __init__(self, prime: int, other: int, root: Big) -> None:
        self.prime, self.square, self._other = mpz(prime), mpz(prime) ** 2, mpz(other)
        self._root = root
        self._undo = gmpy2.invert(-other, prime)  # (1 + m·p·q)^(p−1) = 1 − m·p·q mod p²

    @cached_property
    def _table(self) -> FixedBase:
        """Of root^n. A p-th power modulo p² depends on its base only modulo p."""
        lifted = powers(powers([self._root], self._other, self.prime), self.prime, self.square)
        return FixedBase(lifted[0], self.prime, self.prime.bit_length())

    def encrypt(self, plaintexts: Sequence[int], exponents: Sequence[int]) -> list[Big]:
        order = self.prime - 1
        shifts = [m * self._other for m in plaintexts]
        return self._table.powers([e % order for e in exponents], shifts)

    def decrypt(self, elements: Sequence[Big]) -> list[Big]:
        raised = parallel_powers(elements, self.prime - 1, self.square)
        return [x // self.prime * self._undo % self.prime for x in raised]

    def decrypt_short(self, elements: Sequence[Big], bits: int) -> list[Big]:
        """The same results, sooner where the plaintexts are below 2^bits.

        Shifting a plaintext beside another costs a squaring for each of its bits, and decrypting
        it one for each of the prime's. A plaintext that is too long would spoil its neighbour, so
        a random combination is decrypted too, and must agree.
        """
        count, length, bits = len(elements), self.prime.bit_length(), max(1, bits)
        blocks = -(-count // ((length - 1) // bits))
        if (count - blocks) * bits + count * _CHECK + (blocks + 1) * length >= count * length:
            return self.decrypt(elements)
        reduced = [x % self.square for x in elements]
        columns = [reduced[at::blocks] for at in range(blocks)]
        folded = in_parallel(
            lambda run: [self._folded(column, bits) for column in run],
            columns,
            len(columns[0]) * bits,
            self.square,
        )
        wholes, mask = self.decrypt(folded), (1 << bits) - 1
        found = [wholes[at % blocks] >> at // blocks * bits & mask for at in range(count)]
        return found if self._agree(reduced, found) else self.decrypt(reduced)

    def _folded(self, elements: Sequence[Big], bits: int) -> Big:
        folded = list(elements[-1:])
        for element in reversed(elements[:-1]):
            folded = times(powers(folded, 1 << bits, self.square), [element], self.square)
        return folded[0]

    def _agree(self, elements: Sequence[Big], plaintexts: Sequence[Big]) -> bool:
        """The weights are hashed from the prime and the ciphertexts, so no sender knows them."""
        source, size = shake_256(b"whosaw paillier check"), MARGIN // 8
        for number in (self.prime, *elements):
            source.update(number.to_bytes(self.square.bit_length() // 8 + 1))
        data = source.digest(size * len(elements))
        weights = [int.from_bytes(data[at : at + size]) for at in range(0, len(data), size)]
        terms = ((k, [x]) for k, x in zip(weights, elements, strict=True))
        expected = sum(k * m for k, m in zip(weights, plaintexts, strict=True)) % self.prime
        return self.decrypt(multi_power(terms, 1, self.square)) == [expected]


def joiner(a: Big, b: Big) -> Callable[[Sequence[Big], Sequence[Big]], list[Big]]:
    """Finds the numbers that are `left` modulo a and `right` modulo b."""
    inverse = gmpy2.invert(a, b)
    return lambda left, right: [
        x + (y - x) * inverse % b * a for x, y in zip(left, right, strict=True)
    ]
