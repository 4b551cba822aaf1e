"""Turns the arguments of `whosaw.run` and `whosaw.audit` into a scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from whosaw.runtime.errors import BadInput
from whosaw.runtime.loading import installed_names, load_protocol, names_a_file
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Inputs, Scenario, cast

Source = Scenario | Protocol | Path | str


class ScenarioOptions(TypedDict, total=False):
    roles: Mapping[str, str]
    params: Any
    coalitions: Sequence[Sequence[str]]
    accept: Sequence[str]


def scenario_from(source: Source, inputs: Inputs | World, options: ScenarioOptions) -> Scenario:
    if isinstance(source, str) and (source in installed_names() or names_a_file(source)):
        scenario = _from_values(load_protocol(source), inputs, options)
        scenario = replace(scenario, reference=source)
    elif isinstance(source, Protocol):
        scenario = _from_values(source, inputs, options)
    elif inputs is not None or options.keys() & {"roles", "params"}:
        raise BadInput(f"{source} is no installed protocol, and a scenario has its own inputs")
    elif isinstance(source, Scenario):
        scenario = source
    else:
        from whosaw.scenario.file import load_scenario

        scenario = load_scenario(Path(source))
    changes = {key: value for key, value in options.items() if key in ("coalitions", "accept")}
    return replace(scenario, policy=msgspec.structs.replace(scenario.policy, **changes))


def _from_values(protocol: Protocol, inputs: Inputs | World, options: ScenarioOptions) -> Scenario:
    if not isinstance(inputs, World):
        inputs = cast(protocol, inputs, options.get("roles"), options.get("params"))
    return Scenario(protocol=protocol, world=protocol.check_world(inputs))
