"""A protocol: its roles, its specification, and what it is known to disclose."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from whosaw.runtime.cost import Cost
from whosaw.runtime.disclosures import Audience, Disclosure, Nth, Together
from whosaw.runtime.domain import Domain
from whosaw.runtime.errors import BadInput, ProtocolError, unknown
from whosaw.runtime.params import Params, parse_params
from whosaw.runtime.party import Party
from whosaw.runtime.world import DEALER, NETWORK, WIRETAP, World, parties_in

F = TypeVar("F", bound=Callable[..., Any])
Behaviour = TypeVar("Behaviour", bound=Callable[..., Awaitable[Any]])

MAX_PARTIES = 1000
_PARTY_NAME = re.compile(r"\w([\w .'&-]{0,58}[\w.])?")  # it has to be safe as a file's name


@dataclass(frozen=True)
class Role:
    name: str
    behaviour: Callable[..., Awaitable[Any]]
    holds: Domain | Callable[[Any], Domain] | None
    fewest: int
    most: int

    def domain(self, params: Any) -> Domain | None:
        return (
            self.holds
            if self.holds is None or isinstance(self.holds, Domain)
            else self.holds(params)
        )

    async def play(self, me: Party, value: Any) -> Any:
        return await (self.behaviour(me) if self.holds is None else self.behaviour(me, value))


class Protocol:
    """Collects a protocol's parts through decorators."""

    def __init__(self, name: str, *, params: type = Params, summary: str = "") -> None:
        self.name, self.params_type, self.summary = name, params, summary
        self.roles: dict[str, Role] = {}
        self.servers = frozenset({DEALER})
        """The roles that serve requests."""
        self.disclosures: list[Disclosure] = []
        self.attacks: list[Callable[..., Any]] = []
        self.specification: Callable[[World], Mapping[str, Any]] | None = None
        self.world_strategy: Callable[[World], Any] | None = None
        self.lay_out: Callable[[Any, World], Sequence[Any]] | None = None
        self.drafter: Callable[[Any], Any] | None = None
        self.measures: dict[str, Callable[[World], float]] = {}
        self.estimate: Callable[[World, str], Cost] | None = None

    def __repr__(self) -> str:
        return f"Protocol({self.name!r})"

    def role(
        self,
        name: str,
        *,
        holds: Domain | Callable[[Any], Domain] | None = None,
        many: bool | int = False,
        count: int | None = None,
        serves: bool = False,
    ) -> Callable[[Behaviour], Behaviour]:
        """Declare a role, played by one party, by exactly `count`, or by at least `many`.

        A role that `serves` loops over `me.requests`, and is told when the others have finished.
        """
        if many and count:
            raise ProtocolError(f"role {name!r}: give `many` or `count`, not both")

        def register(behaviour: Behaviour) -> Behaviour:
            is_async: bool = inspect.iscoroutinefunction(behaviour)
            if not is_async:
                raise ProtocolError(f"role {name!r} must be an `async def` function")
            fewest = count or int(many) or 1
            most = MAX_PARTIES if many else fewest
            self.roles[name] = Role(name, behaviour, holds, fewest, most)
            self.servers = self.servers | {name} if serves else self.servers - {name}
            return behaviour

        return register

    def ideal(self, function: F) -> F:
        """Declare, as a function of the world, what each party is meant to learn."""
        self.specification = function
        return function

    def worlds(self, function: F) -> F:
        """Declare a Hypothesis strategy of small worlds.

        The function may take one argument: a world with the parties and parameters under test
        and no inputs. Inputs that its worlds leave out are generated from the roles' domains.
        """
        takes_one = _required_arguments(function) == 1
        self.world_strategy = function if takes_one else lambda _: function()
        return function

    def discloses(
        self,
        name: str,
        *,
        to: Audience | Sequence[Audience],
        when: Callable[[Any], bool] = lambda params: True,
    ) -> Callable[[F], F]:
        """Declare something more that is learned, as a function of the world.

        If it differs by party, the function takes the learner's name as a second argument.
        """
        audiences = (to,) if isinstance(to, str | Nth | Together) else tuple(to)

        def register(function: F) -> F:
            per_party = _required_arguments(function) == 2
            self.disclosures.append(Disclosure(name, audiences, when, function, per_party))
            return function

        return register

    def attack(self, function: F) -> F:
        """Ship a function from one observer's `View` to guesses, for the audit to score."""
        self.attacks.append(function)
        return function

    def listings(self, function: F) -> F:
        """Declare how an output prints and saves: `function(output, world)` gives `Listing`s.

        The output comes as plain data, so this also serves one that was read from a file.
        """
        self.lay_out = function
        return function

    def drafts(self, function: F) -> F:
        """Declare what `whosaw draft` proposes: a function from a `Sample` to a `Draft`."""
        self.drafter = function
        return function

    def measure(self, function: F) -> F:
        """Offer sweeps a figure of the world, as a measure that has the function's name."""
        self.measures[function.__name__] = function
        return function

    def costs(self, function: F) -> F:
        """Declare what a party's share of a job takes: `function(world, party)` gives a `Cost`.

        A party that runs alone has only its own input in the world.
        """
        self.estimate = function
        return function

    def expected(self, world: World) -> dict[str, Any]:
        """Every party's output under `ideal`."""
        if self.specification is None:
            raise BadInput(f"{self.name} has no `ideal`, so nothing says what a party may learn")
        learned = self.specification(replace(world))  # a copy, whose coins start afresh
        rule = f"the `ideal` of {self.name} must return outputs by party name"
        if not isinstance(learned, Mapping):
            raise ProtocolError(rule)
        for name in learned.keys() - world.roles.keys():
            raise ProtocolError(f"{rule}: {unknown('party', str(name), world.roles)}")
        return {name: learned.get(name) for name in world.roles}

    def domain(self, role: str, params: Any) -> Domain | None:
        return self.roles[role].domain(params) if role in self.roles else None

    def check_roles(self, roles: Mapping[str, str]) -> None:
        """Refuse a cast of parties that this protocol cannot run with."""
        taken = {NETWORK, WIRETAP}
        for party, role in roles.items():
            check_party_name(party)
            if party.casefold() in taken:
                raise BadInput(f"the name {party!r} is taken", key=("parties", party))
            taken.add(party.casefold())
            if role not in self.roles and role != DEALER:
                raise BadInput(unknown("role", role, self.roles), key=("parties", party, "role"))
        limits = {DEALER: (0, 1)} | {r.name: (r.fewest, r.most) for r in self.roles.values()}
        for role, (fewest, most) in limits.items():
            if not fewest <= (found := len(parties_in(roles, role))) <= most:
                need = f"at least {fewest}" if found < fewest else f"at most {most}"
                cause = f"{self.name} takes {need} of role {role!r}, not {found}"
                raise BadInput(cause, key=("parties",))

    def check_input(self, party: str, role: str, value: Any, params: Any) -> Any:
        domain, key = self.domain(role, params), ("parties", party, "holds")
        if domain is None and value is not None:
            raise BadInput(f"{party} is given an input, but role {role!r} holds nothing", key=key)
        if domain is not None and value is None:
            raise BadInput(f"{party} has no input, which role {role!r} needs", key=key)
        try:
            return None if domain is None else domain.check(value)
        except BadInput as error:
            raise BadInput(f"{party}'s input: {error}", key=key) from None

    def check_world(self, world: World) -> World:
        """The world with its parameters and inputs in the forms that the roles receive."""
        self.check_roles(world.roles)
        for party in world.inputs.keys() - world.roles.keys():
            raise BadInput(unknown("party", party, world.roles))
        params = parse_params(self.params_type, world.params)
        checked = {
            party: self.check_input(party, role, world.inputs.get(party), params)
            for party, role in world.roles.items()
        }
        inputs = {party: value for party, value in checked.items() if value is not None}
        return replace(world, params=params, inputs=inputs)

    async def call(
        self,
        me: Party,
        role: str,
        value: Any = None,
        *,
        parties: Mapping[str, str] | Sequence[str] | None = None,
        params: Any = None,
    ) -> Any:
        """Play `role` in this whole protocol, as one step of the caller's.

        `parties` gives each participant's role here, or just their names if all play `role`.
        By default parties keep their roles; if this protocol has other roles than the caller's,
        it runs among the parties that share the caller's role.
        """
        if parties is None:
            kept = {name: played for name, played in me.roles.items() if played in self.roles}
            parties = kept if kept.get(me.name) == role else me.parties(me.role)
        roles = dict(parties) if isinstance(parties, Mapping) else dict.fromkeys(parties, role)
        if DEALER not in self.roles:
            roles |= dict.fromkeys(me.parties(DEALER), DEALER)
        try:
            self.check_roles(roles)
            if roles.get(me.name) != role:
                raise BadInput(f"{me.name} is not among its parties as {role!r}")
            parsed = parse_params(self.params_type, params)
            checked = self.check_input(me.name, role, value, parsed)
        except BadInput as error:
            raise ProtocolError(f"calling {self.name}: {error}") from None
        with me.step(self.name):
            inner = me.entering(self, World(roles=roles, params=parsed), checked)
            return await self.roles[role].play(inner, checked)


def check_party_name(party: str) -> None:
    if not (isinstance(party, str) and _PARTY_NAME.fullmatch(party)):
        cause = "use up to 60 letters, digits, spaces and . ' & - _"
        raise BadInput(f"{party!r} cannot name a party: {cause}", key=("parties", party))


def _required_arguments(function: Callable[..., Any]) -> int:
    return sum(p.default is p.empty for p in inspect.signature(function).parameters.values())
