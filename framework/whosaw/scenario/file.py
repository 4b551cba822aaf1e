"""Scenario files: the public part first, then the inputs of all parties or of one."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import BadInput, WhosawError
from whosaw.runtime.lines import failing_line
from whosaw.runtime.loading import load_protocol
from whosaw.runtime.params import parse_params
from whosaw.runtime.setting import Policy
from whosaw.runtime.world import World
from whosaw.scenario.dealing import Dealer, Dealt
from whosaw.scenario.document import Document, overlay
from whosaw.scenario.domains.tabular import Tabular
from whosaw.scenario.lists import expand_lists
from whosaw.scenario.scenario import Scenario, check_accepted
from whosaw.scenario.settings import parse_settings, under


class _Top(msgspec.Struct, frozen=True, kw_only=True):
    protocol: str
    digests_only: bool = False
    patience: float | None = None
    params: dict[str, Any] = {}
    parties: dict[str, Any] = {}
    privacy: dict[str, Any] = {}
    deal: dict[str, Any] | None = None


class PartyEntry(msgspec.Struct, frozen=True, kw_only=True):
    role: str
    operator: str | None = None
    holds: Any = None
    address: str | None = None
    certificate: str | None = None
    offline: bool = False


class _Privacy(msgspec.Struct, frozen=True, kw_only=True):
    coalitions: list[list[str]] = []
    accept: list[str] = []


class _Holds(msgspec.Struct, frozen=True, kw_only=True):
    value: Any = None
    file: str | None = None


def load_scenario(path: Path | str) -> Scenario:
    """Read and check a scenario with all its inputs, or raise BadInput with file and line."""
    return ScenarioFile(Path(path)).load()


class ScenarioFile:
    """A scenario whose protocol and parties are known, and of whose data nothing is read yet."""

    def __init__(self, path: Path, changes: Mapping[str, Any] | None = None) -> None:
        """`changes` are laid over the file's settings."""
        self._document = Document(path)
        self.path, self.folder = path, path.parent
        self.located = self._document.located
        with self.located():
            self._top = parse_settings(_Top, overlay(self._document.data, changes or {}))
            self.deals = self._top.deal is not None
            self.reference, self.patience = self._top.protocol, self._top.patience
            self.parties: dict[str, PartyEntry] = {}
            for name, entry in self._top.parties.items():
                with under("parties", name):
                    self.parties[name] = parse_settings(PartyEntry, entry)
            with under("privacy"):
                privacy = parse_settings(_Privacy, self._top.privacy)
            operators = {name: p.operator for name, p in self.parties.items() if p.operator}
            self.policy = Policy(**msgspec.structs.asdict(privacy), operators=operators)
            self.protocol = load_protocol(self._top.protocol, self.folder)
            check_accepted(self.protocol, self.policy)

    def load(
        self,
        *,
        only: Collection[str] | None = None,
        files: Mapping[str, Path] | None = None,
        deal: Mapping[str, Any] | None = None,
    ) -> Scenario:
        """Read the inputs of every party, or of those in `only`.

        `files` stand for parties' `holds.file`; `deal` is laid over that table.
        """
        with self.located():
            dealer = None
            if self.deals or deal:
                with under("deal"):
                    dealer = Dealer(overlay(self._top.deal or {}, deal or {}), self.folder)
            roles = dealer.new_parties() if dealer else {}
            roles |= {name: party.role for name, party in self.parties.items()}
            self.protocol.check_roles(roles)
            self.policy.check(roles)
            kind = self.protocol.params_type
            given = expand_lists(kind, self._top.params, self.folder)
            dealt = self._deal(dealer, roles, given) if dealer else Dealt()
            with _users_code("params"):
                parsed = parse_params(kind, given | dealt.params)
            inputs = {}
            for name in roles if only is None else only:
                value = dealt.inputs.get(name)
                if value is None and name in self.parties:
                    value = self._input(name, parsed, (files or {}).get(name))
                with _users_code("parties", name, "holds"):
                    inputs[name] = self.protocol.check_input(name, roles[name], value, parsed)
            held = {name: value for name, value in inputs.items() if value is not None}
            return Scenario(
                protocol=self.protocol,
                world=World(roles=roles, inputs=held, params=parsed),
                policy=self.policy,
                file=self._document.file,
                reference=self._top.protocol,
                digests_only=self._top.digests_only,
                answers=dealt.answers,
            )

    def _domain(self, role: str, params: Any) -> Domain | None:
        with _users_code("params"):
            return self.protocol.domain(role, params)

    def _input(self, name: str, params: Any, file: Path | None) -> Any:
        party = self.parties[name]
        domain = self._domain(party.role, params)
        if domain is None or (party.holds is None and file is None):
            return party.holds  # which `check_input` refuses, unless the role holds nothing
        with under("parties", name, "holds"), _users_code():
            if not isinstance(options := {} if party.holds is None else party.holds, dict):
                raise BadInput("write holds.value = ... or holds.file = ...")
            own = {key: options[key] for key in options.keys() & {"value", "file"}}
            holds = parse_settings(_Holds, own if own or file else options)
            options = {key: value for key, value in options.items() if key not in own}
            if file is None and len(own) != 1:
                raise BadInput("give one of holds.value and holds.file")
            if file or holds.file is not None:
                return domain.read(file or self.folder / str(holds.file), options)
            if options and isinstance(domain, Tabular):
                return domain.check_with(holds.value, options)
            parse_settings(_Holds, options)
            return holds.value

    def _deal(self, dealer: Dealer, roles: Mapping[str, str], given: dict[str, Any]) -> Dealt:
        awaited = dealer.test.param if dealer.test else None
        if awaited in given:
            cause = f"{awaited} is dealt by [deal.test], so it cannot be given here too"
            raise BadInput(cause, key=("params", str(awaited)))
        params = _provisional(self.protocol.params_type, given, awaited)
        wanting = {
            name: domain
            for name, role in roles.items()
            if (name not in self.parties or self.parties[name].holds is None)
            and (domain := self._domain(role, params)) is not None
        }
        with under("deal"):
            return dealer.hands(wanting)


def _provisional(kind: type, given: Mapping[str, Any], awaited: str | None) -> Any:
    """Parameters that serve to read the data from which one of them is still to come.

    Their own rules may refuse that one while it is empty, and are applied once it is there.
    """
    try:
        return parse_params(kind, {**given, **({awaited: []} if awaited else {})})
    except BadInput:
        if not awaited:
            raise
    unruled = type(kind)(kind.__name__, (kind,), {"__post_init__": lambda _: None})
    return parse_params(unruled, {**given, awaited: []})


@contextmanager
def _users_code(*key: str) -> Iterator[None]:
    """A protocol's own domain or parameter type may refuse with any exception."""
    try:
        yield
    except BadInput as error:
        error.key = error.key or key
        raise
    except WhosawError:
        raise
    except Exception as error:
        place = f" at {line}" if (line := failing_line(error)) else ""
        raise BadInput(f"{type(error).__name__}{place}: {error}", key=key) from error
