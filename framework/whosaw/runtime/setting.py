"""The public part of a scenario, which every party agrees to and every transcript records."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import msgspec

from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.params import dump_params
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World


class Policy(msgspec.Struct, frozen=True, kw_only=True):
    """Who might collude, and what the parties agree to disclose."""

    coalitions: Sequence[Sequence[str]] = ()
    accept: Sequence[str] = ()
    operators: Mapping[str, str] = {}
    """The organisation that runs each party, where one is named."""

    def check(self, roles: Mapping[str, str]) -> None:
        for group in self.coalitions:
            if isinstance(group, str) or not group:
                raise BadInput("a coalition is a list of parties", key=("privacy", "coalitions"))
        for name in [*(name for group in self.coalitions for name in group), *self.operators]:
            if name not in roles:
                raise BadInput(unknown("party", name, roles), key=("privacy", "coalitions"))


class Setting(msgspec.Struct, frozen=True, kw_only=True):
    protocol: str
    """An installed name, or "file.py:variable". Reading a transcript does not load it."""
    roles: dict[str, str]
    params: dict[str, Any]
    policy: Policy

    @classmethod
    def of(cls, protocol: Protocol, world: World, policy: Policy, reference: str | None) -> Self:
        policy.check(world.roles)
        return cls(
            protocol=reference or protocol.name,
            roles=dict(world.roles),
            params=dump_params(world.params),
            policy=policy,
        )
