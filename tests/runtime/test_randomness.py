from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from whosaw import Random


def assert_uniform(draws, outcomes):
    counts = Counter(draws)
    assert len(counts) == outcomes
    assert chisquare(list(counts.values())).pvalue > 1e-4


# Three quarters of a power of two is where a remainder is most biased.
@pytest.mark.parametrize("bound", [6, 3 << 30, 3 << 61, 3 << 62, 3 << 100])
def test_below_is_uniform_alone_and_in_arrays(bound):
    random = Random(b"uniform")
    for draws in ([random.below(bound) for _ in range(3000)], random.below(bound, 6000).tolist()):
        assert_uniform([draw * 6 // bound for draw in draws], 6)
        assert_uniform([draw % 6 for draw in draws], 6)


def test_the_other_draws_are_uniform():
    random = Random(b"others")
    assert_uniform(random.bytes(200_000), 256)
    assert_uniform(random.words(9000, np.uint16) >> 12, 16)
    assert_uniform(random.bits(5001), 2)
    assert_uniform((random.uniform(5000) * 10).astype(int), 10)
    assert_uniform((tuple(random.shuffle([1, 2, 3, 4])) for _ in range(2400)), 24)
    assert set(random.integers(-2, 2, 200)) == {-2, -1, 0, 1, 2}


def test_integers_span_more_than_a_word():
    draws = Random(b"wide").integers(np.int64(-(2**63)), np.int64(2**63 - 1), 100)
    assert -(2**63) <= min(draws) < -(2**62) < 2**62 < max(draws) < 2**63


def test_no_block_repeats_within_or_between_streams():
    random = Random(b"blocks")
    streams = random, random, random.fork("a"), random.fork("b"), random.fork("a").fork("b")
    words = np.concatenate([stream.words(n) for stream in streams for n in (3, 20_000)])
    assert len(np.unique(words)) == len(words)


def test_a_draws_size_does_not_shift_later_draws():
    first, second = Random(b"same"), Random(b"same")
    first.below(3, 1000)
    second.bytes(1)
    assert first.bytes(16) == second.bytes(16)


@pytest.mark.parametrize(
    "draw", [lambda r: r.below(0), lambda r: r.bytes(-1), lambda r: r.words(1, float)]
)
def test_impossible_draws_are_refused(draw):
    with pytest.raises(ValueError, match=r"below|negative|unsigned"):
        draw(Random(b""))
