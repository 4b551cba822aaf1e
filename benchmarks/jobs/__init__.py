"""Generated scenarios, tiny and large, for every protocol and primitive.

Each module here has a list `JOBS`. A primitive's job is a protocol with an `ideal`, which its
scenario names by file, so that it runs through the command line and over TLS like any other.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    name: str
    large: str
    """The large input, in words."""
    write: Callable[[Path, bool], Path]
    """Given an empty folder and whether to be large, writes the data and returns the scenario."""
