"""Products of one shop's matrices with the other's, under Paillier, left as additive shares.

Every masked value costs some 64 bits of slack, and decrypting those bits is most of the work. So
all the products ride in one value under one mask. They get coprime moduli m₁, m₂, …, the value is
the sum of each product times all the other moduli, and reducing a share of it modulo mᵢ leaves a
share of product i alone.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whosaw import Cost, Message, Party
from whosaw.primitives import Encrypted, PaillierKey, paillier_bytes, runs
from whosaw_protocols.recommenders._arithmetic import wide_enough
from whosaw_protocols.recommenders._job import Ints, other, side

Bounds = tuple[int, int]

_VALUES_A_MESSAGE = 1 << 16
_BYTES_AN_OBJECT = 40
_COPIES = 3  # of a share, which a shop holds at once while it adds what it works out alone


class Product(NamedTuple):
    """The sum of c · (second shop's factor i)ᵀ (first shop's factor j), over `terms` (i, j): c."""

    terms: dict[tuple[int, int], int]
    opens_within: Bounds
    """The bounds of what will be opened, after any local steps on the shares."""


class Mixture:
    """How products of matrices of one shape, with these public bounds, ride in one value."""

    def __init__(
        self, shape: tuple[int, int], bounds: Sequence[Bounds], products: Sequence[Product]
    ) -> None:
        self.shape, self.lows = shape, [low for _, (low, _) in products]
        self.moduli = _coprime([high - low + 1 for _, (low, high) in products])
        self.cofactors = [math.prod(self.moduli) // modulus for modulus in self.moduli]
        self.mix = np.zeros((len(bounds), len(bounds)), object)
        """For each of the second shop's factors, how much of each of the first's it multiplies."""
        for product, cofactor in zip(products, self.cofactors, strict=True):
            for place, coefficient in product.terms.items():
                self.mix[place] += cofactor * coefficient
        self.bounds = [_dot_bounds([(c, c) for c in line], bounds) for line in self.mix]
        low, high = _dot_bounds([(min(0, low), max(1, high)) for low, high in bounds], self.bounds)
        room = {"smallest": shape[0] * low, "largest": shape[0] * high}
        self.packing: dict[str, Any] = room | {"along": -1, "shares": True}

    def cost(self, key_bits: int, shop: int, opened: float) -> Cost:
        """Of `share_products`, and of opening that fraction of the cells to shop 0 or 1."""
        height, size = self.shape
        lines = len(self.mix) * height if shop else size
        sealed = paillier_bytes(key_bits, (lines, size), **self.packing)
        kinds = [wide_enough(modulus) for modulus in self.moduli]
        held = sum(8 if kind is np.int64 else _BYTES_AN_OBJECT for kind in kinds) * size**2
        received = sealed + opened * 8 * len(kinds) * size**2
        return Cost(memory=max(_COPIES * held, held + sealed * shop), received=received)


class Share(NamedTuple):
    """A square matrix that, with the other shop's, adds up to a secret one modulo `modulus`."""

    values: Ints
    modulus: int
    low: int

    def holding(self, values: Ints) -> "Share":
        return self._replace(values=(values % self.modulus).astype(self.values.dtype))


class Factors(Message):
    arrays: list[Encrypted]


class MaskedProducts(Message):
    rows: Encrypted


class Opening(Message):
    shares: list[NDArray[Any]]


class Sums(Message):
    """Of PrivatePreds: an entry for each query."""

    numerators: Encrypted
    denominators: Encrypted

    def decrypted(self, key: PaillierKey) -> list[Any]:
        return [key.decrypt(self.numerators), key.decrypt(self.denominators)]


async def share_products(
    me: Party, key: PaillierKey, matrices: list[Ints], mixture: Mixture
) -> list[Share]:
    if side(me, me.name) == 0:
        await _upload(me, key, matrices, mixture)
        next_rows = partial(_decrypted_rows, me, key)
    else:
        next_rows = partial(_masked_rows, me, matrices, await _download(me, mixture.shape))

    _, size = mixture.shape
    shares = [
        Share(np.empty((size, size), wide_enough(modulus)), modulus, low)
        for modulus, low in zip(mixture.moduli, mixture.lows, strict=True)
    ]
    for rows in _chunks(me, "multiplying" if side(me, me.name) else "decrypting", size, size):
        mixed = await next_rows(rows)
        for share, cofactor in zip(shares, mixture.cofactors, strict=True):
            share.values[rows] = mixed * pow(cofactor, -1, share.modulus) % share.modulus
    return shares


async def open_cells(
    me: Party, shares: Sequence[Share], cells_of: Callable[[int], NDArray[np.bool_]]
) -> list[Ints]:
    """Open to shop 0 and to shop 1 the cells that are meant for it. The rest are 0."""
    peer = other(me, me.name)
    mine, theirs = (cells_of(side(me, shop)) for shop in (me.name, peer))
    await me.send(peer, Opening([share.values[theirs] for share in shares]))
    opened = []
    for share, received in zip(shares, (await me.receive(peer, Opening)).shares, strict=True):
        opened.append(np.zeros_like(share.values))
        opened[-1][mine] = (share.values[mine] + received - share.low) % share.modulus + share.low
    return opened


async def _upload(me: Party, key: PaillierKey, matrices: list[Ints], mixture: Mixture) -> None:
    """Send, for each of the other shop's factors, the one matrix that it is to multiply."""

    def encrypted(rows: slice) -> Factors:
        mixed = np.tensordot(mixture.mix, [matrix[rows] for matrix in matrices], 1)
        pairs = zip(mixed, mixture.bounds, strict=True)
        return Factors([key.encrypt(x, bounds=bounds, **mixture.packing) for x, bounds in pairs])

    for rows in _chunks(me, "encrypting", *mixture.shape):
        await me.send(other(me, me.name), await me.compute(encrypted, rows))


async def _download(me: Party, shape: tuple[int, int]) -> list[Encrypted]:
    peer = other(me, me.name)
    parts = [(await me.receive(peer, Factors)).arrays for _ in _chunks(me, "receiving", *shape)]
    return [Encrypted.concatenate(pieces) for pieces in zip(*parts, strict=True)]


async def _masked_rows(
    me: Party, matrices: list[Ints], theirs: list[Encrypted], rows: slice
) -> NDArray[Any]:
    def split() -> tuple[Encrypted, NDArray[Any]]:
        first, *rest = (
            mine[:, rows].T @ array for mine, array in zip(matrices, theirs, strict=True)
        )
        return sum(rest, first).into_shares()

    masked, kept = await me.compute(split)
    await me.send(other(me, me.name), MaskedProducts(masked))
    return kept


async def _decrypted_rows(me: Party, key: PaillierKey, rows: slice) -> NDArray[Any]:
    reply = await me.receive(other(me, me.name), MaskedProducts)
    return np.asarray(await me.compute(key.decrypt, reply.rows), object)


def _chunks(me: Party, label: str, height: int, width: int) -> Iterator[slice]:
    return runs(me, label, height, max(1, _VALUES_A_MESSAGE // width))


def _dot_bounds(left: Sequence[Bounds], right: Sequence[Bounds]) -> Bounds:
    corners = [[a * b for a in x for b in y] for x, y in zip(left, right, strict=True)]
    return sum(map(min, corners)), sum(map(max, corners))


def _coprime(least: Sequence[int]) -> list[int]:
    moduli: list[int] = []
    for start in least:
        moduli.append(
            next(m for m in itertools.count(start) if math.gcd(m, math.prod(moduli)) == 1)
        )
    return moduli
