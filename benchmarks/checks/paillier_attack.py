"""How much of a MovieLens profile the partial sums of slope-one-published give away.

The sums are those of its "partial-sums" disclosure, worked out in plaintext.
"""

from pathlib import Path

import numpy as np

from whosaw.scenario.file import load_scenario
from whosaw_protocols.recommenders._job import Queries
from whosaw_protocols.recommenders._preprocessing import TICKS, top_tick
from whosaw_protocols.recommenders._slope_one import prediction_sums
from whosaw_protocols.recommenders._slope_one_attack import profile
from whosaw_protocols.recommenders._slope_one_published import held_by, votes_in

world = load_scenario(
    Path(__file__).parents[2] / "scenarios/slope-one-published-movielens.toml"
).world
votes, table = votes_in(world), world.inputs["alice"]
held, truth = held_by(world, "bob", votes), table.dense(table.level * TICKS, -1)
for user in (2, 1, 405):
    results = []
    for count in (100, 300, 1682):
        asked = Queries(np.full(count, user - 1), np.arange(count))
        sums = prediction_sums(held, votes["alice"], asked)
        guesses = profile(held.num[:count], held.card[:count], sums.T, top_tick(world.params))
        right = sum(truth[user - 1, item] == ticks for item, ticks in guesses.items())
        results.append(f"{right} right, {len(guesses) - right} wrong")
    print(f"| {user} | {(truth[user - 1] >= 0).sum()} | {' | '.join(results)} |", flush=True)
