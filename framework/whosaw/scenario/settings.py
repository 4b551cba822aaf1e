"""Types a table of settings, with errors that say which setting is at fault."""

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from whosaw.runtime.errors import BadInput, unknown

S = TypeVar("S", bound=msgspec.Struct)

LOG = logging.getLogger("whosaw")
"""Tells the user of what was left out or passed over. By default it writes to standard error."""


def parse_settings(kind: type[S], given: Any, *, beside: tuple[str, ...] = ()) -> S:
    """`beside` are keys that the caller has taken out, and that a misspelling may have meant."""
    if not isinstance(given, Mapping):
        raise BadInput(f"expected a table of settings, not {brief(given)}")
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    for name in given:
        if name not in fields:
            raise BadInput(unknown("key", name, [*beside, *fields]), key=(name,))
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `")
        name = re.split(r"\W", path.partition("$.")[2])[0]
        if not name:
            raise BadInput(cause.replace("Object missing required field", "missing key")) from None
        if cause.startswith("Invalid enum"):
            choices = map(str, getattr(fields[name].type, "__args__", ()))
            raise BadInput(unknown(f"`{name}`", str(given[name]), choices), key=(name,)) from None
        cause = cause.replace("`object", "`table").replace(" | null", "")
        raise BadInput(f"{name}: {cause[0].lower()}{cause[1:]}", key=(name,)) from None


@contextmanager
def under(*key: str) -> Iterator[None]:
    """Attribute the errors of this block to settings below `key`."""
    try:
        yield
    except BadInput as error:
        error.key = (*key, *error.key)
        raise


def brief(value: Any) -> str:
    """A user's value, quoted and short enough for a message."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length()} bits"
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
