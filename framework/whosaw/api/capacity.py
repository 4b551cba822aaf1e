"""Refuses a job that this machine cannot hold, before anything is sent or written."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from whosaw.report.terminal import size
from whosaw.runtime.errors import BadInput
from whosaw.scenario.scenario import Scenario

_GROUPS = Path("/sys/fs/cgroup")


def refuse_too_large(scenario: Scenario, parties: Iterable[str], folder: Path) -> None:
    """`parties` are those that run here, and `folder` is where their files would go."""
    estimate = scenario.protocol.estimate
    if estimate is None:
        return
    costs = [estimate(scenario.world, party) for party in parties]
    memory = round(sum(cost.memory for cost in costs))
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


def free_memory() -> int:
    """The least that the machine, a container and this process's own limit leave."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available + psutil.swap_memory().free]
    room += [limit - used.rss for limit in _container_limits()]
    if psutil.LINUX and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - used.vms)
    return max(0, int(min(room)))


def _container_limits() -> Iterable[int]:
    for file in ("memory.max", "memory/memory.limit_in_bytes"):  # cgroup v2 and v1
        with suppress(OSError, ValueError):  # "max" is no limit
            yield int((_GROUPS / file).read_text())


def _free_disk(folder: Path) -> int:
    place = folder.absolute()
    return shutil.disk_usage(next(filter(Path.exists, [place, *place.parents]))).free
