"""A sample of benchmarks/checks/audit_power.py: each specimen once."""

import pytest

import whosaw
from zoo import listed, unseen
from zoo.linear import random_linear

ZOO = [*listed.SPECIMENS, *unseen.SPECIMENS]
TOO_FAINT = {"swap-with-anyone"}  # found on some seeds only; see docs/benchmarks/audit.md


def audited(specimen, **options):
    return whosaw.audit(
        specimen.protocol,
        roles=specimen.roles,
        params=specimen.params,
        observers=[specimen.observer],
        workers=1,
        **options,
    )


@pytest.mark.parametrize(
    "specimen", [s for s in ZOO if s.leaky and s.name not in TOO_FAINT], ids=lambda s: s.name
)
def test_a_leaky_protocol_is_found(specimen):
    result = audited(specimen)
    assert result.verdict == "leak"
    first, second = result.findings[0].twins
    for party in first.keys() & set(specimen.observer):
        assert first[party] == second[party]
    assert set(result.findings[0].about).isdisjoint(specimen.observer)


@pytest.mark.parametrize("specimen", [s for s in ZOO if not s.leaky], ids=lambda s: s.name)
def test_a_sound_protocol_is_cleared(specimen):
    assert audited(specimen, effort=0.25).verdict == "nothing-found"


@pytest.mark.parametrize("seed", range(24))
def test_the_audit_agrees_with_linear_algebra(seed):
    specimen = random_linear(seed)
    assert (audited(specimen, effort=0.5).verdict == "leak") == specimen.leaky
