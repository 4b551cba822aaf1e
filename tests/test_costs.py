"""An estimate comes before every run, so it must never be what stops a small one."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosaw.runtime.loading import installed_names, load_protocol
from whosaw.testing import worlds


@pytest.mark.parametrize("name", installed_names())
@given(data=st.data(), dealer=st.booleans())
def test_every_party_of_a_small_world_has_a_small_estimate(name, data, dealer):
    protocol = load_protocol(name)
    world = data.draw(worlds(protocol))
    world = replace(world, roles={**world.roles, "dee": "dealer"}) if dealer else world
    for party in world.roles:
        own = {holder: value for holder, value in world.inputs.items() if holder == party}
        for known in (world, replace(world, inputs=own)):
            cost = protocol.estimate(known, party)
            assert 0 <= cost.memory < 1e9
            assert 0 <= cost.received < 1e9
