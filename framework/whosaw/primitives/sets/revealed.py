"""Set intersection whose result is revealed: the default, and what Freedman's shares with it."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.ot.blocks import Words
from whosaw.primitives.ot.session import oblivious_transfer
from whosaw.primitives.sets import oprf
from whosaw.primitives.sets.ids import MARGIN, Id, Meeting, distinct, meet, step_with
from whosaw.primitives.sets.tables import PARTS
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random

Flags = NDArray[np.bool_]
Chooser = Callable[[Meeting, Words], Awaitable[Flags]]
Sender = Callable[[Meeting, Words], Awaitable[None]]


async def intersect(
    me: Party, peer: str, ids: Iterable[Id], *, to: str | None = None, pad_to: int | None = None
) -> list[Id] | None:
    """Those of this party's ids that `peer`, making the same call, has too: `plain_intersection`.

    Both learn them, or only the party `to`, while the other gets None. Both also learn how many
    distinct ids the other has, unless that one hides the number under a public `pad_to`.
    """
    return await reveal("intersection", _choose, _send, me, peer, ids, to, pad_to)


async def _choose(meeting: Meeting, digests: Words) -> Flags:
    ot = await oblivious_transfer(meeting.me, meeting.peer)
    _, values = await oprf.evaluate(meeting, ot, digests)
    return await _find_tags(meeting, values, PARTS * meeting.peer_size)


async def _send(meeting: Meeting, digests: Words) -> None:
    ot = await oblivious_transfer(meeting.me, meeting.peer)
    _, values = await oprf.offer(meeting, ot, digests)
    await _send_tags(meeting, values.reshape(-1, 2))


async def reveal(
    name: str,
    choose: Chooser,
    send: Sender,
    me: Party,
    peer: str,
    ids: Iterable[Id],
    to: str | None,
    pad_to: int | None,
) -> list[Id] | None:
    """Run a protocol in which the chooser finds out which of its digests the sender has."""
    own, learns = distinct(ids), to in (None, me.name)
    with step_with(me, peer, name):
        meeting = await meet(me, peer, list(own), to, pad_to)
        if not (meeting.size and meeting.peer_size):
            return [] if learns else None
        if meeting.replaced(name):
            found = await meeting.trusted(name, meeting.texts, _ideal(to))
        elif me.name == (to or min(meeting.sizes, key=meeting.sizes.__getitem__)):
            found = await choose(meeting, digests := await meeting.digests())
            if to is None:
                await _tell(meeting, digests[found])
        else:
            await send(meeting, digests := await meeting.digests())
            if to is None:
                found = await _find_tags(meeting, digests, meeting.peer_size)
        if not learns:
            return None
        me.note("common", found := found[: len(own)])
    return list(compress(own.values(), found.tolist()))


def _ideal(to: str | None) -> Callable[[Mapping[str, list[str]], Random], dict[str, Any]]:
    def function(texts: Mapping[str, list[str]], _: Random) -> dict[str, Any]:
        common = set.intersection(*map(set, texts.values()))
        learners = texts if to is None else [to]
        return {name: np.array([t in common for t in texts[name]], bool) for name in learners}

    return function


async def _tell(meeting: Meeting, common: Words) -> None:
    """Pass the result on by digest, among decoys.

    Pointing at the sender's tags would show where ids were seated, which depends on the chooser's
    other ids. Without decoys the network would see how many are common.
    """
    decoys = meeting.me.random.words((meeting.size, 2))
    decoys[: len(common)] = common
    await _send_tags(meeting, decoys)


def _tag_bytes(pairs: int) -> int:
    return max(8, -(-(MARGIN + pairs.bit_length()) // 8))


async def _send_tags(meeting: Meeting, values: Words) -> None:
    """Send the first bytes of pseudorandom values, sorted, so that their order says nothing."""
    ordered = await meeting.me.compute(_sorted, values)
    size = _tag_bytes(len(values) * meeting.peer_size)
    await meeting.send_rows(ordered.view(np.uint8)[:, :size])


async def _find_tags(meeting: Meeting, values: Words, count: int) -> Flags:
    """Which of `values` are among the `count` that the peer sends."""
    tags = await meeting.receive_rows((count, _tag_bytes(count * len(values))), np.uint8)
    return await meeting.me.compute(_among, values, tags)


def _sorted(values: Words) -> Words:
    ordered = values.take(np.argsort(values[:, 0]), 0)
    if np.any(ordered[1:, 0] == ordered[:-1, 0]):  # rare, and sorting by both words is slow
        return values.take(np.lexsort(values.T[::-1]), 0)
    return ordered


def _among(values: Words, tags: NDArray[np.uint8]) -> Flags:
    heads = np.ascontiguousarray(tags[:, :8]).view(np.uint64).ravel()
    found, left = np.zeros(len(values), np.bool_), np.argsort(values[:, 0])
    at = np.searchsorted(heads, values[left, 0])
    while len(left):  # once for each tag that begins with the same word
        alike = (at < len(heads)) & (heads.take(at, mode="clip") == values[left, 0])
        left, at = left[alike], at[alike]
        own = values.take(left, 0).view(np.uint8)[:, 8 : tags.shape[1]]
        found[left] |= (own == tags.take(at, 0)[:, 8:]).all(axis=1)
        at += 1
    return found
