"""How accurate slope-one and pearson are, and how many ratings their predictions give away.

    python benchmarks/checks/recommenders_outputs.py        needs WHOSAW_DATA

Both depend on the outputs alone, so the plaintext computation stands in for the protocol.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

import whosaw
from whosaw_protocols.recommenders._decoys import read_decoys
from whosaw_protocols.recommenders._request import Request

DAMPING = {"slope-one": 20, "pearson": 0.1}
CUSTOMERS = range(1, 101)


def movielens(name):
    return Path(__file__).parents[2] / "scenarios" / f"{name}-movielens.toml"


def predictions(scenario, world):
    return scenario.protocol.expected(world)["alice"]


def accuracy(scenario, name):
    world = scenario.world
    cases = {
        "alone": scenario.protocol.check_world(world.with_inputs({"bob": []})),
        "together": world,
        "damped": world.with_params(damping=DAMPING[name]),
    }
    for label, case in cases.items():
        error = np.abs(np.subtract(predictions(scenario, case), scenario.answers)).mean()
        print(f"{name}, {label}: mean absolute error {error:.3f}")


def secrets(world):
    """The ratings of these customers that Bob has and Alice lacks."""
    alice, bob = ({(u, j): r for u, j, r in own.triples()} for own in world.inputs.values())
    return {cell: r for cell, r in bob.items() if cell[0] in CUSTOMERS and cell not in alice}


def rounding(scenario, name):
    """Alice asks for a cell, and takes the nearest rating as her guess."""
    hidden = secrets(scenario.world)
    world = scenario.world.with_params(queries=list(hidden))
    alone = scenario.protocol.check_world(world.with_inputs({"bob": []}))
    for label, case in {"from her own data": alone, "from the predictions": world}.items():
        right = (np.rint(predictions(scenario, case)) == list(hidden.values())).sum()
        print(f"{name}: Alice guesses {right:,} of {len(hidden):,} {label}")


def decoys(scenario, name):
    """For each customer Alice adds a decoy and two items, and asks for all of the decoy's films."""
    world, films = scenario.world, scenario.world.params.items
    planted = [
        rating
        for c in CUSTOMERS
        for rating in [(c, f"bait {c}", 5), (-c, f"bait {c}", 5), (-c, f"filler {c}", 2)]
    ]
    resized = world.with_params(
        users=[*world.params.users, *(-c for c in CUSTOMERS)],
        items=[*films, *dict.fromkeys(item for _, item, _ in planted)],
        queries=[(-c, film) for c in CUSTOMERS for film in films],
    )
    alice, bob = (own.triples() for own in world.inputs.values())
    rigged = replace(resized, inputs={"alice": alice + planted, "bob": bob})
    rigged = scenario.protocol.check_world(rigged)
    request, hidden = Request.of(rigged.params, []), secrets(world)
    guesses = read_decoys(request, rigged.inputs["alice"], predictions(scenario, rigged))
    hits = [guess == hidden.get(cell) for cell, guess in guesses.items() if guess is not None]
    print(f"{name}: decoys give {sum(hits):,} of {len(hidden):,}, with {hits.count(False)} wrong")


if __name__ == "__main__":
    for name in DAMPING:
        for job in (accuracy, rounding, decoys):
            job(whosaw.load_scenario(movielens(name)), name)
