"""Small protocols that make a network's life hard. Parties load this file by its path."""

import os
import time
from functools import partial
from hashlib import sha256
from pathlib import Path

import gmpy2
import trio

from whosaw import Integers, Message, Params, Protocol

RING = 2**64


class Number(Message):
    value: int
    ballast: bytes = b""


class Shape(Params):
    rounds: int = 3
    ballast: int = 0


braid = Protocol("braid", params=Shape)


@braid.role("holder", holds=Integers(0, 10**6), many=2)
async def weave(me, value):
    """Three strands side by side, each adding the inputs up again and again from fresh shares.

    Each total goes out with a digest of the order in which the shares came, so a restart that
    chose another order would send another message.
    """
    everyone = me.parties()

    async def strand(weight):
        result = 0
        for _ in range(me.params.rounds):
            with me.step("shares"):
                shares = [me.random.below(RING) for _ in everyone[1:]]
                for peer, share in zip(everyone, [value - sum(shares), *shares], strict=True):
                    await me.send(peer, Number(share % RING, me.random.bytes(me.params.ballast)))
                came = dict([await me.receive_any(everyone, Number) for _ in everyone])
            with me.step("totals"):
                total = sum(share.value for share in came.values()) % RING
                for peer in everyone:
                    await me.send(peer, Number(total, sha256(repr([*came]).encode()).digest()))
                totals = [(await me.receive(peer, Number)).value for peer in everyone]
            result += weight * (sum(totals) % RING)
        return result

    me.keep_key(f"{me.name}'s key", me.key_random().bytes(8))
    strands = await me.concurrently({f"strand {n}": partial(strand, n) for n in (1, 2, 3)})
    return sum(strands.values())


class Script(Params):
    trouble: str = ""
    seconds: float = 0


volley = Protocol("volley", params=Script)


@volley.role("holder", holds=Integers(0, 10**6), many=2)
async def play(me, value):
    """Three rounds of everyone telling everyone, with some trouble for bob in the second."""
    others = [name for name in me.parties() if name != me.name]
    for number in (1, 2, 3):
        with me.step(f"round {number}"):
            if number == 2 and me.name == "bob":
                await TROUBLES[me.params.trouble](me, value)
            noise = os.urandom(8) if me.params.trouble == "clock" else me.random.bytes(8)
            for peer in others:
                await me.send(peer, Number(value, noise))
            heard = [(await me.receive(peer, Number)).value for peer in others]
    if me.params.trouble == "chatter" and me.name == "bob":
        await me.send("ann", Number(0))
    return value + sum(heard)


async def _nothing(me, value):
    pass


async def _raise(me, value):
    raise ValueError(f"the private value is {value}")


async def _wait_for_ann(me, value):
    for _ in range(2):
        await me.receive("ann", Number)


async def _hog(me, value):
    """One call that holds the interpreter's lock for some seconds, so that no thread can run."""
    modulus, started = gmpy2.mpz(3) ** 20_000, time.thread_time()
    gmpy2.powmod(2, 2**500 + 1, modulus)
    gmpy2.powmod(2, 2 ** int(500 * me.params.seconds / (time.thread_time() - started)), modulus)


async def _pause(me, value):
    """Stand still until the test makes the file `go`."""
    Path("paused").touch()
    with trio.fail_after(60):
        while not Path("go").exists():
            await trio.sleep(0.01)


async def _die(me, value):
    os.kill(os.getpid(), 9)


async def _gossip(me, value):
    await gossip.call(me, "holder", parties=[me.name])


TROUBLES = {
    "": _nothing,
    "chatter": _nothing,
    "raise": _raise,
    "die": _die,
    "deadlock": _wait_for_ann,
    "hog": _hog,
    "pause": _pause,
    "clock": _pause,
    "gossip": _gossip,
}

gossip = Protocol("gossip")


@gossip.role("holder", many=True)
async def whisper(me):
    pass


@gossip.discloses("rumour", to="holder")
def rumour(world):
    return None


haggle = Protocol("haggle")


@haggle.role("holder", holds=Integers(0, 100), count=3)
async def bargain(me, value):
    """Ann and bob talk for as long as ann's input says. Only then does cy hear from bob."""
    if me.name == "ann":
        for left in range(value, -1, -1):
            await me.send("bob", Number(left))
            await me.receive("bob", Number)
    elif me.name == "bob":
        while (await me.receive("ann", Number)).value:
            await me.send("ann", Number(0))
        for peer in ("ann", "cy"):
            await me.send(peer, Number(0))
    else:
        await me.receive("bob", Number)
