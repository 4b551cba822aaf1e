"""Starts the processes that serve this one, each with a socket to it.

A fork skips the imports, which take most of a short run's time. It is safe only in a process that
is whosaw's own and has no other thread yet, so a caller has to ask for it.
"""

import gc
import os
import resource
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from itertools import pairwise

Keep = Collection[int]
"""The descriptors that a child gets, besides the standard three."""


@contextmanager
def child(module: str, *, keep: Keep = (), forked: bool) -> Iterator[tuple[socket.socket, int]]:
    """Run `module.serve(socket)`. Gives our end and the child's id, then closes and waits."""
    ours, theirs = socket.socketpair()
    with ExitStack() as stack, ours:
        with theirs:
            number = theirs.fileno()
            if forked:
                pid = fork(lambda: _serve(module, number), keep=[number, *keep])
                stack.callback(os.waitpid, pid, 0)
            else:
                command = [sys.executable, "-P", "-m", __name__, module, str(number)]
                process = subprocess.Popen(command, pass_fds=[number, *keep])
                stack.callback(process.wait)
                pid = process.pid
        yield ours, pid


def fork(work: Callable[[], object], *, keep: Keep) -> int:
    sys.stdout.flush()
    sys.stderr.flush()
    if pid := os.fork():
        return pid
    status = 1
    try:
        gc.freeze()  # to collect what was inherited would copy its pages, and close files twice
        for low, high in pairwise([2, *sorted(keep), os.sysconf("SC_OPEN_MAX")]):
            os.closerange(low + 1, high)
        work()
        sys.stdout.flush()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def allow_files(parties: int) -> None:
    """Let this process and its children open all the files and sockets that a run takes."""
    count, (soft, hard) = 4 * parties + 512, resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))


def _serve(module: str, descriptor: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # what a child prints is no part of a result
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.set_inheritable(descriptor, False)
    import_module(module).serve(socket.socket(fileno=descriptor))


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))
    os._exit(0)  # the parent is waiting, and there is nothing to tidy
