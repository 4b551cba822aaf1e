"""Property tests for protocols: one line each, under pytest, pytest-trio or Hypothesis."""

from whosaw.testing._faults import Corrupt, Crash, Delay, Drop, Fault
from whosaw.testing._properties import (
    assert_matches_ideal,
    assert_no_leak,
    assert_order_independent,
)
from whosaw.testing._simulate import Simulated, simulate
from whosaw.testing._transports import check_transport
from whosaw.testing._worlds import worlds

__all__ = [
    "Corrupt",
    "Crash",
    "Delay",
    "Drop",
    "Fault",
    "Simulated",
    "assert_matches_ideal",
    "assert_no_leak",
    "assert_order_independent",
    "check_transport",
    "simulate",
    "worlds",
]
