"""What the deployable recommenders say that they take, and the routes of their large jobs."""

from dataclasses import replace

import pytest

import whosaw
from association.tools import received_by
from recommenders.test_deployable import DEALER, PROTOCOLS, answers, both, shops
from whosaw.api import capacity
from whosaw_protocols.recommenders import _neighbours


@both
@pytest.mark.parametrize("roles", [None, DEALER], ids=["alone", "dealer"])
@pytest.mark.parametrize("asked", ["a few", "many", "top"])
def test_the_traffic_is_as_estimated(name, roles, asked):
    held, params, cells = shops(140, 90, density=0.02)
    params |= {
        "a few": {"queries": cells[::5000]},
        "many": {"queries": cells[::37]},
        "top": {"top": {"n": 4, "users": list(range(12))}},
    }[asked]
    run = whosaw.run(name, held, params=params, roles=roles, digests_only=True)
    assert run.outputs == run.ideal
    for shop in held:
        alone = replace(run.world, inputs={shop: run.world.inputs[shop]})
        assert 0.66 < PROTOCOLS[name].estimate(alone, shop).received / received_by(run, shop) < 1.1


@both
def test_the_largest_catalogues_are_refused_on_a_small_machine(name, monkeypatch):
    monkeypatch.setattr(capacity, "free_memory", lambda: 2 << 30)
    params = {"users": range(5000), "items": range(20_000), "queries": [[1, 2]]}
    with pytest.raises(whosaw.BadInput, match=r"would take about [\d.]+ GB of memory"):
        whosaw.run(name, {"ann": [], "bob": []}, params=params)


@both
@pytest.mark.parametrize("precision", [1e-7, 1e-8])
def test_sums_that_outgrow_a_word_are_exact(name, precision, monkeypatch):
    """At these precisions a word holds Pearson's weights of 56 neighbours, or of 5."""
    held, params, cells = shops(70, 200, density=0.1)
    monkeypatch.setattr(_neighbours, "TILE", 20)
    params |= {"queries": cells[::450], "precision": precision}
    assert len(set(answers(name, held, params, real=True, roles=DEALER))) > 10
