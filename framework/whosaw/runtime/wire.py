"""The bytes of a message: MessagePack, with extension types for integers and arrays.

A payload describes itself, so a transcript can be shown and audited without the protocol's code.
An integer's length depends only on its public bound or its count of 64-bit words, and not on
its sign.
"""

import math
import struct
from collections.abc import Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from msgspec.msgpack import Ext
from numpy.typing import NDArray

MAX_DEPTH = 200
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"

_NATURAL, _NEGATIVE, _ARRAY, _PADDED_TEXT = 1, 2, 3, 4
_AS_THEY_ARE = {str, bytes, float, bool, type(None)}
_PADDING = b"\xff"  # which UTF-8 never uses
_MAX_EXTENT = 1 << 34  # of an array's axes multiplied, an empty one counting as 1
_ARRAY_HEAD = struct.Struct("<cIB")  # numpy's kind, bytes an element, axes


def word_width(value: int) -> int:
    return (value.bit_length() + 63) // 64 * 8 or 8


def pack_int(value: int, width: int | None = None) -> Ext:
    data = abs(value).to_bytes(width or word_width(value), "little")
    return Ext(_NEGATIVE if value < 0 else _NATURAL, data)


def pack_text(text: str, width: int) -> Ext:
    return Ext(_PADDED_TEXT, text.encode().ljust(width, _PADDING))


def holds_integers(array: NDArray[Any]) -> bool:
    if array.dtype != object:
        return array.dtype.kind in "iu"
    return all(hasattr(value, "__index__") for value in array.flat)


def pack_array(array: NDArray[Any], width: int | None = None) -> Ext:
    """`width` fixes the bytes of each magnitude in an array of Python integers."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    body: Any
    if kind == "b":
        body = np.packbits(array, axis=None)
    elif kind in "iuf":
        body = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    elif holds_integers(array):
        values = [int(value) for value in array.flat]
        size = width or word_width(max(map(abs, values), default=0))
        body = b"".join(
            bytes([value < 0]) + abs(value).to_bytes(size, "little") for value in values
        )
    else:
        raise ValueError(f"an array must hold booleans, integers or floats, not {array.dtype}")
    head = _ARRAY_HEAD.pack(kind.encode(), size, array.ndim)
    return Ext(_ARRAY, b"".join((head, struct.pack(f"<{array.ndim}Q", *array.shape), body)))


def pack(value: Any, *, compact: bool = False) -> Any:
    """Make plain data ready for `encode`. `compact` is for files, where lengths tell nothing."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | float | str | bytes | bytearray | memoryview):
        return value
    if isinstance(value, np.ndarray):
        return pack_array(value)
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))
        if kinds <= _AS_THEY_ARE or (compact and kinds == {int} and max(map(abs, value)) < 1 << 63):
            return list(value)
        return [pack(item, compact=compact) for item in value]
    if isinstance(value, Mapping):
        return {_key(key, compact): pack(item, compact=compact) for key, item in value.items()}
    if hasattr(value, "__index__"):
        return int(value) if compact and abs(value) < 1 << 63 else pack_int(int(value))
    raise ValueError(f"a {type(value).__name__} is not plain data")


class _Key:
    """Lets an extension type, which has no hash, be the key of a map."""

    def __init__(self, packed: Ext) -> None:
        self.packed = packed


def _key(key: Any, compact: bool) -> Any:
    if isinstance(key, tuple):
        return tuple(_key(part, compact) for part in key)
    packed = pack(key, compact=compact)
    return _Key(packed) if isinstance(packed, Ext) else packed


def too_deep(tree: Any) -> bool:
    level = [tree] if type(tree) in (list, dict) else []
    for _ in range(MAX_DEPTH):
        level = [
            item
            for branch in level
            for item in (branch.values() if type(branch) is dict else branch)
            if type(item) is list or type(item) is dict
        ]
        if not level:
            return False
    return True


def unpack_extension(code: int, data: bytes | memoryview, *, copy: bool = True) -> Any:
    if code == _NATURAL:
        return int.from_bytes(data, "little")
    if code == _NEGATIVE:
        return -int.from_bytes(data, "little")
    if code == _PADDED_TEXT:
        return bytes(data).rstrip(_PADDING).decode()
    if code != _ARRAY:
        raise ValueError(f"unknown extension type {code}")
    try:
        kind, size, axes = _ARRAY_HEAD.unpack_from(data)
        shape = struct.unpack_from(f"<{axes}Q", data, _ARRAY_HEAD.size)
        array = _unpack_array(kind.decode(), size, shape, data[_ARRAY_HEAD.size + 8 * axes :])
    except (struct.error, TypeError) as error:
        raise ValueError("an array's header is malformed") from error
    return array.copy() if copy and kind in b"iuf" else array


def _unpack_array(kind: str, size: int, shape: tuple[int, ...], body: bytes | memoryview) -> Any:
    count = math.prod(shape)
    if math.prod(filter(None, shape)) > _MAX_EXTENT:
        raise ValueError(f"an array of shape {shape} is too large")
    if kind == "b" and len(body) == -(-count // 8):
        return np.unpackbits(np.frombuffer(body, np.uint8), count=count).view(bool).reshape(shape)
    if kind in "iuf" and len(body) == count * size:
        return np.frombuffer(body, f"<{kind}{size}").reshape(shape)
    if kind == "O" and len(body) == count * (size + 1):
        values = [
            int.from_bytes(body[at + 1 : at + 1 + size], "little") * (-1 if body[at] else 1)
            for at in range(0, len(body), size + 1)
        ]
        return np.array(values, object).reshape(shape)
    raise ValueError(f"an array of shape {shape} came with {len(body)} bytes")


_encoder = msgspec.msgpack.Encoder(enc_hook=attrgetter("packed"))
encode, encode_into = _encoder.encode, _encoder.encode_into
_copying = msgspec.msgpack.Decoder(ext_hook=unpack_extension)
_viewing = msgspec.msgpack.Decoder(ext_hook=partial(unpack_extension, copy=False))


def view(payload: bytes) -> Any:
    """As `decode`, but arrays are not copied: they may be read-only and unaligned."""
    return decode(payload, _viewing)


def decode(payload: bytes, decoder: "msgspec.msgpack.Decoder[Any]" = _copying) -> Any:
    """Plain data from bytes, or a ValueError."""
    try:
        tree = decoder.decode(payload)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except (msgspec.DecodeError, TypeError, OverflowError) as error:
        raise ValueError(f"malformed bytes: {error}") from error
    if len(payload) > MAX_DEPTH and too_deep(tree):
        raise ValueError(TOO_DEEP)
    return tree
