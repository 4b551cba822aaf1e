"""A world: who takes part, what each holds, and the public parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from whosaw.runtime.params import dump_params, parse_params
from whosaw.runtime.randomness import Random, derive

DEALER = "dealer"
"""The role of a party that only supplies correlated randomness. Any protocol may be given one."""

NETWORK, WIRETAP = "network", "wiretap"
"""Observers that are not parties. No party may have these names."""


@dataclass(frozen=True, kw_only=True)
class World:
    """Everything that a protocol's result depends on."""

    roles: Mapping[str, str]
    """Each party's role, in the scenario's order."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """By party, for those whose role holds something."""
    params: Any = None
    coin_seeds: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    _streams: dict[tuple[str, str], Random] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def parties(self, role: str | None = None) -> list[str]:
        return parties_in(self.roles, role)

    def coins(self, party: str, name: str) -> Random:
        """The stream that this party sees as `me.coins(name)`."""
        if (party, name) not in self._streams:
            self._streams[party, name] = Random(self.coin_seed(party)).fork(name)
        return self._streams[party, name]

    def coin_seed(self, party: str) -> bytes:
        """A world written out by hand has no seeds, and takes fixed ones."""
        return self.coin_seeds.get(party) or derive(b"", party)

    def with_inputs(self, inputs: Mapping[str, Any]) -> Self:
        return replace(self, inputs={**self.inputs, **inputs})

    def with_params(self, **changes: Any) -> Self:
        changed = parse_params(type(self.params), {**dump_params(self.params), **changes})
        return replace(self, params=changed)


def parties_in(roles: Mapping[str, str], role: str | None) -> list[str]:
    return [name for name, played in roles.items() if role is None or played == role]
