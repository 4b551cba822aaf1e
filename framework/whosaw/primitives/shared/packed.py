"""Matrix products on packed Paillier, for links on which oblivious transfer's bytes cost most.

Transfers send a row of y for every bit of x. Here y and the result travel once each, for about
ten times the computation.
"""

import numpy as np

from whosaw.primitives.paillier import Encrypted, PaillierKey
from whosaw.primitives.shared import matrices, ring
from whosaw.primitives.shared.link import Link, Terms
from whosaw.primitives.shared.products import Grouping
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import Secret, product_bounds
from whosaw.runtime.errors import PeerError
from whosaw.runtime.messages import Message

_COLUMNS = 512  # at once
# Seconds under a 3072-bit key: to encrypt, to mask and decrypt, and for each bit of an exponent.
_ENCRYPT, _RETURN, _BIT = 1.5e-3, 10e-3, 1.2e-6


class Sealed(Message):
    matrix: Encrypted


class PackedProducts:
    def __init__(self, link: Link, key: PaillierKey, megabits: float) -> None:
        self._link, self._key = link, key
        self.seconds_per_byte = 8e-6 / megabits

    def seconds(self, x: Secret, y: Secret, width: int) -> float:
        """An estimate for one cross term, with y encrypted."""
        (batch, rows, columns), inner = Grouping.of(x.shape, y.shape).sizes, x.shape[-1]
        x_bits, y_bits = (max(map(abs, _bounds(z, width))).bit_length() for z in (x, y))
        slots = self._key.bits // (x_bits + y_bits + inner.bit_length() + 44)
        if not slots:
            return np.inf
        work = inner * _ENCRYPT + rows * _RETURN + rows * inner * max(6, x_bits) * _BIT
        sending = (rows + inner) * self._key.bits / 4 * self.seconds_per_byte
        return batch * -(-columns // slots) * (work * (self._key.bits / 3072) ** 2 + sending)

    async def shares_of_dot(self, x: Secret, y: Secret, terms: Terms) -> Array:
        width, sides = terms.width, terms.sides
        link, axes = self._link, Grouping.of(x.shape, y.shape)
        left, right = axes.left(await _own(x, width)), axes.right(await _own(y, width))
        bounds = _bounds(y, width)
        ends = [*bounds, *(x.shape[-1] * end for end in product_bounds(_bounds(x, width), bounds))]
        total = matrices.matmul(left, right, width)
        for b, p in link.chunks(ring.tiles(right.shape[::2], [1, _COLUMNS])):
            rows, columns, share = left[b.start], right[b.start, :, p], total[b.start, :, p]
            if 1 - link.index in sides:
                sealed = await link.me.compute(self._encrypt, columns, bounds, ends)
                await link.me.send(link.peer, Sealed(sealed))
            if link.index in sides:
                product = await link.me.compute((await self._receive(columns)).__rmatmul__, rows)
                reply, kept = product.into_shares()
                await link.me.send(link.peer, Sealed(reply))
                share += ring.reduce(kept, width)
            if 1 - link.index in sides:
                opened = await link.me.compute(self._key.decrypt, await self._receive(share))
                share += ring.reduce(opened, width)
        return axes.result(total)

    def _encrypt(self, columns: Array, bounds: tuple[int, int], ends: list[int]) -> Encrypted:
        return self._key.encrypt(
            columns, bounds=bounds, smallest=min(ends), largest=max(ends), along=-1, shares=True
        )

    async def _receive(self, like: Array) -> Encrypted:
        matrix = (await self._link.me.receive(self._link.peer, Sealed)).matrix
        if matrix.shape != like.shape:
            raise PeerError(f"{self._link.peer} sent shape {matrix.shape}, not {like.shape}")
        return matrix


def _bounds(x: Secret, width: int) -> tuple[int, int]:
    """Of one party's share, which for a holder is the value."""
    return (0, (1 << width) - 1) if x.holder is None else (x.low, x.high)


async def _own(x: Secret, width: int) -> Array:
    return await x.residues(width) if x.holder is None else x.held()
