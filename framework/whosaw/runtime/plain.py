"""Outputs as JSON, whatever types a protocol returns."""

import dataclasses
import numbers
from collections.abc import Iterable, Mapping, Set
from typing import Any

import msgspec
import numpy as np

_LEAVES = (str, int, float, bool, type(None))


def plain(value: Any) -> Any:
    """Numbers, text, lists and maps with text keys. Equal values give equal results."""
    if type(value) in _LEAVES:
        return value
    if type(value) in (list, tuple):
        return list(value) if _all_leaves(value) else [plain(item) for item in value]
    if type(value) is dict and set(map(type, value)) <= {str}:
        return (
            dict(value) if _all_leaves(value.values()) else {k: plain(v) for k, v in value.items()}
        )
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biufU" else plain(value.tolist())
    if isinstance(value, _LEAVES):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return [plain(item) for item in sorted(value, key=_set_order)]
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, msgspec.Struct):
        return plain(msgspec.structs.asdict(value))
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if " at 0x" not in (text := str(value)):
        return text
    # A default repr holds an address, which no replay would repeat.
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()))
    names = [*getattr(value, "__dict__", ()), *(n for n in slots if not n.startswith("__"))]
    return {name: plain(getattr(value, name, None)) for name in names}


def to_json(value: Any) -> bytes:
    return msgspec.json.encode(plain(value))


def _all_leaves(values: Iterable[Any]) -> bool:
    return all(map(_LEAVES.__contains__, map(type, values)))


def _set_order(item: Any) -> tuple[bool, Any]:
    return (False, item) if isinstance(item, numbers.Real) else (True, str(plain(item)))
