"""Each operation against exact arithmetic, at its bounds, from each source of randomness."""

import decimal
import math
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from shared.tools import Operand, assert_same, every_source, opened, operands, run, traffic
from whosaw.primitives import plain
from whosaw.primitives.shared import functions

few = settings(max_examples=settings().max_examples // 2)
moderate = operands(shape=(4,), sizes=(0, 1, 2, 7, 8, 20, 63, 64))
fractions = st.sampled_from([0, 1, 8, 24])
constants = st.sampled_from([0, 1, -1, 3, 0.25, -0.1, 2**63, -(2**64) - 1])
bits = operands(sizes=(0,), fractions=(0,)).filter(lambda operand: operand.low >= 0)


@every_source
@given(operands(), operands(), constants)
def test_linear_operations_outgrow_any_ring_exactly(source, x, y, c):
    def results(x, y, c):
        return [x + y, x - y, -x, c - x, x * c + y, (x + y).sum(), x.cumsum()[::-1], (x - y)[2]]

    async def shared(x, y):
        return results(x, y, c)

    assert_same(opened(shared, [x, y], source), results(x.values, y.values, Fraction(c)))


@every_source
@given(st.data(), mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3, max_dims=3))
def test_multiply_broadcasts(source, data, shapes):
    x, y = (data.draw(operands(shape)) for shape in shapes.input_shapes)

    async def shared(x, y):
        return [await (x * y), await (x * x), await (y**3)]

    assert_same(opened(shared, [x, y], source), [x.values * y.values, x.values**2, y.values**3])


@every_source
@given(
    st.data(), mutually_broadcastable_shapes(signature=np.matmul.signature, max_side=3, max_dims=2)
)
def test_matrix_product(source, data, shapes):
    x, y = (data.draw(operands(shape)) for shape in shapes.input_shapes)

    async def shared(a, b):
        return [await (a @ b), a @ y.values, x.values @ b]

    assert_same(opened(shared, [x, y], source), [x.values @ y.values] * 3)


@every_source
@given(operands(), operands(), constants | st.just(Fraction(1, 3)))
def test_comparisons(source, x, y, c):
    def tests(x, y, c):
        return [x < y, x >= y, x == y, x <= c, x > c, x < c, x != c, x == x[0], x <= x[1]]

    async def shared(x, y):
        return [await test for test in tests(x, y, c)]

    found = opened(shared, [x, y], source)
    assert_same(found, tests(x.values, y.values, Fraction(c)))
    assert all(result.dtype == bool for result in found)


@every_source
@given(bits, bits, operands(), operands())
def test_logic_and_select(source, a, b, x, y):
    public = np.array([True, False] * 3)

    async def shared(a, b, x, y):
        logic = [await (a & b), await (a | b), a ^ b, ~a, await (a & public), await (public | a)]
        return [*logic, (a ^ b).sum(), await a.any(), await a.all(), await (a ^ b).select(x, y)]

    p, q = a.units.astype(bool), b.units.astype(bool)
    logic = [p & q, p | q, p ^ q, ~p, p & public, public | p]
    expected = [*logic, (p ^ q).sum(), p.any(), p.all(), np.where(p ^ q, x.values, y.values)]
    assert_same(opened(shared, [a, b, x, y], source), expected)


@every_source
@few
@given(operands((3, 5)), operands((5,)), st.sampled_from([None, 0, -1]))
def test_extremes(source, x, y, axis):
    async def shared(x, y):
        along = [await reduce(axis) for reduce in (x.max, x.min, x.argmax, x.argmin)]
        best = await x.top(2)
        cellwise = [await x.maximum(y), await x.minimum(y), await abs(y), await y.clip(-1, 2.5)]
        return [*along, *cellwise, best, await y.take(best)]

    a, b = x.values, y.values
    best = np.argsort(-a, kind="stable")[:, :2]
    along = [reduce(axis) for reduce in (a.max, a.min, a.argmax, a.argmin)]
    cellwise = [np.maximum(a, b), np.minimum(a, b), abs(b), b.clip(-1, 2.5)]
    assert_same(opened(shared, [x, y], source), [*along, *cellwise, best, b[best]])


@every_source
@given(operands(fractions=(0, 1, 9, 31, 64, 120)), fractions)
def test_truncate_and_round(source, x, fraction):
    async def shared(x):
        return [await x.truncate(fraction), await x.round(fraction)]

    unit = Fraction(1, 2**fraction)
    expected = [x.values // unit * unit, (x.values + unit / 2) // unit * unit]
    assert_same(opened(shared, [x], source), expected)
    assert_same([plain.truncate(x.values, fraction), plain.round(x.values, fraction)], expected)


@every_source
@few
@given(
    moderate, moderate, fractions, st.booleans(), st.sampled_from([None, (1, 5), (-3, -3), (-9, 0)])
)
def test_divide(source, x, y, fraction, nearest, clip):
    options = {"fraction": fraction, "nearest": nearest, "clip": clip}

    async def shared(a, b):
        return [await a.divide(b, **options), await a.divide(y.values / 3, **options)]

    expected = [plain.divide(x.values, bottom, **options) for bottom in (y.values, y.values / 3)]
    assert_same(opened(shared, [x, y], source), expected)


@every_source
@few
@given(moderate, fractions)
def test_square_root_and_logarithm(source, x, fraction):
    async def shared(x):
        return [await x.sqrt(fraction=fraction), await x.log(fraction=fraction)]

    expected = [function(x.values, fraction=fraction) for function in (plain.sqrt, plain.log)]
    assert_same(opened(shared, [x], source), expected)


@every_source
@pytest.mark.parametrize("at_once", [1, 2, 3, 4])
def test_every_quotient_and_root_comes_out_in_any_radix(source, at_once, monkeypatch):
    monkeypatch.setattr(functions, "digits_at_once", lambda cells, bits: at_once)
    tops, bottoms = np.arange(-3, 1024)[:, None], np.array([-5, 0, 1, 2, 31, 1023])

    async def body(me, two):
        x = await two.input("ann", tops - 7, bounds=(-10, 1016))
        x += await two.input("bob", np.array(7), bounds=(0, 7))
        y = await two.input("bob", bottoms, bounds=(-5, 1023))
        results = await (x // y), await x.sqrt(fraction=0), await (x * 2**130).sqrt(fraction=0)
        return [await result.open() for result in results]

    roots = [[[math.isqrt(max(0, int(x)) << up)] for x in tops[:, 0]] for up in (0, 130)]
    quotients = [[x // y if y else 0 for y in bottoms.tolist()] for x in tops[:, 0].tolist()]
    assert_same(run(body, source), [quotients, *roots])


def test_the_root_of_the_largest_number():
    top = 2**511 - 1

    async def root(x):
        return [await x.sqrt(fraction=0)]

    largest = Operand(np.array([top], object), 0, top, 0, "tight")
    assert_same(opened(root, [largest], "dealer"), [[math.isqrt(top)]])


def test_a_short_array_is_divided_in_fewer_rounds_and_a_long_one_in_fewer_bytes():
    def dividing(cells):
        async def body(me, two):
            x, y = [
                await two.input(name, np.ones(cells, int), bounds=(1, 2**20))
                for name in two.parties
            ]
            await (x + y).divide(x + 2 * y, fraction=24, clip=(0, 1))

        sent, rounds = traffic(body)
        return sent / cells, rounds

    short, long = dividing(8), dividing(400)
    assert 2 * short[1] < long[1]
    assert 2 * long[0] < short[0]


@settings(max_examples=200)
@given(st.integers(1, 2**200), st.integers(0, 300), st.fractions(), st.integers(0, 80))
def test_the_specifications_have_their_stated_precision(units, point, other, fraction):
    value, unit = Fraction(units, 2**point), Fraction(1, 2**fraction)
    with decimal.localcontext(prec=80):
        truth = Fraction((decimal.Decimal(units) / 2**point).ln())
    assert abs(plain.log(value, fraction=fraction) - truth) < unit
    root = plain.sqrt(value, fraction=fraction)
    assert root**2 <= value < (root + unit) ** 2
    assert 0 <= other / -value - plain.divide(other, -value, fraction=fraction) < unit
    assert (
        abs(other / value - plain.divide(other, value, fraction=fraction, nearest=True)) <= unit / 2
    )
    assert abs(plain.fixed(other, fraction) - other) <= unit / 2


def test_the_specifications_outside_their_domains():
    assert plain.divide(7, 0) == plain.sqrt(-4) == plain.log(0) == plain.log(-1) == 0
    assert plain.divide(7, 0, clip=(1, 5)) == 1
    assert all(plain.log(1, fraction=fraction) == 0 for fraction in range(64))
    assert math.isclose(plain.log(np.float32(0.5)), -math.log(2), abs_tol=2**-32)


STEPS = [
    (lambda x, y: x + y, lambda x, y: x + y),
    (lambda x, y: x[::-1] - y.sum(), lambda x, y: x[::-1] - y.sum()),
    (lambda x, y: x * -1000.5 + 1, lambda x, y: x * Fraction(-1000.5) + 1),
    (lambda x, y: x * y, lambda x, y: x * y),
    (lambda x, y: x.in_ring(1), lambda x, y: x),
    (lambda x, y: x[:, None].broadcast_to((3, 3)) @ y, lambda x, y: x * y.sum()),
    (lambda x, y: x < y, lambda x, y: (x < y).astype(int).astype(object)),
    (lambda x, y: x == y[0], lambda x, y: (x == y[0]).astype(int).astype(object)),
    (lambda x, y: x.minimum(y), np.minimum),
    (lambda x, y: x.truncate(), lambda x, y: x // 1),
    (lambda x, y: x // 7, lambda x, y: x // 7),
    (
        lambda x, y: x.divide(y, fraction=1, clip=(-2, 2)),
        partial(plain.divide, fraction=1, clip=(-2, 2)),
    ),
]


@every_source
@few
@given(
    st.lists(operands((3,), sizes=(0, 1, 7, 8)), min_size=2, max_size=2),
    st.lists(
        st.tuples(st.sampled_from(STEPS), st.integers(1, 2), st.integers(0, 9)),
        min_size=3,
        max_size=5,
    ),
)
def test_any_sequence_of_operations(source, inputs, program):
    async def shared(*arrays):
        for (step, _), i, j in program:
            arrays += (await step(arrays[-i], arrays[j % len(arrays)]),)
        return arrays

    values = [operand.values for operand in inputs]
    for (_, step), i, j in program:
        values.append(step(values[-i], values[j % len(values)]))
    assert_same(opened(shared, inputs, source), values)
