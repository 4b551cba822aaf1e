"""Rearrange one party's rows in an order that only the other knows, leaving them shared.

The rows pass through a Beneš network, at one oblivious transfer for each switch (Mohassel and
Sadeghian, 2013). Shares are words that add modulo 2^64.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.chunks import spans
from whosaw.primitives.ot.blocks import Words
from whosaw.primitives.ot.session import ObliviousTransfer
from whosaw.primitives.sets.ids import Meeting
from whosaw.primitives.sets.tables import Indices

Bits = NDArray[np.bool_]

WORDS_AT_ONCE = 1 << 21


def strides(count: int) -> list[int]:
    """A layer of stride s has a switch between rows i and i + s, for each i without the bit s."""
    rising = [1 << level for level in range((count - 1).bit_length())]
    return rising[:-1] + rising[::-1]


def switches(count: int, stride: int) -> Indices:
    """The lower row of each switch."""
    return np.flatnonzero(np.arange(count - stride) & stride == 0)


def route(order: Indices) -> list[Bits]:
    """Each layer's settings, such that the network turns `rows` into `rows[order]`.

    The outer layers send the two rows of every switch through different halves of the rest. That
    ties rows into cycles, each of which may go either way round. Letting a cycle's last switch lie
    straight keeps rows past the end in place, so the count need not be a power of two.
    """
    count, source = len(order), order.astype(np.int32)
    first: list[Bits] = []
    last: list[Bits] = []
    for stride in (1 << level for level in range((count - 1).bit_length())):
        rows = np.arange(count + -count % (2 * stride), dtype=np.int32)
        source = np.concatenate([source[:count], rows[count:]])
        alike = np.empty_like(source)  # a row that must take the same half
        alike[source] = source.take(rows ^ stride) ^ stride
        greatest = rows
        while not np.array_equal(further := np.maximum(greatest, greatest.take(alike)), greatest):
            greatest, alike = further, alike.take(alike)
        upper = greatest > greatest.take(rows ^ stride)
        leaving, lower = upper.take(source), switches(count, stride)
        first.append(upper[lower])
        last.append(leaving[lower])
        half = leaving * np.int32(stride)
        source[rows & ~stride | half] = source & ~stride | half
    return first[:-1] + last[::-1]


async def arrange(meeting: Meeting, ot: ObliviousTransfer, order: Indices, width: int) -> Words:
    """This party's share of `rows[order]`, while the peer calls `submit` with the rows."""
    me, share = meeting.me, np.zeros((len(order), width), np.uint64)
    settings = await me.compute(route, order)
    for layers in _batches(meeting, len(order), width):
        choices = np.concatenate([settings[layer][here] for layer, here, _, _ in layers])
        moved = await choose_rows(meeting, ot, choices, width)
        await me.compute(_switch, share, layers, choices, moved)
    return share


async def submit(meeting: Meeting, ot: ObliviousTransfer, rows: Words) -> Words:
    """The other share. This party's side of a switch does not wait for the peer's."""
    me, share, width = meeting.me, rows.copy(), rows.shape[1]
    for layers in _batches(meeting, len(rows), width):
        count = sum(len(lower) for _, _, lower, _ in layers)
        kept, corrections = await _pads(meeting, ot, count, width)
        corrections += await me.compute(_switch, share, layers, None, -kept)
        await meeting.send_rows(corrections)
    return share


async def choose_rows(meeting: Meeting, ot: ObliviousTransfer, bits: Bits, width: int) -> Words:
    """Shares of each of this party's bits times one of the rows that the peer offers."""
    pads = _stretched(meeting, await ot.choose(bits), width)
    corrections: Words = await meeting.receive_rows(pads.shape, np.uint64)
    return pads + corrections * bits[:, None]


async def offer_rows(meeting: Meeting, ot: ObliviousTransfer, rows: Words) -> Words:
    kept, corrections = await _pads(meeting, ot, *rows.shape)
    await meeting.send_rows(corrections + rows)
    return -kept


async def _pads(
    meeting: Meeting, ot: ObliviousTransfer, count: int, width: int
) -> tuple[Words, Words]:
    """The pads for choice 0, and what turns those for choice 1 into them."""
    zero, one = map(partial(_stretched, meeting, width=width), await ot.offer(count))
    return zero, zero - one


def _stretched(meeting: Meeting, keys: Words, width: int) -> Words:
    words = keys if width <= 2 else meeting.permutation("pads").stretch(keys, -(-width // 2))
    return np.ascontiguousarray(words[:, :width])


Piece = tuple[int, slice, Indices, int]
"""A layer's number, some of its switches, their lower rows, and its stride."""


def _batches(meeting: Meeting, count: int, width: int) -> Iterator[list[Piece]]:
    """Group the switches, in order, into round trips of bounded size."""
    most, layers = max(1, WORDS_AT_ONCE // max(2, width)), strides(count)
    batch: list[Piece] = []
    with meeting.me.progress("switches", len(layers)) as advance:
        for layer, stride in enumerate(layers):
            lower = switches(count, stride)
            for here in spans(len(lower), most):
                if sum(len(piece[2]) for piece in batch) + len(lower[here]) > most:
                    yield batch
                    batch = []
                batch.append((layer, here, lower[here], stride))
            advance(1)
        yield batch


def _switch(share: Words, pieces: list[Piece], choices: Bits | None, moved: Words) -> Words:
    """A switch set to c adds c·(upper − lower) to its lower row, and takes that from the upper.

    `moved` is this party's share of the part that stems from the submitter's shares. The chooser
    adds the part from its own. Returns each switch's upper − lower.
    """
    gaps, start = np.empty_like(moved), 0
    whole = share.view(f"V{share[0].nbytes}").ravel()  # numpy scatters items faster than rows
    for _, _, lower, stride in pieces:
        here = slice(start, start := start + len(lower))
        low, high = share.take(lower, 0), share.take(lower + stride, 0)
        gaps[here] = high - low
        change = moved[here] if choices is None else moved[here] + gaps[here] * choices[here, None]
        whole[lower] = (low + change).view(whole.dtype).ravel()
        whole[lower + stride] = (high - change).view(whole.dtype).ravel()
    return gaps
