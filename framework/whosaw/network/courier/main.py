"""Started by a party. It lives until its socket to that party closes."""

import os
import socket

import trio

from whosaw.network.courier.office import Office
from whosaw.network.line import Line
from whosaw.network.signals import Brief, FromParty


def serve(party: socket.socket) -> None:
    trio.run(_work, Line(party, FromParty))


async def _work(desk: Line[FromParty]) -> None:
    try:
        brief = await desk.receive()
        assert isinstance(brief, Brief)
        await Office(brief, desk).work()
    except* ConnectionError:
        os._exit(0)  # the party is gone, and its successor waits for the folder
