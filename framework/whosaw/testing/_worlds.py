"""A Hypothesis strategy of small worlds for any protocol."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from hypothesis import strategies as st

from whosaw.api.scenarios import Source, bare_protocol, scenario_from
from whosaw.audit.outlines import recast
from whosaw.runtime.domain import Grid
from whosaw.runtime.errors import BadInput
from whosaw.runtime.params import dump_params, parse_params
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import derive
from whosaw.runtime.world import World
from whosaw.scenario.scenario import party_names

MORE_PARTIES, MORE_ROWS = 3, 6

# How far past its bounds a cell is drawn, in widths of its range, before it is clamped. Whole
# worlds then sit on the bounds, where sums overflow, and still shrink one unit at a time.
_OVERSHOOTS = (0, 0, 1, 1 << 32)


@dataclass(frozen=True)
class Subject:
    """A protocol under test, and what the caller has fixed about its worlds."""

    protocol: Protocol
    roles: Mapping[str, str] | None
    params: Any
    scenario: World | None = None

    @classmethod
    def of(cls, source: Source, roles: Mapping[str, str] | None, params: Any) -> "Subject":
        if protocol := bare_protocol(source):
            subject = cls(protocol, roles, params)
        else:
            scenario = scenario_from(source, None, {})
            subject = cls(scenario.protocol, roles or scenario.world.roles, params, scenario.world)
        if subject.roles is not None:
            subject.protocol.check_roles(subject.roles)
        subject.starting_params()
        return subject

    def starting_params(self) -> Any:
        """The parameters that `@protocol.worlds` is shown, or None if it must supply some."""
        try:
            return self.overriding(self.scenario and self.scenario.params)
        except BadInput as error:
            if not error.cause.startswith("missing parameter"):
                raise
            if self.protocol.world_strategy is None:
                advice = "give params=, or declare @protocol.worlds"
                raise BadInput(f"{self.protocol.name}: {error.cause}; {advice}") from None
            return None

    def overriding(self, params: Any) -> Any:
        """These parameters, except for those that the caller gave."""
        given = self.params
        if given is None or isinstance(given, Mapping):
            given = {**(dump_params(params) or {}), **given} if given else params
        return parse_params(self.protocol.params_type, given)


def worlds(
    source: Source,
    *,
    roles: Mapping[str, str] | None = None,
    params: Any = None,
    more_parties: int = MORE_PARTIES,
    more_rows: int = MORE_ROWS,
) -> st.SearchStrategy[World]:
    """Small checked worlds, from `@protocol.worlds` and the domains of the roles.

    Unless `roles` or a scenario fixes the parties, a `many` role gets up to `more_parties` above
    its fewest. An input of open length gets up to `more_rows` above its fewest rows.
    """
    if min(more_parties, more_rows) < 0:
        raise BadInput("more_parties and more_rows cannot be negative")
    return worlds_of(Subject.of(source, roles, params), more_parties, more_rows)


def worlds_of(
    subject: Subject, more_parties: int = MORE_PARTIES, more_rows: int = MORE_ROWS
) -> st.SearchStrategy[World]:
    protocol, starting_params = subject.protocol, subject.starting_params()
    examples = subject.scenario or World(roles={})
    like = {examples.roles[party]: value for party, value in examples.inputs.items()}

    @st.composite
    def world(draw: st.DrawFn) -> World:
        roles = subject.roles or _draw_roles(draw, protocol, more_parties)
        outline = _draw_outline(draw, subject, World(roles=roles, params=starting_params))
        overshoot = draw(st.sampled_from(_OVERSHOOTS))
        # Many protocols need inputs of one length, which chance alone would seldom give.
        common_rows, ragged = draw(st.integers(0, more_rows)), draw(st.booleans())
        inputs = {}
        for party, role in outline.roles.items():
            if party in outline.inputs:
                inputs[party] = outline.inputs[party]
            elif (domain := protocol.domain(role, outline.params)) is not None:
                peers = (v for name, v in outline.inputs.items() if outline.roles[name] == role)
                grid = domain.grid(next(peers, like.get(role)))
                row = st.tuples(*(_cells(*column, overshoot) for column in grid.columns))
                rows = _rows(grid, row, 0 if ragged else common_rows, more_rows, ragged)
                inputs[party] = domain.check(grid.build([list(cells) for cells in draw(rows)]))
        tossed = with_missing_coins(replace(outline, inputs=inputs), draw(st.integers(0, 2**32)))
        return protocol.check_world(tossed)

    return world()


def with_missing_coins(world: World, seed: int) -> World:
    tossed = {name: derive(str(seed).encode(), name) for name in world.roles}
    return replace(world, coin_seeds={**tossed, **world.coin_seeds})


def _draw_roles(draw: st.DrawFn, protocol: Protocol, more: int) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role in protocol.roles.values():
        fewest = max(role.fewest, min(2, role.most)) if len(protocol.roles) == 1 else role.fewest
        count = draw(st.integers(fewest, min(role.most, fewest + more)))
        roles |= dict.fromkeys(party_names(role.name, count), role.name)
    return roles


def _draw_outline(draw: st.DrawFn, subject: Subject, cast: World) -> World:
    """A world as the protocol proposes it, which may lack inputs."""
    protocol = subject.protocol
    if protocol.world_strategy is None:
        return cast
    proposed = draw(protocol.world_strategy(cast))
    if subject.roles is None and isinstance(proposed, World):
        with suppress(BadInput):  # its parameters may name its parties, so keep them if they do
            protocol.check_roles(proposed.roles)
            cast = replace(cast, roles=proposed.roles)
    outline = recast(protocol, proposed, cast)
    if subject.params is None:
        return replace(outline, params=subject.overriding(outline.params))
    try:
        outline = replace(outline, params=subject.overriding(outline.params))
        return recast(protocol, outline, outline)
    except BadInput:  # the proposal does not fit the caller's parameters
        return replace(cast, params=subject.overriding(cast.params))


def _rows(
    grid: Grid, row: st.SearchStrategy[Any], extra: int, more: int, ragged: bool
) -> st.SearchStrategy[list[Any]]:
    fewest = min(grid.fewest + extra, grid.most)
    most = min(grid.fewest + more, grid.most) if ragged else fewest
    return st.lists(row, min_size=fewest, max_size=most)


def _cells(low: int, high: int, overshoot: int) -> st.SearchStrategy[int]:
    reach = overshoot * (high - low)
    wider = st.integers(low - reach * (low < 0), high + reach * (high > 0))
    return wider.map(lambda value: min(max(value, low), high))
