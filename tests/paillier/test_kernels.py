"""The fast arithmetic against Python's own `pow`."""

import math

import gmpy2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaw import Random
from whosaw.primitives.paillier import _kernels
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
    table, windows = _kernels.FixedBase(gmpy2.mpz(3**150), gmpy2.mpz(PRIME), 101), set()
    for count in (0, 1, 5, 200, 3000):
        powers = [2**101 - 1, 0, *Random(b"").below(2**101, count)][:count]
        assert table.times_powers([7] * count, powers) == [
            7 * pow(3**150, e, PRIME**2) % PRIME**2 for e in powers
        ]
        windows.add(table._window)
    assert len(windows) > 3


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
