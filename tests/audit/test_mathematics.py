"""The audit's algebra against brute force, and its statistics against their promise."""

import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaw.audit.algebra import integer_kernel, lattice_index, modular_kernel, xor_kernel
from whosaw.audit.evidence import Predicate, confirm
from whosaw.audit.features import Position

matrices = st.lists(st.lists(st.integers(-9, 9), min_size=2, max_size=2), min_size=3, max_size=3)


def combined(weights, rows):
    return [
        sum(w * v for w, v in zip(weights, column, strict=True))
        for column in zip(*rows, strict=True)
    ]


def span(vectors, modulus):
    reached = {(0, 0, 0)}
    for vector in vectors:
        steps = [[times * v for v in vector] for times in range(modulus)]
        reached = {
            tuple((a + b) % modulus for a, b in zip(point, step, strict=True))
            for point in reached
            for step in steps
        }
    return reached


@pytest.mark.parametrize("kernel", [modular_kernel, integer_kernel])
@given(rows=matrices, modulus=st.sampled_from([2, 5, 8, 9]))
def test_a_kernel_generates_exactly_the_combinations_that_vanish(kernel, rows, modulus):
    vanishing = {
        weights
        for weights in product(range(modulus), repeat=3)
        if not any(total % modulus for total in combined(weights, rows))
    }
    assert span(kernel(rows, modulus), modulus) == vanishing


@pytest.mark.parametrize("modulus", [2**64, 2**127 - 1, 2**128])
def test_a_relation_with_even_weights_is_found_in_a_long_ring(modulus):
    rng = random.Random(1)
    masks = [rng.randrange(modulus) for _ in range(12)]
    rows = [[4 * m for m in masks], [rng.randrange(modulus) for _ in masks], [6 * m for m in masks]]
    found = modular_kernel(rows, modulus)
    assert all(total % modulus == 0 for weights in found for total in combined(weights, rows))
    assert any(weights[0] % 2**32 and not weights[1] for weights in found)


@given(st.lists(st.integers(0, 15), max_size=6))
def test_the_xor_kernel_has_the_right_dimension(rows):
    def xor(members):
        total = 0
        for index, row in enumerate(rows):
            total ^= row * (members >> index & 1)
        return total

    found = xor_kernel(rows)
    assert not any(map(xor, found))
    assert 2 ** len(found) == sum(not xor(members) for members in range(2 ** len(rows)))


def test_an_unknown_modulus_is_recovered_from_residues():
    rng, modulus = random.Random(2), 1_000_003 * 97
    masks = [rng.randrange(modulus) for _ in range(12)]
    assert lattice_index([masks, [mask * 4711 % modulus for mask in masks]]) % modulus == 0


async def alarms(bias, alpha, tries):
    rng, place = random.Random(3), (None, "bit")
    claim = Predicate(Position(place, 0), True, 1, True, wins=14, losses=6, pairs=40)

    async def fresh_pair():
        return tuple({place: [int(rng.random() < p)]} for p in (0.5 + bias, 0.5 - bias))

    return sum([bool(await confirm([claim], fresh_pair, alpha)) for _ in range(tries)])


async def test_confirmation_keeps_false_alarms_under_alpha_and_finds_a_real_bias():
    assert 0 < await alarms(0, 0.05, 1000) <= 50
    assert await alarms(0.1, 1e-6, 20) >= 18
