"""The three things to assert of every protocol."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import zip_longest
from typing import Any, TypedDict, Unpack

import whosaw
from whosaw.api.scenarios import Source, check_options
from whosaw.runtime.errors import BadInput, ProtocolError, WhosawError
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.steps import in_step
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Inputs
from whosaw.testing._network import Links
from whosaw.testing._search import (
    Broken,
    Impossible,
    apart,
    describe_world,
    difference,
    smallest_failure,
    with_fewer_parties,
)
from whosaw.testing._simulate import Real, Simulated, given_scenario, run_once
from whosaw.testing._worlds import Subject, with_missing_coins, worlds_of

_SCHEDULES, _SCHEDULES_OF_ONE_WORLD = 4, 20


class _EveryName(frozenset[str]):
    def __contains__(self, name: object) -> bool:
        return True


class Options(TypedDict, total=False):
    roles: Mapping[str, str]
    params: Any
    examples: int
    """How many worlds to generate, or how many seeds to try a given world with."""
    seed: int
    real: Real
    tolerance: float
    """How far floats may differ, absolutely or relatively. By default not at all."""


def assert_matches_ideal(
    source: Source, inputs: Inputs | World = None, **options: Unpack[Options]
) -> None:
    """Every party's output is what `ideal` gives: on generated worlds, or on the one given."""
    __tracebackhide__ = True
    _assert(_matches_ideal, "does not match its ideal", source, inputs, options)


def assert_order_independent(
    source: Source, inputs: Inputs | World = None, **options: Unpack[Options]
) -> None:
    """No delay, order of delivery or choice of `receive_any` changes any party's output."""
    __tracebackhide__ = True
    check = partial(_order_independent, _SCHEDULES if inputs is None else _SCHEDULES_OF_ONE_WORLD)
    _assert(check, "is not independent of delivery order", source, inputs, options)


def assert_no_leak(source: Source, inputs: Inputs | World = None, **options: Any) -> None:
    """`whosaw.audit`, given these arguments, finds no leak and is not inconclusive.

    `real` may also be True or False, and `examples` sets the effort by a number of worlds.
    """
    __tracebackhide__ = True
    from whosaw.audit.auditor import USUAL_WORLDS
    from whosaw.report.audit import audit_text

    if isinstance(options.get("real"), bool):
        options["real"] = _EveryName() if options["real"] else ()
    if "examples" in options:
        options["effort"] = options.pop("examples") / USUAL_WORLDS
    result = apart(lambda: whosaw.audit(source, inputs, **options))
    if result.verdict in ("leak", "inconclusive"):
        fault = "leaks" if result.verdict == "leak" else "could not be cleared: inconclusive"
        raise AssertionError(f"{result.protocol} {fault}\n\n{audit_text(result)}")


def _assert(
    holds: Callable[[Protocol, Options, World, int], None],
    fault: str,
    source: Source,
    inputs: Inputs | World,
    options: Options,
) -> None:
    __tracebackhide__ = True
    check_options(options, Options)
    roles, params = options.get("roles"), options.get("params")
    examples, seed = options.get("examples"), options.get("seed", 0)
    if examples is not None and examples < 1:
        raise BadInput("examples must be at least 1")

    def fail(where: str, run_seed: int, failure: Exception) -> None:
        __tracebackhide__ = True
        text = f"{protocol.name} {fault}: {failure}\n{where}\nThe parties' seed was {run_seed}."
        raise AssertionError(text) from failure.__cause__

    if inputs is not None:
        scenario = given_scenario(source, inputs, roles, params)
        protocol, fixed = scenario.protocol, scenario.world
        where, seeds = f"The world:\n{describe_world(protocol, fixed)}", examples or 1
    else:
        subject = Subject.of(source, roles, params)
        protocol = subject.protocol
        check = partial(holds, protocol, options)
        if found := smallest_failure(check, worlds_of(subject), examples, seed):
            if subject.roles is None and protocol.world_strategy is None:
                found = with_fewer_parties(check, protocol, found)
            fail(f"The smallest world found:\n{describe_world(protocol, found[0])}", *found[1:])
        if subject.scenario is None or roles is not None or params is not None:
            return
        fixed, where, seeds = subject.scenario, "The world is the scenario's own.", 1
    for run_seed in range(seed, seed + seeds):
        try:
            holds(protocol, options, with_missing_coins(fixed, run_seed), run_seed)
        except (Broken, Impossible) as failure:
            fail(where, run_seed, failure)


def _matches_ideal(protocol: Protocol, options: Options, world: World, seed: int) -> None:
    expected = _expected(protocol, world)
    outputs = _run(protocol, options, world, seed, 0).outputs
    for party in world.roles:
        if found := difference(outputs[party], expected[party], options.get("tolerance", 0)):
            path, actual, wanted = found
            raise Broken(f"{party}'s output{path} is {actual}, but should be {wanted}")


def _order_independent(
    schedules: int, protocol: Protocol, options: Options, world: World, seed: int
) -> None:
    if protocol.specification is not None:
        _expected(protocol, world)
    prompt = _run(protocol, options, world, seed, 0)
    for disorder in range(1, schedules + 1):
        delayed = _run(protocol, options, world, seed, disorder)
        for party, output in prompt.outputs.items():
            if found := difference(output, delayed.outputs[party], options.get("tolerance", 0)):
                path, before, after = found
                raise Broken(
                    f"{party}'s output{path} is {before} when messages arrive at once, "
                    f"and {after} when they are delayed.{_first_reordering(prompt, delayed)}"
                )


def _expected(protocol: Protocol, world: World) -> dict[str, Any]:
    try:
        return protocol.expected(world)
    except Exception as error:  # as in an audit, `ideal` refuses a world by raising
        if protocol.specification is None or isinstance(error, ProtocolError):
            raise
        raise Impossible(f"`ideal` raises {type(error).__name__}: {error}") from error


def _run(protocol: Protocol, options: Options, world: World, seed: int, disorder: int) -> Simulated:
    try:
        return run_once(protocol, world, seed, options.get("real", False), Links(disorder=disorder))
    except WhosawError as error:
        raise Broken(f"{'when messages are delayed, ' * bool(disorder)}{error}") from error


def _first_reordering(prompt: Simulated, delayed: Simulated) -> str:
    for party, reads in prompt.reads.items():
        for one, other in zip_longest(reads, delayed.reads[party]):
            if one and other and (one.sender, one.step) != (other.sender, other.step):
                return (
                    f"\nAt {one.line}, {in_step(one.step)}, {party} read {one.message} from "
                    f"{one.sender}; with delays it read {other.message} from {other.sender}."
                )
    return ""
