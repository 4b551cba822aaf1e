"""Every operation agrees with numpy on exact integers, or is refused."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from paillier.tools import KEY, round_trip
from whosaw import hazmat
from whosaw.primitives import Encrypted, PaillierKey

LOOSE = {"largest": 10**7, "along": None}
LAYOUTS = [{}, LOOSE, {"largest": 10**7}, {"largest": 10**7, "along": -1, "shares": True}]


def integers(shape, bound=9):
    return arrays.arrays(np.int64, shape, elements=st.integers(-bound, bound))


@st.composite
def operations(draw, shape):
    """A function that applies equally to a plain array of this shape and to an encrypted one."""
    sides = [draw(st.sampled_from([1, side if side != 1 else 3])) for side in shape]
    like = draw(integers(draw(st.sampled_from([(), sides[1:], sides, [2, *sides]]).map(tuple))))
    options = [
        lambda x: x + like,
        lambda x: like - x,
        lambda x: x * like,
        lambda x: x - 2 * x,
        lambda x: -x.T,
        lambda x: x.sum(),
        lambda x: x.reshape(-1),
        lambda x: x - x.sum(),
        lambda x: (Encrypted if isinstance(x, Encrypted) else np).stack([x, -x]),
    ]
    if shape:
        axis = draw(st.integers(-len(shape), len(shape) - 1))
        index = draw(arrays.basic_indices(shape, allow_newaxis=True))
        extra = draw(st.sampled_from([(), (1,), (4,)]))
        right = draw(integers((shape[-1], *extra)))
        left = draw(integers((*extra, shape[max(-2, -len(shape))])))
        chosen = draw(arrays.arrays(bool, shape[0]))
        options += [
            lambda x: x.sum(axis),
            lambda x: x[index],
            lambda x: x[chosen],
            lambda x: x[..., np.arange(shape[-1])[::-2]],
            lambda x: x @ right,
            lambda x: left @ x,
            lambda x: (Encrypted if isinstance(x, Encrypted) else np).concatenate([x, x], axis),
        ]
    return draw(st.sampled_from(options))


@pytest.mark.parametrize("layout", LAYOUTS, ids=["bare", "movable", "dense", "dense-last"])
@settings(max_examples=80)
@given(data=st.data())
def test_programs_match_numpy_on_real_keys_and_on_stand_ins(layout, data):
    shapes = arrays.array_shapes(min_dims=int("along" in layout), max_dims=3, max_side=4)
    values = data.draw(integers(data.draw(shapes | st.sampled_from([(37,), (35, 2), (2, 11)]))))
    program, expected = [], values
    for _ in range(data.draw(st.integers(1, 3))):
        program.append(data.draw(operations(expected.shape)))
        expected = np.asarray(program[-1](expected))

    def compute(array):
        try:
            for step in program:
                array = step(array)
        except ValueError as error:
            assert layout not in ({}, LOOSE), error  # noqa: PT017
            assert "along" in str(error)  # noqa: PT017
            refused.append(error)
        return array

    def encrypt(key):
        return key.encrypt(values, bounds=(-9, 9), **layout)

    refused, sizes = [], []
    for stand_in in (False, True):
        result, ann, bob = round_trip(encrypt, compute, stand_in=stand_in)
        sizes.append([len(seen.frames[0].payload) for seen in (ann, bob)])
        if not refused:
            assert np.shape(result) == expected.shape
            assert np.array_equal(result, expected)
            assert np.array_equal(ann.view()["values"], expected)
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("along", [0, None])
@pytest.mark.parametrize("largest", [1, 255, 256, 2**64, 2**200 - 1, 2**690])
@given(data=st.data())
@settings(max_examples=8)
def test_values_at_the_bounds_survive_and_one_more_is_refused(largest, along, data):
    values = data.draw(st.lists(st.sampled_from([-1, 0, 1]), min_size=1, max_size=12))
    array = KEY.encrypt(values, bounds=(-1, 1), largest=largest, along=along) * largest
    assert KEY.decrypt(array).tolist() == [value * largest for value in values]
    for beyond in (1, -1):
        with pytest.raises(OverflowError, match="could reach"):
            array + beyond


def test_masks_leave_extreme_values_and_their_neighbours_apart():
    values = [2**30 - 1, 1 - 2**30] * 6
    limits = {"bounds": (1 - 2**30, 2**30 - 1), "largest": 2**30 - 1}
    result, _, _ = round_trip(lambda key: key.encrypt(values, **limits), lambda x: x[::-1])
    assert result.tolist() == values[::-1]


def test_a_declared_result_packs_many_values_into_a_ciphertext():
    rows = np.arange(600).reshape(200, 3) % 256
    array = KEY.encrypt(rows, bounds=(0, 255), smallest=0, largest=3 * 255 * 15)
    assert hazmat.ciphertexts(array).shape == (4, 3)  # 54 slots of 14 bits
    weights = np.array([[15, 0], [15, 1], [15, 7]])
    assert np.array_equal(KEY.decrypt(array @ weights), rows @ weights)
    with pytest.raises(OverflowError, match="0 to 11475"):
        array @ (weights + 1)
    with pytest.raises(OverflowError, match="minus"):
        array @ -weights
    with pytest.raises(ValueError, match="along=None"):
        array[:2].sum(axis=0)


@pytest.mark.parametrize("options", [{}, LOOSE])
@pytest.mark.parametrize("values", [[4, -5, 6], [[1, 2], [3, 4]]])
def test_iteration_goes_by_the_first_axis(values, options):
    rows = KEY.encrypt(values, bounds=(-9, 9), **options)
    assert np.array_equal([KEY.decrypt(row) for row in rows], values)


def test_numpy_integers_do_not_wrap():
    total = sum(KEY.encrypt(np.int64(2**62)) for _ in range(3))
    assert KEY.decrypt(total) == 3 * 2**62
    big = np.array([2**62] * 3)
    assert KEY.decrypt(KEY.encrypt(big) @ big) == 3 * 2**124
    assert KEY.decrypt(KEY.encrypt(0) - np.array([1], np.uint8)).tolist() == [-1]


def test_integers_do_not_pass_through_floats():
    values = [2**53 + 1, 2**63, -1]
    assert KEY.decrypt(KEY.encrypt(values)).tolist() == values
    assert KEY.decrypt(KEY.encrypt([2**53 + 1, 0.5], scale=2), exact=True)[0] == 2**53 + 1


@pytest.mark.parametrize("options", [{}, {"bounds": (0, 1), "largest": 1}])
def test_a_growing_scale_stays_exact_until_it_is_refused(options):
    array, halvings = KEY.encrypt(1, scale=2, **options), 0
    with pytest.raises(OverflowError):  # noqa: PT012
        for halvings in range(3000):
            assert KEY.decrypt(array) == Fraction(1, 2**halvings)
            array = array * 0.5
    assert halvings > 2


def test_mixed_scales_add_exactly():
    assert KEY.decrypt(KEY.encrypt(1.5, scale=2) + KEY.encrypt(0.25, scale=100)) == 1.75


def test_reals_keep_their_sign_through_a_product():
    array = KEY.encrypt([2.5, -0.01], bounds=(-5, 5), largest=100, scale=100)
    assert KEY.decrypt(array * -4).tolist() == [-10, 0.04]
    assert KEY.decrypt(array @ [0.25, 3.0] + 0.0001, exact=True) == Fraction("0.5951")


@pytest.mark.parametrize("options", [{}, LOOSE, {"largest": 9, "along": 0, "shares": True}])
def test_shares_add_up_and_are_far_wider_than_the_values(options):
    values = np.arange(-9, 10)
    theirs, mine = KEY.encrypt(values, bounds=(-9, 9), **options).into_shares()
    assert (KEY.decrypt(theirs) + mine).tolist() == values.tolist()
    assert min(abs(mine)) > 18 << 45


def test_arrays_modulo_n_wrap():
    array = hazmat.encrypt_mod_n(KEY, [-1, 2])
    assert KEY.decrypt(array * (KEY.n - 1) + 1).tolist() == [2, KEY.n - 1]
    theirs, mine = array.into_shares()
    assert ((KEY.decrypt(theirs) + mine) % KEY.n).tolist() == [KEY.n - 1, 2]
    assert KEY.decrypt(hazmat.assume_within(array, -5, 5)).tolist() == [-1, 2]
    assert KEY.decrypt(hazmat.mod_n(KEY.encrypt(-3))) == KEY.n - 3
    with pytest.raises(OverflowError, match="outside the bounds"):
        KEY.decrypt(hazmat.assume_within(array, 0, 5))


OTHER = PaillierKey.generate(512, insecure_small_keys=True)
DENSE = {"bounds": (0, 9), "largest": 99, "along": 0}


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: KEY.encrypt(10, bounds=(0, 9)), OverflowError, "0 to 9"),
        (lambda: KEY.encrypt(2**65), OverflowError, "bounds"),
        (lambda: KEY.encrypt(0.5), ValueError, "scale"),
        (lambda: KEY.encrypt(1) * 0.5, ValueError, "scale"),
        (lambda: KEY.encrypt(float("nan"), scale=10), ValueError, "not a number"),
        (lambda: KEY.encrypt("7"), TypeError, "numbers"),
        (lambda: KEY.encrypt([[1], [2, 3]]), TypeError, "regular"),
        (lambda: KEY.encrypt(1, largest=5), ValueError, "bounds"),
        (lambda: KEY.encrypt(1, bounds=(0, 9), largest=5), ValueError, "enclose"),
        (lambda: KEY.encrypt(1, bounds=(0, 1), largest=2**800), OverflowError, "768 bits"),
        (lambda: KEY.encrypt(1) * 2**300, OverflowError, "declared `largest`"),
        (lambda: KEY.encrypt(1) * 2**255 * 2**255 * 2**255, OverflowError, "key holds"),
        (lambda: KEY.encrypt(1) * KEY.encrypt(1), TypeError, "by a plaintext"),
        (lambda: KEY.encrypt([1, 2]) @ [1, 2, 3], ValueError, "2 encrypted entries with 3"),
        (lambda: KEY.encrypt(1) + OTHER.encrypt(1), ValueError, "different keys"),
        (lambda: KEY.decrypt(OTHER.encrypt(1)), ValueError, "another key"),
        (lambda: KEY.encrypt([1, 2], **DENSE) + KEY.encrypt([1, 2]), ValueError, "differently"),
        (lambda: KEY.encrypt([1, 2], **DENSE).into_shares(), OverflowError, "shares=True"),
        (lambda: KEY.encrypt(5, bounds=(0, 9)).within(0, 8), OverflowError, "bounds stated"),
        (lambda: KEY.encrypt(1) + hazmat.encrypt_mod_n(KEY, 1), ValueError, "modulo n"),
        (lambda: pickle.dumps(KEY.public), TypeError, "private key"),
        (lambda: bool(KEY.encrypt(0)), TypeError, "neither"),
        (lambda: PaillierKey.generate(1024), ValueError, "insecure_small_keys"),
        (lambda: PaillierKey.generate(10**6), ValueError, "16384"),
    ],
)
def test_refusals_name_the_cause(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_a_factor_is_rounded_to_the_finest_scale_of_the_terms_in_any_order():
    coarse, fine = KEY.encrypt([1], scale=10), KEY.encrypt([1], scale=1000)
    for total in (coarse + fine, fine + coarse, Encrypted.concatenate([coarse, fine]).sum()):
        assert KEY.decrypt(total * 0.25) == 0.5
