"""Mutual TLS 1.3, in which the scenario's certificates are the only ones trusted."""

import socket
import ssl
from collections.abc import Iterable
from pathlib import Path

import trio

from whosaw.network.line import Line
from whosaw.network.signals import FromPeer


class Credentials:
    def __init__(self, certificate: Path, key: Path, trusted: Iterable[bytes]) -> None:
        self._contexts = {
            False: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            True: ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        }
        pinned = b"".join(trusted)
        for context in self._contexts.values():
            context.minimum_version = ssl.TLSVersion.TLSv1_3
            context.check_hostname = False  # a party is known by its whole certificate instead
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_cert_chain(certificate, key)
            if pinned:
                context.load_verify_locations(cadata=pinned)
        self._contexts[True].num_tickets = 0  # every connection proves its key afresh

    def secure(self, connection: socket.socket, *, accepted: bool) -> Line[FromPeer]:
        """Take the socket over. The caller closes the line's socket."""
        with connection:
            connection.setblocking(False)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            wrapped = self._contexts[accepted].wrap_socket(
                connection, server_side=accepted, do_handshake_on_connect=False
            )
        return Line(wrapped, FromPeer)


async def connect(address: tuple[str, int]) -> socket.socket:
    stream = await trio.open_tcp_stream(*address)
    return socket.socket(fileno=stream.socket.detach())


def trouble(error: BaseException) -> str:
    """Why a connection failed, in words that say whose files to check."""
    while inner := (
        error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
    ):
        error = inner
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted here: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        if "UNKNOWN_CA" in str(error.reason):
            return "its scenario does not have this party's certificate"
        return f"TLS failed: {str(error.reason).replace('_', ' ').lower()}"
    if isinstance(error, ConnectionRefusedError):
        return "nothing listens there"
    if isinstance(error, trio.TooSlowError):
        return "it does not answer"
    return getattr(error, "strerror", None) or str(error)
