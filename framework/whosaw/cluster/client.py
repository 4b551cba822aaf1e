"""Hands tasks to a Dask scheduler, which starts them again elsewhere if their worker dies."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from warnings import catch_warnings, filterwarnings

import distributed

from whosaw.cluster.packages import code_of, packages_in_use
from whosaw.cluster.parcel import Packer, unpack
from whosaw.runtime.errors import BadInput, RunFailed, WhosawError

J = TypeVar("J")
R = TypeVar("R")

CONNECT_SECONDS = 10
PATIENCE = 60
"""Seconds to wait while the cluster has no worker. One that adapts starts with none."""
_POLL_SECONDS = 0.5
_LOG = logging.getLogger("whosaw.cluster")

_one_at_a_time = threading.Lock()
"""Threads would gain nothing under the GIL, and would share the classes that parcels define."""


@contextmanager
def connected(cluster: Any) -> Iterator["Cluster"]:
    """`cluster` is a scheduler's address, or a Dask client, which is left open."""
    if isinstance(cluster, distributed.Client):
        yield Cluster(cluster)
        return
    if not (isinstance(cluster, str) and cluster.strip()):
        raise BadInput("a cluster is a scheduler's address, such as tcp://host:8786, or a client")
    try:
        client = distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise BadInput(f"cannot reach a Dask scheduler at {cluster}: {error}") from None
    try:
        yield Cluster(client)
    finally:
        client.close()


class Cluster:
    """Serves as `Workers`."""

    def __init__(self, client: distributed.Client, code: object = None) -> None:
        self._client, self._packer = client, Packer(code)
        self._empty_since: float | None = None

    def given(self, code: object) -> "Cluster":
        return Cluster(self._client, code)

    def __call__(
        self, task: Callable[[J], Callable[[], R]], jobs: Iterable[J]
    ) -> Generator[tuple[J, R], None, None]:
        waiting = iter(jobs)
        running: dict[distributed.Future[R], J] = {}
        finished: SimpleQueue[distributed.Future[R]] = SimpleQueue()
        try:
            while True:
                # One more than there are workers, so that none waits for the next to be packed.
                for job in islice(waiting, max(0, self._workers() + 1 - len(running))):
                    running[future := self._submit(self._packer.pack(task(job)))] = job
                    future.add_done_callback(finished.put)
                if not running:
                    return
                try:
                    future = finished.get(timeout=_POLL_SECONDS)
                except Empty:
                    continue
                with _blaming_the_cluster():
                    result = future.result()
                yield running.pop(future), result
        finally:
            for future in running:
                future.release()

    def _submit(self, parcel: bytes) -> "distributed.Future[Any]":
        """A parcel is part of its task and is not scattered, so it outlives any worker."""
        packages = packages_in_use()
        with _blaming_the_cluster(), catch_warnings():
            filterwarnings("ignore", "Sending large graph")
            return self._client.submit(whosaw_task, parcel, packages, code_of(packages), pure=False)

    def _workers(self) -> int:
        with _blaming_the_cluster():
            count = len(self._client.nthreads())
        if count:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            _LOG.warning("the cluster has no worker; waiting %d seconds for one", PATIENCE)
        elif time.monotonic() - self._empty_since > PATIENCE:
            raise RunFailed(f"the cluster has had no worker for {PATIENCE} seconds")
        return count


def whosaw_task(parcel: bytes, packages: tuple[str, ...], code: str) -> Any:
    """Runs on a worker. Dask's dashboard shows its name."""
    if (ours := code_of(packages)) != code:
        raise BadInput(
            f"a worker has {ours}, and this machine has {code}; "
            f"install the same {' and '.join(packages)} on both"
        )
    with _one_at_a_time:
        try:
            task = unpack(parcel)
        except ImportError as error:
            raise BadInput(f"a worker lacks what the protocol imports: {error}") from None
        return task()


@contextmanager
def _blaming_the_cluster() -> Iterator[None]:
    try:
        yield
    except WhosawError:
        raise
    except distributed.KilledWorker:
        cause = "one task's workers died again and again; they may have too little memory"
        raise RunFailed(cause) from None
    except (CancelledError, OSError) as error:
        raise RunFailed(f"the cluster's scheduler was lost: {error}") from error
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise RunFailed(f"the cluster failed with {cause}") from error
