"""Whose views an audit examines."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.setting import Policy
from whosaw.runtime.world import DEALER, NETWORK, WIRETAP, parties_in

MAX_PARTIES_FOR_EVERY_COALITION = 10


@dataclass(frozen=True)
class Observer:
    parties: tuple[str, ...]
    """Parties in the scenario's order, or the network or the wiretap alone."""
    assumed_apart: bool = False
    """A dealer with a party: shown, but choosing a dealer already assumes they do not collude."""

    @property
    def name(self) -> str:
        return " + ".join(self.parties)

    @property
    def is_outsider(self) -> bool:
        return self.parties[0] in (NETWORK, WIRETAP)


def choose_observers(
    roles: Mapping[str, str],
    policy: Policy,
    *,
    only: Sequence[Sequence[str] | str] | None = None,
    about: str | None = None,
    every_coalition: bool = False,
    wiretap: bool = False,
) -> list[Observer]:
    """Each party, the scenario's coalitions and the network, unless `only` lists the observers."""

    def group(names: Collection[str] | str) -> tuple[str, ...]:
        members = {names} if isinstance(names, str) else set(names)
        if members in ({NETWORK}, {WIRETAP}):
            return tuple(members)
        for name in members - roles.keys():
            raise BadInput(unknown("party", name, roles))
        firms = {policy.operators[name] for name in members if name in policy.operators}
        return tuple(n for n in roles if n in members or policy.operators.get(n) in firms)

    subject = group(about) if about is not None else ()
    if about is not None and about not in roles:
        raise BadInput(unknown("party", about, roles))
    others = [name for name in roles if name not in subject]
    wanted: list[Collection[str] | str] = list(only or ())
    if only is None:
        wanted = [*others, *policy.coalitions]
        wanted += [others] if about is not None and others else []
        wanted += _coalitions(others) if every_coalition else []
        wanted += [NETWORK, WIRETAP] if wiretap else [NETWORK]
    observers = {group(names): False for names in wanted}
    for dealer in parties_in(roles, DEALER) if only is None else ():
        for name in others:
            observers.setdefault(group([dealer, name]), True)
    return [Observer(g, apart) for g, apart in observers.items() if not set(g) & set(subject)]


def _coalitions(names: Sequence[str]) -> Iterable[Sequence[str]]:
    if len(names) > MAX_PARTIES_FOR_EVERY_COALITION:
        raise BadInput(
            f"every coalition of {len(names)} parties is too many to audit (the limit is "
            f"{MAX_PARTIES_FOR_EVERY_COALITION} parties); list some under [privacy] coalitions"
        )
    return [group for size in range(2, len(names) + 1) for group in combinations(names, size)]
