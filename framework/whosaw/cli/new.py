"""`whosaw new`."""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from whosaw.report.terminal import emit
from whosaw.runtime.errors import BadInput

_FILES = ("protocol.py", "scenario.toml", "test_protocol.py")
_IGNORED = "# A run's folder holds every party's secrets.\nruns/\n"


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="It is made if it does not exist.")],
) -> None:
    """Start a protocol of your own, with a scenario and a test."""
    starter = files("whosaw.cli") / "starter"
    texts = {name: (starter / name).read_text(encoding="utf-8") for name in _FILES}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        present = {entry.name for entry in folder.iterdir()}
        if taken := [name for name in texts if name in present]:
            raise BadInput(f"already holds {', '.join(taken)}; nothing was written", file=folder)
        if ".gitignore" not in present:
            texts[".gitignore"] = _IGNORED
        for name, text in texts.items():
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise BadInput(f"cannot write a starter here: {error.strerror}", file=folder) from None
    place = f"./{folder}" if str(folder).startswith("-") else str(folder)
    emit(
        [
            f"Wrote {', '.join(texts)} in {folder}. Next:",
            "",
            f"  cd {shlex.quote(place)}",
            "  whosaw run scenario.toml                       # run it",
            "  whosaw audit scenario.toml --html report.html  # see who learned what",
            "  python -m pip install pytest && pytest         # test it on generated inputs",
        ]
    )
