"""Products with no trusted party, from oblivious transfer (Gilboa, 1999).

For each bit c of its factor, one party chooses the pad p_c of two that the other holds. The other
sends p_0 − p_1 + y, so the chooser can form p_0 + c·y, while −p_0 is the offerer's share. A pad
is stretched over a whole row y, so a matrix product takes one transfer for each bit of x.
"""

from hashlib import sha256

import numpy as np

from whosaw.primitives.ot.blocks import Permutation
from whosaw.primitives.ot.session import ObliviousTransfer, oblivious_transfer
from whosaw.primitives.shared import ring
from whosaw.primitives.shared.link import FAN_OUT, GateMasks, Link, Terms
from whosaw.primitives.shared.ring import Array

ROW = 4096
"""The most bytes that one transfer carries."""
MESSAGE = 4 << 20
_BLOCK = 1 << 18  # bytes that are worked on at once, to stay in cache


class TransferLink(Link):
    reads_digits = True
    gates_at_once = 1 << 20
    transfer: ObliviousTransfer

    async def set_up(self) -> None:
        self.transfer = await oblivious_transfer(self.me, self.peer)

    async def gate_masks(self, sizes: tuple[int, int]) -> GateMasks:
        x_mask = self.me.random.words(sizes[self.index], np.uint8)
        offers = 8 * sizes[1 - self.index]
        keys = await self.transfer.exchange(np.unpackbits(x_mask).view(bool), offers, size=1)
        chosen, zero, one = (
            np.stack([np.packbits(key[:, 0] & (1 << bit)) for bit in range(FAN_OUT)])
            for key in keys
        )
        return GateMasks(x_mask, chosen, zero ^ one, zero)

    async def cross(self, x: Array, y: Array, terms: Terms) -> Array:
        (batch, rows, inner), columns = x.shape, y.shape[2]
        limbs, word = ring.limb_layout(terms.width)
        (span,) = ring.filling([columns], ROW * 8 // terms.width)
        cell = len(terms.weights) * max(16, span * terms.width // 8)
        steps = [*ring.filling((batch, inner, rows), MESSAGE // cell), span]
        total = np.zeros((batch, rows, columns, limbs), word if limbs == 1 else np.int64)
        cuts = ring.tiles((batch, inner, rows, columns), steps)
        for number, (b, n, m, p) in enumerate(self.chunks(cuts)):
            salt = sha256(f"{self.me.step_id}|{number}".encode()).digest()[:16]
            await self._tile(x[b, m, n], y[b, n, p], terms, total[b, m, p], Permutation(salt))
            if limbs > 1:  # or the limbs of a very long sum would pass 2^63
                total[b, m, p] = ring.carried(total[b, m, p]).astype(word)
        return ring.from_limbs(total, terms.width)

    async def _tile(
        self, x: Array, y: Array, terms: Terms, total: Array, permutation: Permutation
    ) -> None:
        """Add one tile's share to `total`. Axes: batch, row, term, bit of x, column, limb."""
        chooses, offers = self.index in terms.sides, 1 - self.index in terms.sides
        limbs, word = ring.limb_layout(terms.width)
        bits = _bits(x, len(terms.weights))
        shape, row = (*bits.shape, y.shape[2], limbs), y.shape[2] * terms.width // 8
        keys = await self.transfer.exchange(
            bits.view(bool) if chooses else (),
            bits.size * offers,
            size=min(16, 1 << (row - 1).bit_length()),
        )
        chosen, zero, one = (k.reshape(*bits.shape, -1) if k.size else k for k in keys)
        blocks = list(ring.tiles(x.shape, ring.filling(x.shape, _BLOCK // (row * shape[3]))))

        def pads(seeds: Array) -> Array:
            words = permutation.stretch(seeds, -(-row // 16)) if row > 16 else seeds
            return words.view(word)[..., : row // word.itemsize].reshape(
                *seeds.shape[:4], -1, limbs
            )

        if offers:
            weights = ring.reduce(np.array(terms.weights, object), terms.width)[:, None]
            scaled = ring.reduce(y[:, None, :, None, :] * weights, terms.width)
            payload = ring.to_limbs(scaled, terms.width).astype(total.dtype, copy=False)
            corrections = np.empty(shape, word)
            for b, m, n in blocks:
                kept = pads(zero[b, m, n])
                total[b, m] -= _sum(kept, total)
                sent = np.subtract(kept, pads(one[b, m, n]), dtype=total.dtype)
                sent += payload[b, :, n]
                if terms.joint_top:  # (c ^ d)·y = d·y + c·(y − 2d·y), and d·y is a local term
                    twice = (2 * bits[b, m, n, -1, None, None]).astype(total.dtype)
                    sent[:, :, :, -1] -= twice * payload[b, :, n, -1]
                corrections[b, m, n] = ring.carried(sent)
            await self.send([corrections])
        if chooses:
            (corrections,) = await self.receive([(shape, word)])
            for b, m, n in blocks:
                wanted = corrections[b, m, n] * bits[b, m, n, :, None, None].astype(total.dtype)
                wanted += pads(chosen[b, m, n])
                total[b, m] += _sum(wanted, total)


def _bits(values: Array, count: int) -> Array:
    """The low bits of residues, on a new last axis."""
    limbs = ring.to_limbs(np.ascontiguousarray(ring.reduce(values, count)), count)
    if count == 1:
        return limbs
    flat = np.unpackbits(limbs.view(np.uint8), bitorder="little")
    return np.ascontiguousarray(flat.reshape(*values.shape, -1)[..., :count])


def _sum(terms: Array, like: Array) -> Array:
    total: Array = np.einsum("bmnkpl->bmpl", terms, dtype=like.dtype)
    return total
