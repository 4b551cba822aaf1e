"""`whosaw sweep`."""

import sys
import tomllib
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from whosaw.cli.folders import out_folder
from whosaw.cli.options import Cluster, Json, Out, Workers
from whosaw.report.terminal import emit, json_text, tell
from whosaw.runtime.errors import BadInput


def command(
    file: Annotated[Path, Argument(metavar="SWEEP|SCENARIO", help="A sweep file or a scenario.")],
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Values for a scenario's setting: deal.density=20,40."),
    ] = None,
    measure: Annotated[
        str | None,
        Option(metavar="NAME", help="mae, rmse, accuracy, output, rounds, bytes, seconds, ..."),
    ] = None,
    party: Annotated[
        str | None, Option(metavar="NAME", help="Whose output to measure, where they differ.")
    ] = None,
    only: Annotated[list[str] | None, Option(metavar="TABLE", help="Make only this table.")] = None,
    trials: Annotated[int | None, Option(metavar="N", help="Trials in each cell.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Another seed deals afresh.")] = None,
    real: Annotated[
        bool, Option("--real", help="Run the protocol, in place of its plaintext computation.")
    ] = False,
    workers: Workers = None,
    cluster: Cluster = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Repeat scenarios over settings and trials, and write tables and plots."""
    from whosaw.report.progress import showing_progress
    from whosaw.sweep.sweeping import sweep

    varied = dict(map(_setting, vary or []))
    if len(varied) < len(vary or []):
        raise BadInput("give each setting to --vary once, with all its values")
    with (
        out_folder(out, file.stem) as folder,
        redirect_stdout(sys.stderr),
        showing_progress() as progress,
    ):
        result = sweep(
            file,
            vary=varied,
            measure=measure,
            party=party,
            only=only,
            trials=trials,
            seed=seed,
            real=real or None,
            out=folder,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    shown = {"tables": result.tables, "folder": str(folder)}
    emit([json_text(shown)] if json else str(result).split("\n"))
    tell(f"saved in {folder}")


def _setting(text: str) -> tuple[str, list[Any]]:
    """Values are written as in a scenario, except that words need no quotes."""
    key, equals, values = text.partition("=")
    if not equals:
        raise BadInput(f"--vary takes a setting and values, as in deal.rows=10,20, not {text!r}")
    with suppress(tomllib.TOMLDecodeError):
        return key.strip(), tomllib.loads(f"values = [{values}]")["values"]
    return key.strip(), [_value(word.strip()) for word in values.split(",")]


def _value(word: str) -> Any:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(f"value = {word}")["value"]
    return word
