"""Turns the arguments of `whosaw.run` and `whosaw.audit` into a scenario."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.loading import installed_names, load_protocol, names_a_file
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.setting import Policy
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Inputs, Scenario, cast, check_accepted

Source = Scenario | Protocol | Path | str


class ScenarioOptions(TypedDict, total=False):
    roles: Mapping[str, str]
    params: Any
    coalitions: Sequence[Sequence[str]]
    accept: Sequence[str]


def check_options(options: Mapping[str, object], kind: Any) -> None:
    """`kind` is the TypedDict of a function's keyword arguments."""
    for name in options.keys() - kind.__optional_keys__:
        raise BadInput(unknown("option", name, kind.__optional_keys__))


def bare_protocol(source: object) -> Protocol | None:
    """The protocol that a source is or names, unless the source is a scenario or a run."""
    if isinstance(source, str) and (source in installed_names() or names_a_file(source)):
        return load_protocol(source)
    return source if isinstance(source, Protocol) else None


def scenario_from(
    source: Source,
    inputs: Inputs | World,
    options: ScenarioOptions,
    before_inputs: Callable[[Protocol], object] = lambda protocol: None,
) -> Scenario:
    """`before_inputs` is given the protocol, unless the source has its inputs read already."""
    if protocol := bare_protocol(source):
        before_inputs(protocol)
        scenario = _from_values(protocol, inputs, options)
        scenario = replace(scenario, reference=source if isinstance(source, str) else None)
    elif isinstance(source, str) and inputs is not None and not source.endswith(".toml"):
        raise BadInput(unknown("protocol", source, installed_names()))
    elif inputs is not None or options.keys() & {"roles", "params"}:
        raise BadInput("a scenario has its own inputs, roles and parameters")
    elif isinstance(source, Scenario):
        scenario = source
    else:
        from whosaw.scenario.file import ScenarioFile

        before_inputs((file := ScenarioFile(Path(str(source)))).protocol)
        scenario = file.load()
    return replace(scenario, policy=policy_with(options, scenario.policy, scenario.protocol))


def policy_with(options: ScenarioOptions, policy: Policy, protocol: Protocol) -> Policy:
    """The policy, with the coalitions and the accepted disclosures that the caller gave."""
    changes = {key: value for key, value in options.items() if key in ("coalitions", "accept")}
    if isinstance(changes.get("accept"), str):
        raise BadInput("`accept` is a list of names of disclosures")
    policy = msgspec.structs.replace(policy, **changes)
    if "accept" in changes:
        check_accepted(protocol, policy)
    return policy


def _from_values(protocol: Protocol, inputs: Inputs | World, options: ScenarioOptions) -> Scenario:
    if not isinstance(inputs, World):
        inputs = cast(protocol, inputs, options.get("roles"), options.get("params"))
    return Scenario(protocol=protocol, world=protocol.check_world(inputs))
