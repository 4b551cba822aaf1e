"""The user's modules as they travel: with no more of their globals than a function names.

`helpers.mask` must not take along the data that lies beside `mask` in helpers.py.
"""

import dis
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType
from typing import Any

Route = tuple[str, ...]
"""A global and the attributes that are taken of it in turn, as in `kit.sums.twice`."""

_OF_ATTRIBUTES = {"LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"}
_PASSED_OVER = {"EXTENDED_ARG", "COPY"}


@dataclass
class Excerpt:
    """Some of a module's globals."""

    shared: dict[str, Any]
    """Becomes the globals of the module's functions, so that both see a change."""
    entries: Mapping[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Module, (self.shared,), self.entries


class _Module:
    """A real module's `__dict__` cannot be chosen."""

    def __init__(self, shared: dict[str, Any]) -> None:
        self.__dict__ = shared


def routes_in(code: CodeType) -> Iterator[Route]:
    route: Route = ()
    for at in dis.get_instructions(code):
        if at.opname in _PASSED_OVER:
            continue
        if route and at.opname in _OF_ATTRIBUTES:
            route += (at.argval,)
            continue
        if route:
            yield route
        route = (at.argval,) if at.opname in ("LOAD_GLOBAL", "LOAD_NAME") else ()
        if isinstance(at.argval, CodeType):
            yield from routes_in(at.argval)
