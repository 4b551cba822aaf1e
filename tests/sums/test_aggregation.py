import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whosaw
from whosaw import Integers, Message, Protocol, RunFailed
from whosaw.primitives import Masked, aggregate, mask_pairwise
from whosaw.primitives.aggregation import CROWD
from whosaw.testing import simulate


class Order(Message):
    backwards: bool


def run(behaviour, inputs):
    protocol = Protocol("sites")
    protocol.role("site", holds=Integers(-(2**200), 2**200, shape=...), many=True)(behaviour)
    return list(whosaw.run(protocol, inputs, seed=1).outputs.values())


def masked(inputs, **options):
    async def site(me, values):
        return await mask_pairwise(me, me.parties(), values, **options)

    return run(site, inputs)


@given(st.data(), st.integers(0, 130), st.integers(1, 4))
def test_masks_cancel_at_every_width(data, width, parties):
    bound = 2**width - data.draw(st.integers(0, 1))
    rows = [[bound, -bound, data.draw(st.integers(-bound, bound))] for _ in range(parties)]
    parts, expected = masked(rows, bound=bound), [sum(c) for c in zip(*rows, strict=True)]
    assert sum(parts).open().tolist() == expected
    modulus = 2 ** parts[0].bits
    residues = sum(part.residues().astype(object) for part in parts)
    assert (residues % modulus).tolist() == [value % modulus for value in expected]


def test_short_of_all_parties_every_bit_is_uniform_and_no_mask_repeats():
    count = 50_000  # several chunks
    a, b, c = masked([np.zeros(count, int)] * 3, bound=2**66)
    for seen in a, b, c, a + b, b + c:
        assert len(np.unique(seen.limbs[0].astype(np.uint64) << 32 | seen.limbs[1])) == count
        for bit in range(seen.bits):
            assert abs((seen.limbs[bit // 32] >> bit % 32 & 1).mean() - 0.5) < 0.015
    assert not (a + b + c).open().any()


def test_shares_of_masked_values_add_up():
    async def site(me, values):
        return (await mask_pairwise(me, me.parties(), values, bound=9, bits=64)).split(me.random)

    firsts, seconds = zip(*run(site, [[1, -9], [2, 3]]), strict=True)
    assert (sum(firsts).residues() + sum(seconds).residues()).view(np.int64).tolist() == [3, -6]
    assert abs(sum(firsts).open()).min() > 2**32


def test_the_sum_goes_only_to_its_receivers():
    async def site(me, value):
        outsider, *adders = me.parties()
        return await aggregate(me, adders, value, bound=9, to=[outsider, adders[0]])

    assert run(site, [9, 1, 2, 4]) == [7, 7, None, None]


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        ([[1], [1, 2]], {"bound": 9}, r"site1 has shape \(1,\) and site2 has \(2,\)"),
        ([1, 10], {"bound": 9}, "beyond its public bound"),
        ([1, 1], {"bound": 64, "bits": 8}, "needs 9 bits"),
    ],
)
def test_misuse_stops_the_run(inputs, options, cause):
    with pytest.raises(RunFailed, match=cause):
        masked(inputs, **options)


@pytest.mark.parametrize(
    ("limbs", "bits"),
    [(np.uint32([256]), 8), (np.uint32([1]), 33), (np.int64([1]), 8), (np.uint32([]), 0)],
)
def test_what_arrives_is_checked(limbs, bits):
    with pytest.raises(ValueError, match="masked values"):
        Masked.from_wire({"limbs": limbs, "bits": bits}, None)


def crowd(values, **options):
    async def site(me, own):
        return await mask_pairwise(me, me.parties(), own, bound=2**70)

    protocol = Protocol("crowd")
    protocol.role("site", holds=Integers(-9, 9, shape=...), many=True)(site)
    return list(simulate(protocol, values, **options).outputs.values())


@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
def test_the_stand_in_for_a_crowd_masks_as_the_seeds_do(shape):
    values = [np.full(shape, number - 3) for number in range(CROWD + 1)]
    ideal, real = crowd(values, real=False), crowd(values)
    for parts in ideal, real:
        assert np.array_equal(sum(parts).open(), sum(values))
        assert np.all(abs(np.asarray(sum(parts[1:]).open())) > 2**40)
    assert [(part.shape, part.bits) for part in ideal] == [(x.shape, x.bits) for x in real]
    assert not ideal[0].limbs.size or not np.array_equal(ideal[0].limbs, real[0].limbs)


@pytest.mark.parametrize("real", [False, True])
def test_a_crowd_must_agree_on_the_shape(real):
    with pytest.raises(RunFailed, match=r"site1 has shape \(1,\) and site9 has \(2,\)"):
        crowd([[1]] * CROWD + [[1, 2]], real=real)


@pytest.mark.parametrize("real", [[], ["masks"]], ids=["stand-in", "real"])
def test_the_network_sees_the_order_of_a_crowd(real):
    """Seeds go from earlier parties to later ones."""
    protocol = Protocol("order")

    @protocol.role("leader", holds=Integers(0, 1))
    async def leader(me, backwards):
        for name in me.parties("site"):
            await me.send(name, Order(bool(backwards)))
        await masks(me, backwards)

    @protocol.role("site", count=CROWD)
    async def site(me):
        await masks(me, (await me.receive(me.parties("leader")[0], Order)).backwards)

    async def masks(me, backwards):
        await mask_pairwise(me, me.parties()[:: -1 if backwards else 1], 0, bound=1)

    protocol.ideal(lambda world: {})
    result = whosaw.audit(protocol, real=real, observers=["network"], effort=0.05, workers=1)
    assert result.verdict == "leak"
