"""Signals over a socket, with or without TLS.

This drives a non-blocking `ssl.SSLSocket` from trio's loop. `trio.SSLStream` would copy every
16 kB record through two memory buffers and take a lock and a checkpoint for each.
"""

import select
import socket
import ssl
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from trio.lowlevel import checkpoint, wait_readable, wait_writable

from whosaw.network.signals import Parser, Signal, framed

S = TypeVar("S")
T = TypeVar("T")

_READ = 1 << 16


class Line(Generic[S]):
    """One task may send while another receives. A line that is lost raises OSError."""

    def __init__(self, connection: socket.socket, kinds: Any) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.bytes_read = 0
        self._waited = False
        self._parser: Parser[S] = Parser(kinds)

    async def handshake(self) -> bytes:
        """Complete TLS, and return the other side's certificate."""
        assert isinstance(self.socket, ssl.SSLSocket)
        await self._when_ready(self.socket.do_handshake)
        return self.socket.getpeercert(binary_form=True) or b""

    async def receive(self) -> S:
        if not self._waited:  # or a fast sender would keep all other tasks from running
            await checkpoint()
        self._waited = False
        while (signal := self._parser.take()) is None:
            if not (data := await self._when_ready(self.socket.recv, _READ)):
                raise ConnectionError("it closed the connection")
            self.bytes_read += len(data)
            self._parser.buffer += data
        return signal

    async def receive_all(self) -> list[S]:
        """The next signal, and whichever others came with it."""
        return [await self.receive(), *iter(self._parser.take, None)]

    async def send(self, signal: Signal) -> None:
        """Other tasks run only if this has to wait."""
        rest = memoryview(framed(signal))
        while rest:
            try:
                rest = rest[self.socket.send(rest) :]
            except (BlockingIOError, ssl.SSLWantWriteError):
                await wait_writable(self.socket)

    def send_now(self, signal: Signal) -> None:
        """Send without letting another task run, to a local reader that never stalls."""
        rest = memoryview(framed(signal))
        while rest:
            try:
                rest = rest[self.socket.send(rest) :]
            except BlockingIOError:
                poller = select.poll()
                poller.register(self.socket, select.POLLOUT)
                poller.poll()

    async def _when_ready(self, operation: Callable[..., T], *arguments: Any) -> T:
        while True:
            try:
                return operation(*arguments)
            except (BlockingIOError, ssl.SSLWantReadError):
                await wait_readable(self.socket)
                self._waited = True
            except ssl.SSLWantWriteError:
                await wait_writable(self.socket)
