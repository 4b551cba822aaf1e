"""Round trips and throughput between two processes over mutual TLS, beside MPyC with --ssl.

    WHOSAW_PEERS=PEERS/bin/python python benchmarks/network_speed.py [FOLDER...]

Each FOLDER is a place for the parties' files: a disk's sync time sets the round trips.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil
from harness import Timing, peer

import whosaw
from whosaw import Message, Protocol

TRIPS, BLOCKS, BLOCK = 500, 32, 4 << 20


class Ball(Message):
    data: bytes


rally = Protocol("rally")


@rally.role("player", count=2)
async def player(me):
    """Returns what each part took, which goes into no message."""
    first, second = me.parties()
    other, block = (second if me.name == first else first), me.random.bytes(BLOCK)

    async def trip():
        if me.name == first:
            await me.send(other, Ball(b"."))
        await me.receive(other, Ball)
        if me.name == second:
            await me.send(other, Ball(b"."))

    await trip()
    clocks = [now()]
    for _ in range(TRIPS):
        await trip()
    clocks.append(now())
    for _ in range(BLOCKS):
        if me.name == first:
            await me.send(other, Ball(block))
        else:
            assert len((await me.receive(other, Ball)).data) == BLOCK
    await trip()
    return [Timing(b.cpu - a.cpu, b.wall - a.wall) for a, b in pairwise([*clocks, now()])]


def now() -> Timing:
    """The CPU time is the party's and its courier's."""
    (courier,) = psutil.Process().children()
    return Timing(time.process_time() + sum(courier.cpu_times()[:2]), time.perf_counter())


def ours(place: str | None, digests_only: bool) -> list[Timing]:
    with tempfile.TemporaryDirectory(dir=place) as folder:
        run = whosaw.run(f"{__file__}:rally", processes=True, digests_only=digests_only, out=folder)
    return [Timing(a[0] + b[0], a[1]) for a, b in zip(*run.outputs.values(), strict=True)]


def sync_seconds(place: str | None) -> float:
    with tempfile.TemporaryFile(dir=place, buffering=0) as file:
        started = time.perf_counter()
        for _ in range(200):
            file.write(bytes(200))
            os.fsync(file.fileno())
    return (time.perf_counter() - started) / 200


def row(name: str, trips: Timing, blocks: Timing) -> None:
    trip, megabyte = trips.per(TRIPS), blocks.per(BLOCKS * BLOCK // 10**6)
    cells = [f"{1 / t.wall:,.0f} | {t.cpu * 1e3:.2f} ms" for t in (trip, megabyte)]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def mpyc() -> dict[str, Timing]:
    """It wants an authority and a certificate for each party under .config, made with openssl."""
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, ".config")).mkdir()
        signed = ["-CA", "mpyc_ca.crt", "-CAkey", "mpyc_ca.key"]
        for name in ("mpyc_ca", "party_0", "party_1"):
            command = [
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "ed25519",
                "-nodes",
                "-out",
                f"{name}.crt",
            ]
            command += ["-keyout", f"{name}.key", "-subj", f"/CN=MPyC {name.replace('_', ' ')}"]
            command += signed * (name != "mpyc_ca")
            subprocess.run(command, cwd=config, check=True, capture_output=True)
        return peer("network_peers.py", folder, TRIPS, BLOCKS, BLOCK)


if __name__ == "__main__":
    print(f"| | Round trips a second | CPU a trip | MB a second | CPU a MB |\n|{' --- |' * 5}")
    for place in sys.argv[1:] or [None]:
        row(f"whosaw, where a sync takes {sync_seconds(place) * 1e3:.2f} ms", *ours(place, False))
    row("whosaw, digests only", *ours(place, True))
    if timings := mpyc():
        row("MPyC --ssl", timings["trips"], timings["blocks"])
