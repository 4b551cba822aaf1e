"""What the runtime relies on in a transport, as a check that its author can run."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager

import trio

from whosaw.runtime.mailbox import Frame, Wait
from whosaw.runtime.randomness import Random
from whosaw.runtime.transport import Transport

Ends = Mapping[str, Transport]
Connect = Callable[[Sequence[str]], AbstractAsyncContextManager[Ends]]

_PARTIES = ("ann", "bob", "cy")
_LINGER = 0.05  # seconds in which a stray frame may still turn up


async def check_transport(connect: Connect, *, patience: float = 20) -> None:
    """Raise AssertionError unless a transport keeps the promises in `Transport`'s docstring.

    `connect(names)` is an async context manager that gives each name's connected end. It is
    entered once for each promise, which has `patience` seconds to be kept.
    """
    for promise in _PROMISES:
        wording = str(promise.__doc__).rstrip(".")
        async with connect(_PARTIES) as ends:
            with trio.move_on_after(patience) as timeout:
                kept = await promise(ends)
                await trio.sleep(_LINGER)
            stray = any(end.mailbox.unread() for end in ends.values())
        if timeout.cancelled_caught:
            raise AssertionError(f"the transport stalled for {patience} s on: {wording}")
        if not kept:
            raise AssertionError(f"the transport broke a promise: {wording}")
        if stray:
            raise AssertionError(f"the transport repeated or misdirected a frame on: {wording}")


async def _take(end: Transport, sender: str, step: str) -> tuple[str, bytes, int]:
    while not end.mailbox.has(step, sender):
        await end.wait(Wait((sender,), step, "Probe", ""))
    frame = end.mailbox.take(step, sender)
    return frame.kind, frame.payload, frame.round


async def _burst(ends: Ends, sender: str, peer: str, step: str, payloads: list[bytes]) -> bool:
    """Send all the payloads before reading any, and say whether all came, whole and in order."""
    for number, payload in enumerate(payloads):
        await ends[sender].send(peer, Frame(step, "Probe", payload, number + 1))
    arrived = [await _take(ends[peer], sender, step) for _ in payloads]
    return arrived == [("Probe", payload, number + 1) for number, payload in enumerate(payloads)]


async def _side_by_side(ends: Ends, bursts: Sequence[tuple[str, str, str, list[bytes]]]) -> bool:
    results = []

    async def one(sender: str, peer: str, step: str, payloads: list[bytes]) -> None:
        results.append(await _burst(ends, sender, peer, step, payloads))

    async with trio.open_nursery() as nursery:
        for burst in bursts:
            nursery.start_soon(one, *burst)
    return all(results)


async def _reaches_all(ends: Ends) -> bool:
    """Each party reaches every party, itself included."""
    return await _side_by_side(
        ends, [(a, b, "", [f"{a} {b}".encode()]) for a in ends for b in ends]
    )


async def _arrives_whole(ends: Ends) -> bool:
    """A frame of any size, in a step of any name, arrives unchanged."""
    payloads = [Random(b"probe").bytes(size) for size in (0, 1, 255, 65_536, 5_000_001)]
    return await _burst(ends, "ann", "bob", "größe #2/%2F\n", payloads)


async def _keeps_order(ends: Ends) -> bool:
    """Frames from one sender in one step keep their order, while other tasks send too."""
    payloads = [number.to_bytes(2) * (1 + number % 7 * 999) for number in range(100)]
    steps = [(sender, "cy", f"step {n}", payloads) for sender in ("ann", "bob") for n in range(3)]
    return await _side_by_side(ends, steps)


async def _never_waits(ends: Ends) -> bool:
    """Sending does not wait for the peer to receive, even when both send much at once."""
    payloads = [bytes([number]) * (1 << 20) for number in range(16)]
    return await _side_by_side(ends, [("ann", "bob", "", payloads), ("bob", "ann", "", payloads)])


async def _survives_cancelling(ends: Ends) -> bool:
    """A wait that is cancelled loses nothing."""
    with trio.move_on_after(_LINGER):
        await _take(ends["bob"], "ann", "")
    return await _burst(ends, "ann", "bob", "", [b"after"])


async def _chooses_what_is_there(ends: Ends) -> bool:
    """`choose` names a channel that the wait allows and that holds a frame."""
    await ends["cy"].send("ann", Frame("asked", "Probe", b"", 1))
    choice = await ends["ann"].choose(Wait(("bob", "cy"), None, "Probe", ""))
    await _take(ends["ann"], "cy", "asked")
    return choice == ("asked", "cy")


_PROMISES: tuple[Callable[[Ends], Awaitable[bool]], ...] = (
    _reaches_all,
    _arrives_whole,
    _keeps_order,
    _never_waits,
    _survives_cancelling,
    _chooses_what_is_there,
)
