"""Integers and real numbers, alone or in arrays."""

import math
import re
from abc import abstractmethod
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.domain import Grid, Rows
from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.messages import fits
from whosaw.runtime.room import require_memory
from whosaw.scenario.domains.tabular import Scalar
from whosaw.scenario.reading.columns import Field, label, pick, split_header, used_positions
from whosaw.scenario.reading.numerals import (
    Number,
    check_bounds,
    decimal_mark,
    machine_numbers,
    number,
    numbers_in,
    whole,
    within,
)
from whosaw.scenario.reading.options import ListOptions
from whosaw.scenario.reading.sheet import Column, Sheet, picked
from whosaw.scenario.settings import brief

_OPEN_AXIS = 2  # the length at which an open inner axis is generated
_GENERATED_CELL = 48  # bytes
_REAL_BITS = 16
_THOUSANDS = re.compile(r"0\d\d(\.\d*)?")


@dataclass(frozen=True)
class Numbers(Scalar):
    """Numbers from `low` to `high`, both included: one, or with `shape` an array.

    An axis may be None, for any length. The first is then from `min_length` to `max_length`, and
    public unless `private_length` is set. `shape=...` takes one number or an array of any shape,
    and `same_shape` refuses a scenario in which the parties of a role differ in shape.
    """

    low: Any
    high: Any
    _: KW_ONLY
    shape: int | tuple[int | None, ...] | EllipsisType | None = ()
    private_length: bool = False
    min_length: int = 0
    max_length: int = 100_000_000
    same_shape: bool = False

    options = ListOptions

    def __post_init__(self) -> None:
        check_bounds(self.low, self.high)

    @property
    @abstractmethod
    def dtype(self) -> type: ...

    @abstractmethod
    def one(self, value: Number) -> Any:
        """One number in the form that the role receives, or a ValueError."""

    @abstractmethod
    def _is_sound(self, array: NDArray[Any]) -> bool:
        """Whether an array that is within the bounds can simply be cast."""

    def field(self, name: str) -> Field:
        return Field(name, numeric=True)

    def from_column(self, column: Column) -> NDArray[Any]:
        mark = decimal_mark(column)
        quick = machine_numbers(column.values, mark, self.dtype)
        if quick is not None and quick.size and (abs(quick) < np.inf).all():
            # Rounding keeps the order, so only the extremes can be outside the bounds.
            extremes = np.flatnonzero((quick == quick.min()) | (quick == quick.max()))
            with suppress(ValueError):
                for cell in picked(column.values, extremes):
                    self.one(number(cell, mark))
                return quick[column.codes]
        return numbers_in(column).array(self.one, self.dtype)

    def check(self, value: Any) -> Any:
        array = _array(value)
        self._check_shape(array.shape)
        require_memory(8 * array.size, describe_shape(array.shape))
        if not (array.size and self._is_sound(array) and self._spans(array)):
            array = np.array([self._cell(array, at) for at in range(array.size)], object).reshape(
                array.shape
            )
        return array.astype(self.dtype) if array.ndim else array.astype(self.dtype).item()

    def check_with(self, value: Any, options: Mapping[str, Any]) -> Any:
        raise BadInput(unknown("key", min(options), ("value", "file")), key=(min(options),))

    def from_sheet(self, sheet: Sheet, options: ListOptions) -> Any:
        columns = self._columns(sheet, options)
        table: NDArray[Any] = np.array(
            [self.from_column(column) for column in columns], self.dtype
        ).T
        axes = None if self.shape is ... else self._pattern(None)
        if not table.size and not axes:
            raise sheet.origin.error("there is no number in it")
        if axes is None or (len(axes) < 2 and table.size in table.shape):
            table = table.reshape(-1) if axes else table.squeeze()
        elif not table.size or (
            len(axes) > 2 and math.prod(filter(None, axes[1:])) == len(columns)
        ):
            table = table.reshape(len(table), *(axis or 1 for axis in axes[1:]))
        try:
            return self.check(table)
        except BadInput as error:
            hint = "; choose a `column`, or give the `separator`" * (len(columns) > 1)
            raise sheet.origin.error(error.cause + hint) from None

    def grid(self, like: Any = None) -> Grid:
        length, *rest = (pattern := self._pattern(like)) or (1,)
        example = np.shape(like)[1:] or [_OPEN_AXIS] * len(rest)
        inner = [seen if axis is None else axis for axis, seen in zip(rest, example, strict=True)]

        require_memory(
            _GENERATED_CELL * math.prod(inner) * (length or self.min_length or 1),
            f"generating {describe_shape(pattern)}",
        )

        def build(rows: Rows) -> Any:
            values = self.from_codes(np.array(rows, object).reshape(len(rows), *inner))
            return values if pattern else values.item()

        return Grid(
            columns=[self.span()] * math.prod(inner),
            fewest=self.min_length if length is None else length,
            most=self.max_length if length is None else length,
            build=build,
            split=lambda value: self.to_codes(_as_rows(value)).tolist(),
        )

    def public_size(self, value: Any) -> Hashable:
        shape: tuple[int, ...] = np.shape(value)
        if not self.private_length:
            return shape
        inner = shape[1:]
        return inner if inner and (self.shape is ... or None in self._pattern(None)[1:]) else None

    def cells(self, value: Any) -> Mapping[Hashable, Any]:
        rows = _as_rows(value).tolist()
        return {(i, j): cell for i, row in enumerate(rows) for j, cell in enumerate(row)}

    def _pattern(self, like: Any) -> tuple[int | None, ...]:
        if isinstance(self.shape, EllipsisType):
            return tuple(np.shape(like))
        return tuple(self.shape) if isinstance(self.shape, tuple | list) else (self.shape,)

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        pattern = (None,) * len(shape) if self.shape is ... else self._pattern(None)
        if not fits(shape, pattern):
            raise BadInput(f"expected {describe_shape(pattern)}, not {describe_shape(shape)}")
        if shape and pattern[0] is None and not self.min_length <= shape[0] <= self.max_length:
            limits = f"{self.min_length:,} to {self.max_length:,}"
            raise BadInput(f"the length, {shape[0]:,}, is outside the public limits of {limits}")

    def _spans(self, array: NDArray[Any]) -> bool:
        return bool(self.low <= array.min().item() <= array.max().item() <= self.high)

    def _cell(self, array: NDArray[Any], at: int) -> Any:
        cell = array.item(at)
        try:
            if isinstance(cell, str):
                raise ValueError(f"expected a number, not the text {brief(cell)}")
            if np.iterable(cell):
                raise ValueError("the lists in it differ in length, or hold more than numbers")
            return self.one(number(cell.item() if isinstance(cell, np.generic) else cell))
        except ValueError as error:
            index = [int(part) for part in np.unravel_index(at, array.shape)]
            raise BadInput(f"at index {index}: {error}" if index else str(error)) from None

    def _columns(self, sheet: Sheet, options: ListOptions) -> list[Column]:
        field = self.field("value")
        if options.column is not None:
            return [pick(sheet, [field], options.choosing(field.name))[field.name]]
        names, body = split_header(sheet, [field], options)
        if not len(body):
            return []
        positions = [at for at in used_positions(body, names, options) if not names or names[at]]
        columns = [body.column(at, label(names, at)) for at in positions]
        if sheet.origin.separator == "," and not options.separator and not names:
            for column in columns[1:]:
                column.convert(_refuse_thousands)
        return columns


@dataclass(frozen=True)
class Integers(Numbers):
    """An `int`, or an array: of int64, or of Python integers where the bounds need it."""

    @property
    def dtype(self) -> type:
        return np.int64 if self.low >= -(2**63) and self.high < 2**63 else object

    def one(self, value: Number) -> int:
        return whole(within(value, self.low, self.high))

    def check(self, value: Any) -> Any:
        if type(value) is int and self.shape in ((), ...) and self.low <= value <= self.high:
            return value
        return super().check(value)

    def span(self) -> tuple[int, int]:
        return math.ceil(self.low), math.floor(self.high)

    def from_codes(self, codes: NDArray[Any]) -> NDArray[Any]:
        return codes.astype(self.dtype)

    def to_codes(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def _is_sound(self, array: NDArray[Any]) -> bool:
        if array.dtype.kind == "f" and self.dtype is not object:
            exact = 2.0 ** (np.finfo(array.dtype).nmant + 1)
            return bool(((array == np.rint(array)) & (abs(array) < exact)).all())
        return array.dtype.kind in "iu"


@dataclass(frozen=True)
class Reals(Numbers):
    """A `float`, or an array of float64. NaN and the infinities are refused."""

    @property
    def dtype(self) -> type:
        return np.float64

    def one(self, value: Number) -> float:
        return float(within(value, self.low, self.high))

    def span(self) -> tuple[int, int]:
        return math.ceil(self.low / self._step), math.floor(self.high / self._step)

    def from_codes(self, codes: NDArray[Any]) -> NDArray[Any]:
        return codes.astype(np.float64) * self._step

    def to_codes(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.clip(np.rint(values / self._step), *self.span()), np.int64)

    @property
    def _step(self) -> float:
        """Generated values are multiples of a power of two, so that their sums are exact."""
        half = float(self.high) / 2 - float(self.low) / 2
        step = 2.0 ** (math.frexp(half)[1] - _REAL_BITS) if half else 0
        return max(step, math.ulp(max(abs(self.low), abs(self.high))))

    def _is_sound(self, array: NDArray[Any]) -> bool:
        return array.dtype.kind in "iuf"


def describe_shape(shape: tuple[int | None, ...]) -> str:
    axes = " × ".join("n" if axis is None else str(axis) for axis in shape)
    return f"an array of shape {axes}" if shape else "a single number"


def _array(value: Any) -> NDArray[Any]:
    """Integers stay exact: numpy makes floats of a list that mixes them with floats."""
    if np.ma.is_masked(value):
        raise BadInput("some of the array's numbers are masked out")
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if hasattr(value, "columns") and len(set(value.dtypes)) > 1:
        value = value.astype(object)
    try:
        array = np.asarray(value)
        exact = array.dtype.kind in "iu" or hasattr(value, "__array__")
        small = array.dtype.kind == "f" and (abs(array) < 2**53).all()
        return array if exact or small else np.array(value, object)
    except ValueError:
        raise BadInput("the lists in it differ in length, or are nested too deep") from None


def _as_rows(value: Any) -> NDArray[Any]:
    array = value if isinstance(value, np.ndarray) else np.array([value])
    return array.reshape(len(array), math.prod(array.shape[1:]))


def _refuse_thousands(cell: str) -> None:
    if _THOUSANDS.fullmatch(cell):
        cause = f"the comma before {cell} may group thousands or separate numbers"
        raise ValueError(f'{cause}; set `separator` to ";" for the first or "," for the second')
