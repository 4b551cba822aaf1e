"""The public description of a role's private input."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whosaw.runtime.errors import BadInput

Rows = Sequence[Sequence[int]]


@dataclass(frozen=True, kw_only=True)
class Grid:
    """A domain's values seen as rows of bounded integers.

    This is all that the audit and the testing kit need in order to generate, mutate and shrink
    inputs. Every choice of rows within the bounds must build a value: where rows clash, as two
    ratings of one item do, `build` keeps one of them.
    """

    columns: Sequence[tuple[int, int]]
    """The least and the greatest integer of each column."""
    fewest: int
    most: int
    """Bounds on the number of rows. Generated values stay near `fewest`."""
    build: Callable[[Rows], Any]
    split: Callable[[Any], Rows]
    ordered: bool = True
    """Whether the order of the rows means anything."""


class Domain(ABC):
    """Validates a role's input, reads it from files, and lets test inputs be generated."""

    @abstractmethod
    def check(self, value: Any) -> Any:
        """The value in the form that the role receives, or BadInput naming the cause.

        It must accept its own results, and those of `dump`.
        """

    @abstractmethod
    def grid(self, like: Any = None) -> Grid:
        """How to generate values. `like` is an example, for domains that leave the shape open."""

    def read(self, file: Path, options: Mapping[str, Any]) -> Any:
        """Read `holds.file`, with the reader options that stand beside it, and check it."""
        raise BadInput(f"{type(self).__name__} cannot be read from a file; give holds.value")

    def public_size(self, value: Any) -> Hashable:
        """What everybody may know of a value's size: a count, a shape, or None for nothing."""
        return None

    def dump(self, value: Any) -> Any:
        """Plain data (numbers, text, arrays, lists, maps) from which `check` restores the value."""
        return value

    def cells(self, value: Any) -> Mapping[Hashable, Any]:
        """The separate facts in a value, by label: what an attack guesses and is scored on."""
        rows = self.grid(value).split(value)
        return {(i, j): cell for i, row in enumerate(rows) for j, cell in enumerate(row)}
