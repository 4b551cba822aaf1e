"""`whosaw party`."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from whosaw.cli.folders import RUNS, out_folder
from whosaw.cli.options import Json, Save
from whosaw.report.terminal import counted, emit, json_text, size, tell
from whosaw.runtime.errors import BadInput, Deadlock, RunFailed

if TYPE_CHECKING:
    from whosaw.network.session import Part


def command(
    scenario: Annotated[Path, Argument(metavar="SCENARIO", help="The same at every party.")],
    name: Annotated[str, Argument(metavar="NAME", help="The party to run here.")],
    holds: Annotated[Path | None, Option(metavar="FILE", help="This party's data.")] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="A new folder, or one to resume. By default this party's unfinished run of the "
            "scenario under runs/, or a new folder there.",
        ),
    ] = None,
    key: Annotated[
        Path | None,
        Option(metavar="FILE", help="The private key, if it is not beside the certificate."),
    ] = None,
    listen: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Listen here, if the others dial a forwarded address."),
    ] = None,
    patience: Annotated[
        float | None,
        Option(metavar="SECONDS", help="How long to wait for a silent peer. By default 300."),
    ] = None,
    leave: Annotated[
        bool,
        Option("--leave", help="Exit once there is nothing to do but wait. Run again to collect."),
    ] = False,
    keep_secret: Annotated[
        bool, Option("--keep-secret", help="Keep the seed, input and keys, for replay and audit.")
    ] = False,
    seed: Annotated[str | None, Option(hidden=True)] = None,
    save: Save = None,
    json: Json = False,
) -> None:
    """Run one party of a scenario on this machine, or resume it."""
    from whosaw.api.party import NO_SEED, PartyOptions, start, unfinished_run
    from whosaw.report import listings
    from whosaw.report.progress import showing_progress
    from whosaw.scenario.file import ScenarioFile

    if seed is not None:
        raise BadInput(NO_SEED)
    options = PartyOptions(
        holds=holds, key=key, listen=listen, patience=patience, leave=leave, keep_secret=keep_secret
    )
    if save:
        listings.check_target(save)
    with redirect_stdout(sys.stderr):  # what a protocol prints is no part of the result
        file = ScenarioFile(scenario)
        out = out or unfinished_run(file, name, RUNS, holds)
    with out_folder(out, scenario.stem) as folder, ExitStack() as stack:
        try:
            with redirect_stdout(sys.stderr), showing_progress() as options["progress"]:
                part = stack.enter_context(start(file, name, folder, options))
        except RunFailed as error:
            if error.party != name and not isinstance(error, Deadlock):
                error.args = (f"{error}\nTo resume, run this again with --out {folder}",)
            raise
        _report(part, json)
        if save and part.finished:
            listings.save(save, {name: part.output}, file.protocol, part.scenario.world)


def _report(part: "Part", json: bool) -> None:
    from whosaw.report.results import output_lines

    outputs = {part.party: part.output} if part.finished else {}
    if json:
        facts = {
            key: value for key, value in vars(part).items() if key not in ("output", "scenario")
        }
        emit([json_text({"outputs": outputs} | facts | {"folder": str(part.folder)})])
    else:
        emit(output_lines(outputs, part.scenario))
    sent = f"{part.party} sent {counted(part.messages, 'message')}, {size(part.bytes)}"
    if part.finished:
        tell(f"{sent}, in {counted(part.rounds, 'round')}; saved in {part.folder}")
    else:
        waits = "\n  ".join(part.waits)
        tell(f"{sent}, and has left. To go on, run this again with --out {part.folder}\n  {waits}")
