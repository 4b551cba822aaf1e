"""Many products of powers of the same bases modulo n², from tables (Straus; Lim and Lee 1994).

The bases are taken in groups, and a table holds the product of every subset of a group. One bit of
all the exponents then costs a lookup for each group, and one squaring. Each entry is split into a
factor below n, which is half the work to multiply by, and a power of 1 + n, whose exponents merely
add up. Costs are counted in such lookups.
"""

import threading
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import gmpy2
import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.chunks import spans
from whosaw.primitives.paillier._kernels import Big, in_parallel

PRODUCT = 1.7
"""The cost of a product of two full-length numbers."""

_ENTRY, _INVERSE, _SQUARING, _POWER = 2.5, 8, 2.5, 4
_TABLE_BYTES = 100 << 20
_WINDOWS = range(1, 12)  # a larger table loses in cache misses what it saves in products
_GROUPS = (1, 2, 3, 4, 6, 8, 10, 12, 16, 19, 24)
_FEWEST_USES = 32  # a table for fewer would be no quicker to begin, and soon be replaced
_AT_ONCE = 1 << 16  # lookups


class Plan(NamedTuple):
    groups: int
    window: int
    """The bases in a group."""
    depth: int
    """The bits in each base's exponent."""

    @classmethod
    def cheapest(cls, bases: int, depth: int, uses: int, n: Big) -> "Plan | None":
        """None where even the narrowest table would take too much memory."""
        plans = (cls(-(-bases // window), window, depth) for window in _WINDOWS)
        return min((p for p in plans if p.fits(n)), key=lambda p: p.cost(uses), default=None)

    def fits(self, n: Big) -> bool:
        return bool(self.groups * (n.bit_length() // 4 + 128) << self.window <= _TABLE_BYTES)

    @property
    def each(self) -> float:
        return self.depth * (self.groups + _SQUARING) + _POWER

    def cost(self, uses: int) -> float:
        return (
            self.groups * (_ENTRY * (1 << self.window) + _INVERSE * self.window) + uses * self.each
        )


class Table:
    def __init__(self, bases: Sequence[Big], n: Big, plan: Plan) -> None:
        self.plan, self._n = plan, n
        padded = [*bases, *[gmpy2.mpz(1)] * (plan.groups * plan.window - len(bases))]
        groups = (_subset_products(padded[at], n) for at in spans(len(padded), plan.window))
        shorts, carries = (list(chain(*parts)) for parts in zip(*groups, strict=True))
        size = 4 * -(-n.bit_length() // 32)
        data = b"".join(carry.to_bytes(size, "little") for carry in carries)
        self._shorts = np.fromiter(shorts, object, len(shorts))
        self._carries = np.frombuffer(data, "<u4").reshape(len(shorts), -1)
        """In 32-bit words, which numpy adds up."""

    def products(self, exponents: Sequence[Big], shifts: Sequence[Big]) -> list[Big]:
        """(1 + shift · n) · Π base[i]^e[i], where the e[i] are an exponent's fields of `depth`."""
        pairs, cost = list(zip(exponents, shifts, strict=True)), int(self.plan.each / PRODUCT)
        return in_parallel(self._products, pairs, cost, self._n**2, stepwise=True)

    def _products(self, pairs: Sequence[tuple[Big, Big]]) -> Iterator[Big]:
        n, square, depth = self._n, self._n**2, self.plan.depth
        for span in spans(len(pairs), -(-_AT_ONCE // (depth * self.plan.groups))):
            exponents, shifts = zip(*pairs[span], strict=True)
            by_bit = self._by_bit(exponents, square)
            for shift in shifts:
                x, total = next(by_bit)
                for factor, carry in islice(by_bit, depth - 1):
                    x, total = x * x % square * factor % square, 2 * total + carry
                yield (x + x * (total + shift) % n * n) % square

    def _by_bit(self, exponents: Sequence[Big], square: Big) -> Iterator[tuple[Big, int]]:
        """For each exponent and each bit of its fields, highest first, the bases that have it set.

        Tables outgrow the cache, so entries are fetched together, and their misses overlap.
        """
        places = self._places(exponents)
        products, *rest = self._shorts.take(places).tolist()
        for shorts in rest:
            products = [x * short % square for x, short in zip(products, shorts, strict=True)]
        sums = self._carries.take(places, 0).sum(0, np.uint64)
        low, high = sums.astype("<u4"), (sums >> 32).astype("<u4")
        totals = (
            int.from_bytes(a, "little") + (int.from_bytes(b, "little") << 32)
            for a, b in zip(low, high, strict=True)
        )
        return zip(products, totals, strict=True)

    def _places(self, exponents: Sequence[Big]) -> NDArray[np.intp]:
        """For each group, the entry that each bit of each exponent picks."""
        groups, window, depth = self.plan
        count = groups * window * depth
        data = b"".join(exponent.to_bytes(-(-count // 8), "little") for exponent in exponents)
        octets = np.frombuffer(data, np.uint8).reshape(len(exponents), -1)
        bits = np.unpackbits(octets, 1, count, "little").reshape(-1, groups, window, depth)
        subsets = np.einsum("egwd,w->ged", bits, 1 << np.arange(window, dtype=np.uint16))
        starts = np.arange(groups)[:, None] << window
        return np.asarray(starts + subsets[..., ::-1].reshape(groups, -1))


def _subset_products(bases: Sequence[Big], n: Big) -> tuple[list[Big], list[int]]:
    """Entry d, for the bases at the set bits of d, is `shorts[d] · (1 + carries[d] · n)`."""
    shorts, carries, inverses = [gmpy2.mpz(1)], [0], [gmpy2.mpz(1)]
    for base in bases:
        high, low = divmod(base, n)
        low_inverse = gmpy2.invert(low, n)
        step = high * low_inverse % n
        for at in range(len(shorts)):
            overflow, short = divmod(shorts[at] * low, n)
            inverse = inverses[at] * low_inverse % n
            shorts.append(short)
            inverses.append(inverse)
            carries.append(int((overflow * inverse + step + carries[at]) % n))
    return shorts, carries


class FixedBase:
    """Powers of one base, from a table that grows as its use repays the building.

    An exponent is cut into fields of `depth` bits, whose bases are base^(2^(depth · i)).
    """

    def __init__(self, base: Big, n: Big, exponent_bits: int) -> None:
        self._base, self._n, self._bits = base, n, exponent_bits
        self._table: Table | None = None
        self._uses = self._planned = 0
        self._lock = threading.Lock()

    def powers(self, exponents: Sequence[Big], shifts: Sequence[Big]) -> list[Big]:
        """(1 + shift · n) · base^exponent for each pair."""
        return self._table_for(len(exponents)).products(exponents, shifts) if exponents else []

    def _table_for(self, uses: int) -> Table:
        """The cheapest table for these uses and for twice as many as there have been."""
        with self._lock:
            expected = max(_FEWEST_USES, uses + 2 * self._uses)
            self._uses += uses
            if self._table is None or expected > self._planned:
                self._planned = expected + expected // 2
                plan = min(self._plans(), key=lambda plan: plan.cost(expected))
                cost = plan.cost(expected) + PRODUCT * self._bits
                if self._table is None or cost < expected * self._table.plan.each:
                    self._table = None  # its memory is free for the next
                    self._table = Table(self._spaced(plan), self._n, plan)
            return self._table

    def _plans(self) -> Iterator[Plan]:
        plans = (Plan(g, w, -(-self._bits // (g * w))) for g in _GROUPS for w in _WINDOWS)
        return (plan for plan in plans if plan.fits(self._n))

    def _spaced(self, plan: Plan) -> list[Big]:
        bases, square = [self._base], self._n**2
        while len(bases) * plan.depth < self._bits:
            bases += gmpy2.powmod_base_list(bases[-1:], 1 << plan.depth, square)
        return bases
