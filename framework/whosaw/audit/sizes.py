"""The shapes and lengths of a scenario's inputs, with none of their values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from whosaw.audit.cases import has_private_length, simplest
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World


@dataclass(frozen=True)
class Sizes:
    like: Mapping[str, Any]
    """For each role, the simplest value of the shape in use."""
    lengths: Mapping[str, int]
    """Each party's count of rows; a private count is rounded up to a power of two."""
    cells: int
    fixed_cells: int
    """How many cells even the smallest world has."""

    @classmethod
    def of(cls, protocol: Protocol, world: World) -> "Sizes":
        """`world` may lack inputs. Such a party is taken to be like another of its role."""
        like, lengths, cells, fixed_cells = {}, {}, 0, 0
        for party, role in world.roles.items():
            if (domain := protocol.domain(role, world.params)) is None:
                continue
            known = [name for name in (party, *world.parties(role)) if name in world.inputs]
            value = world.inputs[known[0]] if known else None
            grid = domain.grid(value)
            fixed_cells += grid.fewest * len(grid.columns)
            if value is None:
                continue
            if role not in like:
                like[role] = grid.build(
                    [[simplest(*bounds) for bounds in grid.columns]] * grid.fewest
                )
            count = grid.fewest if grid.fewest == grid.most else len(grid.split(value))
            if has_private_length(domain, grid):
                count = min(1 << max(count - 1, 0).bit_length(), grid.most)
            lengths[party] = count
            cells += count * len(grid.columns)
        return cls(like, lengths, cells, fixed_cells)
