from pathlib import Path

import numpy as np
import pytest

import whosaw
from association.tools import received_by
from whosaw import BadInput
from whosaw.testing import assert_matches_ideal, assert_order_independent

SCENARIO = Path(__file__).parents[2] / "scenarios" / "secure-sum.toml"


def total(inputs, **params):
    first, *others = whosaw.run("secure-sum", inputs, params=params).outputs.values()
    assert all(np.array_equal(first, other) for other in others)
    return first if type(first) is int else first.tolist()


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ([np.int64(2**62)] * 3, 3 * 2**62),
        ([np.array([2**62, -1])] * 3, [3 * 2**62, -3]),
        ([-(2**63)] * 4, -(2**65)),
        ([2**53 + 1, 0], 2**53 + 1),
        ([np.array([[200, 1]], np.uint8), [[100, -7]]], [[300, -6]]),
        ([[], []], []),
        (list(range(50)), 1225),
    ],
)
def test_the_total_is_exact(inputs, expected):
    assert total(inputs) == expected


def test_wider_integers_need_more_bits():
    with pytest.raises(BadInput, match=r"outside -2\^63 to 2\^63 - 1"):
        total([10**30, 1])
    assert total([10**30, 1], bits=128) == 10**30 + 1


@pytest.mark.parametrize("other", [[1, 2, 3], 1, [[1, 2]]])
def test_shapes_must_agree(other):
    with pytest.raises(BadInput, match=r"holder2 holds .* and holder1 holds an array of shape 2;"):
        total([[1, 2], other])


def test_lengths_do_not_depend_on_the_values():
    sizes = {whosaw.run("secure-sum", [[v], [v], [v]]).bytes for v in (0, -1, 2**63 - 1)}
    assert len(sizes) == 1


def test_it_equals_its_ideal_in_any_order():
    assert_matches_ideal(SCENARIO)
    assert_order_independent(SCENARIO)


@pytest.mark.parametrize(("parties", "values"), [(30, 1), (3, 5000)])
def test_the_traffic_is_as_estimated(parties, values):
    run = whosaw.run("secure-sum", [np.ones(values, int)] * parties)
    for party in run.outputs:
        assert (
            0.8 < run.protocol.estimate(run.world, party).received / received_by(run, party) < 1.1
        )
