"""Market baskets: for each transaction, a set of items out of a public catalogue."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.runtime.domain import Grid, Rows
from whosaw.runtime.errors import BadInput
from whosaw.runtime.room import require_memory
from whosaw.scenario.domains.tabular import (
    LISTED_UP_TO,
    Arrays,
    Divisible,
    check_size,
    filled_matrix,
    restored_places,
)
from whosaw.scenario.reading.catalogue import Catalogue, Id
from whosaw.scenario.reading.frames import sheet_of
from whosaw.scenario.reading.options import BasketOptions
from whosaw.scenario.reading.purchases import basket_cells
from whosaw.scenario.reading.sheet import Indices, Narrow, Sheet, narrowed, picked


@dataclass(frozen=True, eq=False)
class BasketList(Arrays):
    """Basket `b` has the items at the places `item[starts[b]:starts[b + 1]]`, sorted, each once."""

    items: Sequence[Id] = field(repr=False)
    starts: Indices
    item: Indices

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[list[Id]]:
        items = picked(self.items, self.item)
        return (items[start:end] for start, end in pairwise(self.starts.tolist()))

    @property
    def basket(self) -> Indices:
        """The basket of each entry of `item`."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def counts(self) -> Indices:
        """How many baskets hold each item of the catalogue."""
        require_memory(8 * len(self.items), f"counting each of {len(self.items):,} items")
        return np.bincount(self.item, minlength=len(self.items))

    def matrix(self) -> NDArray[np.bool_]:
        """Baskets by items."""
        matrix = filled_matrix((len(self), len(self.items)), False, np.bool_)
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
        if not (known := item >= 0).all():
            basket, item = basket[known], item[known]
        return self._gathered(count, basket, item)

    def take(self, value: BasketList, rows: Indices) -> BasketList:
        sizes = np.diff(value.starts)[rows]
        starts = np.concatenate(([0], np.cumsum(sizes)))
        places = np.arange(starts[-1]) + np.repeat(value.starts[rows] - starts[:-1], sizes)
        return BasketList(value.items, starts, value.item[places])

    def questions(self, value: BasketList) -> list[Any]:
        return list(value)

    def grid(self, like: Any = None) -> Grid:
        require_memory(16 * self.items.size, f"generating baskets of {self.items.size:,} items")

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
        if len(value) + len(value.item) <= LISTED_UP_TO:
            return list(value)
        return {
            "starts": narrowed(value.starts, len(value.item)),
            "item": narrowed(value.item, self.items.size),
        }

    def cells(self, value: BasketList) -> Mapping[Hashable, Any]:
        return {(number, item): True for number, basket in enumerate(value) for item in basket}

    def _gathered(self, count: int, basket: Narrow, item: Indices) -> BasketList:
        """Sorts the pairs of basket and item as one integer each."""
        width = int(item.max(initial=0)) + 1
        if count * width >= 1 << 63:  # barcodes out of a range, say
            present, ranks = np.unique(item, return_inverse=True)
            gathered = self._gathered(count, basket, ranks)
            return replace(gathered, item=present[gathered.item])
        cells: NDArray[Any] = basket.astype(np.int32 if (count + 1) * width < 1 << 31 else np.intp)
        cells *= width
        cells += item
        cells.sort()
        if (repeats := cells[1:] == cells[:-1]).any():
            cells = cells[np.append(True, ~repeats)]
        starts = np.searchsorted(cells, np.arange(count + 1, dtype=cells.dtype) * width)
        cells %= width
        return BasketList(self.items.ids, starts, cells.astype(np.intp, copy=False))

    def _restored(self, starts: Any, item: Any) -> BasketList:
        try:
            item = restored_places(item, self.items.size)
            stored = BasketList(self.items.ids, restored_places(starts, len(item) + 1), item)
            if len(basket := stored.basket) == len(item):
                return self._gathered(len(stored), basket, item)
        except (BadInput, ValueError, TypeError):
            pass
        raise BadInput("`starts` and `item` do not describe baskets of this catalogue")
