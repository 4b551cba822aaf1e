"""How much memory is left, so that what cannot fit is refused and not killed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from whosaw.runtime.errors import BadInput

_GROUPS = Path("/sys/fs/cgroup")
_NEGLIGIBLE = 1 << 25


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


def require_memory(needed: float, what: str, *, file: Path | None = None) -> None:
    """Refuse `what`, which is about to take so many bytes more, unless they are free."""
    if needed > _NEGLIGIBLE and needed > (free := free_memory()):
        cause = f"{what} would take about {needed / 1e6:,.0f} MB of memory"
        raise BadInput(f"{cause}, and only {free / 1e6:,.0f} MB is free", file=file)


def _container_limits() -> Iterable[int]:
    for file in ("memory.max", "memory/memory.limit_in_bytes"):  # cgroup v2 and v1
        with suppress(OSError, ValueError):  # "max" is no limit
            yield int((_GROUPS / file).read_text())
