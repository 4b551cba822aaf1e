"""`whosaw run`."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from whosaw.cli.folders import out_folder
from whosaw.cli.options import Json, Out, Save
from whosaw.report.terminal import emit, tell
from whosaw.runtime.errors import RunFailed


def command(
    scenario: Annotated[Path, Argument(metavar="SCENARIO", help="A scenario file.")],
    out: Out = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", help="Repeat a run exactly. Whoever guesses N can read all of it."),
    ] = None,
    digests_only: Annotated[
        bool, Option("--digests-only", help="Record no message contents, and give up replay.")
    ] = False,
    processes: Annotated[
        bool, Option("--processes", help="Give each party a process, and link them over TLS.")
    ] = False,
    save: Save = None,
    json: Json = False,
) -> None:
    """Run a scenario, and record what each party saw."""
    from whosaw.api.running import run
    from whosaw.report import listings
    from whosaw.report.progress import showing_progress
    from whosaw.report.results import describe_disclosure, describe_run, output_lines, run_json
    from whosaw.scenario.file import load_scenario

    if save:
        listings.check_target(save)
    with ExitStack() as stack:
        if processes:
            from whosaw.network.local import forked_launcher

            stack.enter_context(forked_launcher())
        stack.enter_context(redirect_stdout(sys.stderr))  # what a protocol prints is no result
        loaded = load_scenario(scenario)
        for disclosure in loaded.unaccepted():
            tell(f"warning: {describe_disclosure(loaded, disclosure)}")
        folder = stack.enter_context(out_folder(out, scenario.stem))
        try:
            with showing_progress() as progress:
                result = run(
                    loaded,
                    out=folder,
                    seed=seed,
                    digests_only=digests_only or loaded.digests_only,
                    processes=processes,
                    progress=progress,
                )
        except RunFailed as error:
            error.args = (f"{error}\nWhat was recorded until then is in {folder}",)
            raise
    emit([run_json(loaded, result)] if json else output_lines(result.outputs, loaded))
    tell(describe_run(result))
    if save:
        listings.save(save, result.outputs, result.protocol, result.world)
