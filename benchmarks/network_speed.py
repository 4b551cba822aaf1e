"""Round trips and throughput between two processes over mutual TLS, beside MPyC with --ssl.

    WHOSAW_PEERS=PEERS/bin/python python benchmarks/network_speed.py [FOLDER...]

Each FOLDER is a place for the parties' files: a disk's sync time sets the round trips.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import Timing, peer

import whosaw
from whosaw import Message, Params, Protocol

TRIPS, BLOCKS, BLOCK = 2000, 128, 4 << 20


class Load(Params):
    trips: int
    blocks: int


class Ball(Message):
    data: bytes


rally = Protocol("rally", params=Load)


@rally.role("player", count=2)
async def player(me):
    """Returns seconds by the clock, which is no part of any message."""
    first, second = me.parties()
    other, block = (second if me.name == first else first), np.random.default_rng(1).bytes(BLOCK)

    async def trip():
        if me.name == first:
            await me.send(other, Ball(b"."))
        await me.receive(other, Ball)
        if me.name == second:
            await me.send(other, Ball(b"."))

    await trip()
    started = time.perf_counter()
    for _ in range(me.params.trips):
        await trip()
    between = time.perf_counter()
    for _ in range(me.params.blocks):
        if me.name == first:
            await me.send(other, Ball(block))
        else:
            assert len((await me.receive(other, Ball)).data) == BLOCK
    await trip()
    return between - started, time.perf_counter() - between


def ours(place: str | None, digests_only: bool) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=place) as folder:
        run = whosaw.run(
            f"{__file__}:rally",
            params={"trips": TRIPS, "blocks": BLOCKS},
            processes=True,
            digests_only=digests_only,
            out=folder,
        )
    return run.outputs["player1"]


def sync_seconds(place: str | None) -> float:
    with tempfile.TemporaryFile(dir=place, buffering=0) as file:
        started = time.perf_counter()
        for _ in range(200):
            file.write(bytes(200))
            os.fsync(file.fileno())
    return (time.perf_counter() - started) / 200


def row(name: str, trips: float, blocks: float) -> None:
    print(f"| {name} | {TRIPS / trips:,.0f} | {BLOCKS * BLOCK / blocks / 1e6:,.0f} |", flush=True)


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
    print("| | Round trips a second | MB a second |\n| --- | --- | --- |")
    for place in sys.argv[1:] or [None]:
        row(f"whosaw, where a sync takes {sync_seconds(place) * 1e3:.2f} ms", *ours(place, False))
    row("whosaw, digests only", *ours(place, True))
    if timings := mpyc():
        row("MPyC --ssl", timings["trips"].wall, timings["blocks"].wall)
