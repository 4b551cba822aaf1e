"""Packs a task for a worker that has whosaw and its libraries, but none of the user's files.

The user's own functions and classes travel by value, with the globals that they name. No file is
sent, since a script may have data beside its protocol.
"""

import dis
import inspect
import io
import marshal
import pickle
import struct
import sys
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from enum import Enum
from functools import cached_property, lru_cache, partial
from importlib import import_module
from itertools import filterfalse
from operator import attrgetter
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import msgspec

from whosaw.cluster.modules import Excerpt, Route, routes_in
from whosaw.cluster.packages import imports_own, own_modules
from whosaw.runtime.errors import BadInput
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.wiretypes import WireType

_CACHED_FUNCTION = type(lru_cache(print))
_IMPORT_SYSTEM = {"__builtins__", "__loader__", "__path__", "__spec__"}
_SUBSCRIPT = getattr(vars(typing.Generic)["__class_getitem__"], "__func__", object())
"""In Python 3.11 a generic named tuple holds this, which its name does not lead to."""
_SCHEMA = "__msgspec_cache__"  # which msgspec leaves on each class that it has checked data against
_REMADE: dict[Any, Callable[[Any], tuple[Any, ...]]] = {
    msgspec.Meta: lambda meta: (partial(msgspec.Meta, **dict(meta.__rich_repr__())), ()),
    cached_property: lambda own: (cached_property, (own.func,), {"attrname": own.attrname}),
    struct.Struct: lambda layout: (struct.Struct, (layout.format,)),
    typing.NewType: lambda new: (typing.NewType, (new.__name__, new.__supertype__)),
    typing.ParamSpec: lambda variable: (typing.ParamSpec, (variable.__name__,)),
    typing.TypeVarTuple: lambda variable: (typing.TypeVarTuple, (variable.__name__,)),
    WeakKeyDictionary: lambda weak: (WeakKeyDictionary, (dict(weak),)),  # in `singledispatch`
}
"""Types that cloudpickle refuses, or looks up in the user's module."""


class Packer:
    """Packs `code` at once, and tasks later. They take all that it holds as it was then."""

    def __init__(self, code: object = None) -> None:
        self._first = _Pickler()
        self._head = self._first.packed(code)

    def pack(self, task: Callable[[], Any]) -> bytes:
        pickler = _Pickler()
        pickler.memo, pickler.globals_ref = self._first.memo, dict(self._first.globals_ref)
        return self._head + pickler.packed(task)


def unpack(parcel: bytes) -> Callable[[], Any]:
    unpickler = pickle.Unpickler(io.BytesIO(parcel))
    _load(unpickler)
    task: Callable[[], Any] = _load(unpickler)
    return task


def _load(unpickler: pickle.Unpickler) -> Any:
    value = unpickler.load()
    for kind, annotations, members in iter(unpickler.load, None):
        kind.__annotations__ = annotations
        for name, (code, attributes) in members.items():
            vars(member := kind(code)).update(attributes)
            if name not in kind.__members__:
                setattr(kind, name, member)
                kind._member_map_[name] = member
        if issubclass(kind, WireType) and "wire_name" in vars(kind):
            WireType.registered[kind.wire_name] = kind
    return value


@contextmanager
def _by_value(modules: list[types.ModuleType]) -> Iterator[None]:
    registered = cloudpickle.list_registry_pickle_by_value()
    added = {m.__name__: m for m in modules if m.__name__ not in registered}.values()
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)


def _annotations(kind: type) -> dict[str, Any]:
    """Those written as text are looked up here, where the class's module is."""
    own = dict(inspect.get_annotations(kind))
    with suppress(NameError):  # if the runtime needs them, it says so as it would here
        hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
        own = {name: hints[name] for name in own}
    return own


def _members(kind: type) -> dict[str, tuple[Any, dict[str, Any]]]:
    """cloudpickle leaves out an enum's aliases, and what its `__init__` gave each member."""
    members = kind.__members__ if issubclass(kind, Enum) else {}
    return {name: (member.value, dict(vars(member))) for name, member in members.items()}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Adds what protocols are made of to what cloudpickle knows."""

    def __init__(self) -> None:
        self._stream, self._modules = io.BytesIO(), own_modules()
        super().__init__(self._stream)
        self._own = {module.__name__ for module in self._modules} | {"__main__"}
        self._classes: list[type] = []
        """Those that were packed by value."""

    def packed(self, value: object) -> bytes:
        try:
            with _by_value(self._modules):
                self.dump(value)
                while self._classes:  # annotations may name further classes
                    self.dump((kind := self._classes.pop(), _annotations(kind), _members(kind)))
                self.dump(None)
        except (TypeError, pickle.PicklingError) as error:
            raise BadInput(f"the protocol's code cannot be sent to a cluster: {error}") from error
        return self._stream.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if self._is_own_module(value):
            return self._excerpt(value, [()]).__reduce__()
        if isinstance(value, types.ModuleType) and sys.modules.get(value.__name__) is value:
            return import_module, (value.__name__,)  # cloudpickle misses subclasses, as whosaw is
        if value is _SUBSCRIPT:
            return attrgetter("__class_getitem__.__func__"), (typing.Generic,)
        if remake := _REMADE.get(type(value)):
            return remake(value)
        if isinstance(value, Protocol):
            return _bare(value).__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if isinstance(value, _CACHED_FUNCTION) and self._is_own(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, types.CodeType):
            _refuse_late_imports(value)
            return marshal.loads, (marshal.dumps(value),)  # with the file's name, for findings
        reduced = super().reducer_override(value)
        if isinstance(value, types.FunctionType) and reduced is not NotImplemented:
            _, slots = reduced[2]
            slots["__globals__"] = self._named(slots["__globals__"], routes_in(value.__code__))
            submodules = slots["_cloudpickle_submodules"]
            submodules[:] = filterfalse(self._is_own_module, submodules)
        # cloudpickle gives a state to those classes alone that it would make anew.
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            if not self._is_own(value) and (home := _exporter(value)):
                return getattr, (home, value.__name__)
            self._classes.append(value)
            if issubclass(value, msgspec.Struct):
                return _struct, _definition(value)
            for name in (_SCHEMA, *_members(value)):
                reduced[2][0].pop(name, None)
        return reduced

    def _named(self, namespace: Mapping[str, Any], routes: Iterable[Route]) -> dict[str, Any]:
        """The entries at which the routes begin, and of a module only where they lead."""
        rests: dict[str, list[Route]] = {}
        for route in routes:
            if route[0] in namespace:
                rests.setdefault(route[0], []).append(route[1:])
        return {
            name: self._excerpt(value, rest) if self._is_own_module(value) else value
            for name, rest in rests.items()
            for value in [namespace[name]]
        }

    def _excerpt(self, module: types.ModuleType, routes: list[Route]) -> Excerpt:
        """A module that is used as a value, and not for one attribute, has to go whole."""
        names = vars(module)
        place = {key: names[key] for key in ("__name__", "__package__", "__file__") if key in names}
        whole = () in routes
        entries = (
            {name: value for name, value in names.items() if name not in _IMPORT_SYSTEM}
            if whole
            else self._named(names, routes)
        )
        return Excerpt(self.globals_ref.setdefault(id(names), place), entries)

    def _is_own_module(self, value: Any) -> bool:
        """Loading another protocol takes the modules beside an earlier one out of `sys.modules`."""
        return isinstance(value, types.ModuleType) and (
            value.__name__ in self._own or value.__name__ not in sys.modules
        )

    def _is_own(self, named: Any) -> bool:
        return named.__module__ in self._own or "<locals>" in named.__qualname__


def _exporter(kind: type) -> types.ModuleType | None:
    """A compiled class may name a module that does not exist, as cryptography's ciphers do."""
    package = kind.__module__.partition(".")[0]
    modules = (m for name, m in list(sys.modules.items()) if name.partition(".")[0] == package)
    return next((module for module in modules if vars(module).get(kind.__name__) is kind), None)


def _refuse_late_imports(code: types.CodeType) -> None:
    """On a worker the import would fail inside a replay, and the world be set aside."""
    for at in dis.get_instructions(code):
        if isinstance(at.argval, types.CodeType):
            _refuse_late_imports(at.argval)
        elif at.opname == "IMPORT_NAME" and imports_own(at.argval, code.co_filename):
            raise BadInput(
                f"a cluster's workers cannot import {at.argval or 'this'} inside a function; "
                "import it at the top of the file",
                file=code.co_filename,
                line=at.positions.lineno if at.positions else None,
            )


def _bare(protocol: Protocol) -> Protocol:
    """Without the parts that only the user's side calls."""
    bare = copy(protocol)
    bare.attacks, bare.world_strategy, bare.lay_out, bare.drafter = [], None, None, None
    return bare


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def _definition(kind: type[msgspec.Struct]) -> tuple[Any, ...]:
    """What a `class` statement would be given. A struct's fields cannot be added afterwards."""
    own = inspect.get_annotations(kind)
    fields = [field for field in msgspec.structs.fields(kind) if field.name in own]
    made = {"__slots__", "__dict__", "__weakref__", "__annotations__", _SCHEMA}
    made.update(kind.__struct_fields__)
    namespace = {name: value for name, value in vars(kind).items() if name not in made}
    config, signature = kind.__struct_config__, inspect.signature(kind).parameters
    options = {name: getattr(config, name) for name in dir(config) if not name.startswith("_")}
    options["kw_only"] = any(
        signature[field.name].kind is inspect.Parameter.KEYWORD_ONLY for field in fields
    )
    defaults = {f.name: (f.default, f.default_factory, f.encode_name) for f in fields}
    return kind.__name__, kind.__bases__, options, namespace, defaults


def _struct(
    name: str,
    bases: tuple[type, ...],
    options: dict[str, Any],
    namespace: dict[str, Any],
    fields: dict[str, tuple[Any, Any, str]],
) -> type:
    body = {**namespace, "__annotations__": dict.fromkeys(fields, Any)}
    for field, (default, factory, written) in fields.items():
        body[field] = msgspec.field(default=default, default_factory=factory, name=written)  # type: ignore[call-overload]
    return types.new_class(name, bases, options, lambda empty: empty.update(body))
