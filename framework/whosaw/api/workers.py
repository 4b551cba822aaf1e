"""Chooses where an audit's replays or a sweep's trials run."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from whosaw.runtime.errors import BadInput
from whosaw.runtime.workers import Cores, Workers, cores


def local_workers(count: int | None) -> Cores:
    if count is not None and count < 1:
        raise BadInput(f"the work needs at least one worker, not {count}")
    return Cores(count or cores())


def workers_of(cluster: Any, otherwise: Workers) -> AbstractContextManager[Workers]:
    if cluster is None:
        return nullcontext(otherwise)
    try:
        from whosaw.cluster.client import connected
    except ModuleNotFoundError as error:
        raise BadInput(
            f"a cluster needs the package {error.name}: in whosaw's clone, pip install '.[cluster]'"
        ) from None
    return connected(cluster)
