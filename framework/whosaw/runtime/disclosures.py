"""Declarations of what a protocol reveals beyond its outputs, and to whom."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from whosaw.runtime.world import NETWORK, WIRETAP, World


@dataclass(frozen=True)
class Nth:
    """One party of a role, counting from 0 in the scenario's order: `Nth("cloud", 0)`."""

    role: str
    index: int


@dataclass(frozen=True, init=False)
class Together:
    """A coalition, and none of its members alone: `Together("master", "querier")`.

    A role that is named twice needs two of its parties.
    """

    members: tuple[str | Nth, ...]

    def __init__(self, *members: str | Nth | Sequence[str | Nth]) -> None:
        flat = [m for part in members for m in ([part] if isinstance(part, str | Nth) else part)]
        object.__setattr__(self, "members", tuple(flat))


Audience = str | Nth | Together


@dataclass(frozen=True)
class Disclosure:
    name: str
    to: tuple[Audience, ...]
    when: Callable[[Any], bool]
    function: Callable[..., Any]
    per_party: bool
    """Whether `function` takes the learning party's name after the world."""

    def learners(self, world: World, observer: Collection[str]) -> list[str]:
        """The members of `observer` through whom it learns this."""
        if not self.when(world.params):
            return []
        return sorted({name for audience in self.to for name in _reach(audience, world, observer)})

    def value(self, world: World, learners: Sequence[str]) -> Any:
        if self.per_party:
            return [self.function(replace(world), name) for name in learners]
        return self.function(replace(world))


def _reach(audience: Audience, world: World, observer: Collection[str]) -> set[str]:
    if isinstance(audience, Together):
        members = audience.members
        found = [_reach(member, world, observer) for member in members]
        complete = all(len(f) >= members.count(m) for m, f in zip(members, found, strict=True))
        return set().union(*found) if complete else set()
    if isinstance(audience, Nth):
        names = world.parties(audience.role)[audience.index :][:1]
    elif audience == NETWORK:
        names = [NETWORK, WIRETAP]
    else:
        names = world.parties(audience)
    return {name for name in names if name in observer}
