"""The fast arithmetic against Python's own `pow`."""

import math

import gmpy2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaw import Random
from whosaw.primitives.paillier import _factor, _kernels, _matrix, _tables
from whosaw.primitives.paillier._groups import PrivateGroup, PublicGroup, draw_primes
from whosaw.primitives.paillier._stand_in import stand_in_modulus

PRIME = 2**127 - 1
exponents = st.integers(-3, 3) | st.integers(-(2**200), 2**200)
rows = st.lists(st.integers(1, PRIME - 1).map(gmpy2.mpz), min_size=2, max_size=2)


@given(st.lists(st.tuples(exponents, rows), max_size=12))
def test_multi_power(terms):
    expected = [math.prod(pow(int(row[i]), k, PRIME) for k, row in terms) % PRIME for i in (0, 1)]
    assert _kernels.multi_power(terms, 2, gmpy2.mpz(PRIME)) == expected


@pytest.mark.parametrize("threaded", [False, True])
def test_a_fixed_base_gives_the_same_powers_as_its_table_grows(threaded, monkeypatch):
    if threaded:
        monkeypatch.setattr(_kernels, "CORES", 3)
        monkeypatch.setattr(_kernels, "_THREAD_WORK", 1)
        monkeypatch.setattr(_kernels, "_BITS_A_THREAD", 1)
    monkeypatch.setattr(_tables, "_AT_ONCE", 100)
    base, plans = _tables.FixedBase(gmpy2.mpz(3**150), gmpy2.mpz(PRIME), 101), set()
    for count in (1, 0, 5, 200, 3000):
        powers = [2**101 - 1, 0, *Random(b"").below(2**101, count)][:count]
        assert base.powers(powers, [-7] * count) == [
            (1 - 7 * PRIME) * pow(3**150, e, PRIME**2) % PRIME**2 for e in powers
        ]
        plans.add(base._table.plan)
    assert len(plans) > 2


@pytest.mark.parametrize(
    ("low", "high", "method"),
    [
        (0, 15, "tables"),
        (-8, 7, "tables"),
        (-3, -1, "tables"),
        (-(2**70), 2**70, "tables"),
        (0, 0, "lines"),
        (None, 2**70, "lines"),
    ],
)
def test_a_matrix_product_by_either_method(low, high, method, monkeypatch):
    monkeypatch.delattr(_matrix, "_by_lines" if method == "tables" else "_by_tables")
    random, square = Random(b"matrix"), PRIME**2
    weights = random.integers(low or 0, high, (40, 23)).astype(object)
    if low is None:
        weights *= np.eye(40, 23, dtype=object)
    rows = random.integers(1, square - 1, (23, 2))
    expected = [
        math.prod(pow(x, k, square) for x, k in zip(column, line, strict=True)) % square
        for line in weights
        for column in rows.T
    ]
    assert _matrix.matrix_power(weights, rows * gmpy2.mpz(1), gmpy2.mpz(PRIME)) == expected


GROUP = PrivateGroup(*draw_primes(1024, Random(b"primes")), None)


@given(st.data(), st.integers(0, 300), st.integers(0, 40))
def test_short_plaintexts_are_decrypted_together(data, bits, count):
    values = data.draw(st.lists(st.integers(0, 2**bits - 1), min_size=count, max_size=count))
    assert GROUP.decrypt(GROUP.encrypt(values, Random(b"")), bits) == values


def test_that_takes_one_power_for_many_and_one_to_check(monkeypatch):
    counts, whole = [], _factor.parallel_powers
    monkeypatch.setattr(
        _factor, "parallel_powers", lambda xs, *rest: counts.append(len(xs)) or whole(xs, *rest)
    )
    GROUP.decrypt(GROUP.encrypt(range(100), Random(b"")), 10)
    assert counts == [2, 1]


@pytest.mark.parametrize("wrong", [1 << 10, 5 << 10 | 3, -1, 1 << 400])
@pytest.mark.parametrize("at", [0, 7, 19])
def test_a_plaintext_beyond_its_bound_spoils_no_neighbour_and_shows(wrong, at):
    values = list(range(20))
    values[at] = wrong
    found = GROUP.decrypt(GROUP.encrypt(values, Random(b"")), 10)
    assert found == [value % GROUP.secret[0] for value in values]


@pytest.mark.parametrize("bits", [256, 258, 1000])
def test_keys_have_their_size_and_form(bits):
    p, q = draw_primes(bits, Random(b"primes"))
    assert (p * q).bit_length() == stand_in_modulus(bits, b"seed").bit_length() == bits
    assert (p % 4, q % 4, math.gcd(p - 1, q - 1)) == (3, 3, 2)


def test_noise_on_a_reply_has_a_full_length_exponent_with_either_key():
    private = PrivateGroup(*draw_primes(256, Random(b"primes")), None)
    n, drawn = private.n, []

    def tap(identity, bound, value):
        drawn.append((bound, value))
        return value

    for group in (private, PublicGroup(n, None)):
        [noise] = group.blind(group.embed([0]), Random(b"", tap=tap), foreign=False)
        bound, [exponent] = drawn.pop()
        assert bound == n
        assert noise == pow(group._root, n * exponent, n * n)
