"""A view as lists of integers, each under the place where it was seen."""

import math
import struct
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np

from whosaw import primitives
from whosaw.runtime import wire
from whosaw.runtime.messages import Message
from whosaw.runtime.wiretypes import TAG, Modular, WireType


class Source(NamedTuple):
    """A message, or something else that a party holds."""

    holder: str
    origin: str
    """The sender, or one of the labels below."""
    step: str
    kind: str
    number: int


RESULT, VARIABLES, OUTPUT = "(result)", "(variables)", "(output)"

Place = tuple[Source, str]
"""A source and a field's path. The items of a list or an array share a place."""
Flat = dict[Place, list[int]]

ABSENT = -1
BYTES, REVERSED = " (bytes)", " (little-endian)"
"""Suffixes of the paths that hold second readings of a byte string."""

FIXED_POINT, FLOAT = " (× 2^32)", " (float)"
"""Suffixes of a float's two readings."""

_LONGEST_SPELLED_OUT = 1024


def wire_type(fields: Mapping[str, Any]) -> type[WireType] | None:
    """The class of a tagged value. The shipped ones register when their modules load."""
    name = str(fields[TAG])
    if name not in WireType.registered:
        load_wire_types()
    return WireType.registered.get(name)


@cache
def load_wire_types() -> None:
    for exported in dir(primitives):
        getattr(primitives, exported)


def ten_digits(value: float) -> float:
    """Floats that differ only through the order of their operations compare equal."""
    return float(f"{value:.9e}") + 0.0


class Flattener:
    def __init__(self, keys: Mapping[str, Any]) -> None:
        self.flat: Flat = {}
        self.moduli: set[int] = set()
        self._keys = keys

    def add(self, source: Source, path: str, value: Any, depth: int = 0) -> None:
        """Add whatever is data in `value`. Other objects are passed over."""
        if isinstance(value, int):
            self._put(source, path).append(int(value))
        elif depth > wire.MAX_DEPTH:
            return None
        elif isinstance(value, dict):
            if TAG in value and (kind := wire_type(value)):
                value = kind.view(value, self._keys)
                if not isinstance(value, dict):
                    return self.add(source, path, value, depth + 1)
            for name, item in value.items():
                if name != TAG:
                    self.add(source, f"{path}.{name}" if path else str(name), item, depth + 1)
        elif isinstance(value, list | tuple):
            self._put(source, f"{path} (length)").append(len(value))
            for item in value:
                self.add(source, path, item, depth + 1)
        elif isinstance(value, np.ndarray | np.generic):
            self._put(source, f"{path} (shape)").extend(value.shape)
            if value.dtype.kind in "iub":
                exact = value.astype(np.uint8) if value.dtype.kind == "b" else value
                self._put(source, path).extend(exact.ravel().tolist())
            else:
                for item in value.ravel().tolist():
                    self.add(source, path, item, depth + 1)
        elif isinstance(value, Modular):
            self.moduli.add(int(value.modulus))
            self.add(source, path, value.values, depth + 1)
        elif isinstance(value, float):
            self._add_float(source, path, value)
        elif isinstance(value, bytes | bytearray | memoryview):
            self._add_bytes(source, path, bytes(value))
        elif isinstance(value, str) and source.origin == VARIABLES:  # names, as a rule
            self._put(source, path).append(int.from_bytes(value.encode(errors="replace")))
        elif isinstance(value, str):
            self._add_bytes(source, path, value.encode(errors="replace"))
            if value.isdecimal() and len(value) < _LONGEST_SPELLED_OUT:
                self._put(source, f"{path} (as a number)").append(int(value))
        elif isinstance(value, Message):
            self.add(source, path, msgspec.structs.asdict(value), depth + 1)
        elif type(value).__name__ == "mpz":
            self._put(source, path).append(int(value))
        return None

    def add_payload(self, source: Source, payload: bytes) -> None:
        self.add(source, "", wire.decode(payload))

    def _put(self, source: Source, path: str) -> list[int]:
        return self.flat.setdefault((source, path), [])

    def _add_float(self, source: Source, path: str, value: float) -> None:
        """Fixed point keeps sums; the bits keep the order of values of any magnitude."""
        scaled = value * 2**32
        self._put(source, path + FIXED_POINT).append(round(scaled) if math.isfinite(scaled) else 0)
        bits = int.from_bytes(struct.pack(">d", abs(ten_digits(value))))
        self._put(source, path + FLOAT).append(-bits if value < 0 else bits)

    def _add_bytes(self, source: Source, path: str, data: bytes) -> None:
        self._put(source, f"{path} (length)").append(len(data))
        self._put(source, path).append(int.from_bytes(data))
        if 1 < len(data) <= _LONGEST_SPELLED_OUT:
            self._put(source, path + REVERSED).append(int.from_bytes(data, "little"))
            self._put(source, path + BYTES).extend(data)


def float_of(bits: int) -> float:
    return math.copysign(struct.unpack(">d", abs(bits).to_bytes(8))[0], bits)


def is_message(source: Source) -> bool:
    return not source.origin.startswith("(")


def place_name(place: Place) -> str:
    """Such as "Running.total", with the message's number after the first."""
    source, path = place
    kind = source.kind + (f"#{source.number + 1}" if source.number else "")
    if source.origin == VARIABLES:
        return f"{source.holder}'s variable {path} in {kind}"
    field = f"{kind}.{path}" if path and path[0] not in " [" else kind + path
    return f"{field} from {source.origin}" if is_message(source) else f"{source.holder}'s {field}"
