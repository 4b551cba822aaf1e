"""Calls trio code from anywhere: a script, a notebook, or a program on trio or asyncio.

The work always has a thread and an event loop to itself. The caller's loop may be busy or
blocked, and deadlock detection needs to know when every task is idle.
"""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar

import trio

T = TypeVar("T")


class _Job(Generic[T]):
    def __init__(self, work: Callable[[], Awaitable[T]], clock: trio.abc.Clock | None) -> None:
        self._work = work
        self._started: Future[tuple[trio.lowlevel.TrioToken, trio.CancelScope]] = Future()
        pool = ThreadPoolExecutor(1, "whosaw")
        self.result = pool.submit(lambda: trio.run(self._main, clock=clock))
        pool.shutdown(wait=False)

    async def _main(self) -> T:
        with trio.CancelScope() as scope:
            self._started.set_result((trio.lowlevel.current_trio_token(), scope))
            return await self._work()
        raise InterruptedError

    def stop(self) -> None:
        token, scope = self._started.result()
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(scope.cancel)


def blocking(work: Callable[[], Awaitable[T]], *, clock: trio.abc.Clock | None = None) -> T:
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
        return await asyncio.wrap_future(job.result)
    finally:
        job.stop()
