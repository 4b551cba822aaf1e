"""The declared costs against real runs, and jobs that are refused for them."""

import numpy as np
import pytest

import whosaw
from association.tools import received_by
from whosaw.api import capacity

THRESHOLDS = {"min_support": 0.05, "min_confidence": 0.3}


def run(baskets, items, *, dealer=False, **params):
    hands = np.array_split(np.random.default_rng(0).random((baskets, items)) < 0.1, 2)
    params = {"items": list(range(items)), **THRESHOLDS, **params}
    return whosaw.run(
        "association-rules", hands, params=params, roles={"dee": "dealer"} if dealer else {}
    )


@pytest.mark.parametrize("dealer", [False, True])
@pytest.mark.parametrize(
    ("baskets", "items", "params"),
    [
        (2000, 12, {"max_length": 4, "counts": True}),
        (50, 9, {}),
        (30_000, 50, {"max_length": 2}),
        (400, 2000, {"prune": True, "min_support": 0.9}),
    ],
)
def test_the_traffic_is_estimated_closely(baskets, items, params, dealer):
    done = run(baskets, items, dealer=dealer, **params)
    for cloud in done.world.parties("cloud"):
        estimate = done.protocol.estimate(done.world, cloud).received
        assert 0.65 < estimate / received_by(done, cloud) < 1.1


def test_max_gigabytes_is_close_to_the_traffic_of_a_job():
    for params in ({"max_length": 3}, {"prune": True, "min_support": 0.005}):
        gigabytes = run(4000, 9, **params).bytes / 1e9
        run(4000, 9, max_gigabytes=1.15 * gigabytes, **params)
        with pytest.raises(whosaw.BadInput, match="raise max_gigabytes"):
            run(4000, 9, max_gigabytes=0.85 * gigabytes, **params)


def test_a_job_too_large_for_the_machine_is_not_begun(monkeypatch):
    monkeypatch.setattr(capacity, "free_memory", lambda: 10**9)
    with pytest.raises(whosaw.BadInput, match="GB of memory"):
        run(10, 18, max_gigabytes=1000)
