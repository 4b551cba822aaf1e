"""An oblivious pseudorandom function for each slot of a cuckoo table.

After Kolesnikov, Kumaresan, Rosulek and Trieu (2016). The chooser seats its ids, and puts the
pseudorandom code word C(x) of each slot's id through OT extension. It gets rows t, and the sender
q = t ⊕ (C(x) & s). Slot j's function is F(y) = H(j, q ⊕ (C(y) & s)). At x that is H(j, t); at any
other id it depends on at least 128 bits of s, which the chooser does not know.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

from whosaw.primitives.chunks import runs, spans
from whosaw.primitives.ot.blocks import Permutation, Words
from whosaw.primitives.ot.extension import Chooser, Offerer
from whosaw.primitives.ot.session import Columns, ObliviousTransfer, blaming
from whosaw.primitives.sets.ids import Meeting
from whosaw.primitives.sets.tables import PARTS, Indices, Places, seat
from whosaw.runtime.randomness import Random

CODE_BITS = 512
"""Two random code words differ in under 128 places with a chance of 2^-102."""

SLOTS_AT_ONCE = 1 << 15
_IN_CACHE = 1 << 12


async def evaluate(
    meeting: Meeting, ot: ObliviousTransfer, digests: Words
) -> tuple[Indices, Words]:
    """At the chooser: each id's slot, and the value of that slot's function at the id."""
    me = meeting.me
    places = await me.compute(Places.of, digests, meeting.size, meeting.permutation("seats"))
    seats = await me.compute(seat, places)
    if meeting.replaced("oprf"):
        return seats, await meeting.trusted("oprf", [digests, seats], _ideal)
    table = np.zeros((places.total, 2), np.uint64)
    _blocks(table)[seats] = _blocks(digests)
    await _choose(meeting, await ot.wide_chooser(CODE_BITS), table)
    me.note("function values", values := table.take(seats, 0))
    return seats, values


async def offer(meeting: Meeting, ot: ObliviousTransfer, digests: Words) -> tuple[Places, Words]:
    """At the sender: each id's three slots, and their functions' values at it, by part and id."""
    hashes = meeting.permutation("seats")
    places = await meeting.me.compute(Places.of, digests, meeting.peer_size, hashes)
    if meeting.replaced("oprf"):
        given = [np.tile(digests, (PARTS, 1)), places.slots.ravel()]
        values = await meeting.trusted("oprf", given, _ideal)
    else:
        values = await _send(meeting, await ot.wide_offerer(CODE_BITS), digests, places)
    return places, values.reshape(PARTS, -1, 2)


def _ideal(points: Mapping[str, tuple[Words, Indices]], hidden: Random) -> dict[str, Words]:
    """A function of slot and id, under a key that neither party has."""
    secret = Permutation(hidden.bytes(16))
    return {name: _hash(secret, digests, slots) for name, (digests, slots) in points.items()}


async def _choose(meeting: Meeting, chooser: Chooser, table: Words) -> None:
    """Replace the digest in each slot by its value."""
    me, code, hashing = meeting.me, meeting.permutation("code"), meeting.permutation("rows")

    def extend(nonce: bytes, here: slice) -> Words:
        message, rows = chooser.rows(nonce, code.stretch(table[here], CODE_BITS // 128))
        table[here] = _hash(hashing, rows, np.arange(here.start, here.stop))
        return message

    for here in runs(me, "slots", len(table), SLOTS_AT_ONCE):
        nonce = me.random.bytes(16)
        await me.send(meeting.peer, Columns(nonce, await me.compute(extend, nonce, here)))


async def _send(meeting: Meeting, offerer: Offerer, digests: Words, places: Places) -> Words:
    """Evaluate each batch of slots as it arrives, so that its rows need not be kept."""
    me = meeting.me
    slots, batches = places.slots.ravel(), spans(places.total, SLOTS_AT_ONCE)
    batch_of = (slots // SLOTS_AT_ONCE).astype(np.uint16)
    ends = np.cumsum(np.bincount(batch_of, minlength=len(batches)))
    entries = np.split(await me.compute(partial(np.argsort, batch_of, kind="stable")), ends[:-1])
    code, hashing = meeting.permutation("code"), meeting.permutation("rows")
    secrets = np.tile(offerer.secret, (min(_IN_CACHE, len(slots)), 1))
    values = np.empty((len(slots), 2), np.uint64)

    def extend(message: Columns, here: slice, wanted: Indices) -> None:
        with blaming(meeting.peer):
            rows = offerer.rows(message.nonce, message.columns, here.stop - here.start)
        for span in spans(len(wanted), _IN_CACHE):
            some = wanted[span]
            words = code.stretch(digests.take(some, 0, mode="wrap"), CODE_BITS // 128)
            words &= secrets[: len(words)]
            words ^= rows.take(slots[some] - here.start, 0)
            _blocks(values)[some] = _blocks(_hash(hashing, words, slots[some]))

    for here, wanted in zip(runs(me, "slots", places.total, SLOTS_AT_ONCE), entries, strict=True):
        await me.compute(extend, await me.receive(meeting.peer, Columns), here, wanted)
    return values


def _hash(permutation: Permutation, rows: Words, slots: Indices) -> Words:
    """Chain a row's blocks through π, as CBC-MAC does, then apply OT extension's tweakable hash.

    Hashing the blocks apart, or adding them up first, would let their secret bits be guessed a
    block at a time, or lose some of them.
    """
    blocks, state = rows.view(np.complex128), np.zeros((len(rows), 2), np.uint64)
    for column in blocks.T:
        state ^= column.copy().view(np.uint64).reshape(-1, 2)
        state = permutation(state)
    tweaked = state.copy()
    tweaked[:, 0] ^= slots.astype(np.uint64)
    state ^= permutation(tweaked)
    return state


def _blocks(words: Words) -> np.ndarray[tuple[int, ...], np.dtype[np.complex128]]:
    """Pairs of words as single items, which numpy moves several times faster than rows."""
    return words.view(np.complex128).reshape(-1)
