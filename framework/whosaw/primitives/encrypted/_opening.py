"""Decryption for somebody other than the key holder, who sees only masked values."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from whosaw.primitives.paillier._plain import Objects, Range
from whosaw.primitives.shared import Share, combine, ring
from whosaw.primitives.shared.secret import needed
from whosaw.primitives.shared.shares import Kind
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party


class Opening(Message):
    share: Share
    scale: int


def opening(part: Objects, bounds: Range, scale: int) -> Opening:
    """One party's part of the values, cut down to a ring in which it is uniform."""
    width = needed(*bounds)
    return Opening(Share(ring.reduce(part, width), width, Kind(*bounds, 0, False)), scale)


def opened(me: Party, first: Opening, second: Opening, exact: bool) -> Any:
    units = combine(first.share, second.share)
    me.note("opened", units)
    if first.scale == 1:
        return units
    values = np.asarray(np.asarray(units, object) * Fraction(1, first.scale), object)
    values = values if exact else values.astype(float)
    return values if values.ndim else values.item()


async def receive_opened(me: Party, computers: Sequence[str], *, exact: bool = False) -> Any:
    """The array that an evaluator opens to this party. `computers` are it and the key holder."""
    first, second = [await me.receive(computer, Opening) for computer in computers]
    return opened(me, first, second, exact)
