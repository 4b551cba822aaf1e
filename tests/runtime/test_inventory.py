"""Payloads are counted before they are checked, so counting must be safe on any bytes."""

from whosaw.runtime import wire
from whosaw.runtime.inventory import tally


def test_a_long_name_is_not_copied_for_every_field_below_it():
    payload = wire.encode({"a" * 20_000: {str(n): 0 for n in range(2_000)}, "b": {"c": [1, 2]}})
    rows = tally(wire.decode(payload))
    assert sum(len(field) for field, _, _ in rows) < len(payload)
    assert sum(count for _, _, count in rows) == 2_002
    assert ("b.c", None, 2) in rows
