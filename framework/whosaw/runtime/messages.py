"""Typed messages, and the marks that narrow a field's type."""

import typing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike


@typing.dataclass_transform(frozen_default=True)
class Message(msgspec.Struct, frozen=True):
    """Subclass this and annotate the fields. Instances are built as dataclasses are."""


@dataclass(frozen=True)
class Bounded:
    """In `Annotated[int, Bounded(0, 255)]`, or on lists or arrays: checked, of fixed width."""

    low: int
    high: int

    @cached_property
    def width(self) -> int:
        return (max(abs(self.low), abs(self.high)).bit_length() + 7) // 8 or 1

    def check(self, least: int, greatest: int) -> None:
        if not (self.low <= least and greatest <= self.high):
            raise ValueError(f"a value is outside {self.low} to {self.high}")


@dataclass(frozen=True)
class Array:
    """In `Annotated[np.ndarray, Array("uint8", (None, 4))]`. None leaves an axis's length free."""

    dtype: DTypeLike | None = None
    shape: tuple[int | None, ...] | None = None

    def check(self, array: np.ndarray[Any, Any]) -> None:
        if self.dtype is not None and not np.issubdtype(array.dtype, self.dtype):
            wanted = getattr(self.dtype, "__name__", self.dtype)
            raise ValueError(f"expected an array of {wanted}, not of {array.dtype}")
        if self.shape is not None and not fits(array.shape, self.shape):
            raise ValueError(f"expected shape {self.shape}, not {array.shape}")


def fits(shape: tuple[int, ...], pattern: tuple[int | None, ...]) -> bool:
    return len(shape) == len(pattern) and all(
        wanted in (None, length) for length, wanted in zip(shape, pattern, strict=True)
    )
