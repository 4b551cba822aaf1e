"""Started by a party. It lives until its socket to that party closes."""

import os
import socket

from whosaw.network.courier.office import Office
from whosaw.network.line import Line
from whosaw.network.signals import Brief, FromParty
from whosaw.runtime.loops import blocking


def serve(party: socket.socket) -> None:
    blocking(lambda: _work(Line(party, FromParty)))


async def _work(desk: Line[FromParty]) -> None:
    try:
        brief = await desk.receive()
        assert isinstance(brief, Brief)
        await Office(brief, desk).work()
    except* ConnectionError:
        os._exit(0)  # the party is gone, and its successor waits for the folder
