"""Makes a sheet of Python data: a data frame, an array, columns by name, or rows."""

from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.errors import BadInput
from whosaw.runtime.room import require_memory
from whosaw.scenario.reading.sheet import (
    Narrow,
    Origin,
    Sheet,
    all_of_type,
    in_use,
    narrowed,
    numbering,
)
from whosaw.scenario.settings import brief

_LISTED_VALUE = 40  # bytes


def sheet_of(data: Any) -> Sheet:
    """From a data frame, a 2-D array, columns by name, or rows that are lists or mappings."""
    if hasattr(data, "columns") and hasattr(data, "iloc"):
        columns = [data.iloc[:, at].to_numpy() for at in range(len(data.columns))]
        numbered = list(data.columns) == list(range(len(columns)))
        return sheet_of_columns(columns, None if numbered else data.columns)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return sheet_of_columns([data[name] for name in data.dtype.names], data.dtype.names)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        if type(data) is np.ndarray and data.size and data.dtype.kind in "biu":
            return _dense(*_factorise(data.ravel()), len(data), data.shape[1], None)
        return sheet_of_columns(list(data.T), None)
    if isinstance(data, Mapping):
        return sheet_of_columns(list(data.values()), data)
    rows = listed(data, "rows")
    if not all_of_type(rows, list, tuple, set, frozenset):
        if all(isinstance(row, Mapping) for row in rows):
            names = dict.fromkeys(chain.from_iterable(rows))
            return sheet_of_columns([[row.get(name) for row in rows] for name in names], names)
        rows = [listed(row, "cells in each row") for row in rows]
    lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    return _sheet(*_numbered(chain.from_iterable(rows)), lengths)


def sheet_of_columns(columns: Sequence[Any], names: Iterable[Any] | None) -> Sheet:
    parts = [_factorise(column) for column in columns]
    if any(len(a[1]) != len(b[1]) for a, b in pairwise(parts)):
        raise BadInput("the columns differ in length")
    values = list(chain.from_iterable(distinct for distinct, _ in parts))
    firsts = narrowed(np.cumsum([0, *(len(distinct) for distinct, _ in parts)]), len(values))
    codes = np.empty((len(parts), len(parts[0][1]) if parts else 0), firsts.dtype)
    for at, (_, column) in enumerate(parts):
        np.add(column, firsts[at], out=codes[at])
    return _dense(values, codes.T.ravel(), codes.shape[1], len(parts), names)


def listed(data: Any, what: str) -> list[Any]:
    if isinstance(data, str | bytes | Mapping) or not np.iterable(data):
        raise BadInput(f"expected a list of {what}, not {brief(data)}")
    if isinstance(data, Sized) and not isinstance(data, list | tuple):
        require_memory(_LISTED_VALUE * len(data), f"a list of {len(data):,} {what}")
    return list(data.tolist() if hasattr(data, "tolist") else data)


def _dense(
    values: list[Any], codes: Narrow, rows: int, width: int, names: Iterable[Any] | None
) -> Sheet:
    sheet = _sheet(values, codes, np.full(rows, width))
    return replace(sheet, names=None if names is None else [*map(str, names)], dense=True)


def _sheet(values: list[Any], codes: Narrow, lengths: Narrow) -> Sheet:
    lines = narrowed(np.arange(1, len(lengths) + 1), len(lengths) + 1)
    return Sheet.of(values, codes, lengths, lines, Origin())


def _factorise(cells: Any) -> tuple[list[Any], Narrow]:
    if isinstance(cells, Set):
        return _all_plain(list(cells)), narrowed(np.arange(len(cells)), len(cells))
    if not (isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf" and cells.ndim == 1):
        return _numbered(listed(cells, "values"))
    if type(cells) is np.ndarray and len(cells) and cells.dtype.kind != "f":
        if cells.dtype == np.bool_:
            return in_use([False, True], cells.astype(np.uint8))
        if cells.min() >= 0 and (most := int(cells.max())) < len(cells):  # no need to sort
            return in_use(range(most + 1), narrowed(cells, most))
    values, codes = np.unique(cells, return_inverse=True)
    return values.tolist(), narrowed(codes, len(values))


def _numbered(cells: Iterable[Any]) -> tuple[list[Any], Narrow]:
    seen = numbering()
    try:
        codes: NDArray[np.uint32] = np.fromiter(map(seen.__getitem__, cells), np.uint32)
    except TypeError:
        raise BadInput("a cell must hold one number or text, not a list or a table") from None
    return _all_plain(list(seen)), narrowed(codes, len(seen))


def _all_plain(values: list[Any]) -> list[Any]:
    kinds = set(map(type, values))
    if kinds <= {int, float}:
        return values
    return list(map(str.strip if kinds == {str} else _plain, values))


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas's, which refuse to be compared
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return value.strip() if isinstance(value, str) else value
