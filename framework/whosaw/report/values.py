"""A received value as text, a piece at a time. As lists, a large array would fill the memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from whosaw.report.results import Layout
from whosaw.report.terminal import json_text
from whosaw.runtime.plain import plain

_AT_ONCE = 1 << 16  # elements or bytes


@dataclass(frozen=True)
class _Notation:
    whole: Callable[[Any], str]
    comma: str
    colon: str
    quote: str

    def pieces(self, value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            yield from self._joined("{", (self._entry(*entry) for entry in value.items()), "}")
        elif isinstance(value, list) or _cells(value, 1) > _AT_ONCE:
            yield from self._joined("[", map(self.pieces, value), "]")
        elif _cells(value, 0) > _AT_ONCE:
            rows = _AT_ONCE // _cells(value, 1)
            runs = ([self.whole(value[at : at + rows])[1:-1]] for at in range(0, len(value), rows))
            yield from self._joined("[", runs, "]")
        elif isinstance(value, bytes):
            yield self.quote
            yield from (value[at : at + _AT_ONCE].hex() for at in range(0, len(value), _AT_ONCE))
            yield self.quote
        else:
            yield self.whole(value)

    def _entry(self, key: Any, value: Any) -> Iterator[str]:
        yield self.whole(label(key)) + self.colon
        yield from self.pieces(value)

    def _joined(self, opening: str, items: Iterable[Iterable[str]], closing: str) -> Iterator[str]:
        yield opening
        for index, item in enumerate(items):
            if index:
                yield self.comma
            yield from item
        yield closing


class _Abridged(Layout):
    """Converts no more of a value than it shows."""

    def inline(self, value: Any) -> str:
        if isinstance(value, np.ndarray) and value.ndim:
            return f"[{', '.join([*map(self.inline, value[: self._items]), *self._rest(value)])}]"
        if isinstance(value, bytes) and self._text and (more := 2 * len(value) - self._text) > 0:
            return f"{value[: self._text // 2].hex()}... {more:,} more"
        if isinstance(value, dict):
            return super().inline({label(key): item for key, item in value.items()})
        return super().inline(value if isinstance(value, list) else plain(value))


_TEXT = _Notation(lambda value: Layout(False).inline(plain(value)), ", ", ": ", "")
json_pieces = _Notation(json_text, ",", ":", '"').pieces


def text_pieces(value: Any, *, abridged: bool) -> Iterable[str]:
    return [_Abridged(True).inline(value)] if abridged else _TEXT.pieces(value)


def label(key: Any) -> str:
    return str(plain(key))


def _cells(value: Any, first_axis: int) -> int:
    """What an array comes to as lists, in which an empty axis still takes room."""
    shape = value.shape[first_axis:] if isinstance(value, np.ndarray) else ()
    return math.prod(filter(None, shape))
