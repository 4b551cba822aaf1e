"""The shapes and lengths of a scenario's inputs, with none of their values."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

from whosaw.audit.allowed import frozen, leaves
from whosaw.audit.cases import has_private_length, simplest
from whosaw.runtime.domain import Domain, Grid
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World

LARGEST_WORLD = 50_000
"""Cells. No larger world is replayed."""


@dataclass(frozen=True)
class Sizes:
    like: Mapping[str, Any]
    """For each role, the simplest value of the shape in use, unless that is too large."""
    like_is_public: bool
    """False if a domain's simplest value follows the real one in more than its public size."""
    lengths: Mapping[str, int]
    """Each party's count of rows; a private count is rounded up to a power of two."""
    cells: int
    fixed_cells: int
    """How many cells even the smallest world has."""

    @classmethod
    def of(cls, protocol: Protocol, world: World) -> "Sizes":
        """`world` may lack inputs. Such a party is taken to be like another of its role."""
        like, public, lengths, cells, fixed_cells = {}, True, {}, 0, 0
        for party, role in world.roles.items():
            if (domain := protocol.domain(role, world.params)) is None:
                continue
            known = [name for name in (party, *world.parties(role)) if name in world.inputs]
            value = world.inputs[known[0]] if known else None
            grid = domain.grid(value)
            fixed_cells += grid.fewest * len(grid.columns)
            if value is None:
                continue
            if role not in like and fixed_cells <= LARGEST_WORLD:
                like[role] = _simplest(grid)
                public &= _is_public(domain, like[role], value)
            count = _rows(grid, value)
            if has_private_length(domain, grid):
                count = min(1 << max(count - 1, 0).bit_length(), grid.most)
            lengths[party] = count
            cells += count * len(grid.columns)
        return cls(like, public, lengths, cells, fixed_cells)


def _simplest(grid: Grid, rows: int = 0) -> Any:
    count = min(max(rows, grid.fewest), grid.most)
    return grid.build([[simplest(*bounds) for bounds in grid.columns]] * count)


def _is_public(domain: Domain, like: Any, real: Any) -> bool:
    """It is if it needs no real value, or if only a public size of the real one is in it."""
    try:
        blind, filled = (_simplest(domain.grid(None), rows) for rows in (0, 1))
    except Exception:  # a user's domain that cannot do without an example
        return False
    if (size := domain.public_size(like)) != domain.public_size(blind):
        ours, anyones = ({*leaves(frozen(domain.dump(value)))} for value in (like, filled))
        return size == domain.public_size(real) and ours <= anyones
    return frozen(domain.dump(like)) == frozen(domain.dump(blind))


def _rows(grid: Grid, value: Any) -> int:
    """A value that is plainly too large to replay is not taken apart to be counted."""
    if grid.fewest == grid.most:
        return grid.fewest
    if isinstance(value, Sized) and len(value) * len(grid.columns) > LARGEST_WORLD:
        return len(value)
    return len(grid.split(value))
