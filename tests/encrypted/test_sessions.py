"""Opening, conversion to and from shares, and what is refused."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from encrypted.test_operations import operand, same
from encrypted.tools import Arrays, between, computed, computing
from whosaw import WhosawError, hazmat
from whosaw.primitives import (
    KeyHolder,
    assist,
    from_shared,
    paillier_key,
    pair,
    receive_opened,
    to_shared,
)

OPERANDS = st.sampled_from([(), (0,), (9,), (2, 2)]).flatmap(operand)
SCALES = st.sampled_from([1, 8])
MODES = st.sampled_from([["paillier", "shared"], False])


def opened(values, how, to, exact=True):
    async def holder(me):
        key = await paillier_key(me)
        await me.send("eve", Arrays([key.encrypt(values, **how)]))
        return await assist(me, "eve", key)

    async def evaluator(me):
        (x,) = (await me.receive("kay", Arrays)).arrays
        async with KeyHolder(me, "kay") as kay:
            return await kay.open(x, to=to, exact=exact)

    async def third(me):
        return await receive_opened(me, ["eve", "kay"], exact=exact) if "tom" in to else None

    return between(evaluator, holder, tom=third).outputs


def scaled(x, scale):
    values, (low, high) = x[0], x[1]["bounds"]
    step = Fraction(1, scale)
    return values * step, {"bounds": (low * step, high * step), "scale": scale}


@given(OPERANDS, st.sampled_from([1, 10]), st.sampled_from([["eve"], ["tom"], ["tom", "eve"]]))
def test_only_the_receivers_get_what_is_opened(x, scale, to):
    values, how = scaled(x, scale)
    for name, output in opened(values, how, to).items():
        assert same(output, values) if name in to else output is None


def test_a_packed_matrix_opens_as_floats():
    how = {"bounds": (0, 9), "largest": 9, "scale": 4, "shares": True}
    found = opened([[0.25, 9], [3, 0], [1, 1]], how, ["eve"], exact=False)["eve"]
    assert found.dtype == float
    assert found.tolist() == [[0.25, 9], [3, 0], [1, 1]]


def there_and_back(values, how, compute, real):
    async def holder(me):
        key, two = await paillier_key(me), await pair(me, "eve")
        await me.send("eve", Arrays([key.encrypt(values, **how)]))
        assert await from_shared(me, two, await compute(await to_shared(me, two, key)), key) is None
        return key.decrypt(*(await me.receive("eve", Arrays)).arrays, exact=True)

    async def evaluator(me):
        two = await pair(me, "kay")
        (x,) = (await me.receive("kay", Arrays)).arrays
        shared = await compute(await to_shared(me, two, x))
        await me.send("kay", Arrays([await from_shared(me, two, shared, x.key)]))

    return between(evaluator, holder, real=real).outputs["kay"]


@given(OPERANDS, SCALES, MODES)
def test_values_survive_conversion_both_ways(x, scale, real):
    values, how = scaled(x, scale)
    assert same(there_and_back(values, how, lambda shared: -shared, real), -values)


def test_a_packed_array_is_compared_as_shares():
    how = {"bounds": (-9, 9), "largest": 9, "shares": True}
    found = there_and_back([[-9, 2], [3, 9]], how, lambda shared: shared > 2, True)
    assert found.tolist() == [[0, 0], [1, 1]]


def test_a_decimal_scale_cannot_be_shared():
    with pytest.raises(WhosawError, match="power of two"):
        there_and_back([0.1], {"scale": 10}, lambda shared: shared, False)


async def elsewhere(kay, x):
    with kay._link.me.step("inner"):
        return await kay.bits(x)


@pytest.mark.parametrize(
    ("how", "compute", "cause"),
    [
        ({"bounds": (0, 2**300)}, lambda kay, x: kay.multiply(x, x), "do not fit a key of 512"),
        ({}, lambda kay, x: kay.multiply(x, 3), "expected an Encrypted"),
        ({}, lambda kay, x: kay.multiply(x, x[:2]), "broadcast"),
        ({}, lambda kay, x: kay.dot(x, x[:1]), "cannot pair shapes"),
        ({}, lambda kay, x: kay.bits(hazmat.mod_n(x)), "no bounds"),
        ({}, lambda kay, x: kay.at_least(x, float("nan")), "not a number"),
        ({}, lambda kay, x: kay.open(x, to="kay"), "has the key"),
        ({}, lambda kay, x: kay.open(x, to="kai"), "kai"),
        ({"bounds": (0, 3), "largest": 3, "along": 0}, lambda kay, x: kay.bits(x), "shares=True"),
        ({}, elsewhere, "only in the step"),
    ],
)
def test_refusals_name_the_cause(how, compute, cause):
    with pytest.raises(WhosawError, match=cause):
        computed([([1, 2, 3], how)], compute)


def test_two_keys_do_not_mix():
    def encrypt(key):
        return [key.encrypt(1), key.generate(512, insecure_small_keys=True).encrypt(1)]

    with pytest.raises(WhosawError, match="different keys"):
        computing(encrypt, lambda kay, x, y: kay.multiply(x, y))
    with pytest.raises(WhosawError, match="a key that is not kay's"):
        computing(encrypt, lambda kay, _, y: kay.bits(y))
