"""What a payload carries, field by field, told without the protocol's code."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from whosaw.runtime.wiretypes import TAG, Contents, WireType

_LONGEST_PATH = 200  # a peer chooses the names, and a path is copied for every field below it


class Exposed(msgspec.Struct):
    """A row of the table that a networked party saves, and an audit reads: the values in one field.

    A received one under `own_key` can be decrypted.
    """

    step: str
    peer: str
    message: str
    field: str
    clear: int
    own_key: int
    other_key: int


def inventory(tree: Any, field: str = "") -> Iterator[tuple[str, Contents]]:
    """Each leaf of a decoded payload with its field's path. Items of a list share the path."""
    if isinstance(tree, dict) and TAG in tree:
        kind = WireType.registered.get(str(tree[TAG]))
        yield field, kind.contents(tree) if kind else Contents(1, key=f"unknown type {tree[TAG]}")
    elif isinstance(tree, dict):
        for name, item in tree.items():
            path = f"{field}.{name}" if field else str(name)
            yield from inventory(item, path[:_LONGEST_PATH])
    elif isinstance(tree, list):
        for item in tree:
            yield from inventory(item, field)
    elif tree is not None:
        yield field, Contents(tree.size if isinstance(tree, np.ndarray) else 1)


def tally(tree: Any) -> list[tuple[str, str | None, int]]:
    """The count of values for each field and key."""
    counts: dict[tuple[str, str | None], int] = {}
    for field, contents in inventory(tree):
        counts[field, contents.key] = counts.get((field, contents.key), 0) + contents.count
    return [(field, key, count) for (field, key), count in counts.items()]
