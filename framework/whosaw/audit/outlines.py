"""The small worlds that a protocol proposes for itself, cast with the scenario's parties."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from whosaw.runtime.errors import ProtocolError
from whosaw.runtime.params import parse_params
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import Random
from whosaw.runtime.world import World


def outlines(
    protocol: Protocol, cast: World, seed: int, count: int, constants: Sequence[int] = ()
) -> list[World]:
    """`count` worlds from `@protocol.worlds`, or else the cast itself, with no inputs."""
    if protocol.world_strategy is None:
        return [cast] * count
    import hypothesis

    drawn: list[Any] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=4 * count,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        database=None,
        deadline=None,
        derandomize=False,
    )
    @hypothesis.given(protocol.world_strategy(cast))
    def collect(world: Any) -> None:
        drawn.append(world)

    with _favouring(constants):
        collect()
    # Hypothesis begins with its simplest examples, which alone would exercise little.
    varied = Random(str(seed).encode()).shuffle(drawn[len(drawn) // 4 :])
    return [recast(protocol, varied[index % len(varied)], cast) for index in range(count)]


def _favouring(constants: Sequence[int]) -> AbstractContextManager[object]:
    """Hypothesis likes to draw the literals of every local module that happens to be imported.

    Worlds would then depend on more than the seed, and could hold data from the user's script.
    It has no setting for this, so the protocol's own constants take the place of that pool.
    """
    from unittest.mock import patch

    from hypothesis.internal.conjecture import providers

    pool = SimpleNamespace(set_for_type=lambda kind: constants if kind == "integer" else ())
    return patch.dict(vars(providers), _get_local_constants=lambda: pool, CONSTANTS_CACHE={})


def recast(protocol: Protocol, world: Any, cast: World) -> World:
    """The world's parameters and inputs, given role by role to the parties of `cast`."""
    if not isinstance(world, World):
        raise ProtocolError(f"the `worlds` of {protocol.name} must generate whosaw.World objects")
    params = (
        cast.params if world.params is None else parse_params(protocol.params_type, world.params)
    )
    inputs = {}
    for role in dict.fromkeys(cast.roles.values()):
        models = world.parties(role)
        for index, party in enumerate(cast.parties(role) if models else ()):
            if (value := world.inputs.get(models[index % len(models)])) is not None:
                inputs[party] = protocol.check_input(party, role, value, params)
    return replace(cast, params=params, inputs=inputs)
