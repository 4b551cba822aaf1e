"""MPyC, with a process for each party on the loopback interface. Starting up is not timed."""

import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from harness import Figures, timed
from workloads import apriori, arrays, rally, slope_one


def _among(count, job, *arguments, options=()):
    """`job(mpc, *arguments)` gives the work to time, and a check of its result."""
    addresses = [f"-P127.0.0.1:{_free_port()}" for _ in range(count)]
    lines = [["mpyc", "--no-log", f"-I{index}", *addresses, *options] for index in range(count)]
    with multiprocessing.Pool(count) as pool:
        parts = pool.starmap(_party, [(line, job, arguments) for line in lines])
    cpu, wall, sent = zip(*parts, strict=True)
    return Figures(sum(cpu), max(wall), bytes=sum(sent))


def _party(line, job, arguments):
    sys.argv = line
    from mpyc.runtime import mpc  # reads the arguments

    work, check = job(mpc, *arguments)
    mpc.run(mpc.start())
    figures, result = timed(work)
    sent = sum(peer.protocol.nbytes_sent for peer in mpc.parties if peer.pid != mpc.pid)
    mpc.run(mpc.shutdown())
    assert check(result)
    return figures.cpu, figures.wall, sent


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def _given(mpc, integer, values, owner):
    return mpc.input(integer.array(values * int(owner == mpc.pid)), senders=owner)


def shared(job):
    return _among(3, _shared, job)


def _shared(mpc, job):
    bits, (*_, terms), _ = arrays.JOBS[job]
    integer = mpc.SecInt(bits + 1 if job == "compare" else 2 * bits + terms.bit_length() + 1)
    inputs = arrays.inputs(job)

    def work():
        x, y = (_given(mpc, integer, values, owner) for owner, values in enumerate(inputs))
        return mpc.run(mpc.output(arrays.operation(job)(x, y)))

    return work, lambda result: (result == arrays.expected(job)).all()


def mining():
    return _among(3, _mining)


def _mining(mpc):
    integer, bits = mpc.SecInt(apriori.BASKETS.bit_length() + 1), apriori.matrix()

    def work():
        levels = apriori.survivors(_given(mpc, integer, bits, 0), np.concatenate, at_once=False)
        return [mpc.run(mpc.output(level)) for level in levels]

    return work, apriori.are_right


def predictions():
    return _among(3, _predictions)


def _predictions(mpc):
    """By whosaw's route, in the narrowest field that will do."""
    low, high = slope_one.LOW, slope_one.HIGH
    integer = mpc.SecInt((4 * high * slope_one.RATINGS[0].size).bit_length() + 1)

    def work():
        held = (_given(mpc, integer, own, owner) for owner, own in enumerate(slope_one.holdings()))
        total, evidence = slope_one.sums(*held)
        blank = evidence == 0
        below = 2 * (evidence + blank)
        rest = mpc.np_maximum(200 * total + evidence - low * below, 0)
        rest, quotient = mpc.np_minimum(rest, (high - low) * below), low
        for place in reversed(range((high - low).bit_length())):
            fits = rest >= below * (1 << place)
            rest, quotient = rest - fits * below * (1 << place), quotient + fits * (1 << place)
        fallback = _given(mpc, integer, slope_one.fallbacks(), 0)
        return mpc.run(mpc.output(quotient + blank * (fallback - quotient), receivers=0))

    return work, lambda result: mpc.pid or (result == slope_one.hundredths()).all()


def over_tcp():
    return _among(2, _rally, False).per(rally.TRIPS)


def over_tls(blocks):
    """It wants an authority and a certificate for each party under .config."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path(".config").mkdir()
        for name in ("mpyc_ca", "party_0", "party_1"):
            command = f"openssl req -x509 -newkey ed25519 -nodes -out {name}.crt -keyout {name}.key"
            command += " -CA mpyc_ca.crt -CAkey mpyc_ca.key" * (name != "mpyc_ca")
            subject = ["-subj", f"/CN=MPyC {name.replace('_', ' ')}"]
            subprocess.run(command.split() + subject, cwd=".config", check=True)
        figures = _among(2, _rally, blocks, options=["--ssl"])
    return figures.per(rally.MEGABYTES if blocks else rally.TRIPS)


def _rally(mpc, blocks):
    block = os.urandom(rally.BLOCK)

    async def play():
        for _ in range(rally.BLOCKS * blocks):
            got = await mpc.transfer(block, sender_receivers=[(0, 1)])
            assert mpc.pid == 0 or len(got[0]) == rally.BLOCK
        for _ in range(1 if blocks else rally.TRIPS):
            await mpc.transfer(b".", sender_receivers=[(0, 1)])
            got = await mpc.transfer(b".", sender_receivers=[(1, 0)])
        return got

    return lambda: mpc.run(play()), lambda got: mpc.pid or got == [b"."]
