"""What each fixed-point operation on shared arrays gives, in plaintext, for writing an `ideal`.

Sums, products and comparisons are exact, so Python's own operators specify them. The functions
here take numbers or arrays and give exact `Fraction`s, or arrays of them.
"""

import decimal
import math
import operator
from collections.abc import Callable, Coroutine
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np

__all__ = ["divide", "exact", "fixed", "log", "round", "sqrt", "truncate"]

FRACTION = 32
"""The bits after the point of a quotient, a root or a logarithm, unless others are asked for."""


def exact(values: Any) -> Any:
    """Numbers as fractions, on which arithmetic neither rounds nor overflows."""
    return cellwise(_fraction)(values)


def fixed(values: Any, fraction: int) -> Any:
    """An input: the nearest multiple of 2^-fraction, and the even one in a tie."""
    return _on_grid(lambda value: (value * 2**fraction).__round__(), fraction, values)


def truncate(values: Any, fraction: int = 0) -> Any:
    """The multiple of 2^-fraction at or below."""
    return divide(values, 1, fraction=fraction)


def round(values: Any, fraction: int = 0) -> Any:
    """The nearest multiple of 2^-fraction, and the greater one in a tie."""
    return divide(values, 1, fraction=fraction, nearest=True)


def divide(
    top: Any,
    bottom: Any,
    *,
    fraction: int = FRACTION,
    nearest: bool = False,
    clip: tuple[Any, Any] | None = None,
) -> Any:
    """The exact quotient, truncated or rounded, then clipped. Division by 0 gives 0."""
    limits = clip and [int(fixed(end, fraction) * 2**fraction) for end in clip]

    def cell(a: Fraction, b: Fraction) -> int:
        result = quotient(a * 2**fraction, b, nearest)
        return min(max(result, limits[0]), limits[1]) if limits else result

    return _on_grid(cell, fraction, top, bottom)


def sqrt(values: Any, *, fraction: int = FRACTION) -> Any:
    """The exact root, truncated. A negative number gives 0."""
    return _on_grid(lambda value: root(math.floor(value * 4**fraction)), fraction, values)


def log(values: Any, *, fraction: int = FRACTION) -> Any:
    """The natural logarithm, to within 2^-fraction. A number that is not positive gives 0."""

    def cell(value: Fraction) -> int:
        series = log_series(fraction)
        point = value.denominator.bit_length() + series.precision
        return series.log(math.floor(value * 2**point), point)

    return _on_grid(cell, fraction, values)


def quotient(top: int | Fraction, bottom: int | Fraction, nearest: bool) -> int:
    if not bottom:
        return 0
    return (2 * top + bottom) // (2 * bottom) if nearest else top // bottom


def root(value: int) -> int:
    return math.isqrt(max(0, value))


class LogSeries(NamedTuple):
    """For m in [1, 2) and s = 2m − 3: ln m = −ln 4r − 2 Σ (−r)^k T_k(s) / k, with r = 3 − √8."""

    fraction: int
    precision: int
    """Bits after the point while the series is summed."""
    coefficients: list[int]
    """Of the Chebyshev polynomials T_k, from the last to the first."""
    log_two: int
    constant: int
    """−ln 4r, and half a unit for rounding. Like `log_two`, it has `EXTRA` more bits."""

    def log(self, value: int, point: int) -> int:
        """Of value / 2^point, by Clenshaw's recurrence, truncating each product."""
        if value <= 0:
            return 0
        top, precision = value.bit_length() - 1, self.precision
        s = 2 * (value << precision >> top) - (3 << precision)
        later = last = 0
        for coefficient in self.coefficients:
            later, last = last, (s * last >> precision - 1) - later + coefficient
        total = (s * last >> precision) - later
        result = (total << EXTRA) + (top - point) * self.log_two + self.constant
        return result >> precision + EXTRA - self.fraction


EXTRA = 10


@cache
def log_series(fraction: int) -> LogSeries:
    """Decimal arithmetic is correctly rounded, so every machine finds the same integers."""
    precision = fraction + fraction.bit_length() + 4
    with decimal.localcontext(decimal.Context(prec=precision + 30)):
        r = 3 - decimal.Decimal(8).sqrt()
        terms = [int(-2 * (-r) ** k / k * 2**precision) for k in range(precision, 0, -1)]
        unit = 2 ** (precision + EXTRA)
        log_two, constant = int(decimal.Decimal(2).ln() * unit), int(-(4 * r).ln() * unit)
    half = unit >> fraction + 1
    return LogSeries(
        fraction, precision, [term for term in terms if term], log_two, constant + half
    )


def cellwise(function: Callable[..., Any], arguments: int = 1) -> Callable[..., Any]:
    """Broadcast a function of Python numbers."""
    each = np.frompyfunc(function, arguments, 1)
    return lambda *arrays: each(*(np.asarray(array, object) for array in arrays))


def _fraction(value: Any) -> Fraction:
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, int | float | Fraction | decimal.Decimal):
        if isinstance(value, Coroutine):
            value.close()  # or Python warns of it later, at an unrelated line
            raise TypeError("this result is not yet computed: `await` it first")
        raise TypeError(f"expected a number, not a {type(value).__name__}")
    return Fraction(value)


def _on_grid(units: Callable[..., int], fraction: int, *arrays: Any) -> Any:
    def cell(*values: Any) -> Fraction:
        return Fraction(units(*map(_fraction, values)), 1 << operator.index(fraction))

    return cellwise(cell, len(arrays))(*arrays)
