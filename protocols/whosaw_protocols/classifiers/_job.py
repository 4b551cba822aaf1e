"""What all the classifiers share: parameters, tables, and rows in a form fit for arithmetic."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from whosaw import Listing, Params, Party, Table, TableRows, World

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Label = int | str | bool

MAX_ROWS, MAX_COLUMNS, MAX_MODEL = 100_000_000, 4_000, 2_000_000
VARIANCE_FLOOR = 1e-9
"""Of a numeric column that is scaled to run from 0 to 1."""


class Range(Struct, frozen=True, forbid_unknown_fields=True):
    """The public bounds of a numeric column."""

    min: int | float
    max: int | float

    def __post_init__(self) -> None:
        if not -1e150 < self.min <= self.max < 1e150:
            raise ValueError("`min` must not exceed `max`, and both must lie within ±1e150")

    @property
    def width(self) -> float:
        return float(self.max) - float(self.min)

    def scaled(self, numbers: Floats) -> Floats:
        return (numbers - float(self.min)) / self.width


class ClassifierParams(Params):
    label: str = "class"
    classes: Annotated[list[Label], Meta(min_length=1)]
    columns: Annotated[dict[str, Range | list[Label]], Meta(min_length=1, max_length=MAX_COLUMNS)]

    def __post_init__(self) -> None:
        if self.label in self.columns:
            raise ValueError(f"the label {self.label!r} must not be among the `columns`")
        if (size := len(self.classes) * (sum(self.sizes) + len(self.numeric))) > MAX_MODEL:
            raise ValueError(
                f"classes times categories and numeric columns come to {size:,}, and the limit is "
                f"{MAX_MODEL:,}; is one of the columns an id?"
            )

    @property
    def numeric(self) -> dict[str, Range]:
        """A column whose bounds are equal can tell no classes apart, and is left out."""
        return {n: c for n, c in self.columns.items() if isinstance(c, Range) and c.width}

    @property
    def nominal(self) -> dict[str, list[Label]]:
        return {name: column for name, column in self.columns.items() if isinstance(column, list)}

    @property
    def sizes(self) -> list[int]:
        """How many categories each nominal column has."""
        return [len(categories) for categories in self.nominal.values()]


class TrainingRows(Table):
    """A site's table. How many rows it has is private."""

    def __init__(self, params: ClassifierParams) -> None:
        label, classes = params.label, params.classes
        super().__init__(
            params.columns, label=label, classes=classes, missing=True, max_size=MAX_ROWS
        )
        self.params = params


def query_rows(params: ClassifierParams) -> Table:
    return Table(
        params.columns,
        label=params.label,
        classes=params.classes,
        labelled=False,
        missing=True,
        private_size=False,
    )


class Rows(NamedTuple):
    numbers: Floats
    """Rows by numeric columns, scaled by their public bounds to run from 0 to 1. NaN is a gap."""
    places: Ints
    """Rows by nominal columns: each cell's place among its column's categories, or -1."""

    @classmethod
    def of(cls, table: TableRows, params: ClassifierParams) -> "Rows":
        numbers = np.empty((len(params.numeric), len(table)))
        for row, (name, column) in zip(numbers, params.numeric.items(), strict=True):
            row[:] = column.scaled(table[name])
        places = np.array([table[name] for name in params.nominal], np.int64)
        return cls(numbers.T, places.reshape(len(places), len(table)).T)

    @property
    def size(self) -> int:
        return len(self.numbers)

    def batches(self, size: int) -> Iterable["Rows"]:
        cuts = (slice(start, start + size) for start in range(0, self.size, size))
        return (Rows(self.numbers[cut], self.places[cut]) for cut in cuts)

    def one_hot(self, params: ClassifierParams) -> NDArray[np.bool_]:
        """A column for each category of each nominal column. A gap sets none."""
        starts = np.cumsum([0, *params.sizes])
        marks = np.zeros((self.size, starts[-1]), np.bool_)
        row, column = np.nonzero(self.places >= 0)
        marks[row, starts[column] + self.places[row, column]] = True
        return marks


def category_counts(table: TableRows, params: ClassifierParams) -> list[Ints]:
    """For each nominal column, a table of classes by categories."""
    tables = []
    for name, size in zip(params.nominal, params.sizes, strict=True):
        shape = len(params.classes), 1 + size  # the gaps come first
        cells = table.labels * shape[1] + table[name] + 1
        tables.append(np.bincount(cells, minlength=math.prod(shape)).reshape(shape)[:, 1:])
    return tables


def the(role: str, cast: Party | World) -> str:
    return cast.parties(role)[0]


def named(places: Iterable[int], params: ClassifierParams) -> list[Label]:
    return [params.classes[place] for place in places]


def label_listing(labels: Sequence[Label], world: World) -> list[Listing]:
    """Rows count from 1, among those that the querier's table holds."""
    return [Listing("labels", ["row", world.params.label], list(enumerate(labels, 1)))]


def small_worlds(like: World) -> Any:
    """A strategy for the same parties and options, with two columns and a few rows each."""
    from hypothesis import strategies as st

    colours, classes = ["red", "blue"], ["yes", "no"]
    params = {"label": "class", "classes": classes}
    shape: dict[str, Any] = params | {"columns": {"size": {"min": 0, "max": 8}, "colour": colours}}
    cells = st.sampled_from([*range(9), None]), st.sampled_from([*colours, *colours, None])
    training = st.lists(st.tuples(*cells, st.sampled_from(classes)), min_size=2, max_size=4)
    inputs: dict[str, Any] = dict.fromkeys(like.parties("site"), training)
    inputs[the("querier", like)] = st.lists(st.tuples(*cells), min_size=1, max_size=2)
    resized = like.with_params(**shape) if like.params else replace(like, params=shape)
    return st.fixed_dictionaries(inputs).map(resized.with_inputs)
