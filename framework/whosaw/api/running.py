"""`whosaw.run` and `whosaw.replay`."""

import shutil
import tempfile
import weakref
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from whosaw.api.capacity import refuse_too_large
from whosaw.api.scenarios import ScenarioOptions, Source, check_options, scenario_from
from whosaw.report.display import DisplayedRun
from whosaw.runtime.actor import Progress, no_progress
from whosaw.runtime.errors import BadInput
from whosaw.runtime.folder import create_folder, protocol_of, remember_scenario
from whosaw.runtime.loops import awaiting, blocking
from whosaw.runtime.protocol import Protocol
from whosaw.runtime.runner import Run, run_world
from whosaw.runtime.transcript.reader import open_transcripts
from whosaw.runtime.transcript.replay import Replayed, replay_party
from whosaw.runtime.world import World
from whosaw.scenario.scenario import Inputs


class RunOptions(ScenarioOptions, total=False):
    out: Path | str | None
    seed: int | None
    digests_only: bool
    processes: bool
    progress: Progress


def run(source: Source, inputs: Inputs | World = None, **options: Unpack[RunOptions]) -> Run:
    """Run a scenario file, or a protocol on a list of inputs or on inputs by party name.

    Transcripts go to the folder `out`, or else to a temporary one that lasts as long as the
    result does. A `seed` makes the run repeatable, and open to anyone who guesses it. With
    `processes` each party is a process of its own, over TLS, and outputs come as plain data.
    """
    return blocking(partial(_run, source, inputs, options))


async def run_async(
    source: Source, inputs: Inputs | World = None, **options: Unpack[RunOptions]
) -> Run:
    """`run`, to be awaited under trio or asyncio."""
    return await awaiting(partial(_run, source, inputs, options))


async def _run(source: Source, inputs: Inputs | World, options: RunOptions) -> Run:
    check_options(options, RunOptions)
    scenario = scenario_from(source, inputs, options)
    scenario = replace(scenario, digests_only=options.get("digests_only", scenario.digests_only))
    if options.get("processes") and options.get("seed") is not None:
        raise BadInput("a party in a process of its own refuses a fixed seed")
    setting, out = scenario.setting, options.get("out")
    place = Path(out or tempfile.gettempdir())
    refuse_too_large(scenario, setting.roles, place, processes=options.get("processes", False))
    folder = Path(out or tempfile.mkdtemp(prefix="whosaw-"))
    create_folder(folder)
    if scenario.file is not None:
        remember_scenario(folder, scenario.file, setting.protocol)
    try:
        if options.get("processes"):
            from whosaw.network.local import run_processes

            result = await run_processes(scenario, folder)
        else:
            result = await run_world(
                scenario.protocol,
                scenario.world,
                setting,
                folder,
                seed=options.get("seed"),
                digests_only=scenario.digests_only,
                progress=options.get("progress", no_progress),
            )
    except BaseException:
        if not out:
            shutil.rmtree(folder)
        raise
    result = DisplayedRun(**vars(result), scenario=scenario)
    if not out:
        weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def replay(
    target: Path | str, protocol: Protocol | str | None = None, *, progress: Progress = no_progress
) -> list[Replayed]:
    """Run again, each alone from its own two files, the parties of a folder or a transcript."""
    transcripts = open_transcripts(Path(target))
    loaded = protocol_of(transcripts[0], protocol)
    return [blocking(partial(replay_party, loaded, t, progress=progress)) for t in transcripts]
