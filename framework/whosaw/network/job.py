"""What one party needs in order to take part, and the terms that all parties must share."""

import socket
from collections.abc import Set
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
import numpy as np

from whosaw.network.identity import digest, read_certificate
from whosaw.network.roster import Members, address_text, convener, peers_of
from whosaw.network.signals import Member
from whosaw.runtime import wire
from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.loading import fingerprint
from whosaw.scenario.domains.numbers import Numbers, describe_shape
from whosaw.scenario.file import ScenarioFile
from whosaw.scenario.reading.options import BasketOptions, KeyedOptions, SetOptions, TableOptions
from whosaw.scenario.scenario import Scenario
from whosaw.scenario.settings import brief, under

PATIENCE = 300.0
"""Seconds that a party waits for a peer that it needs and does not hear from."""

_LONGEST_TERM = 120
_HARMLESS = {"file"}.union(
    *(kind.__struct_fields__ for kind in (BasketOptions, KeyedOptions, SetOptions, TableOptions))
)
"""What says only how to read a file. Any other key of `holds` may be data, as a threshold is."""


@dataclass(frozen=True, kw_only=True)
class Job:
    name: str
    scenario: Scenario
    """With no input but this party's."""
    members: Members
    key: Path
    patience: float = PATIENCE
    keep_secret: bool = False
    leave: bool = False
    experiment: bool = False
    """Whether the launcher runs all the parties, for one person: disclosures need no consent."""
    listen: tuple[str, int] | socket.socket | None = None
    """Where to listen, if not at the address that the others dial."""

    def __post_init__(self) -> None:
        if not 1 <= self.patience < float("inf"):
            raise BadInput("patience is a number of seconds, from 1 up", key=("patience",))
        if self.leave and not self.members[self.name].offline:
            raise BadInput(
                f"the others would take {self.name} for dead if it left; "
                "give it `offline = true` in every party's scenario",
                key=("parties", self.name),
            )
        if self.leave and self.scenario.digests_only:
            cause = "a party that records digests only cannot resume, so it cannot leave"
            raise BadInput(cause, key=("digests_only",))
        if self.listen and not self.members[self.name].address:
            cause = f"{self.name} has no address, so nobody would dial it"
            raise BadInput(cause, key=("parties", self.name))

    def listener(self) -> socket.socket | None:
        address = self.listen or self.members[self.name].address
        if address is None or isinstance(address, socket.socket):
            return address
        try:
            family, *_, place = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
            return socket.create_server(place, family=family, backlog=socket.SOMAXCONN)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise BadInput(
                f"cannot listen at {address_text(address)}: {cause}. "
                "If the others reach this machine through another address, give --listen HOST:PORT"
            ) from None

    def terms(self) -> dict[str, str]:
        """All that the parties must agree on, each item short enough to show where it differs."""
        setting, policy = self.scenario.setting, self.scenario.policy
        params = {
            name: sorted(value, key=repr)  # a set has another order in each process
            if isinstance(getattr(self.scenario.world.params, name, None), Set)
            else value
            for name, value in setting.params.items()
        }
        terms = {
            "the protocol": _shown(self.scenario.protocol.name),
            "whosaw's version": version("whosaw"),
            "the fingerprint of the protocol's code": fingerprint(self.scenario.protocol)[:32],
            "the list of parties": _shown(list(setting.roles)),
            **{f"parameter {name}": _shown(value) for name, value in params.items()},
            "privacy.accept": _shown(sorted(set(policy.accept))),
            "privacy.coalitions": _shown(sorted(map(sorted, policy.coalitions))),
        }
        for name, member in self.members.items():
            terms |= {
                f"{name}'s role": _shown(setting.roles[name]),
                f"{name}'s operator": _shown(policy.operators.get(name)),
                f"{name}'s certificate": digest(member.certificate)[:32],
                f"{name}'s address": "given" if member.address else "not given",
                f"{name}'s `offline`": _shown(member.offline),
            }
        return terms

    def shape(self) -> dict[str, str]:
        """One more term, for the parties of a role whose inputs must all have one shape."""
        world = self.scenario.world
        role = world.roles[self.name]
        domain = self.scenario.protocol.domain(role, world.params)
        if not (isinstance(domain, Numbers) and domain.same_shape and self.name in world.inputs):
            return {}
        return {f"the input of a {role}": describe_shape(np.shape(world.inputs[self.name]))}


def _shown(value: Any) -> str:
    packed = msgspec.msgpack.encode(wire.pack(value, compact=True))
    if (
        len(packed) <= _LONGEST_TERM
        and len(text := repr(msgspec.to_builtins(value))) <= _LONGEST_TERM
    ):
        return text
    count = f"{len(value):,} long, " if isinstance(value, list | dict | str) else ""
    return f"({count}digest {sha256(packed).hexdigest()[:32]})"


def parse_address(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{text}")
        plain = parts.netloc == text and text.isprintable() and not {"@", " "} & set(text)
        if plain and parts.port and parts.hostname and parts.hostname.encode("idna"):
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise BadInput(f'an address is like "host:7000" or "[::1]:7000", not {brief(text)}')


def members_of(file: ScenarioFile) -> dict[str, Member]:
    members: dict[str, Member] = {}
    owners: dict[bytes | tuple[str, int], str] = {}
    with file.located():
        for name, entry in file.parties.items():
            with under("parties", name, "certificate"):
                if entry.certificate is None:
                    raise BadInput(
                        f"{name} has no `certificate`; `whosaw keygen` makes one. "
                        "There is no way to run without"
                    )
                certificate = read_certificate(entry.certificate, file.folder)
            with under("parties", name, "address"):
                address = None if entry.address is None else parse_address(entry.address)
            for kind, value in (("certificate", certificate), ("address", address)):
                if value and (other := owners.setdefault(value, name)) != name:
                    cause = f"{name} and {other} have the same {kind}"
                    raise BadInput(cause, key=("parties", name, kind))
            members[name] = Member(certificate, address, entry.offline)
        _check_links(file, members)
    return members


def _check_links(file: ScenarioFile, members: Members) -> None:
    if convener(members) is None:
        raise BadInput(
            "one party at least needs an `address`, and must not be `offline`", key=("parties",)
        )
    for name, entry in file.parties.items():
        if entry.role in file.protocol.servers and len(peers_of(name, members)) < len(members) - 1:
            cause = f"{name} serves all the others, so it needs an `address`"
            raise BadInput(cause, key=("parties", name))


def refuse_others_data(file: ScenarioFile, name: str) -> None:
    """Whoever wrote such a file has sent private data to a party that must not see it."""
    with file.located():
        if file.deals:
            cause = (
                "[deal] shares one data set out, for experiments; each party brings its own here"
            )
            raise BadInput(cause, key=("deal",))
        if name not in file.parties:
            raise BadInput(unknown("party", name, file.parties), key=("parties",))
        for other, entry in file.parties.items():
            given = entry.holds if isinstance(entry.holds, dict | None) else {"value": entry.holds}
            if other != name and (private := sorted((given or {}).keys() - _HARMLESS)):
                raise BadInput(
                    f"this scenario contains {other}'s values (holds.{private[0]}), which {name} "
                    "must not have. Each party keeps `holds` in its own copy, or uses --holds",
                    key=("parties", other, "holds", private[0]),
                )
