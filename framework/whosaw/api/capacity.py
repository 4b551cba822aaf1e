"""Refuses a job that this machine cannot hold, before anything is sent or written."""

import shutil
from collections.abc import Collection
from pathlib import Path

from whosaw.report.terminal import size
from whosaw.runtime.cost import Cost
from whosaw.runtime.errors import BadInput, ProtocolError, WhosawError
from whosaw.runtime.lines import failing_line
from whosaw.runtime.room import free_memory
from whosaw.scenario.scenario import Scenario

_A_PROCESS = 15e6
"""The least memory that a party and its courier take as processes of their own."""


def refuse_too_large(
    scenario: Scenario, parties: Collection[str], folder: Path, *, processes: bool = False
) -> None:
    """`parties` are those that run here, and `folder` is where their files would go."""
    costs = _costs(scenario, parties)
    if not (costs or processes):
        return
    memory = round(sum(cost.memory for cost in costs) + processes * len(parties) * _A_PROCESS)
    traffic = round(sum(cost.received for cost in costs))
    disk = 0 if scenario.digests_only else traffic
    if memory > (free := free_memory()):
        lack = f"only {size(free)} of memory is free. Make the job smaller"
    elif disk > (free := _free_disk(folder)):
        lack = (
            f"only {size(free)} is free for {folder}. Choose another disk with --out, "
            "record digests only, or make the job smaller"
        )
    else:
        return
    raise BadInput(
        f"this job would take about {size(memory)} of memory, {size(disk)} of disk and "
        f"{size(traffic)} of traffic, and {lack}",
        file=scenario.file,
    )


def _costs(scenario: Scenario, parties: Collection[str]) -> list[Cost]:
    estimate = scenario.protocol.estimate
    try:
        return [estimate(scenario.world, party) for party in parties] if estimate else []
    except (WhosawError, MemoryError):
        raise
    except Exception as error:
        place = f" at {line}" if (line := failing_line(error)) else ""
        cause = f"{type(error).__name__}{place}: {error}"
        raise ProtocolError(f"the `costs` of {scenario.protocol.name} fail with {cause}") from error


def _free_disk(folder: Path) -> int:
    place = folder.absolute()
    return shutil.disk_usage(next(filter(Path.exists, [place, *place.parents]))).free
