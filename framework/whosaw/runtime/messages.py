"""Typed messages. Each field's annotation becomes a check that runs on sending and on receiving."""

import operator
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from whosaw.runtime import wire
from whosaw.runtime.errors import ProtocolError
from whosaw.runtime.wiretypes import TAG, WireType

if TYPE_CHECKING:
    from whosaw.runtime.party import Party


@typing.dataclass_transform(frozen_default=True)
class Message(msgspec.Struct, frozen=True):
    """Subclass this and annotate the fields. Instances are built as dataclasses are."""


@dataclass(frozen=True)
class Bounded:
    """In `Annotated[int, Bounded(0, 255)]`, or on an array: checked, and of fixed width."""

    low: int
    high: int

    @property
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


Pending = list[tuple[WireType, dict[str, Any]]]
"""Values that still need `for_sending`, each with the map that is to hold it."""


class Codec(NamedTuple):
    """Both directions raise ValueError, with a text that shows no value."""

    pack: Callable[[Any, Pending], Any]
    unpack: Callable[[Any, "Party"], Any]


@cache
def codec_of(kind: type[Message]) -> Codec:
    if not (isinstance(kind, type) and issubclass(kind, Message)):
        raise ProtocolError(f"a message must be a subclass of whosaw.Message, not {kind!r}")
    hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    fields = {name: _codec(hints[name]) for name in kind.__struct_fields__}

    def pack(message: Any, pending: Pending) -> dict[str, Any]:
        _expect(message, kind)
        packed = {}
        try:
            for name, codec in fields.items():
                packed[name] = codec.pack(getattr(message, name), pending)
        except ValueError as error:
            raise ValueError(f"{kind.__name__}.{name}: {error}") from error
        return packed

    def unpack(packed: Any, me: "Party") -> Message:
        if type(packed) is not dict or packed.keys() != fields.keys():
            raise ValueError(f"expected the fields of {kind.__name__}")
        values = {}
        try:
            for name, codec in fields.items():
                values[name] = codec.unpack(packed[name], me)
        except ValueError as error:
            raise ValueError(f"{kind.__name__}.{name}: {error}") from error
        return kind(**values)

    return Codec(pack, unpack)


def _codec(hint: Any) -> Codec:
    marks: Sequence[Any] = ()
    if get_origin(hint) is Annotated:
        hint, *marks = get_args(hint)
    origin, args = get_origin(hint) or hint, get_args(hint)
    if hasattr(origin, "__value__"):  # a `type` alias, which numpy's NDArray may be
        return _codec(Annotated[origin.__value__[args] if args else origin.__value__, None, *marks])
    bounds = next((mark for mark in marks if isinstance(mark, Bounded)), None)
    if origin is int:
        return _integer(bounds)
    if origin is np.ndarray:
        dtypes = [Array(kind) for kind in get_args(args[1]) if kind is not Any] if args else []
        return _array([*dtypes, *(mark for mark in marks if isinstance(mark, Array))], bounds)
    if origin in _SCALARS:
        return _scalar(origin)
    if origin is Any:
        return Codec(lambda value, _: wire.pack(value), lambda value, _: value)
    if origin is Literal:
        return _literal(args)
    if origin in (Union, UnionType):
        return _union([_codec(option) for option in args])
    if origin is tuple and args and args[-1] is not Ellipsis:
        return _record([_codec(item) for item in args])
    if origin in (list, tuple, Sequence):
        return _sequence(_codec(args[0] if args else Any), tuple if origin is tuple else list)
    if origin is dict:
        pairs = _sequence(_record([_codec(part) for part in args or (Any, Any)]), dict)
        return Codec(lambda v, later: pairs.pack([*_expect(v, dict).items()], later), pairs.unpack)
    if isinstance(origin, type) and issubclass(origin, Message):  # looked up late: it may recur
        return Codec(
            lambda value, pending: codec_of(origin).pack(value, pending),
            lambda value, me: codec_of(origin).unpack(value, me),
        )
    if isinstance(origin, type) and issubclass(origin, WireType):
        return _wire_type(origin)
    raise ProtocolError(f"a message cannot have a field of type {hint!r}")


_SCALARS: dict[type, tuple[type, ...]] = {
    bool: (bool, np.bool_),
    float: (float, np.floating, int, np.integer),
    str: (str,),
    bytes: (bytes, bytearray, memoryview),
    NoneType: (NoneType,),
}


def _expect(value: Any, kind: type, *others: type) -> Any:
    if not isinstance(value, (kind, *others)):
        raise ValueError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def _scalar(kind: type) -> Codec:
    def pack(value: Any, _: Pending) -> Any:
        _expect(value, *_SCALARS[kind])
        return None if value is None else kind(value)

    return Codec(pack, lambda value, _: _expect(value, kind))


def _integer(bounds: Bounded | None) -> Codec:
    def checked(value: Any, _: object) -> int:
        if type(value) is not int:
            try:
                value = operator.index(value)
            except TypeError:
                raise ValueError(f"expected int, not {type(value).__name__}") from None
        if bounds:
            bounds.check(value, value)
        return int(value)

    width = bounds.width if bounds else None
    return Codec(lambda value, _: wire.pack_int(checked(value, None), width), checked)


def _array(forms: list[Array], bounds: Bounded | None) -> Codec:
    def checked(value: Any, _: object) -> Any:
        _expect(value, np.ndarray)
        for form in forms:
            form.check(value)
        if bounds and value.size:
            bounds.check(value.min(), value.max())
        return value

    def pack(value: Any, _: Pending) -> Any:
        array = np.asarray(value) if isinstance(value, np.generic) else value
        return wire.pack_array(checked(array, None), bounds.width if bounds else None)

    return Codec(pack, checked)


def _literal(options: tuple[Any, ...]) -> Codec:
    def checked(value: Any, _: object) -> Any:
        if isinstance(value, np.ndarray) or value not in options:
            raise ValueError(f"expected one of {options}")
        return value

    return Codec(lambda value, _: wire.pack(checked(value, None)), checked)


def _union(options: list[Codec]) -> Codec:
    """The value travels under its option's number, as in {"1": value}."""
    by_label = {str(index): option for index, option in enumerate(options)}

    def pack(value: Any, pending: Pending) -> Any:
        refusals = []
        for label, option in by_label.items():
            try:
                return {label: option.pack(value, pending)}
            except ValueError as error:
                refusals.append(str(error))
        raise ValueError("; ".join(refusals))

    def unpack(value: Any, me: "Party") -> Any:
        if len(_expect(value, dict)) != 1 or not value.keys() <= by_label.keys():
            raise ValueError("expected one of the field's types")
        label, inner = value.popitem()
        return by_label[label].unpack(inner, me)

    return Codec(pack, unpack)


def _sequence(item: Codec, build: type) -> Codec:
    return Codec(
        lambda values, later: [
            item.pack(v, later) for v in _expect(values, list, tuple, np.ndarray)
        ],
        lambda values, me: build(item.unpack(value, me) for value in _expect(values, list)),
    )


def _record(items: list[Codec]) -> Codec:
    def paired(values: Any) -> Any:
        if len(_expect(values, tuple, list)) != len(items):
            raise ValueError(f"expected {len(items)} items, not {len(values)}")
        return zip(items, values, strict=True)

    return Codec(
        lambda values, pending: [item.pack(value, pending) for item, value in paired(values)],
        lambda values, me: tuple(item.unpack(value, me) for item, value in paired(values)),
    )


def _wire_type(kind: type[WireType]) -> Codec:
    def pack(value: Any, pending: Pending) -> dict[str, Any]:
        pending.append((_expect(value, kind), {}))
        return pending[-1][1]

    def unpack(fields: Any, me: "Party") -> WireType:
        actual = WireType.registered.get(str(_expect(fields, dict).pop(TAG, None)))
        if actual is None or not issubclass(actual, kind):
            raise ValueError(f"expected {kind.__name__}")
        try:
            return actual.from_wire(fields, me)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"a malformed {kind.__name__}") from error

    return Codec(pack, unpack)
