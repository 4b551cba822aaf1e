"""A protocol's public parameters: from plain data to its own type, and back."""

import dataclasses
import re
from collections.abc import Mapping
from copy import deepcopy
from fractions import Fraction
from functools import partial
from typing import Any, dataclass_transform

import msgspec
import numpy as np

from whosaw.runtime.errors import BadInput, unknown


class _Lenient(msgspec.StructMeta):
    """Lets a required parameter follow an optional one, and a default be a list, dict or set.

    msgspec does not inherit `kw_only`, and refuses a default that all instances would share.
    """

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], /, **options: Any
    ) -> Any:
        for field, hint in body.get("__annotations__", {}).items():
            if isinstance(body.get(field), list | dict | set) and "ClassVar" not in str(hint):
                body[field] = msgspec.field(default_factory=partial(deepcopy, body[field]))
        return super().__new__(cls, name, bases, body, **{"kw_only": True, **options})


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Params(msgspec.Struct, metaclass=_Lenient, frozen=True, forbid_unknown_fields=True):
    """Subclass this to type a protocol's parameters; a dataclass will do too.

    A `Fraction` field takes a decimal exactly as it is written. Raise ValueError in
    `__post_init__` to refuse a combination.
    """


def parse_params(kind: type, given: object) -> Any:
    if isinstance(given, kind):
        return given
    data = dump_params({} if given is None else given)
    if not isinstance(data, Mapping):
        raise BadInput("parameters must be a table of names and values", key=("params",))
    known = field_names(kind)
    for name in data:
        if name not in known:
            raise BadInput(unknown("parameter", name, known), key=("params", name))
    try:
        return msgspec.convert(data, kind, dec_hook=_from_plain, str_keys=True)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$.")
        cause = cause.replace("Object missing required field", "missing parameter")
        if not path:
            raise BadInput(cause, key=("params",)) from None
        key = ("params", re.split(r"\W", path)[0])
        raise BadInput(f"parameter {path.rstrip('`')}: {cause}", key=key) from None


def dump_params(params: object) -> Any:
    return msgspec.to_builtins(params, enc_hook=_to_plain, builtin_types=(bytes,), str_keys=True)


def field_names(kind: type) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(kind.__struct_encode_fields__)  # type: ignore[attr-defined]


def _from_plain(kind: type, value: Any) -> Any:
    if kind is Fraction:
        try:
            return Fraction(str(value))
        except (ValueError, ZeroDivisionError):
            raise ValueError("expected a decimal or a fraction such as '1/3'") from None
    raise TypeError(f"a parameter cannot have the type {kind.__name__}")


def _to_plain(value: Any) -> Any:
    if isinstance(value, Fraction):
        return str(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "__array__"):
        return np.asarray(value).tolist()
    raise BadInput(f"a parameter cannot be a {type(value).__name__}", key=("params",))
