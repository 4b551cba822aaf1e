"""Calls trio code from anywhere: a script, a notebook, or a program on trio or asyncio.

The work always has an event loop to itself, since deadlock detection needs to know when every
task is idle. Where the caller's thread already runs a loop, the work gets a thread too.
"""

import ctypes
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Generic, TypeVar

import trio

T = TypeVar("T")

_GRACE_SECONDS = 1.0
_LARGE_BLOCK = 30 << 20


def blocking(work: Callable[[], Awaitable[T]], *, clock: trio.abc.Clock | None = None) -> T:
    if not _loop_is_running():
        return _run(work, clock)
    job = _Job(work, clock)
    try:
        return job.result.result()
    finally:
        job.stop()


async def awaiting(work: Callable[[], Awaitable[T]]) -> T:
    """Await the work under trio or asyncio. Cancelling the caller cancels it."""
    job = _Job(work, None)
    try:
        if trio.lowlevel.in_trio_task():
            return await trio.to_thread.run_sync(job.result.result, abandon_on_cancel=True)
        import asyncio

        return await asyncio.wrap_future(job.result)
    finally:
        job.stop()


def _run(work: Callable[[], Awaitable[T]], clock: trio.abc.Clock | None) -> T:
    async def main() -> T:
        return await work()

    _keep_freed_pages()
    try:
        return trio.run(main, clock=clock)
    except BaseExceptionGroup as group:
        if group.subgroup(KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


@cache
def _keep_freed_pages() -> None:
    """Free one large block that was never touched.

    glibc then keeps twice that much for reuse (see M_MMAP_THRESHOLD in mallopt(3)). Otherwise it
    gives back each long message's buffers, and the next one pays for every page again.
    """
    bytes(_LARGE_BLOCK)


def _loop_is_running() -> bool:
    if asyncio := sys.modules.get("asyncio"):
        with suppress(RuntimeError):
            return bool(asyncio.get_running_loop())
    return trio.lowlevel.in_trio_run()


class _Job(Generic[T]):
    def __init__(self, work: Callable[[], Awaitable[T]], clock: trio.abc.Clock | None) -> None:
        self.result: Future[T] = Future()
        self.result.set_running_or_notify_cancel()
        self._work, self._scope, self._stopped = work, trio.CancelScope(), False
        self._token: Future[trio.lowlevel.TrioToken] = Future()
        self._thread = threading.Thread(target=self._serve, args=(clock,), name="whosaw")
        self._thread.daemon = True
        self._thread.start()

    def _serve(self, clock: trio.abc.Clock | None) -> None:
        try:
            self.result.set_result(_run(self._main, clock))
        except BaseException as error:
            self.result.set_exception(InterruptedError() if self._stopped else error)

    async def _main(self) -> T:
        with self._scope:
            self._token.set_result(trio.lowlevel.current_trio_token())
            return await self._work()
        raise InterruptedError

    def stop(self) -> None:
        """Cancel the work and let it close its files. Code that never awaits is interrupted."""
        if self.result.done():
            return
        self._stopped = True
        with suppress(trio.RunFinishedError):
            self._token.result().run_sync_soon(self._scope.cancel)
        self._thread.join(_GRACE_SECONDS)
        if self._thread.is_alive():
            thread = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(KeyboardInterrupt))
            self._thread.join(_GRACE_SECONDS)
