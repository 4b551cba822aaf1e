"""Market baskets: for each transaction, a set of items out of a public catalogue."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.domain import Grid, Rows
from whosaw.runtime.errors import BadInput
from whosaw.scenario.domains.tabular import Arrays, Divisible, check_size
from whosaw.scenario.reading.catalogue import Catalogue, Id
from whosaw.scenario.reading.layouts import basket_cells
from whosaw.scenario.reading.options import BasketOptions
from whosaw.scenario.reading.sheet import Indices, Sheet, sheet_of

_LISTED_UP_TO = 10_000  # items in all; larger values are stored as two arrays


@dataclass(frozen=True, eq=False)
class BasketList(Arrays):
    """Basket `b` has the items at the places `item[starts[b]:starts[b + 1]]`, sorted, each once."""

    items: Sequence[Id] = field(repr=False)
    starts: Indices
    item: Indices

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[list[Id]]:
        places = self.item.tolist()
        for start, end in pairwise(self.starts.tolist()):
            yield [self.items[place] for place in places[start:end]]

    @property
    def basket(self) -> Indices:
        """The basket of each entry of `item`."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def counts(self) -> Indices:
        """How many baskets hold each item of the catalogue."""
        return np.bincount(self.item, minlength=len(self.items))

    def matrix(self) -> NDArray[np.bool_]:
        """Baskets by items."""
        matrix = np.zeros((len(self), len(self.items)), np.bool_)
        matrix[self.basket, self.item] = True
        return matrix


class Baskets(Divisible):
    """Baskets of public `items`. The role receives a `BasketList`.

    How many baskets there are is public unless `private_size` is set; their sizes never are.
    """

    options = BasketOptions

    def __init__(
        self, items: Iterable[Id], *, max_size: int = 100_000_000, private_size: bool = False
    ) -> None:
        self.items = Catalogue(items, "item", any_case=True)
        self.max_size, self.private_size = max_size, private_size

    def check(self, value: Any) -> BasketList:
        if isinstance(value, Mapping) and value.keys() == {"starts", "item"}:
            value = self._restored(value["starts"], value["item"])
        own = isinstance(value, BasketList) and value.items == self.items.ids
        checked: BasketList = value if own and len(value) <= self.max_size else super().check(value)
        return checked

    def splits_on_spaces(self) -> bool:
        return not self.items.has_spaces

    def to_sheet(self, value: Any) -> Sheet:
        if isinstance(value, Mapping) and not all(self.items.find(key) >= 0 for key in value):
            return sheet_of(list(value.values()))  # baskets by transaction
        return sheet_of(value)

    def from_sheet(self, sheet: Sheet, options: BasketOptions) -> BasketList:
        count, basket, item = basket_cells(sheet, self.items, options)
        check_size(count, self.max_size, "baskets", sheet)
        return self._gathered(count, basket[item >= 0], item[item >= 0])

    def take(self, value: BasketList, rows: Indices) -> BasketList:
        sizes = np.diff(value.starts)[rows]
        starts = np.concatenate(([0], np.cumsum(sizes)))
        places = np.arange(starts[-1]) + np.repeat(value.starts[rows] - starts[:-1], sizes)
        return BasketList(value.items, starts, value.item[places])

    def questions(self, value: BasketList) -> list[Any]:
        return list(value)

    def grid(self, like: Any = None) -> Grid:
        def build(rows: Rows) -> BasketList:
            matrix = np.array(rows, np.bool_).reshape(len(rows), len(self.items))
            return self._gathered(len(rows), *np.nonzero(matrix))

        return Grid(
            columns=[(0, 1)] * len(self.items),
            fewest=0,
            most=self.max_size,
            build=build,
            split=lambda value: value.matrix().astype(int).tolist(),
            ordered=False,
        )

    def public_size(self, value: BasketList) -> Hashable:
        return None if self.private_size else len(value)

    def dump(self, value: BasketList) -> Any:
        if len(value) + len(value.item) <= _LISTED_UP_TO:
            return list(value)
        return {"starts": value.starts, "item": value.item.astype(np.int32)}

    def cells(self, value: BasketList) -> Mapping[Hashable, Any]:
        return {(number, item): True for number, basket in enumerate(value) for item in basket}

    def _gathered(self, count: int, basket: Indices, item: Indices) -> BasketList:
        width = max(1, len(self.items))
        cells = np.sort(basket * width + item)
        cells = cells[np.diff(cells, prepend=-1) > 0]
        starts = np.searchsorted(cells, np.arange(count + 1) * width)
        return BasketList(self.items.ids, starts, cells % width)

    def _restored(self, starts: Any, item: Any) -> BasketList:
        try:
            stored = BasketList(self.items.ids, np.array(starts, np.intp), np.array(item, np.intp))
            if len(stored.counts()) == len(self.items):
                return self._gathered(len(stored), stored.basket, stored.item)
        except (ValueError, TypeError):
            pass
        raise BadInput("`starts` and `item` do not describe baskets of this catalogue")
