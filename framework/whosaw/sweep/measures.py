"""One trial of a scenario, and the figures that can be taken of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from statistics import fmean
from typing import Any

from whosaw.api.running import run
from whosaw.report.listings import by_value
from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.runner import Run, fixed_seed, with_coins
from whosaw.scenario.scenario import Scenario


class Trial:
    """Computes only what a measure asks for. One seed gives `ideal` and a run the same coins."""

    def __init__(self, scenario: Scenario, seed: int, *, real: bool) -> None:
        self.scenario, self._seed, self._real = scenario, seed, real
        self._world = with_coins(scenario.world, fixed_seed(seed))
        self._outputs: Mapping[str, Any] = {}

    def measure(self, name: str, party: str | None) -> float:
        if own := self.scenario.protocol.measures.get(name):
            return float(own(replace(self._world)))  # a copy, whose coins start afresh
        if name in COSTS:
            return float(getattr(self._run, name))
        if name == "output":
            return _number(self._output(party))
        return SCORES[name](self._beside_answers(self._output(party)))

    @cached_property
    def _run(self) -> Run:
        return run(self.scenario, seed=self._seed, digests_only=True)

    def _output(self, party: str | None) -> Any:
        if party is not None and party not in self._world.roles:
            raise BadInput(unknown("party", party, self._world.roles))
        protocol = self.scenario.protocol
        self._outputs = self._outputs or (
            self._run.outputs if self._real else protocol.expected(self._world)
        )
        found = [
            (names[0], value)
            for names, value in by_value(self._outputs)
            if value is not None and party in (None, *names)
        ]
        if not found:
            raise BadInput(f"{party or 'each party'} is left without an output to measure")
        if len(found) > 1:
            names = " and ".join(name for name, _ in found[:2])
            raise BadInput(f"{names} have different outputs; choose one with `party`")
        return found[0][1]

    def _beside_answers(self, output: Any) -> list[tuple[Any, Any]]:
        if not (answers := self.scenario.answers):
            raise BadInput("there are no answers to score against; hold some out in [deal.test]")
        if not isinstance(output, list) or len(output) != len(answers):
            raise BadInput(f"the output is no list of {len(answers):,}, one for each held-out row")
        return list(zip(output, answers, strict=True))


def _number(value: Any) -> float:
    if not isinstance(value, Real):
        raise BadInput(f"this measure needs a number, not a {type(value).__name__}")
    return float(value)


def _errors(pairs: list[tuple[Any, Any]]) -> list[float]:
    return [_number(given) - _number(true) for given, true in pairs]


SCORES: dict[str, Callable[[list[tuple[Any, Any]]], float]] = {
    "mae": lambda pairs: fmean(map(abs, _errors(pairs))),
    "rmse": lambda pairs: math.sqrt(fmean(error**2 for error in _errors(pairs))),
    "accuracy": lambda pairs: 100 * fmean(given == true for given, true in pairs),
}
COSTS = ("rounds", "messages", "bytes", "seconds")
"""These take a real run."""


def check_measure(name: str, protocol: Protocol) -> None:
    if name not in (known := [*SCORES, "output", *COSTS, *protocol.measures]):
        raise BadInput(unknown("measure", name, known))
