"""`whosaw data`."""

import os
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from whosaw.cli.options import Json
from whosaw.report.terminal import emit, json_text, size, tell
from whosaw.runtime.errors import BadInput, WhosawError, unknown

if TYPE_CHECKING:
    from whosaw.scenario.datasets import DataSet


def command(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Data sets to download. With none, all are listed."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="Download every data set.")] = False,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="The data folder, in place of WHOSAW_DATA.")
    ] = None,
    mirror: Annotated[
        str | None,
        Option(metavar="URL", help="Fetch URL/NAME/FILE, in place of the publisher's address."),
    ] = None,
    json: Json = False,
) -> int:
    """List the public data sets, or download them from their publishers by checksum."""
    from whosaw.scenario.datasets import DATA_SETS
    from whosaw.scenario.lists import DATA_FOLDER

    known = {data.name: data for data in DATA_SETS}
    for name in names or ():
        if name.lower() not in known:
            raise BadInput(unknown("data set", name, known))
    wanted = [] if everything else [name.lower() for name in names or ()]
    chosen = [known[name] for name in dict.fromkeys(wanted or known)]
    folder = to or (Path(place) if (place := os.environ.get(DATA_FOLDER)) else None)
    if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
        raise BadInput(f"a mirror's address begins with http:// or https://, unlike {mirror!r}")
    downloading = bool(names or everything)
    if downloading and folder is None:
        raise BadInput(f"set {DATA_FOLDER} to the folder that is to hold the data, or give --to")
    status = 0
    for data in chosen:
        if not json:
            emit(_described(data, None if downloading else folder))
        if downloading and folder:
            status = max(status, _download(data, folder, mirror))
    if json:
        emit([json_text({"folder": folder, "data": [_entry(data, folder) for data in chosen]})])
    if not downloading:
        tell(f"`whosaw data NAME` downloads one into {folder or DATA_FOLDER}, and --all each")
    return status


def _download(data: "DataSet", folder: Path, mirror: str | None) -> int:
    """One publisher's failure does not keep the other files from arriving."""
    from whosaw.scenario.downloads import fetch

    source, status = f"{mirror.rstrip('/')}/{data.name}/" if mirror else data.source, 0
    for file in data.files:
        target = folder / data.name / file.name
        try:
            fetched = fetch(file, source + file.name, target)
        except WhosawError as error:
            tell(f"error: {error}")
            status = max(status, error.exit_status)
        else:
            tell(f"{'downloaded' if fetched else 'already have'} {target}")
    return status


def _entry(data: "DataSet", folder: Path | None) -> dict[str, Any]:
    from whosaw.scenario.downloads import state_of

    files = [
        file._asdict() | {"state": folder and state_of(file, folder / data.name / file.name)}
        for file in data.files
    ]
    return data._asdict() | {"files": files}


def _described(data: "DataSet", folder: Path | None) -> list[str]:
    files = ", ".join(
        f"{file['name']} ({', '.join(filter(None, [size(file['size']), file['state']]))})"
        for file in _entry(data, folder)["files"]
    )
    facts = {"files": files, "from": data.source, "credit": data.credit, "terms": data.terms}
    return [
        f"{data.name}: {data.summary}",
        *(
            line
            for label, text in facts.items()
            for line in textwrap.wrap(
                text, 100, initial_indent=f"  {label:<8}", subsequent_indent=" " * 10
            )
        ),
    ]
