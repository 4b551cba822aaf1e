from pathlib import Path

from whosaw.testing import assert_matches_ideal, assert_no_leak

SCENARIO = Path(__file__).with_name("scenario.toml")


def test_it_computes_its_ideal() -> None:
    assert_matches_ideal(SCENARIO, examples=25)


def test_nobody_learns_more() -> None:
    assert_no_leak(SCENARIO, effort=0.25)
