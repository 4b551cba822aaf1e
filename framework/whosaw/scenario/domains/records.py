"""A few named values, such as a bid's price and quantity."""

from collections.abc import Hashable, Mapping
from itertools import islice
from typing import Any

from whosaw.runtime.domain import Domain, Grid, Rows
from whosaw.runtime.errors import BadInput, unknown
from whosaw.scenario.domains.tabular import Scalar, Tabular
from whosaw.scenario.reading.columns import fold, pick
from whosaw.scenario.reading.options import ReadOptions
from whosaw.scenario.reading.sheet import Column, Sheet
from whosaw.scenario.settings import brief

_GENERATED_ROWS = 4


class Record(Tabular):
    """Named fields, each with a domain: `Record(price=Integers(0, 99), side=Choice(sides))`.

    The role receives a dict. A file has the names as a header above one row, or one name and
    one value on each line.
    """

    def __init__(self, fields: Mapping[str, Domain] | None = None, /, **named: Domain) -> None:
        self.fields = {**(fields or {}), **named}
        if not self.fields or not all(isinstance(d, Domain) for d in self.fields.values()):
            raise BadInput("a record needs at least one field, each with a domain")

    def check(self, value: Any) -> dict[str, Any]:
        if not hasattr(value, "items"):
            raise BadInput(f"expected a table of {', '.join(self.fields)}, not {brief(value)}")
        given, checked = dict(value.items()), {}
        for name in given:
            if name not in self.fields:
                raise BadInput(unknown("field", str(name), self.fields))
        for name, domain in self.fields.items():
            if given.get(name) is None:
                raise BadInput(f"the field {name!r} is missing")
            try:
                checked[name] = domain.check(given[name])
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from None
        return checked

    def to_sheet(self, value: Any) -> Sheet:
        raise BadInput("reader options go with holds.file, and a record's value takes none")

    def from_sheet(self, sheet: Sheet, options: ReadOptions) -> dict[str, Any]:
        scalars = {name: d for name, d in self.fields.items() if isinstance(d, Scalar)}
        if len(scalars) < len(self.fields):
            raise BadInput("only a record of numbers and choices has a file; give holds.value")
        fields = [domain.field(name) for name, domain in scalars.items()]
        columns = self._one_a_line(sheet) or pick(sheet, fields, options)
        for column in columns.values():
            if len(column) != 1:
                raise sheet.origin.error(f"a record is one row, not {len(column):,}")
        return self.check({n: d.from_column(columns[n]).item() for n, d in scalars.items()})

    def grid(self, like: Mapping[str, Any] | None = None) -> Grid:
        """One row, with the fields' rows end to end. A field of open size is led by its size."""
        grids = {name: d.grid(like and like[name]) for name, d in self.fields.items()}
        room = {name: len(grid.split(like[name])) if like else 0 for name, grid in grids.items()}
        columns: list[tuple[int, int]] = []
        for name, grid in grids.items():
            room[name] = max(room[name], min(grid.most, grid.fewest + _GENERATED_ROWS))
            columns += [(grid.fewest, room[name])] * (grid.fewest < grid.most)
            columns += list(grid.columns) * room[name]

        def build(rows: Rows) -> dict[str, Any]:
            cells, built = iter(rows[0]), {}
            for name, grid in grids.items():
                count = next(cells) if grid.fewest < grid.most else grid.most
                own = [list(islice(cells, len(grid.columns))) for _ in range(room[name])]
                built[name] = grid.build(own[:count])
            return built

        def split(value: Mapping[str, Any]) -> Rows:
            cells: list[int] = []
            for name, grid in grids.items():
                own = list(grid.split(value[name]))[: room[name]]
                cells += [len(own)] * (grid.fewest < grid.most)
                own += [[low for low, _ in grid.columns]] * (room[name] - len(own))
                cells += (cell for row in own for cell in row)
            return [cells]

        return Grid(columns=columns, fewest=1, most=1, build=build, split=split)

    def public_size(self, value: Mapping[str, Any]) -> Hashable:
        sizes = tuple(domain.public_size(value[name]) for name, domain in self.fields.items())
        return sizes if any(size not in (None, ()) for size in sizes) else None

    def dump(self, value: Mapping[str, Any]) -> Any:
        return {name: domain.dump(value[name]) for name, domain in self.fields.items()}

    def cells(self, value: Mapping[str, Any]) -> Mapping[Hashable, Any]:
        found: dict[Hashable, Any] = {}
        for name, domain in self.fields.items():
            own = domain.cells(value[name])
            single = isinstance(domain, Scalar) and len(own) == 1
            found |= {name if single else (name, label): cell for label, cell in own.items()}
        return found

    def _one_a_line(self, sheet: Sheet) -> dict[str, Column] | None:
        pairs = sheet.take(sheet.filled(1) & ~sheet.filled(2))
        names = [fold(pairs.row(at)[0]) for at in range(len(pairs))]
        if not all(names.count(fold(name)) == 1 for name in self.fields) or len(self.fields) < 2:
            return None
        values = pairs.column(1, "")
        rows = {name: names.index(fold(name)) for name in self.fields}
        return {n: values.take(slice(at, at + 1)) for n, at in rows.items()}
