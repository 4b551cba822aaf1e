"""Each operation against Python's own integers, for real and as the audit's stand-in."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from encrypted.tools import computed, computing
from whosaw.primitives.encrypted import _link

MODES = st.sampled_from([True, ["encrypted"], ["paillier"], False])


@st.composite
def operand(draw, shape, bits=70):
    """Values that are mostly at their bounds."""
    ends = st.integers(-3, 3) | st.integers(-(2**bits), 2**bits)
    edges = st.builds(
        lambda k, d, s: s * 2**k + d, *(st.integers(0, bits), *[st.integers(-1, 1)] * 2)
    )
    low, high = sorted(draw(st.tuples(ends | edges, ends | edges)))
    cell = st.sampled_from([low, high]) | st.integers(low, high)
    size = int(np.prod(shape))
    values = np.array(draw(st.lists(cell, min_size=size, max_size=size)), object).reshape(shape)
    return values, {"bounds": (low, high)}


@st.composite
def two_operands(draw, last=(), bits=70):
    shapes = draw(mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_dims=2, max_side=3))
    return [draw(operand(shape + last, bits)) for shape in shapes.input_shapes]


def same(found, expected):
    return np.shape(found) == np.shape(expected) and np.array_equal(found, expected)


@given(two_operands(), MODES)
def test_multiply(operands, real):
    (x, _), (y, _) = operands
    assert same(computed(operands, lambda kay, a, b: kay.multiply(a, b), real=real), x * y)


@given(st.integers(0, 5).flatmap(lambda k: two_operands((k,))), MODES)
def test_dot(operands, real):
    (x, _), (y, _) = operands
    assert same(computed(operands, lambda kay, a, b: kay.dot(a, b), real=real), (x * y).sum(-1))


@given(st.sampled_from([(), (0,), (9,), (2, 2)]).flatmap(operand), MODES)
def test_bits_are_the_fewest_that_spell_every_value(x, real):
    values, (low, high) = x[0], x[1]["bounds"]
    bits = computed([x], lambda kay, a: kay.bits(a), real=real)
    count = bits.shape[-1]

    def spelled(n):
        return (-(2 ** (n - 1)), 2 ** (n - 1) - 1) if low < 0 else (0, 2**n - 1)

    weights = np.array([2**at for at in range(count)], object)
    weights[-1] *= -1 if low < 0 else 1
    assert set(bits.flat) <= {0, 1}
    assert same((bits * weights).sum(-1), values)
    assert count == 1 or not spelled(count - 1)[0] <= low <= high <= spelled(count - 1)[1]


@given(two_operands(bits=33), MODES)
def test_at_least(operands, real):
    (x, _), (y, _) = operands
    assert same(computed(operands, lambda kay, a, b: kay.at_least(a, b), real=real), x >= y)


@given(two_operands(bits=33), MODES)
def test_at_least_a_plaintext(operands, real):
    (x, _), (y, _) = operands
    assert same(computed(operands[:1], lambda kay, a: kay.at_least(a, y), real=real), x >= y)


def test_every_pair_of_small_values_compares_rightly():
    line = np.arange(-4, 5)
    operands = [(line[:, None], {"bounds": (-4, 4)}), (line, {"bounds": (-4, 4)})]
    assert same(computed(operands, lambda kay, a, b: kay.at_least(a, b)), line[:, None] >= line)


def test_scales_multiply_and_align():
    operands = [
        ([2.5, 0.3], {"bounds": (0, 3), "scale": 10}),
        ([-4, 0.25], {"bounds": (-4, 1), "scale": 4}),
    ]
    assert list(computed(operands, lambda kay, a, b: kay.multiply(a, b))) == [-10, Fraction(3, 40)]
    assert list(computed(operands, lambda kay, a, b: kay.at_least(b, a))) == [0, 0]
    thresholds = [[Fraction(3, 10)], [Fraction(31, 100)]]
    found = computed(operands, lambda kay, a, _: kay.at_least(a, thresholds))
    assert found.tolist() == [[1, 1], [1, 0]]


@pytest.mark.parametrize("packing", [{}, {"along": 0, "shares": True}])
def test_packed_operands_and_single_slots(packing):
    values = np.arange(-3, 4)
    operands = [(values, {"bounds": (-3, 3), "largest": 9} | packing)]
    assert same(computed(operands, lambda kay, a: kay.multiply(a, a)), values**2)
    if not packing:
        assert computed(operands, lambda kay, a: kay.dot(a[1:3], a[5:])) == -7


def test_results_feed_further_operations():
    async def greater(kay, x, y):
        return y + await kay.multiply(await kay.at_least(x, y), x - y)

    operands = [([2**53 + 1, -7, 3], {}), ([2**53, 5, 3], {})]
    assert list(computed(operands, greater)) == [2**53 + 1, 5, 3]


@pytest.mark.parametrize("name", ["multiply", "dot", "at_least"])
def test_chunks_change_neither_results_nor_rounds(name, monkeypatch):
    x = np.arange(22).reshape(11, 2) % 7

    def run():
        return computing(
            lambda key: [key.encrypt(z, bounds=(0, 6)) for z in (x, x[::-1])],
            lambda kay, a, b: getattr(kay, name)(a, b),
        )

    whole = run()
    monkeypatch.setattr(_link, "CHUNK", 4)
    cut = run()
    assert same(cut.outputs["kay"], whole.outputs["kay"])
    assert cut.rounds == whole.rounds
    assert cut.bytes > whole.bytes


def test_a_plaintext_threshold_does_not_show_in_the_traffic():
    def traffic(threshold):
        run = computing(
            lambda key: [key.encrypt([1, 5], bounds=(0, 7))],
            lambda kay, x: kay.at_least(x, threshold),
        )
        return run.rounds, run.bytes

    assert traffic(0) == traffic(7) == traffic(-(10**200))


@pytest.mark.parametrize("scale", [3, 10, 100, 2**60])
def test_a_float_threshold_is_met_by_the_value_that_it_stands_for(scale):
    """The float 0.1 is a little above a tenth."""
    values = np.arange(6) / min(scale, 100)
    thresholds = np.array([values, np.nextafter(values, 2)])
    operands = [(values, {"bounds": (0, 2), "scale": scale})]
    found = computed(operands, lambda kay, x: kay.at_least(x, thresholds), real=False)
    expected = [[round(Fraction(x) * scale) / scale for x in values]] >= thresholds
    assert same(found, expected)


def test_an_empty_selection_from_a_packed_matrix_keeps_its_shape():
    operands = [
        (np.ones((2, 5), int), {"bounds": (0, 3), "largest": 9, "along": 1, "shares": True})
    ]
    assert computed(operands, lambda kay, x: kay.multiply(x[:0], x[:0])).shape == (0, 5)
