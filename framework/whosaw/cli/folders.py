"""Where a command's files go when the user names no folder."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from whosaw.runtime.errors import BadInput

RUNS = Path("runs")


@contextmanager
def out_folder(given: Path | None, name: str) -> Iterator[Path]:
    """The one given, or a fresh one, which is removed again if nothing was put in it."""
    folder = given or _fresh(name)
    try:
        yield folder
    finally:
        if given is None:
            with suppress(OSError):
                folder.rmdir()


def _fresh(name: str) -> Path:
    try:
        RUNS.mkdir(exist_ok=True)
        prefix = f"{name[:100]}-{time.strftime('%Y%m%d-%H%M%S')}-"
        return RUNS / Path(tempfile.mkdtemp(prefix=prefix, dir=RUNS)).name
    except OSError as error:
        raise BadInput(f"{error.strerror}; choose a folder with --out", file=RUNS) from None
