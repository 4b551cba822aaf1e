from pathlib import Path

import pytest

import whosaw


@pytest.fixture(scope="session")
def ring_run():
    return whosaw.run(Path(__file__).parents[2] / "scenarios" / "ring.toml")


@pytest.fixture(scope="session")
def ring(ring_run):
    return whosaw.audit(ring_run, observers=[["ben", "dot"], "wiretap"], effort=0.25, workers=1)
