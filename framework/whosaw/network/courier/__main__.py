"""Started by a party, with a socket for standard input. It lives until that socket closes."""

import os
import signal
import socket

import trio

from whosaw.network.courier.office import Office
from whosaw.network.line import Line
from whosaw.network.signals import Brief, FromParty


async def _main() -> None:
    desk: Line[FromParty] = Line(socket.socket(fileno=0), FromParty)
    try:
        brief = await desk.receive()
        assert isinstance(brief, Brief)
        await Office(brief, desk).work()
    except* ConnectionError:
        os._exit(0)  # the party is gone, and its successor waits for the folder


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the party's to handle
    trio.run(_main)
