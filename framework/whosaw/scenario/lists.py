"""Parameters that are lists, written as a file or as a range."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from whosaw.runtime.errors import BadInput
from whosaw.runtime.room import require_memory
from whosaw.scenario.reading.catalogue import as_id, id_texts, in_order
from whosaw.scenario.reading.columns import ITEM, USER, label, pick, split_header, used_positions
from whosaw.scenario.reading.numerals import is_number, number, numbers_in
from whosaw.scenario.reading.options import ListOptions
from whosaw.scenario.reading.sheet import Column, Sheet, picked
from whosaw.scenario.reading.single import single_column
from whosaw.scenario.reading.splitting import read_sheet
from whosaw.scenario.settings import parse_settings, under

DATA_FOLDER = "WHOSAW_DATA"
MAX_RANGE = 10_000_000

_LISTED_INTEGER = 64  # bytes, with the copies in the parameters and in a domain
_LISTS = (inspect.CollectionType, inspect.TupleType)
_RECORDS = (inspect.StructType, inspect.DataclassType, inspect.TypedDictType)


class _Range(msgspec.Struct, rename={"first": "from", "last": "to"}):
    first: int
    last: int


class _ListFile(ListOptions, frozen=True, kw_only=True):
    file: str
    distinct: bool = False
    """Take every value that occurs, once: the catalogue of a public data set."""


def public_file(name: str, folder: Path) -> Path:
    """A file beside the scenario, or else among the public data sets."""
    data = os.environ.get(DATA_FOLDER)
    for place in (folder, *([Path(data)] if data else [])):
        if os.path.exists(place / name):  # noqa: PTH110 (Path.exists raises on overlong names)
            return place / name
    where = f"nor under {data}" if data else f"and {DATA_FOLDER} is not set"
    cause = (
        f"{name} is not beside the scenario, {where}; {DATA_FOLDER} names the public data folder, "
        "which `whosaw data` fills"
    )
    raise BadInput(cause, key=("file",))


def expand_lists(kind: type, given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Parameters with each file and range replaced by its list, wherever `kind` takes one."""
    with under("params"):
        return dict(_expand(inspect.type_info(kind), dict(given), "", folder))


def _options(kind: inspect.Type) -> list[inspect.Type]:
    if isinstance(kind, inspect.Metadata):
        return _options(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [option for member in kind.types for option in _options(member)]
    return [kind]


def _expand(kind: inspect.Type, value: Any, name: str, folder: Path) -> Any:
    options = _options(kind)
    listed = next((o for o in options if isinstance(o, (*_LISTS, inspect.AnyType))), None)
    if isinstance(value, str) and listed and not any(_takes_text(o, value) for o in options):
        is_file = Path(value).suffix or os.path.isfile(folder / value)  # noqa: PTH113 (as above)
        value = {"file": value} if is_file else value
    if not isinstance(value, dict):
        return value
    fields = {f.encode_name: f.type for o in options if isinstance(o, _RECORDS) for f in o.fields}
    other = next((o.value_type for o in options if isinstance(o, inspect.DictType)), None)
    if listed and "file" in value.keys() - fields.keys():
        return _read_list(parse_settings(_ListFile, value), listed, name, folder)
    only_lists = isinstance(listed, _LISTS) and not fields and other is None
    if listed and (only_lists or value.keys() - fields.keys() == {"from", "to"}):
        span = parse_settings(_Range, value, beside=("file",))
        if not 0 <= span.last - span.first < MAX_RANGE:
            raise BadInput(f"{name}: a range counts upward, over at most {MAX_RANGE:,} integers")
        count = span.last - span.first + 1
        require_memory(_LISTED_INTEGER * count, f"{name}: a list of {count:,} integers")
        return list(range(span.first, span.last + 1))
    expanded = {}
    for key, item in value.items():
        with under(key):
            inner = fields.get(
                key, other or (listed if isinstance(listed, inspect.AnyType) else None)
            )
            expanded[key] = item if inner is None else _expand(inner, item, key, folder)
    return expanded


def _takes_text(kind: inspect.Type, text: str) -> bool:
    if isinstance(kind, inspect.LiteralType):
        return text in kind.values
    return isinstance(kind, inspect.StrType | inspect.AnyType | inspect.EnumType)


def _read_list(given: _ListFile, kind: inspect.Type, name: str, folder: Path) -> list[Any]:
    item = getattr(kind, "item_type", inspect.AnyType())
    row = next((option for option in _options(item) if isinstance(option, _LISTS)), None)
    everything = given.distinct and given.column is None
    spaces = everything or row is not None or not _is_textual(item)
    sheet = read_sheet(public_file(given.file, folder), given, spaces=spaces)
    if row is not None:
        return _rows(sheet, row, given)
    values = _typed(sheet.cells()[1] if everything else single_column(sheet, name, given), item)
    return in_order(set(values)) if given.distinct else values


def _rows(sheet: Sheet, row: inspect.Type, options: ListOptions) -> list[Any]:
    names, body = split_header(sheet, (USER, ITEM), options)
    if not len(body):
        return []
    if names and all(any(map(field.answers_to, names)) for field in (USER, ITEM)):
        columns = list(pick(body, (USER, ITEM), options, names=names).values())
    else:
        columns = [body.column(at, label(names, at)) for at in used_positions(body, names, options)]
    kinds = getattr(row, "item_types", None) or [getattr(row, "item_type", row)] * len(columns)
    if len(kinds) != len(columns):
        cause = f"expected {len(kinds)} columns, not {len(columns)}; leave some out with `ignore`"
        raise body.error(cause, 0)
    return [list(cells) for cells in zip(*map(_typed, columns, kinds), strict=True)]


def _is_textual(kind: inspect.Type) -> bool:
    return not all(isinstance(o, inspect.IntType | inspect.FloatType) for o in _options(kind))


def _typed(column: Column, kind: inspect.Type) -> list[Any]:
    """Cells as the parameter's type has them. Where it is open, 007 stays text and 7 does not."""
    kinds = set(map(type, _options(kind)))
    values: list[Any]
    if not _is_textual(kind):
        values = numbers_in(column).convert(lambda v: int(v) if v == int(v) else float(v))
    elif kinds == {inspect.StrType}:
        values = id_texts(column)
    elif inspect.FloatType in kinds:
        values = column.convert(lambda cell: float(number(cell)) if is_number(cell) else cell)
    else:
        values = column.convert(as_id)
    return picked(values, column.codes)
