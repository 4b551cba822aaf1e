"""Shamir-shared arithmetic against Python's own."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from encrypted.test_operations import operand, same, two_operands
from shamir.tools import among, computed
from whosaw import WhosawError
from whosaw.primitives import Shamir
from whosaw.primitives.shamir import _scheme
from whosaw.primitives.shamir._wire import Points, Residues

P = 2**61 - 1
SMALL = {"bounds": (0, 9)}
CROWDS = st.sampled_from([{"count": 3}, {"count": 4}, {"count": 7}, {"count": 6, "threshold": 1}])
FIELDS = st.sampled_from([(61, 27), (65, 29), (160, 70)])
MATRICES = [((3,), (3,)), ((2, 3), (3,)), ((3,), (2, 3, 2)), ((2, 0), (0, 2)), ((2, 1, 3), (3, 2))]


@given(st.data(), st.sampled_from([operator.add, operator.sub, operator.mul]), FIELDS, CROWDS)
def test_cellwise(data, operation, field, crowd):
    (x, _), (y, _) = operands = data.draw(two_operands(bits=field[1]))
    options = crowd | {"bits": field[0], "real": data.draw(st.booleans())}
    assert same(computed(operands, operation, **options), operation(x, y))
    assert same(computed(operands[:1], lambda a: operation(y, a), **options), operation(y, x))


@given(st.data(), st.sampled_from(MATRICES), FIELDS, CROWDS)
def test_matrix_products(data, shapes, field, crowd):
    (x, _), (y, _) = operands = [data.draw(operand(shape, field[1])) for shape in shapes]
    options = crowd | {"bits": field[0]}
    assert same(computed(operands, operator.matmul, **options), x @ y)
    assert same(computed(operands[:1], lambda a: a @ y, **options), x @ y)
    assert same(computed(operands[1:], lambda b: x @ b, **options), x @ y)


def test_sums_and_rearranging():
    x = np.arange(6).reshape(2, 3)
    found = computed([(x, SMALL)], lambda a: a.T.reshape(2, 3).sum(0)[::-1] + sum(a) - a.sum())
    assert same(found, x.T.reshape(2, 3).sum(0)[::-1] + sum(x) - x.sum())


def test_a_chain_of_products_keeps_its_degree():
    async def power(x):
        for _ in range(4):
            x = await (x * x)
        return x

    assert computed([(-9, {"bounds": (-9, 9)})], power, count=5) == 9**16


def test_fixed_point_is_exact():
    operands = [
        (2.5, {"bounds": (0, 4), "fraction": 1}),
        (-4.25, {"bounds": (-5, 5), "fraction": 3}),
    ]
    assert computed(operands, operator.mul) == -10.625
    assert computed(operands, lambda x, y: x * 0.5 + y) == -3


def test_the_whole_field_is_usable_and_no_more():
    low = 2**62
    assert list(computed([([low, low + P - 1], {"bounds": (low, low + P - 1)})], lambda x: x)) == [
        low,
        low + P - 1,
    ]
    with pytest.raises(WhosawError, match="bits=61"):
        computed([(0, {"bounds": (0, P)})], lambda x: x)


def test_numpy_integers_do_not_overflow():
    operands = [(np.int64(2**62), {"bounds": (0, 2**62)})] * 3
    assert computed(operands, lambda *all_three: sum(all_three), bits=127) == 3 * 2**62


def test_parties_outside_give_and_get():
    members = ["m0", "m1", "m2"]

    async def member(me):
        x = await Shamir(me).input("client", bounds=(0, 9))
        return await (await (x @ x)).open(to=["client", "m2"])

    async def client(me):
        await Shamir(me, members).send_input([3, 4], bounds=(0, 9))
        return await Shamir(me, members).receive_output()

    outputs = among(3, member, client=client).outputs
    assert outputs == {"m0": None, "m1": None, "m2": 25, "client": 25}


def test_chunks_change_no_result(monkeypatch):
    monkeypatch.setattr(_scheme, "CHUNK", 4)
    x = np.arange(10).reshape(5, 2)
    assert same(computed([(x, SMALL)], lambda a: a * a, count=4), x * x)


@pytest.mark.parametrize(
    ("compute", "options", "cause"),
    [
        (lambda x: x * x, {"threshold": 2}, "needs 5 members, not 3"),
        (lambda x: x, {"threshold": 3}, "under the count of members"),
        (lambda x: x, {"threshold": 0}, "at least 1"),
        (lambda x: x, {"bits": 32}, "61 or 65 to 512"),
        (lambda x: x, {"members": ["m0", "m1", "m1"]}, "named twice"),
        (lambda x: x, {"members": ["m0", "m1"]}, "m2 is not a member"),
        (lambda x: x * 2**60, {}, "past the bound"),
        (lambda x: x @ x[:1], {}, "cannot pair"),
        (lambda x: x == x, {}, "cannot be compared"),
        (lambda x: x or x, {}, "is secret"),
    ],
)
def test_refusals_name_the_cause(compute, options, cause):
    with pytest.raises(WhosawError, match=cause):
        computed([([1, 2], SMALL)], compute, **options)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ({"options": {"threshold": 2}}, "another threshold"),
        ({"options": {"members": ["m2", "m1", "m0"]}}, "other members"),
        ({"options": {"bits": 127}}, "bits were due"),
        ({"bounds": (0, 8)}, "was expected"),
        ({"factors": [2, 1, 1]}, "different arrays"),
        ({"factors": [2, 1]}, "outside its bounds"),
    ],
)
def test_members_that_disagree_get_no_wrong_result(odd, cause):
    async def member(me):
        own = odd if me.name == "m1" else {}
        shamir = Shamir(me, **own.get("options", {}))
        x = await shamir.input("m0", 5, bounds=own.get("bounds", (0, 9)))
        return await (x * own.get("factors", [1, 2])).open()

    with pytest.raises(WhosawError, match=cause):
        among(3, member)


def test_a_residue_past_the_prime_is_refused():
    async def member(me):
        if me.name == "m0":
            return await me.send("m1", Points(Residues(np.array([P], np.uint64), 61)))
        return await me.receive("m0", Points)

    with pytest.raises(WhosawError, match="not below its prime"):
        among(2, member)
