"""Looks for a world in which a property fails, shrinks it, and words the failure."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import hypothesis
from hypothesis import strategies as st

from whosaw.runtime.errors import BadInput
from whosaw.runtime.params import dump_params
from whosaw.runtime.plain import plain
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.world import World

T = TypeVar("T")

_WIDTH = 300


class Broken(Exception):
    """The property does not hold in this world. The text says how."""


class Impossible(Exception):
    """The specification itself refuses this world."""


Check = Callable[[World, int], None]
"""Tries a property on a world, with a seed for the parties."""


def smallest_failure(
    check: Check, worlds: st.SearchStrategy[World], examples: int | None, seed: int
) -> tuple[World, int, Broken] | None:
    """The failing world, the parties' seed and the failure, as small as Hypothesis makes them."""
    failures: list[tuple[World, int, Broken]] = []
    refusals: list[Impossible] = []

    settings = hypothesis.settings(
        max_examples=examples or hypothesis.settings().max_examples,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
        report_multiple_bugs=False,
        database=None,
        deadline=None,
    )

    def attempt(world: World, run_seed: int) -> None:
        try:
            check(world, run_seed)
        except Impossible as refusal:
            refusals[:] = [refusal]
            hypothesis.reject()
        except Broken as failure:
            failures[:] = [(world, run_seed, failure)]
            raise

    def search() -> None:
        try:
            # A failure that does not recur is still a failure, and the last one is the smallest.
            with suppress(Broken, hypothesis.errors.Flaky):
                test = hypothesis.given(worlds, st.integers(0, 2**32))(attempt)
                hypothesis.seed(seed)(settings(test))()
        except hypothesis.errors.Unsatisfiable:
            cause = f": {refusals[0]}" if refusals else ""
            raise AssertionError(f"no generated world could be tested{cause}") from None

    apart(search)
    return failures[0] if failures else None


def with_fewer_parties(
    check: Check, protocol: Protocol, found: tuple[World, int, Broken]
) -> tuple[World, int, Broken]:
    """Hypothesis draws the number of parties first, and so seldom removes one from the middle."""
    world, seed, _ = found
    for party in world.roles if len(world.roles) > 2 else ():
        roles = {name: role for name, role in world.roles.items() if name != party}
        inputs = {name: value for name, value in world.inputs.items() if name != party}
        smaller = replace(world, roles=roles, inputs=inputs)
        try:
            protocol.check_roles(roles)
            check(smaller, seed)
        except (BadInput, Impossible):
            continue
        except Broken as failure:
            return with_fewer_parties(check, protocol, (smaller, seed, failure))
    return found


def apart(work: Callable[[], T]) -> T:
    """Run where a caller's `@given` cannot be seen, since Hypothesis refuses to be nested."""
    if not hypothesis.currently_in_test_context():
        return work()
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def describe_world(protocol: Protocol, world: World) -> str:
    lines = []
    for party, role in world.roles.items():
        domain = protocol.domain(role, world.params)
        holds = "" if domain is None else f" holds {brief(domain.dump(world.inputs[party]))}"
        lines.append(f"  {party} ({role}){holds}")
    if params := dump_params(world.params):
        lines.append(f"  params: {brief(params)}")
    return "\n".join(lines)


def brief(value: Any) -> str:
    text = repr(plain(value))
    return text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..."


def difference(first: Any, second: Any, tolerance: float) -> tuple[str, str, str] | None:
    """The path to the first place where two outputs differ, and what each has there."""
    return _difference(plain(first), plain(second), tolerance, "")


def _difference(a: Any, b: Any, tolerance: float, path: str) -> tuple[str, str, str] | None:
    keys: Any
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        keys = range(len(a))
    elif isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        keys = a
    else:
        return None if _equal(a, b, tolerance) else (path, brief(a), brief(b))
    found = (_difference(a[key], b[key], tolerance, f"{path}[{key!r}]") for key in keys)
    return next(filter(None, found), None)


def _equal(a: Any, b: Any, tolerance: float) -> bool:
    if a == b or (a != a and b != b):
        return True
    inexact = tolerance > 0 and float in (type(a), type(b)) and {type(a), type(b)} <= {int, float}
    return inexact and math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
