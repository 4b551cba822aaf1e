"""Turns each field's annotation into a check that runs on sending and on receiving."""

import operator
import typing
from collections.abc import Callable, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec
import numpy as np

from whosaw.runtime import wire
from whosaw.runtime.errors import ProtocolError
from whosaw.runtime.messages import Array, Bounded, Message
from whosaw.runtime.wiretypes import TAG, WireType

if TYPE_CHECKING:
    from whosaw.runtime.party import Party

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
    try:
        hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    except NameError as error:
        raise ProtocolError(
            f"{kind.__name__}: {error}; define it at a module's top level"
        ) from None
    fields = {name: _codec(hints[name]) for name in kind.__struct_fields__}

    names = fields.keys()
    packers = [(name, codec.pack) for name, codec in fields.items()]
    unpackers = [(name, codec.unpack) for name, codec in fields.items()]

    def pack(message: Any, pending: Pending) -> dict[str, Any]:
        if type(message) is not kind:  # a subclass would lose its own fields on the way
            raise ValueError(f"expected {kind.__name__}, not {type(message).__name__}")
        packed = {}
        try:
            for name, pack_field in packers:
                packed[name] = pack_field(getattr(message, name), pending)
        except ValueError as error:
            raise ValueError(f"{kind.__name__}.{name}: {error}") from error
        return packed

    def unpack(packed: Any, me: "Party") -> Message:
        if type(packed) is not dict or packed.keys() != names:
            raise ValueError(f"expected the fields of {kind.__name__}")
        values = {}
        try:
            for name, unpack_field in unpackers:
                values[name] = unpack_field(packed[name], me)
        except ValueError as error:
            raise ValueError(f"{kind.__name__}.{name}: {error}") from error
        return kind(**values)

    return Codec(pack, unpack)


def _codec(hint: Any, marks: Sequence[Any] = ()) -> Codec:
    """`marks` are those of the lists and unions around this type, which apply within them."""
    origin, args = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        return _marked(args[0], [*args[1:], *marks])
    if hasattr(origin, "__value__"):  # a `type` alias, which numpy's NDArray may be
        return _codec(origin.__value__[args] if args else origin.__value__, marks)
    if hasattr(origin, "__supertype__"):  # a NewType
        return _codec(origin.__supertype__, marks)
    bounds = next((mark for mark in marks if isinstance(mark, Bounded)), None)
    if origin is np.ndarray:
        dtypes = [get_origin(kind) or kind for kind in get_args(args[1])] if args else []
        forms = [Array(kind) for kind in dtypes if kind is not Any]
        return _array([*forms, *(mark for mark in marks if isinstance(mark, Array))], bounds)
    if origin in (Union, UnionType):
        return _union(args, [_codec(kind, () if kind is NoneType else marks) for kind in args])
    if origin is tuple and args and args[-1] is not Ellipsis:
        return _record([_codec(item, marks) for item in args])
    if origin in (list, tuple, Sequence):
        return _sequence(
            _codec(args[0] if args else Any, marks), tuple if origin is tuple else list
        )
    if origin is int and all(isinstance(mark, Bounded) for mark in marks):
        return _integer(bounds)
    if marks:
        raise ProtocolError(f"{marks[0]!r} cannot mark a field of type {hint!r}")
    if origin in _SCALARS:
        return _scalar(origin)
    if origin is Any:
        return Codec(lambda value, _: wire.pack(value), lambda value, _: value)
    if origin is Literal:
        return _literal(args)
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


def _marked(hint: Any, marks: Sequence[Any]) -> Codec:
    """Our own marks, and msgspec's constraints, which a reader would expect to hold as well."""
    ours = [mark for mark in marks if isinstance(mark, Array | Bounded)]
    meta = next((mark for mark in marks if isinstance(mark, msgspec.Meta)), None)
    if meta is None:
        return _codec(hint, ours)
    if hint is int and isinstance(meta.ge, int) and isinstance(meta.le, int):
        ours.append(Bounded(meta.ge, meta.le))
    inner, constrained = _codec(hint, ours), Annotated[get_origin(hint) or hint, meta]

    def checked(value: Any) -> Any:
        plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        msgspec.convert(plain, constrained, builtin_types=(bytes,))
        return value

    return Codec(
        lambda value, pending: inner.pack(checked(value), pending),
        lambda value, me: checked(inner.unpack(value, me)),
    )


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
        if kind is float and isinstance(value, int | np.integer) and abs(int(value)) > 1 << 53:
            raise ValueError("a float would round this integer")
        return None if value is None else kind(value)

    return Codec(pack, lambda value, _: _expect(value, kind))


def _integer(bounds: Bounded | None) -> Codec:
    def pack(value: Any, _: Pending) -> Any:
        if type(value) is not int:
            try:
                value = int(operator.index(value))
            except TypeError:
                raise ValueError(f"expected int, not {type(value).__name__}") from None
        if bounds is None:
            return wire.pack_int(value)
        bounds.check(value, value)
        return wire.pack_int(value, bounds.width)

    def unpack(value: Any, _: object) -> Any:
        if type(value) is not int:
            raise ValueError(f"expected int, not {type(value).__name__}")
        if bounds is not None:
            bounds.check(value, value)
        return value

    return Codec(pack, unpack)


def _array(forms: list[Array], bounds: Bounded | None) -> Codec:
    def checked(value: Any, _: object) -> Any:
        _expect(value, np.ndarray)
        for form in forms:
            form.check(value)
        if bounds and value.size:
            bounds.check(value.min(), value.max())
        return value

    def pack(value: Any, _: Pending) -> Any:
        array = checked(np.asarray(value) if isinstance(value, np.generic) else value, None)
        if bounds and array.dtype.kind in "iuO" and all(form.dtype is None for form in forms):
            array = _by_bounds(array, bounds)
        return wire.pack_array(array, bounds.width if bounds else None)

    return Codec(pack, checked)


def _by_bounds(array: Any, bounds: Bounded) -> Any:
    """numpy picks int64, uint64 or objects by magnitude, which the width on the wire would show."""
    if array.dtype.itemsize < 8 or not wire.holds_integers(array):
        return array
    for kind in (np.int64, np.uint64):
        if np.iinfo(kind).min <= bounds.low and bounds.high <= np.iinfo(kind).max:
            return array.astype(kind) if array.dtype == object or kind is np.uint64 else array
    return array.astype(object)


def _literal(options: tuple[Any, ...]) -> Codec:
    width = max((len(option.encode()) for option in options if isinstance(option, str)), default=0)

    def checked(value: Any, _: object) -> Any:
        if isinstance(value, np.ndarray) or value not in options:
            raise ValueError(f"expected one of {options}")
        return options[options.index(value)]

    def pack(value: Any, _: Pending) -> Any:
        option = checked(value, None)
        return wire.pack_text(option, width) if isinstance(option, str) else wire.pack(option)

    return Codec(pack, checked)


def _union(kinds: tuple[Any, ...], options: list[Codec]) -> Codec:
    """The value travels under its option's number, as in {"1": value}."""
    by_label = {str(index): option for index, option in enumerate(options)}
    exact = {kind: str(index) for index, kind in enumerate(kinds) if isinstance(kind, type)}

    def pack(value: Any, pending: Pending) -> Any:
        refusals, before = [], len(pending)
        for label in [exact[type(value)]] if type(value) in exact else by_label:
            try:
                return {label: by_label[label].pack(value, pending)}
            except ValueError as error:
                refusals.append(str(error))
                del pending[before:]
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
        lambda values, me: build([item.unpack(value, me) for value in _expect(values, list)]),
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
