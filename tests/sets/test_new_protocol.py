"""Holds the protocol of docs/new-protocol.md to what that page says.

The page's own blocks, with the testing kit's three assertions, run in tests/test_docs.py.
"""

import re
from pathlib import Path

import numpy as np
import pytest

import whosaw
from whosaw.testing import assert_matches_ideal, simulate

PAGE = (Path(__file__).parents[2] / "docs" / "new-protocol.md").read_text()
SOURCE = re.search(r"```python\n# overlap.py\n(.*?)```", PAGE, re.DOTALL)[1]
ROLES = {"ann": "shop", "bob": "advertiser"}


def protocol_of(source):
    namespace = {}
    exec(source, namespace)
    return namespace["overlap"]


def test_it_has_at_most_30_lines_and_the_page_asserts_all_three():
    assert len(SOURCE.splitlines()) <= 30
    assert max(map(len, SOURCE.splitlines())) <= 100
    for assertion in ("matches_ideal", "order_independent", "no_leak"):
        assert f"\nassert_{assertion}(overlap)\n" in PAGE


@pytest.mark.parametrize("roles", [ROLES, ROLES | {"dee": "dealer"}], ids=["alone", "dealer"])
def test_it_agrees_with_numpy(roles):
    spent = np.random.default_rng(1).integers(0, 1001, 500)
    data = {"ann": {f"u{n}": x for n, x in enumerate(spent)}}
    data["bob"] = [f"u{n}" for n in range(0, 2000, 3)]
    outputs = simulate(protocol_of(SOURCE), data, roles=roles).outputs
    assert outputs["ann"] is None
    assert np.allclose(outputs["bob"], [spent[::3].mean(), spent[::3].var()], rtol=0, atol=2**-8)


def test_it_matches_its_ideal_on_real_primitives():
    assert_matches_ideal(protocol_of(SOURCE), real=True, examples=6)


def test_opening_the_count_is_found_out():
    leaky = SOURCE.replace("    total, squares =", "    await n.open()\n    total, squares =")
    found = whosaw.audit(protocol_of(leaky), observers=["shop"], effort=0.25, workers=1)
    assert found.verdict == "leak"
