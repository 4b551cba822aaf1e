import os
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

import distributed
import pytest


class Cluster:
    """A scheduler and workers on the loopback interface, in a folder without the user's files."""

    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self._file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0")
        client = distributed.Client(scheduler_file=str(self._file), set_as_default=False)
        self.client = stack.enter_context(client)
        self.address = client.scheduler.address

    def add_workers(self, count, **environment):
        wanted = len(self.client.nthreads()) + count
        options = "--nthreads", "2", "--no-nanny"
        started = [self._start("worker", *options, **environment) for _ in range(count)]
        self.client.wait_for_workers(wanted, timeout=120)
        return started

    def _start(self, kind, *options, **environment):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *options]
        command += ["--host", "127.0.0.1", "--scheduler-file", self._file]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(self._folder), **environment}
        process = subprocess.Popen(
            command, cwd=self._folder, env=environment, stderr=subprocess.DEVNULL
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        started = Cluster(tmp_path_factory.mktemp("cluster"), stack)
        started.add_workers(2)
        yield started


@pytest.fixture
def bare_cluster(tmp_path_factory):
    """A scheduler with no worker, which a test may break."""
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def tapped(cluster):
    """An address that leads to the scheduler, and every byte that was sent to it."""
    sent, port = bytearray(), int(cluster.address.rpartition(":")[2])

    def pump(source, sink, record):
        with suppress(OSError), source:
            while data := source.recv(1 << 16):
                record.extend(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while True:
                near, far = server.accept()[0], socket.create_connection(("127.0.0.1", port))
                for way in ((near, far, sent), (far, near, bytearray())):
                    threading.Thread(target=pump, args=way, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}", sent
