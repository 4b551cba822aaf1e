"""The published protocols' estimates against their messages. Stand-ins have the real sizes."""

from dataclasses import replace

import numpy as np
import pytest

import whosaw
from paillier.tools import KEY, simulate
from whosaw import BadInput, World
from whosaw.primitives import paillier_bytes
from whosaw_protocols.association import association_rules_published
from whosaw_protocols.classifiers import naive_bayes_published
from whosaw_protocols.recommenders import pearson_published, slope_one_published


def shops(users, items, **params):
    random = np.random.default_rng(1)
    inputs = {
        shop: [(u, i, 1 + u * i % 5) for u, i in np.argwhere(random.random((users, items)) < 0.1)]
        for shop in "ab"
    }
    queries = random.integers((users, items), size=(40, 2)).tolist()
    params |= {"users": list(range(users)), "items": list(range(items)), "queries": queries}
    return World(roles=dict.fromkeys("ab", "shop"), inputs=inputs, params=params)


def owners(**params):
    cells = np.random.default_rng(1).random((2, 150, 8)) < [0.4] * 6 + [0.1] * 2
    inputs = {
        name: [row.nonzero()[0].tolist() for row in cells[at]] for at, name in enumerate("ab")
    }
    roles = {"a": "owner", "b": "owner", "c1": "cloud", "c2": "cloud"}
    params |= {"items": list(range(8)), "min_support": 0.3, "min_confidence": 0.5}
    return World(roles=roles, inputs=inputs, params=params)


def sites(**params):
    roles = {"a": "site", "b": "site", "m": "master", "q": "querier"}
    inputs = {"a": [(1, "r", "y")], "b": [(2, "g", "n")], "q": [(3, "r")] * 500}
    params |= {"classes": ["y", "n"], "columns": {"x": {"min": 0, "max": 9}, "c": ["r", "g"]}}
    return World(roles=roles, inputs=inputs, params=params)


JOBS = [
    (slope_one_published, shops(30, 60)),
    (slope_one_published, shops(40, 25, scheme="ultimate", asker="b")),
    (pearson_published, shops(60, 30)),
    (pearson_published, shops(25, 40, scheme="ultimate", asker="b")),
    (association_rules_published, owners()),
    (association_rules_published, owners(max_length=2)),
    (naive_bayes_published, sites()),
    (naive_bayes_published, sites(padding="textbook")),
]
every_job = pytest.mark.parametrize(("protocol", "world"), JOBS, ids=[p.name for p, _ in JOBS])


@every_job
def test_what_a_party_receives_is_estimated(protocol, world):
    _, seen = simulate(protocol, world, stand_in=True, real=["matching", "encrypted"])
    for party, journal in seen.items():
        received = sum(len(frame.payload) for frame in journal.frames)
        estimate = protocol.estimate(protocol.check_world(world), party).received
        assert (received - 1000) * 2 / 3 < estimate <= received * 1.1


@every_job
def test_a_party_that_runs_alone_estimates_no_more(protocol, world):
    world = protocol.check_world(world)
    for party in world.roles:
        own = {name: held for name, held in world.inputs.items() if name == party}
        alone, whole = (protocol.estimate(w, party) for w in (replace(world, inputs=own), world))
        assert alone.received <= whole.received
        assert alone.memory <= whole.memory


def test_a_model_that_does_not_fit_is_refused_before_it_starts(monkeypatch, tmp_path):
    monkeypatch.setattr("whosaw.api.capacity.free_memory", lambda: 16 << 30)
    params = {"users": [1], "items": list(range(20_000)), "queries": [[1, 1]]}
    with pytest.raises(BadInput, match="GB of memory"):
        whosaw.run(slope_one_published, {"a": [], "b": []}, params=params, out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [{}, {"largest": 99}, {"largest": 99, "along": None}, {"largest": 9, "scale": 8, "along": 1}],
)
def test_the_size_of_an_array_follows_from_its_options(options):
    array = KEY.encrypt(np.zeros((100, 3), int), bounds=(0, 1), **options)
    assert paillier_bytes(KEY.bits, array.shape, **options) == len(array.to_wire()["data"])
