"""Turns the arguments of `whosaw.run` and `whosaw.audit` into a scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.loading import installed_names, load_protocol, names_a_file
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Inputs, Scenario, cast, check_accepted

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
    elif isinstance(source, str) and inputs is not None and not source.endswith(".toml"):
        raise BadInput(unknown("protocol", source, installed_names()))
    elif inputs is not None or options.keys() & {"roles", "params"}:
        raise BadInput("a scenario has its own inputs, roles and parameters")
    elif isinstance(source, Scenario):
        scenario = source
    else:
        from whosaw.scenario.file import load_scenario

        scenario = load_scenario(Path(source))
    changes = {key: value for key, value in options.items() if key in ("coalitions", "accept")}
    if isinstance(changes.get("accept"), str):
        raise BadInput("`accept` is a list of names of disclosures")
    policy = msgspec.structs.replace(scenario.policy, **changes)
    if "accept" in changes:
        check_accepted(scenario.protocol, policy)
    return replace(scenario, policy=policy)


def _from_values(protocol: Protocol, inputs: Inputs | World, options: ScenarioOptions) -> Scenario:
    if not isinstance(inputs, World):
        inputs = cast(protocol, inputs, options.get("roles"), options.get("params"))
    return Scenario(protocol=protocol, world=protocol.check_world(inputs))
