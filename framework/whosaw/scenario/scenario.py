"""A scenario, ready to run: from a file, or from Python values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from whosaw.runtime.disclosures import Disclosure
from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.setting import Policy, Setting
from whosaw.runtime.world import NETWORK, World, parties_in
from whosaw.scenario.domains.numbers import Numbers, describe_shape
from whosaw.scenario.settings import LOG

Inputs = Mapping[str, Any] | Sequence[Any] | None


@dataclass(frozen=True, kw_only=True)
class Scenario:
    protocol: Protocol
    world: World = field(repr=False)
    """Checked, with every party's input."""
    policy: Policy = field(default_factory=Policy)
    file: Path | None = None
    reference: str | None = None
    """The protocol as the file names it."""
    digests_only: bool = False
    answers: Sequence[Any] | None = field(default=None, repr=False)
    """The true ratings or labels of a held-out test part, in its order, for scoring."""

    def __post_init__(self) -> None:
        """Refuse now what would otherwise stop the run once it had begun."""
        first: dict[str, str] = {}
        for party, value in self.world.inputs.items():
            other = first.setdefault(role := self.world.roles[party], party)
            domain = self.protocol.domain(role, self.world.params)
            if isinstance(domain, Numbers) and domain.same_shape:
                mine, theirs = (
                    describe_shape(np.shape(v)) for v in (value, self.world.inputs[other])
                )
                if mine != theirs:
                    cause = (
                        f"{party} holds {mine} and {other} holds {theirs}; the shapes must agree"
                    )
                    raise BadInput(cause, key=("parties", party, "holds"))

    @property
    def setting(self) -> Setting:
        return Setting.of(self.protocol, self.world, self.policy, self.reference)

    def unaccepted(self) -> list[Disclosure]:
        """What the protocol declares that it discloses here, and the parties have not accepted."""
        everyone = {*self.world.roles, NETWORK}
        return [
            disclosure
            for disclosure in self.protocol.disclosures
            if disclosure.name not in self.policy.accept
            and disclosure.learners(self.world, everyone)
        ]


def check_accepted(protocol: Protocol, policy: Policy) -> None:
    """Refuse a misspelt disclosure. A quite different name may be that of a sub-protocol's."""
    declared = [disclosure.name for disclosure in protocol.disclosures]
    for name in policy.accept:
        if name in declared:
            continue
        if get_close_matches(name.lower(), declared, cutoff=0.85):
            raise BadInput(unknown("disclosure", name, declared), key=("privacy", "accept"))
        LOG.warning("%r is accepted, but %s itself declares no such thing", name, protocol.name)


def cast(protocol: Protocol, inputs: Inputs, roles: Mapping[str, str] | None, params: Any) -> World:
    """An unchecked world from the shorthands of the Python API.

    A list of inputs goes to the roles that hold something, in the order they were declared. A
    party without a stated role takes the one its name begins with, or the only one that holds
    something. Parties that hold nothing are added as the protocol needs them.
    """
    holding = [role for role in protocol.roles.values() if role.holds is not None]
    given = dict(roles or {})
    if inputs is not None and not isinstance(inputs, Mapping):
        values = list(inputs)
        names = [name for name, role in given.items() if role in [r.name for r in holding]]
        if not names:
            spare = max(0, len(values) - sum(role.fewest for role in holding))
            for role in holding:
                extra = min(spare, role.most - role.fewest)
                names += party_names(role.name, role.fewest + extra)
                spare -= extra
        if len(names) != len(values):
            raise BadInput(f"{protocol.name} takes {len(names)} inputs here, not {len(values)}")
        inputs = dict(zip(names, values, strict=True))
    for name in inputs or {}:
        fitting = [role.name for role in holding if str(name).startswith(role.name)]
        fitting = fitting or [role.name for role in holding if len(holding) == 1]
        if name not in given and not fitting:
            raise BadInput(f"say which role {name!r} plays, with roles={{{name!r}: ...}}")
        given.setdefault(name, max(fitting, key=len, default=""))
    for role in protocol.roles.values():
        if role.holds is None and not parties_in(given, role.name):
            given |= dict.fromkeys(party_names(role.name, role.fewest), role.name)
    return World(roles=given, inputs=dict(inputs or {}), params=params)


def party_names(role: str, count: int) -> list[str]:
    return [role] if count == 1 else [f"{role}{number}" for number in range(1, count + 1)]
