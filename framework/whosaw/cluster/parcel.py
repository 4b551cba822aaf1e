"""Packs a task for a worker that has whosaw and its libraries, but none of the user's files.

The user's own functions and classes travel by value, with the globals that they name. No file is
sent, since a script may have data beside its protocol.
"""

import dis
import inspect
import io
import marshal
import pickle
import sys
import types
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property, lru_cache, partial
from typing import Any

import cloudpickle
import msgspec

from whosaw.cluster.packages import imports_own, own_modules
from whosaw.runtime.errors import BadInput
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.wiretypes import WireType

_CACHED_FUNCTION = type(lru_cache(print))


def pack(task: Callable[[], Any]) -> bytes:
    stream, own = io.BytesIO(), own_modules()
    pickler = _Pickler(stream, {module.__name__ for module in own})
    try:
        with _by_value(own):
            pickler.dump(task)
            while pickler.classes:  # annotations may name further classes
                pickler.dump(_annotations(pickler.classes.pop()))
            pickler.dump(None)
    except (TypeError, pickle.PicklingError) as error:
        raise BadInput(f"the protocol's code cannot be sent to a cluster: {error}") from error
    return stream.getvalue()


def unpack(parcel: bytes) -> Callable[[], Any]:
    unpickler = pickle.Unpickler(io.BytesIO(parcel))
    task: Callable[[], Any] = unpickler.load()
    for kind, annotations in iter(unpickler.load, None):
        kind.__annotations__ = annotations
        if issubclass(kind, WireType) and "wire_name" in vars(kind):
            WireType.registered[kind.wire_name] = kind
    return task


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


def _annotations(kind: type) -> tuple[type, dict[str, Any]]:
    """Those written as text are looked up here, where the class's module is."""
    own = dict(inspect.get_annotations(kind))
    with suppress(NameError):  # if the runtime needs them, it says so as it would here
        hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
        own = {name: hints[name] for name in own}
    return kind, own


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Adds what protocols are made of to what cloudpickle knows."""

    def __init__(self, stream: io.BytesIO, own: set[str]) -> None:
        super().__init__(stream)
        self._own = own | {"__main__"}
        self.classes: list[type] = []
        """Those that were packed by value."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Protocol):
            return _bare(value).__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if isinstance(value, msgspec.Meta):
            return partial(msgspec.Meta, **dict(value.__rich_repr__())), ()
        if isinstance(value, cached_property):
            return cached_property, (value.func,), {"attrname": value.attrname}
        if isinstance(value, _CACHED_FUNCTION) and self._is_own(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, types.CodeType):
            _refuse_late_imports(value)
            return marshal.loads, (marshal.dumps(value),)  # with the file's name, for findings
        reduced = super().reducer_override(value)
        # cloudpickle gives a state to those classes alone that it would make anew.
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            if not self._is_own(value) and (home := _exporter(value)):
                return getattr, (home, value.__name__)
            self.classes.append(value)
            if issubclass(value, msgspec.Struct):
                return _struct, _definition(value)
        return reduced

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
    made = {"__slots__", "__dict__", "__weakref__", "__annotations__", *kind.__struct_fields__}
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
