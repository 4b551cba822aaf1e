"""Section 4.1 of the thesis: how an owner's values reach C1, encrypted under C2's key.

The owner splits x into x1 + x2 mod N and encrypts nothing. C2 encrypts x2, and C1 adds x1.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from whosaw import Array, Message, Party, PeerError, hazmat
from whosaw.primitives import Encrypted, PaillierKey

_AT_ONCE = 2048


class Addends(Message):
    values: Annotated[np.ndarray[Any, Any], Array(shape=(None,))]


class SealedAddends(Message):
    values: Encrypted


async def split(me: Party, modulus: int, values: NDArray[Any]) -> None:
    """At an owner."""
    c1, c2 = me.parties("cloud")
    line = values.reshape(-1)
    for start in _starts(len(line)):
        x = line[start : start + _AT_ONCE].astype(object)
        x1 = me.random.below(modulus, len(x))
        await me.send(c1, Addends(x1))
        await me.send(c2, Addends((x - x1) % modulus))


async def seal(me: Party, key: PaillierKey, owner: str, count: int) -> None:
    """At C2."""
    c1, _ = me.parties("cloud")
    with me.progress(f"{owner}'s shares", count) as advance:
        for start in _starts(count):
            x2 = await _addends(me, owner, count - start)
            await me.send(c1, SealedAddends(await me.compute(hazmat.encrypt_mod_n, key, x2)))
            advance(len(x2))


async def join(me: Party, owner: str, count: int, largest: int) -> Encrypted:
    """At C1, which knows of the values only that they lie from 0 to `largest`."""
    _, c2 = me.parties("cloud")
    parts = []
    for start in _starts(count):
        x1 = await _addends(me, owner, count - start)
        parts.append((await me.receive(c2, SealedAddends)).values + x1)
    return hazmat.assume_within(Encrypted.concatenate(parts), 0, largest)


def _starts(count: int) -> range:
    """Even no values make one message, which brings C1 the key."""
    return range(0, max(1, count), _AT_ONCE)


async def _addends(me: Party, owner: str, left: int) -> NDArray[Any]:
    values = (await me.receive(owner, Addends)).values
    if len(values) != (due := min(left, _AT_ONCE)):
        raise PeerError(f"{owner} sent {len(values)} shares where {due} were due")
    return values
