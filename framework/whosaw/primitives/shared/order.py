"""Signs, equality, exact truncation and maxima of shared integers."""

import numpy as np

from whosaw.primitives.shared import circuits, ring
from whosaw.primitives.shared.products import select
from whosaw.primitives.shared.secret import Secret, joined, needed, specified


async def negative(x: Secret) -> Secret:
    """The sign bit is the XOR of the shares' top bits and the carry into them."""
    if not x.low < 0 <= x.high:
        return _known(x, x.low < 0)
    below = max(1, max(-x.low - 1, x.high).bit_length())

    async def real(x: Secret) -> Secret:
        share = await x.residues(below + 1)
        top = ring.reduce(share >> below, 1)
        return Secret(x.link, top ^ await circuits.carry(x.link, share, below), 1, 0, 1)

    return await specified(
        "compare", [x], (0, 1), lambda values: values < 0, real, 1, shown=[below]
    )


async def is_zero(x: Secret) -> Secret:
    """x_0 + x_1 = 0 exactly if x_0 and the complement of −x_1, x_1 − 1, differ in every bit."""
    if not x.low <= 0 <= x.high or x.low == x.high:
        return _known(x, x.low == 0)
    width = max(-x.low, x.high).bit_length()

    async def real(x: Secret) -> Secret:
        own = ring.offset(await x.residues(width), -x.link.index, width)
        return Secret(x.link, await circuits.every(x.link, own, width), 1, 0, 1)

    return await specified("equal", [x], (0, 1), lambda values: values == 0, real, 1, shown=[width])


async def shift(x: Secret, places: int) -> Secret:
    """floor(x · 2^places). Each party shifts its share, and the carry that this drops is added."""
    drop = min(-places, max(-x.low, x.high).bit_length())
    if drop <= 0:
        return x << max(0, places)
    low, high = x.low >> drop, x.high >> drop
    width = needed(low - 1, high)

    async def real(x: Secret) -> Secret:
        share = await x.residues(drop + width)
        carry = Secret(x.link, await circuits.carry(x.link, share, drop), 1, 0, 1)
        return Secret(x.link, share >> drop, width, low - 1, high) + carry

    return await specified(
        "truncate", [x], (low, high), lambda values: values >> drop, real, shown=[drop, width]
    )


async def maximum(x: Secret, y: Secret) -> Secret:
    larger = await select(await negative(x - y), y, x)
    return larger.within(max(x.low, y.low), larger.high)


async def minimum(x: Secret, y: Secret) -> Secret:
    return -await maximum(-x, -y)


async def clip(x: Secret, low: int, high: int) -> Secret:
    if x.low < low:
        x = await maximum(x, x.constant(low))
    return await minimum(x, x.constant(high)) if x.high > high else x


async def tournament(x: Secret, *, places: bool) -> Secret:
    """The greatest along the first axis, or its place, which is the first in a tie."""
    count, *rest = x.shape
    if not count:
        raise ValueError("an empty axis has no greatest or least value")
    field = x[:, None]
    if places:
        numbers = x.constant(np.arange(count).reshape(count, *(1 for _ in rest)))
        field = joined(lambda pair: np.stack(np.broadcast_arrays(*pair), axis=1), [x, numbers])
    with x.link.step("maximum"):
        while (left := len(field.data)) > 1:
            first, second = field[: left - 1 : 2], field[1::2]
            lead = first[:, :1].within(x.low, x.high) - second[:, :1].within(x.low, x.high)
            winners = await select(await negative(lead), second, first)
            field = joined(np.concatenate, [winners, field[left - 1 :]]) if left % 2 else winners
    return field[0, 1].within(0, count - 1) if places else field[0, 0]


def _known(x: Secret, answer: bool) -> Secret:
    """An answer that the bounds already give."""
    return Secret(x.link, np.full(x.shape, answer and x.link.index == 0), 1, 0, 1)
