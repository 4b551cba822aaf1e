import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Tests run side by side, and a BLAS thread that waits for a core spins.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("WHOSAW_DATA"):
        pytest.skip("WHOSAW_DATA does not name a folder of public data sets")
    return Path(os.environ["WHOSAW_DATA"])


@pytest.fixture(scope="session", autouse=True)
def _private_state(tmp_path_factory):
    """Keep the key that seals run folders out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
