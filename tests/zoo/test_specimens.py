"""The zoo is a yardstick, so its protocols and its truths are checked without the audit."""

import itertools
import random
from collections import Counter, defaultdict

import numpy as np
import pytest

import whosaw
from zoo.linear import leaks, random_linear, random_plan
from zoo.listed import SPECIMENS

SMALL_KEYS = {"key_bits": 768, "insecure_small_keys": True}


def some_inputs(specimen, seed):
    """All least for seed 0, all greatest for seed 1, and otherwise at random."""
    rng, inputs = random.Random(seed), {}

    def pick(low, high):
        return (low, high)[seed] if seed < 2 else rng.randint(low, high)

    for party, role in specimen.roles.items():
        if domain := specimen.protocol.domain(role, None):
            grid = domain.grid()
            rows = range(pick(grid.fewest, grid.most))
            inputs[party] = grid.build([[pick(*ends) for ends in grid.columns] for _ in rows])
    return inputs


@pytest.mark.parametrize(
    "specimen", [*SPECIMENS, *map(random_linear, range(15))], ids=lambda s: s.name
)
def test_it_matches_its_ideal(specimen):
    params = SMALL_KEYS if specimen.params else None
    for seed in range(4):
        inputs = some_inputs(specimen, seed)
        run = whosaw.run(specimen.protocol, inputs, roles=specimen.roles, params=params, seed=seed)
        assert run.outputs == run.ideal


def leaks_by_enumeration(plan):
    """Whether two inputs with equal allowed knowledge have different distributions of views."""
    inputs, masks = (plan.wires(kind, plan.parties) for kind in ("input", "mask"))
    own_inputs, own_masks = (plan.wires(kind, plan.observer) for kind in ("input", "mask"))
    draws = np.indices([plan.modulus] * len(masks)).reshape(len(masks), -1)
    distributions = defaultdict(set)
    for held in itertools.product(range(plan.modulus), repeat=len(inputs)):
        values = np.empty((len(plan.sources), draws.shape[1]), int)
        values[inputs], values[masks] = np.array(held)[:, None], draws
        views = np.array([*values[own_masks], *plan.received(values)]).T.tolist()
        allowed = (*values[own_inputs, 0], plan.combine(plan.output, values[:, 0]))
        distributions[allowed].add(frozenset(Counter(map(tuple, views)).items()))
    return any(len(found) > 1 for found in distributions.values())


@pytest.mark.parametrize("modulus", [2, 3, 4, 8])
def test_the_algebra_agrees_with_enumeration(modulus):
    plans = (random_plan(seed, moduli=[modulus], most=2) for seed in itertools.count())
    small = (plan for plan in plans if modulus ** len(plan.sources) <= 2**15)
    verdicts = set()
    for plan in itertools.islice(small, 40):
        assert leaks(plan) == leaks_by_enumeration(plan), plan
        verdicts.add((leaks(plan), bool(plan.output)))
    assert len(verdicts) == 4
