import random

import pytest

import whosaw
from zoo.unseen import SPECIMENS


def draw(domain, source):
    """Values crowd at the ends of their range, so that ties and matches occur."""
    grid = domain.grid()

    def cell(low, high):
        return source.choice([low, high, source.randint(low, high)])

    return grid.build([[cell(*bounds) for bounds in grid.columns] for _ in range(grid.fewest)])


@pytest.mark.parametrize("specimen", SPECIMENS, ids=lambda specimen: specimen.name)
def test_matches_its_ideal(specimen):
    protocol, roles = specimen.protocol, specimen.roles
    domains = {party: protocol.domain(role, specimen.params) for party, role in roles.items()}
    for seed in range(8):
        source = random.Random(seed)
        inputs = {party: draw(domain, source) for party, domain in domains.items() if domain}
        run = whosaw.run(protocol, inputs, roles=roles, seed=seed)
        assert run.outputs == run.ideal
