"""One run on a simulated network, with no files and no waiting."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import trio.testing

from whosaw.api.scenarios import ScenarioOptions, Source, scenario_from
from whosaw.runtime.actor import Seeds
from whosaw.runtime.errors import WhosawError
from whosaw.runtime.journal import Journal
from whosaw.runtime.loops import blocking
from whosaw.runtime.mailbox import Frame
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.randomness import Random, derive
from whosaw.runtime.simulation import Simulation
from whosaw.runtime.standins import StandIns
from whosaw.runtime.steps import step_name
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Inputs, Scenario
from whosaw.testing._faults import Fault, Plan
from whosaw.testing._network import Links, SimulatedNetwork
from whosaw.testing._worlds import Subject, with_missing_coins

Real = bool | Collection[str]
"""Which primitives run for real and not as stand-ins: all, none, or those named."""


class Read(NamedTuple):
    """A message as its receiver read it."""

    sender: str
    message: str
    step: str
    line: str
    size: int


@dataclass(frozen=True, kw_only=True)
class Simulated:
    outputs: dict[str, Any]
    seconds: float
    """Time spent on the simulated network. Computing takes none."""
    rounds: int
    messages: int
    bytes: int
    reads: dict[str, list[Read]] = field(repr=False)
    """What each party read, in order."""
    world: World = field(repr=False)


def simulate(
    source: Source,
    inputs: Inputs | World = None,
    *,
    roles: Mapping[str, str] | None = None,
    params: Any = None,
    faults: Sequence[Fault] = (),
    latency: float = 0,
    bandwidth: float | None = None,
    seed: int = 0,
    real: Real = True,
) -> Simulated:
    """Run as `whosaw.run` does, over links of `latency` seconds and `bandwidth` bits a second.

    A run that the faults bring down raises what a real one would. A fault that never strikes
    raises AssertionError, since the test would otherwise pass without having tested anything.
    """
    links, scenario = Links(latency, bandwidth), given_scenario(source, inputs, roles, params)
    world = with_missing_coins(scenario.world, seed)
    return run_once(scenario.protocol, world, seed, real, links, faults)


def given_scenario(
    source: Source, inputs: Inputs | World, roles: Mapping[str, str] | None, params: Any
) -> Scenario:
    options: ScenarioOptions = {}
    if roles is not None:
        options["roles"] = roles
    if params is not None:
        options["params"] = params
    if isinstance(inputs, World) and not isinstance(source, Protocol):
        source = Subject.of(source, None, None).protocol  # a world drawn for this very scenario
    return scenario_from(source, inputs, options)


def run_once(
    protocol: Protocol,
    world: World,
    seed: int,
    real: Real,
    links: Links,
    faults: Sequence[Fault] = (),
) -> Simulated:
    master, plan = derive(b"simulated", str(seed)), Plan(faults, world.roles)
    logs = {name: _Log(name, plan) for name in world.roles}
    names = [real] if isinstance(real, str) else real or ()
    simulation = Simulation(
        protocol,
        world,
        {name: Seeds.of(derive(master, f"party {name}")) for name in world.roles},
        network=SimulatedNetwork(world.roles, master, links, plan),
        stand_ins=None if names is True else StandIns(Random(master), real=names),
        journals=logs,
    )
    clock = trio.testing.MockClock(autojump_threshold=0)
    try:
        outputs = blocking(simulation.outputs, clock=clock)
    except WhosawError:
        _insist_on_faults(plan, logs)
        raise
    _insist_on_faults(plan, logs)
    actors = simulation.actors.values()
    return Simulated(
        outputs=outputs,
        seconds=clock.current_time(),
        rounds=max(actor.rounds for actor in actors),
        messages=sum(actor.messages_sent for actor in actors),
        bytes=sum(actor.bytes_sent for actor in actors),
        reads={name: log.reads for name, log in logs.items()},
        world=world,
    )


def _insist_on_faults(plan: Plan, logs: Mapping[str, "_Log"]) -> None:
    if unfired := plan.unfired():
        steps = sorted({step_name(step) for log in logs.values() for step in log.steps})
        kinds = sorted({read.message for log in logs.values() for read in log.reads})
        raise AssertionError(
            f"{unfired[0]!r} never struck. The run had the steps {steps[:20]} "
            f"and the messages {kinds[:20]}."
        )


class _Log(Journal):
    def __init__(self, party: str, plan: Plan) -> None:
        self._party, self._plan = party, plan
        self.reads: list[Read] = []
        self.steps: list[str] = []

    def entered(self, step: str) -> None:
        self.steps.append(step)
        self._plan.on_step(self._party, step)

    def sent(self, peer: str, frame: Frame) -> None:
        self._plan.on_traffic(self._party, frame.step)

    def received(self, peer: str, frame: Frame, line: str) -> None:
        self.reads.append(Read(peer, frame.kind, frame.step, line, len(frame.payload)))
        self._plan.on_traffic(self._party, frame.step)
