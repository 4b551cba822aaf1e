"""Quotients, square roots and logarithms of shared integers, each equal to its specification."""

from collections.abc import Iterator

import numpy as np

from whosaw.primitives.shared import plain
from whosaw.primitives.shared.order import clip, is_zero, maximum, minimum, negative, shift
from whosaw.primitives.shared.products import multiply, select
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import MAX_BITS, Secret, extremes, roomy, specified

_SMALL_BATCH = 1 << 14  # bits compared, whose work is about the fixed cost of a comparison
_MOST_AT_ONCE = 4


async def divide(a: Secret, b: Secret, nearest: bool, limits: tuple[int, int] | None) -> Secret:
    """Long division, over the bits of the range of quotients."""
    ends = [b.low, b.high, *(end for end in (-1, 0, 1) if b.low <= end <= b.high)]
    possible = [plain.quotient(top, end, nearest) for top in (a.low, a.high) for end in ends]
    natural = min(possible), max(possible)
    low, high = (min(max(end, limits[0]), limits[1]) for end in natural) if limits else natural

    def specification(top: int, bottom: int) -> int:
        return min(max(plain.quotient(top, bottom, nearest), low), high)

    async def real(a: Secret, b: Secret) -> Secret:
        largest = max(1, -b.low, b.high)
        if b.low < 0:
            flip = await negative(b)
            a, b = await select(flip, -a, a), (await select(flip, -b, b)).within(0, largest)
        if b.low == 0:
            zero = await is_zero(b)
            a, b = await multiply(~zero, a), (b + zero).within(1, largest)
        if nearest:
            a, b = a * 2 + b, b * 2
        digits = (high - low).bit_length()
        b = await b.in_ring(roomy(0, b.high << digits))
        rest, quotient = a - b * low, a.constant(np.full(np.broadcast(a.data, b.data).shape, 0))
        if low == high:
            return quotient + low
        if low > natural[0]:
            rest = await maximum(rest, rest.constant(0))
        if high < natural[1]:
            rest = await minimum(rest, b * (high - low))
        for place, counting in _places(rest, b.high.bit_length() + digits // 2, digits):
            steps = b[..., None] * (np.ones_like(counting) << place)
            digit, rest = await _take(rest, steps, 0, last=not place)
            quotient += digit << place
        return quotient + low

    exact, shown = plain.cellwise(specification, 2), [*a.bounds, *b.bounds, low, high, int(nearest)]
    return await specified("divide", [a, b], (low, high), exact, real, shown=shown)


async def divide_by_public(a: Secret, b: Array, nearest: bool) -> Secret:
    """Multiply by a reciprocal that is long enough to be exact (Granlund and Montgomery, 1994)."""
    exact = plain.cellwise(lambda top, bottom: plain.quotient(top, bottom, nearest), 2)
    low, high = extremes(np.array([exact(a.low, b), exact(a.high, b)], object))
    a = a * plain.cellwise(lambda value: (value > 0) - (value < 0))(b)
    b = plain.cellwise(lambda value: abs(value) or 1)(b)
    if nearest:
        a, b = a * 2 + b, b * 2
    above = a - b * low
    places = above.high.bit_length() + extremes(b)[1].bit_length()
    scaled = above.within(0, above.high) * -(-(1 << places) // b)
    with a.link.step("divide"):
        return (await shift(scaled, -places) + low).within(low, high)


async def square_root(x: Secret) -> Secret:
    """Digit by digit: `rest` is x − root² throughout."""
    low, high = plain.root(x.low), plain.root(x.high)

    async def real(x: Secret) -> Secret:
        rest = await clip(x, 0, max(0, x.high))
        root = x.constant(np.full(x.shape, 0))
        for place, counting in _places(rest, 3 * high.bit_length() // 2, high.bit_length()):
            steps = (root[..., None] * 2 + (2 * counting - 1 << place)) << place
            digit, rest = await _take(rest, steps, 2 << 2 * place, last=not place)
            root += digit << place
        return root

    exact = plain.cellwise(plain.root)
    return await specified("square root", [x], (low, high), exact, real, shown=x.bounds)


def digits_at_once(cells: int, bits: int) -> int:
    """How many bits of a quotient or root to find together, with remainders of about `bits`.

    k of them take 2^k − 1 comparisons in the rounds of one, which pays while a batch is small.
    """
    fitting = _SMALL_BATCH // max(1, cells * bits)
    return max(1, min(_MOST_AT_ONCE, (fitting + 1).bit_length() - 1))


def _places(rest: Secret, bits: int, digits: int) -> Iterator[tuple[int, Array]]:
    """From the top, the place of each group of a result's bits, and its values from 1 on."""
    cramped = rest.need + 2 * _MOST_AT_ONCE > MAX_BITS  # several steps have looser bounds
    at_once = 1 if cramped else digits_at_once(rest.data.size, bits)
    for place in reversed(range(0, digits, at_once)):
        yield place, np.arange(1, 1 << min(at_once, digits - place), dtype=object)


async def _take(rest: Secret, steps: Secret, growth: int, *, last: bool) -> tuple[Secret, Secret]:
    """How many of the steps on the last axis fit into `rest` in turn, and what is left of it.

    One more, `growth` longer than the longest, must be known not to fit. The `last` digit needs
    no remainder, and leaves `rest` as it is.
    """
    most, longest = steps.shape[-1], steps.high + growth
    over = rest[..., None] - steps.cumsum(-1)
    fits = ~await negative(over.within(-most * steps.high, most * longest - 1))
    if not last:
        rest = (rest - (await multiply(fits, steps)).cumsum(-1)[..., -1]).within(0, longest - 1)
    return fits.cumsum(-1)[..., -1], rest


async def logarithm(x: Secret, point: int, fraction: int) -> Secret:
    """`plain.log` of x / 2^point, times 2^fraction."""
    series = plain.log_series(fraction)

    def specification(value: int) -> int:
        return series.log(value, point)

    ends = [specification(end) for end in (x.low, max(1, x.low), x.high)]
    bounds = min(ends) - 1, max(ends) + 1  # the rounding errors need not be monotonic

    async def real(x: Secret) -> Secret:
        if x.low <= 0:
            x = await select(await negative(x - 1), x.constant(1 << point), x)
        top = x.high.bit_length() - 1
        x, exponent = x.within(1, x.high), x.constant(top - point)
        for size in reversed(range((top + 1 - x.low.bit_length()).bit_length())):
            jump, limit = 1 << size, (2 << top) - 1
            small = await negative(x - (2 << top - jump))
            x = (x + await multiply(small, (x << jump) - x, (0, limit))).within(1, limit)
            exponent -= small * jump
        precision = series.precision
        s = (await shift(x.within(1 << top, x.high), precision - top)) * 2 - (3 << precision)
        later, last = x.constant(0), x.constant(0)
        for coefficient in series.coefficients:
            product = await shift(await multiply(s, last), 1 - precision)
            later, last = last, product - later + coefficient
        total = await shift(await multiply(s, last), -precision) - later
        exact = (total << plain.EXTRA) + exponent * series.log_two + series.constant
        return await shift(exact, fraction - precision - plain.EXTRA)

    shown = [*x.bounds, point, fraction]
    return await specified(
        "logarithm", [x], bounds, plain.cellwise(specification), real, shown=shown
    )
