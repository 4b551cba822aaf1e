"""Two worlds side by side. Long inputs are abridged around their differences."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

_MOST_ROWS, _MOST_ITEMS, _MOST_TEXT = 10, 16, 200

Piece = tuple[str, bool]
"""Some text, and whether the other world differs there."""


@dataclass(frozen=True)
class Row:
    label: str
    sides: tuple[list[Piece], list[Piece]]
    differs: bool
    columns: tuple[str, ...] = ()


def compared(twins: tuple[dict[str, Any], dict[str, Any]]) -> tuple[list[Row], int]:
    """The rows to show, and the count of those left out. Equal ones are the first to go."""
    rows = [row for name, value in twins[0].items() for row in _rows(name, value, twins[1][name])]
    kept = _kept([row.differs for row in rows], _MOST_ROWS)
    return [rows[place] for place in kept], len(rows) - len(kept)


def as_text(value: Any, most: int = _MOST_TEXT) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"


def _rows(label: str, first: Any, second: Any) -> Iterator[Row]:
    if _is_table(first) and _is_table(second) and list(first) == list(second):
        records = [list(zip(*table.values(), strict=True)) for table in (first, second)]
        yield from (replace(row, columns=tuple(first)) for row in _rows(label, *records))
    elif isinstance(first, dict) and isinstance(second, dict) and (first or second):
        for key in first | second:
            yield from _rows(f"{label} · {key}", first.get(key), second.get(key))
    else:
        yield Row(label, (_pieces(first, second), _pieces(second, first)), first != second)


def _is_table(value: Any) -> bool:
    """Whether it is columns of one length, which read better as records."""
    columns = list(value.values()) if isinstance(value, dict) else []
    lists = len(columns) > 1 and all(isinstance(column, list) for column in columns)
    return lists and len(set(map(len, columns))) == 1


def _pieces(value: Any, other: Any) -> list[Piece]:
    if value == []:
        return [("(empty)", value != other)]
    if not (isinstance(value, list) and isinstance(other, list)):
        return [(as_text(value), value != other)]
    if len(value) == len(other):
        changed = [a != b for a, b in zip(value, other, strict=True)]
    else:
        unmatched, changed = Counter(map(repr, other)), []
        for item in map(repr, value):
            unmatched[item] -= 1
            changed.append(unmatched[item] < 0)
    pieces, following = list[Piece](), 0
    for place in [*_kept(changed, _MOST_ITEMS), len(value)]:
        pieces += [(f"… {place - following:,} more …", False)] * (place > following)
        pieces += [(as_text(item), changed[place]) for item in value[place : place + 1]]
        following = place + 1
    return pieces


def _kept(changed: list[bool], most: int) -> list[int]:
    return sorted(sorted(range(len(changed)), key=lambda place: not changed[place])[:most])
