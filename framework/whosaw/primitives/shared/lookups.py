"""How two parties' digits of four bits add up, by oblivious transfer from a table.

The second party lists, for each value of the first's digit, whether the sum makes a carry and
whether it passes one on, as in CrypTFlow2 (Rathee and others, 2020). One word holds the sixteen
entries. Entry v is padded with the bits at its own place in the four keys that v's bits pick (Naor
and Pinkas, 1999). So every entry but one is hidden by bits that the first party lacks, and that
pad nothing else.
"""

from functools import cache

import numpy as np

from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.transfers import TransferLink

DIGIT = 4

_WITH_BIT = [np.uint32(sum(3 << 2 * v for v in range(16) if v >> bit & 1)) for bit in range(DIGIT)]
_IN_EVERY_ENTRY = np.uint32(0x55555555)


async def added_digits(link: TransferLink, wires: Array) -> Array:
    """From a wire for each bit: whether each digit makes a carry, over whether it passes one."""
    bits = np.unpackbits(wires, axis=1, bitorder="little")
    digits = bits[::DIGIT].copy()
    for place in range(1, DIGIT):
        digits[: len(bits[place::DIGIT])] += bits[place::DIGIT] * (1 << place)
    shares = await (_offer if link.index else _choose)(link, bits, digits)
    return np.packbits([shares & 1, shares & 2], axis=2, bitorder="little")


async def _choose(link: TransferLink, bits: Array, digits: Array) -> Array:
    keys = (await link.transfer.exchange(bits.view(bool), 0, size=4)).chosen.reshape(bits.shape)
    (tables,) = await link.receive([(digits.shape, np.uint32)])
    pads = _combined([keys[place::DIGIT] for place in range(DIGIT)])
    entries: Array = (tables ^ pads) >> 2 * digits
    return entries.astype(np.uint8)


async def _offer(link: TransferLink, bits: Array, digits: Array) -> Array:
    keys = await link.transfer.exchange((), bits.size, size=4)
    zero, one = keys.zero.reshape(bits.shape), keys.one.reshape(bits.shape)
    shares: Array = link.me.random.words(digits.shape, np.uint8) & 3
    last = (len(bits) - 1) % DIGIT + 1
    tables = _tables(DIGIT).take(digits)
    tables[-1] = _tables(last).take(digits[-1])
    tables ^= shares * _IN_EVERY_ENTRY
    tables ^= _combined(
        [zero[at::DIGIT] & ~mask | one[at::DIGIT] & mask for at, mask in enumerate(_WITH_BIT)]
    )
    tables[-1] &= (1 << (2 << last)) - 1  # a short digit's keys would not hide the other entries
    await link.send([tables])
    return shares


def _combined(keys: list[Array]) -> Array:
    """The XOR of each digit's keys, of which the last digit may have fewer."""
    total = keys[0].copy()
    for more in keys[1:]:
        total[: len(more)] ^= more
    return total


@cache
def _tables(bits: int) -> Array:
    """For each digit of the second party's."""
    values = np.arange(1 << bits)
    sums = np.add.outer(values, values)
    entries = (sums >> bits) + 2 * (sums == values[-1])
    return np.asarray((entries << 2 * values).sum(axis=1), np.uint32)
