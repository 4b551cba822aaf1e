"""Numbers as people write them, taken exactly: nothing passes through a float on the way."""

import math
import numbers
import re
from dataclasses import replace
from decimal import Decimal
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.errors import BadInput
from whosaw.scenario.reading.options import MISSING
from whosaw.scenario.reading.sheet import Column, Mask, all_of_type
from whosaw.scenario.settings import brief

Number = Any
"""An int, float, Decimal or Fraction, all of which compare with one another exactly."""


_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_MARKERS = frozenset(map(str.lower, MISSING))
_LONG_EXPONENT = re.compile(r"[eE][+-]?\d{5}")
_GAPS = " \u00a0\u202f'’_"
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other}{_GAPS}]\d{{3}})+([{mark}]\d*)?", re.ASCII)
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}


def is_missing(cell: Any, markers: frozenset[str] = _MARKERS) -> bool:
    if isinstance(cell, str):
        return cell.lower() in markers
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def missing_among(values: list[Any], markers: frozenset[str] = _MARKERS) -> Mask:
    if all_of_type(values, str):
        return np.fromiter(map(markers.__contains__, map(str.lower, values)), np.bool_, len(values))
    if all_of_type(values, float):
        return np.isnan(values)
    return np.fromiter(map(is_missing, values, repeat(markers)), np.bool_, len(values))


def number(cell: Any, mark: str = ".") -> Number:
    """The cell's number, where `mark` comes before the decimals; or a ValueError."""
    if isinstance(cell, str):
        text = cell.replace("−", "-")
        if mark == "." and _PLAIN.fullmatch(text):
            return Decimal(text)
        if _GROUPED[mark].fullmatch(text):
            return Decimal(text.translate(_TO_PLAIN[mark]))
        if mark == "," and "." not in text and _PLAIN.fullmatch(text := text.replace(",", ".")):
            return Decimal(text)
    elif isinstance(cell, numbers.Integral):
        return int(cell)
    elif isinstance(cell, numbers.Rational):
        return cell
    elif isinstance(cell, numbers.Real | Decimal) and math.isfinite(cell):
        return cell if isinstance(cell, Decimal) else float(cell)
    raise ValueError("a number is missing" if is_missing(cell) else f"{brief(cell)} is no number")


def is_number(cell: Any) -> bool:
    return any(_reading(cell, mark) is not None for mark in ".,")


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def numbers_in(column: Column) -> Column:
    """The column with numbers for values, all read with one decimal mark."""
    mark = decimal_mark(column)
    return replace(column, values=column.convert(lambda cell: number(cell, mark)))


def machine_numbers(values: list[Any], mark: str, dtype: type) -> NDArray[Any] | None:
    """The nearest int64 or float64 of each value, at once; or None unless all are plainly such."""
    kind = float if dtype is np.float64 else int
    if all_of_type(values, str):
        if mark == ",":
            values = [text.replace(".", "?").replace(",", ".") for text in values]
        text = "\n".join(values)
        if text.count("\n") >= len(values) or not _is_plain(text):
            return None
    elif not all_of_type(values, int, kind):
        return None
    try:
        return np.fromiter(map(kind, values), dtype, len(values))
    except (ValueError, OverflowError):
        return None


def _is_plain(text: str) -> bool:
    """Whether Python reads a number in each line only if `_PLAIN` does."""
    others = text.encode(errors="replace").translate(None, b"0123456789+-.\n")
    return not others or (not others.strip(b"eE") and not _LONG_EXPONENT.search(text))


def within(value: Number, low: Number, high: Number) -> Number:
    if not low <= (float(value) if float in (type(low), type(high)) else value) <= high:
        raise ValueError(f"{brief(value)} is outside {_bound(low)} to {_bound(high)}")
    return value


def whole(value: Number) -> int:
    if value != int(value):
        raise ValueError(f"{brief(value)} is not a whole number")
    if isinstance(value, float) and abs(value) >= 2**53:
        raise ValueError(f"the float {value} may have lost digits; give it as an integer")
    return int(value)


def check_bounds(low: Number, high: Number) -> None:
    try:
        if number(low) <= number(high):
            return
    except ValueError:
        pass
    raise BadInput(f"bounds must be finite numbers, the lower first, not {low!r} and {high!r}")


def _bound(value: Number) -> str:
    if isinstance(value, int) and abs(value) > 1 << 40:
        for power, rest in ((abs(value), ""), (abs(value) + 1, " - 1" if value > 0 else " + 1")):
            if power.bit_count() == 1:
                return f"{'-' * (value < 0)}2^{power.bit_length() - 1}{rest}"
    return brief(value).removesuffix(".0")


def decimal_mark(column: Column) -> str:
    """The mark under which more of the column can be read. A tie such as 1,234 is refused.

    A point is taken for a decimal point, except among semicolons, which are the sign of a
    spreadsheet that groups thousands with it.
    """
    if column.origin.decimal:
        return column.origin.decimal
    values = column.values
    texts = values if all_of_type(values, str) else [v for v in values if isinstance(v, str)]
    if column.origin.separator != ";" and "," not in "".join(texts):
        return "."
    marked = [text for text in texts if "." in text or "," in text]
    for mark, other in (".,", ",."):  # what the count below would find, as a rule at once
        if machine_numbers(marked, mark, np.float64) is not None and any(
            _reading(text, other) is None for text in marked
        ):
            return mark
    point, comma = ([_reading(text, mark) for text in marked] for mark in ".,")
    unread = [sum(value is None for value in reading) for reading in (point, comma)]
    if any(unread) or not marked:
        return "." if unread[0] <= unread[1] else ","
    cause = f"{marked[0]!r} could be {point[0]} or {comma[0]}"
    cell = int((column.codes == column.values.index(marked[0])).argmax())
    raise column.error(f'{cause}; set `decimal` to "." or ","', cell)


def _reading(cell: Any, mark: str) -> Number | None:
    try:
        return number(cell, mark)
    except ValueError:
        return None
