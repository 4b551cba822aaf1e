"""Products with no trusted party, from oblivious transfer (Gilboa, 1999).

One party holds a pad r_i for each value i of a digit of the other's factor, and the other, whose
digit is d, gets all of them but r_d. The first sends c = y − Σ r_i, which r_d hides, and its share
is Σ i·r_i. The chooser's is d·c + Σ (d − i)·r_i, in which r_d has no part. They add up to d·y.

A pad is stretched over a whole row y, so a matrix product takes one transfer for each bit of x.
A digit is one bit, or two where rows are long: that halves the rows to send, for a few more pads.
"""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from whosaw.primitives.ot.blocks import Permutation
from whosaw.primitives.ot.punctured import all_but_one, all_four
from whosaw.primitives.ot.session import ObliviousTransfer, oblivious_transfer
from whosaw.primitives.shared import matrices, ring
from whosaw.primitives.shared.link import FAN_OUT, GateMasks, Layout, Link, Terms
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import weighed

ROW = 4096
"""The most bytes that one transfer carries."""
MESSAGE = 4 << 20
LONG_ROW = 128
"""Bytes from which a row pays for digits of two bits."""
_TERMS = 64  # that a message sums at least, so that the running totals are seldom touched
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

    async def product(self, x: Array, y: Array, terms: Terms) -> Array:
        (batch, rows, inner), columns = x.shape, y.shape[2]
        width, y = ring.container(terms.width), np.ascontiguousarray(y)
        limbs, word = ring.limb_layout(width)
        span = row_length(columns, width)
        cell = len(terms.weights) * max(16, span * width // 8)
        run = max(1, min(inner, _TERMS, MESSAGE // cell))
        steps = [*ring.filling((batch, -(-inner // run), rows), MESSAGE // cell // run), span]
        steps[1] *= run
        total = np.zeros((batch, rows, columns, limbs), word if limbs == 1 else np.int64)
        cuts = ring.tiles((batch, inner, rows, columns), steps)
        for number, (b, n, m, p) in enumerate(self.chunks(cuts)):
            salt = sha256(f"{self.me.step_id}|{number}".encode()).digest()[:16]
            await self._tile(_Tile(x[b, m, n], y[b, n, p], terms, total[b, m, p], salt))
            if limbs > 1:  # or the limbs of a very long sum would pass 2^63
                total[b, m, p] = ring.carried(total[b, m, p]).astype(word)
        share = ring.from_limbs(total, width)
        if terms.local:
            own = ring.offset(weighed(x, terms.weights, width), terms.low, width)
            share += matrices.matmul(own, y, terms.width)
        return share

    async def _tile(self, tile: "_Tile") -> None:
        bits, sides = tile.bits, tile.terms.sides
        chooses, offers = self.index in sides, 1 - self.index in sides
        chosen, zero, one = await self.transfer.exchange(
            bits.view(bool) if chooses else (),
            bits.size * offers,
            size=min(16, 1 << (tile.row - 1).bit_length()),
        )
        if offers:
            await self.send(tile.offer(zero.reshape(*bits.shape, -1), one.reshape(*bits.shape, -1)))
        if chooses:
            tile.choose(chosen.reshape(*bits.shape, -1), await self.receive(tile.layouts()))


def row_length(columns: int, width: int) -> int:
    """The cells that one transfer carries, in rows of about equal length."""
    count = -(-columns * width // (ROW * 8))
    return -(-columns // count) if count else 1


def paired_bits(bits: int, row: int, joint_top: bool) -> int:
    """How many of the low bits go two to a digit, with rows of so many bytes."""
    return (bits - joint_top) // 2 * 2 if row >= LONG_ROW else 0


class _Tile:
    """Adds a share of one message's terms to `total`.

    Axes: batch, row of x, term, digit of x, and then column and limb, or the words of a key.
    """

    def __init__(self, x: Array, y: Array, terms: Terms, total: Array, salt: bytes) -> None:
        self.bits, self.terms = _bits(x, len(terms.weights)), terms
        self._y, self._total, self._permutation = y, total, Permutation(salt)
        self._width = ring.container(terms.width)
        self._word = ring.limb_layout(self._width)[1]
        self.row = y.shape[2] * self._width // 8
        self._paired = paired_bits(len(terms.weights), self.row, terms.joint_top)

    def layouts(self) -> list[Layout]:
        """Of what `offer` returns."""
        (*cells, count), row, pairs = self.bits.shape, self._total.shape[2:], self._paired // 2
        doubles = [((*cells, pairs, *row), self._word), ((*cells, pairs, 4), np.uint64)]
        single = (*cells, count - self._paired, *row), self._word
        return [*doubles * bool(pairs), *[single] * (count > self._paired)]

    def offer(self, zero: Array, one: Array) -> list[Array]:
        paired, weights, message = self._paired, self.terms.weights, []
        if paired:
            keys, hints = all_four(self._pairs(zero), self._pairs(one), self._permutation)
            message += [self._corrections(keys, weights[:paired:2], False), hints]
        if paired < len(weights):
            keys = [one[..., paired:, :], zero[..., paired:, :]]
            message.append(self._corrections(keys, weights[paired:], self.terms.joint_top))
        return message

    def choose(self, chosen: Array, message: list[Array]) -> None:
        paired, bits = self._paired, self.bits.view(np.int8)
        if paired:
            digits = bits[..., :paired:2] + 2 * bits[..., 1:paired:2]
            keys = all_but_one(digits, self._pairs(chosen), message[1], self._permutation)
            self._apply(digits, keys, message[0])
        if (digits := bits[..., paired:]).size:
            self._apply(digits, [(1 - digits, chosen[..., paired:, :])], message[-1])

    def _corrections(self, keys: list[Array], weights: Sequence[int], joint_top: bool) -> Array:
        total, width = self._total, self._width
        worth = ring.reduce(np.array(weights, object), width)[:, None]
        scaled = ring.reduce(self._y[:, None, :, None, :] * worth, width)
        payload = ring.to_limbs(scaled, width).astype(total.dtype, copy=False)
        corrections = np.empty((*keys[0].shape[:4], *total.shape[2:]), self._word)
        for b, m, n in self._blocks(len(weights)):
            pads = self._pads(keys[-1][b, m, n]).astype(total.dtype, copy=False)
            for key in keys[-2::-1]:  # r_i is in i of these running sums
                total[b, m] += np.einsum("bmnkpl->bmpl", pads)
                pads = pads + self._pads(key[b, m, n])
            sent = np.subtract(payload[b, :, n], pads, out=pads)
            if joint_top:  # (c ^ d)·y = d·y + c·(y − 2d·y), and d·y is a local term
                twice = (2 * self.bits[b, m, n, -1, None, None]).astype(total.dtype)
                sent[:, :, :, -1] -= twice * payload[b, :, n, -1]
            corrections[b, m, n] = ring.carried(sent)
        return corrections

    def _apply(self, digits: Array, keys: list[tuple[Array, Array]], corrections: Array) -> None:
        total, sums = self._total, "bmnk,bmnkpl->bmpl"
        factors = [((digits - number).astype(total.dtype), key) for number, key in keys]
        digits = digits.astype(total.dtype)
        for b, m, n in self._blocks(digits.shape[3]):
            share = np.einsum(sums, digits[b, m, n], corrections[b, m, n])
            for factor, key in factors:
                share += np.einsum(sums, factor[b, m, n], self._pads(key[b, m, n]))
            total[b, m] += share

    def _blocks(self, digits: int) -> list[tuple[slice, ...]]:
        shape = self.bits.shape[:3]
        return list(ring.tiles(shape, ring.filling(shape, _BLOCK // (self.row * digits))))

    def _pairs(self, keys: Array) -> Array:
        return keys[..., : self._paired, :].reshape(*keys.shape[:3], -1, 2, 2)

    def _pads(self, keys: Array) -> Array:
        row, word = self.row, self._word
        words = self._permutation.stretch(keys, -(-row // 16)) if row > 16 else keys
        cells = words.view(word)[..., : row // word.itemsize]
        return cells.reshape(*keys.shape[:4], *self._total.shape[2:])


def _bits(values: Array, count: int) -> Array:
    """The low bits of residues, on a new last axis."""
    limbs = ring.to_limbs(np.ascontiguousarray(ring.reduce(values, count)), count)
    if count == 1:
        return limbs
    flat = np.unpackbits(limbs.view(np.uint8), bitorder="little")
    return np.ascontiguousarray(flat.reshape(*values.shape, -1)[..., :count])
