"""Inputs that have broken similar software, and mistakes that an author can make."""

from fractions import Fraction

import numpy as np
import pytest
import trio

from shared.tools import every_source, run, simulation
from whosaw import BadInput, RunFailed
from whosaw.primitives import pair, plain, receive_output, send_input


async def secret(two, value, bound=10_000, fraction=0):
    """Shared in earnest: neither party's share is the value."""
    x, y = await two.inputs(value, bounds=(-bound, bound), fraction=fraction)
    return await x.maximum(y)


@every_source
def test_numpy_integers_do_not_overflow(source):
    bounds, computers = (0, np.int64(2**62)), ["ann", "bob"]

    async def computer(me):
        two = await pair(me, "bob" if me.name == "ann" else "ann")
        parts = [await two.input(n, np.int64(2**62), bounds=bounds) for n in (*computers, "cy")]
        return await sum(parts).open(to=["ann", "cy"])

    async def cy(me):
        await send_input(me, computers, np.int64(2**62), bounds=bounds)
        return await receive_output(me, computers)

    outputs = trio.run(simulation({"ann": computer, "bob": computer, "cy": cy}, source).outputs)
    assert [outputs[name] for name in ("ann", "bob", "cy")] == [3 * 2**62, None, 3 * 2**62]


@pytest.mark.parametrize(
    "values", [2**53 + 1, [2**53 + 1, 1.0], [2**63 + 1, -1], np.uint64(2**64 - 1)]
)
@pytest.mark.parametrize("fraction", [0, 4])
def test_integers_do_not_pass_through_floats(values, fraction):
    async def body(me, two):
        return await (await secret(two, values, 2**64, fraction)).open()

    assert np.all(run(body, "dealer") == np.array(values, object))


@every_source
def test_fixed_point_keeps_signs_scales_and_small_quotients(source):
    async def body(me, two):
        mixed = await secret(two, 1.5, fraction=1) + await secret(two, 0.25, fraction=20)
        quotient = await (await secret(two, 1000) / await secret(two, 4000))
        product = await (await secret(two, 2.5, fraction=8) * await secret(two, -4))
        return [await result.open() for result in (mixed, quotient, product)]

    assert run(body, source) == [1.75, 0.25, -10]


@pytest.mark.parametrize(("factor", "cause"), [(0.5, "512 bits after the point"), (3, r"2\^512")])
def test_a_growing_scale_or_bound_is_exact_and_then_refused(factor, cause):
    async def body(me, two):
        x = await secret(two, 1)
        for count in range(1, 3001):
            x = x * factor
            if count == 300:
                seen.append(await x.open())

    seen = []
    with pytest.raises(RunFailed, match=cause):
        run(body, "dealer")
    assert seen[0] == Fraction(factor) ** 300


@pytest.mark.parametrize(
    "values", [[0.1, -2.5, 7], np.float32([0.3, 1e-30]), [Fraction(1, 3)], [3 / 32, 5 / 32], []]
)
def test_inputs_round_as_specified(values):
    async def body(me, two):
        return await (await two.input("bob", values, bounds=(-7, 7), fraction=4)).open()

    assert run(body, "stand-in").tolist() == plain.fixed(values, 4).tolist()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([1, 77], "outside the bounds 0 to 5"),
        ([-77], "outside the bounds 0 to 5"),
        ([77e300], "outside the bounds 0 to 5"),
        ([2.77], "not whole"),
        ([float("nan")], "finite numbers"),
        ([float("inf")], "finite numbers"),
        (["77"], "finite numbers"),
        (None, "finite numbers"),
        ([[1], [2, 77]], "regular shape"),
    ],
)
def test_bad_inputs_are_refused_without_showing_them(values, cause):
    async def body(me, two):
        await two.input("ann", values, bounds=(0, 5))

    with pytest.raises(BadInput, match=cause) as refusal:
        run(body, "stand-in")
    assert "77" not in str(refusal.value).partition(": ")[2]


async def mismatched(me, two, x):
    await two.input("ann", 1, bounds=(0, 5 if me.name == "ann" else 6))


async def different_sums(me, two, x):
    await (x + x if me.name == "ann" else x).open()


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda me, two, x: bool(x), "is secret"),
        (lambda me, two, x: bool(x < 3), "`await` it"),
        (lambda me, two, x: x + (x * x), "`await` it"),
        (lambda me, two, x: x < (x * x), "`await` it"),
        (lambda me, two, x: (x * x).sum(), "`await` it"),
        (lambda me, two, x: two.stack([x[0], x.argmax()]), "`await` it"),
        (lambda me, two, x: x - x.max(), "`await` it"),
        (lambda me, two, x: np.sum([x, x]), "numpy cannot read"),
        (lambda me, two, x: x[x], "use `take`"),
        (lambda me, two, x: ~x, "expected booleans"),
        (lambda me, two, x: x * Fraction(1, 3), "no exact binary form"),
        (lambda me, two, x: x @ x[:2], "length 3 and 2"),
        (lambda me, two, x: x[:0].max(), "empty axis"),
        (lambda me, two, x: x.take(x), "cannot index an axis of 3"),
        (lambda me, two, x: x.assume(0, 2).open(), "outside the bounds"),
        (lambda me, two, x: x.assume(0, 2) < 1, "outside the bounds"),
        (lambda me, two, x: two.input("ann", 1, bounds=(5, 0)), "least and the greatest"),
        (lambda me, two, x: two.from_residues([1], bits=8, bounds=(0, 255)), "ring of 9 bits"),
        (lambda me, two, x: pair(me), "name the peer"),
        (lambda me, two, x: pair(me, me.name), "must be another party"),
        (mismatched, "ann shared values from 0 to 5, where 0 to 6 was expected"),
        (different_sums, "not shares of one array"),
    ],
)
def test_mistakes_are_named(mistake, cause):
    async def body(me, two):
        await mistake(me, two, await secret(two, [1, 2, 3]))

    with pytest.raises(RunFailed, match=cause):
        run(body, "stand-in")
