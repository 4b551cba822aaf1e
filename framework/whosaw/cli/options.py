"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Recorded = Annotated[
    Path, Argument(metavar="RUN_DIR|TRANSCRIPT", help="A run's folder, or one party's transcript.")
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="A new or empty folder. By default one is made under runs/."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Save = Annotated[
    Path | None, Option(metavar="FILE", help="Also save the result, as a new .csv or .json file.")
]
ProtocolFile = Annotated[
    str | None,
    Option(metavar="FILE.py:NAME", help="The protocol's code, for a run that was made elsewhere."),
]
Workers = Annotated[
    int | None, Option(metavar="N", help="Processes to use. By default, one for each core.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the work on this Dask scheduler's workers.")
]
