"""Boolean circuits on XOR shares (Goldreich, Micali and Wigderson, 1987).

A wire is a row of packed bits, one for each cell of the array, so one AND serves them all.
Without a dealer a gate costs two transfers, so circuits start from tables of four bits.
"""

from collections.abc import Awaitable, Callable

import numpy as np

from whosaw.primitives.chunks import spans
from whosaw.primitives.ot.blocks import to_columns
from whosaw.primitives.shared import ring
from whosaw.primitives.shared.link import GateMasks, Layout, Link
from whosaw.primitives.shared.lookups import DIGIT, added_digits
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.transfers import TransferLink


class Gates:
    """Evaluates AND gates, using each of a stock of masks once."""

    def __init__(self, link: Link, masks: GateMasks) -> None:
        self._link, self._masks = link, masks

    async def both(self, x: Array, ys: Array) -> Array:
        """Shares of x & y for each y of at most `FAN_OUT`."""
        return (x & ys) ^ await self._cross(x, ys, (0, 1))

    async def across(self, own: Array) -> Array:
        """Shares of the first party's own bits & the second's."""
        shares: Array = (await self._cross(own, own[None], (0,)))[0]
        return shares

    async def _cross(self, x: Array, ys: Array, sides: tuple[int, ...]) -> Array:
        """x & y = x & (y ^ v) ^ (x ^ u) & v ^ u & v, where u and v mask x and y."""
        link = self._link
        has_x, has_y = link.index in sides, 1 - link.index in sides
        used = [x.size * has_x] * 2 + [x.size * has_y] * 2
        stock = list(zip(self._masks, used, strict=True))
        self._masks = GateMasks(*(masks[..., count:] for masks, count in stock))
        x_mask, x_share, y_mask, y_share = (masks[..., :count] for masks, count in stock)
        flat_x, flat_ys, fan = x.reshape(-1), ys.reshape(len(ys), -1), len(ys)
        sent: list[Array] = []
        due: list[Layout] = []
        if has_x:
            sent.append(flat_x ^ x_mask)
            due.append((flat_ys.shape, np.uint8))
        if has_y:
            sent.append(flat_ys ^ y_mask[:fan])
            due.insert(0, (flat_x.shape, np.uint8))
        await link.send(sent)
        theirs = await link.receive(due)
        result = np.zeros_like(flat_ys)
        if has_x:
            result ^= (flat_x & theirs[-1]) ^ x_share[:fan]
        if has_y:
            result ^= (theirs[0] & y_mask[:fan]) ^ y_share[:fan]
        return result.reshape(ys.shape)


async def carry(link: Link, own: Array, width: int) -> Array:
    """Shares of whether the two parties' low `width` bits overflow when they are added."""
    tables, leaves = _leaves(link, width)

    async def circuit(gates: Gates, wires: Array) -> Array:
        # Each span of bits makes a carry, or passes it on.
        if tables:
            spans = await added_digits(tables, wires)
        else:
            spans = np.stack([await gates.across(wires), wires])
        while (count := spans.shape[1]) > 1:
            lower, upper = spans[:, : count - 1 : 2], spans[:, 1::2]
            joined = await gates.both(upper[1], lower)
            joined[0] ^= upper[0]
            spans = np.concatenate([joined, spans[:, count - count % 2 :]], axis=1)
        return spans[0, :]

    counts = leaves - 1 + (0 if tables else width), leaves - 1
    return await _evaluate(link, own, width, counts, circuit)


async def every(link: Link, own: Array, width: int) -> Array:
    """Shares of whether the XOR of the two parties' values has all its low `width` bits set."""
    tables, leaves = _leaves(link, width)

    async def circuit(gates: Gates, wires: Array) -> Array:
        if tables:
            _, wires = await added_digits(tables, wires)
        while half := len(wires) // 2:
            joined = await gates.both(wires[:half], wires[None, half : 2 * half])
            wires = np.concatenate([joined[0], wires[2 * half :]])
        return wires

    return await _evaluate(link, own, width, (leaves - 1, leaves - 1), circuit)


def _leaves(link: Link, width: int) -> tuple[TransferLink | None, int]:
    """The link, if tables are to be used, and how many spans a circuit then starts from."""
    if isinstance(link, TransferLink) and width > 2:
        return link, -(-width // DIGIT)
    return None, width


async def _evaluate(
    link: Link,
    own: Array,
    width: int,
    counts: tuple[int, int],
    circuit: Callable[[Gates, Array], Awaitable[Array]],
) -> Array:
    """Run a circuit with `counts[i]` gates whose x is party i's, on the bits of each cell."""
    cells, result = own.reshape(-1), np.empty(own.size, np.uint8)
    step = link.gates_at_once // max(width, counts[0])
    for here in link.chunks(spans(len(cells), step)):
        wires = _wires(cells[here], width)
        size = wires.shape[1]
        gates = Gates(link, await link.gate_masks((counts[0] * size, counts[1] * size)))
        output = await circuit(gates, wires)
        result[here] = np.unpackbits(output, count=len(result[here]), bitorder="little")
    return result.reshape(own.shape)


def _wires(cells: Array, width: int) -> Array:
    if width <= 8:
        cells = ring.reduce(cells, 8)
        return np.stack([np.packbits(cells & (1 << i), bitorder="little") for i in range(width)])
    whole = -(-width // 64) * 64
    rows = ring.to_limbs(np.ascontiguousarray(ring.reduce(cells, whole)), whole).view(np.uint64)
    return to_columns(rows).view(np.uint8)[:width, : -(-len(cells) // 8)]
