"""The word-sized field and the polynomials, against Python's integers."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaw import Random
from whosaw.primitives.shamir._field import field_of

FIELD, P = field_of(61), 2**61 - 1
RESIDUES = st.sampled_from([0, 1, 2**31 - 1, 2**31, 2**60, P - 2, P - 1]) | st.integers(0, P - 1)


@given(st.lists(st.tuples(RESIDUES, RESIDUES), min_size=1, max_size=40))
def test_word_arithmetic_is_exact(pairs):
    a, b = np.array(pairs, np.uint64).T
    assert FIELD.add(a, b).tolist() == [(x + y) % P for x, y in pairs]
    assert FIELD.multiply(a, b).tolist() == [x * y % P for x, y in pairs]
    assert FIELD.matmul(a, b).tolist() == sum(x * y for x, y in pairs) % P
    assert FIELD.sum(a, (0,)).tolist() == sum(x for x, _ in pairs) % P


@pytest.mark.parametrize("bits", [61, 96])
def test_long_sums_of_the_greatest_residues_are_exact(bits):
    field = field_of(bits)
    a = field.reduce(np.full((8, 5000), -1))
    assert field.matmul(a, a.T).tolist() == [[5000] * 8] * 8
    assert field.sum(a, (0, 1)).tolist() == field.prime - 40_000


@pytest.mark.parametrize("bits", [61, 127])
def test_any_quorum_interpolates_and_no_smaller_set_does(bits):
    field = field_of(bits)
    secrets = field.reduce(np.array([0, 1, -1]))
    points = field.deal(secrets, 2, 6, Random(b"deal"))
    for size in (2, 3, 4):
        for places in combinations(range(1, 7), size):
            found = field.interpolate(places, [points[x - 1] for x in places])
            assert list(found == secrets) == [size > 2] * 3
