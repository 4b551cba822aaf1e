"""Set intersection whose result stays secret-shared: membership, size, and the private join.

After Pinkas, Schneider, Tkachenko and Yanai (2019). The right party draws a random row for each
slot of the left party's cuckoo table. It publishes a store from which the oblivious function's
value at one of its ids gives that slot's row plus the id's payload; any other id gives noise. A
switching network takes the random rows from slot order to the order of the left party's ids, so
the table's layout is gone from the result. An id is common where its row's first word came back.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from whosaw.primitives.chunks import spans
from whosaw.primitives.ot.blocks import Words
from whosaw.primitives.ot.session import ObliviousTransfer, oblivious_transfer
from whosaw.primitives.sets import oprf, switching
from whosaw.primitives.sets.ids import MARGIN, Meeting, distinct, meet, step_with
from whosaw.primitives.sets.tables import DENSE, PARTS, Places, look_up, part_size, store
from whosaw.primitives.shared import Pair, Shared, ring
from whosaw.primitives.shared.shares import Bounds, Kind
from whosaw.runtime.errors import BadInput, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party
from whosaw.runtime.randomness import Random
from whosaw.runtime.wiretypes import Modular
from whosaw.runtime.world import DEALER

LIMB = 62
"""The most bits of a number that one word carries, so that shared arrays take it as it is."""


class Payload(Message):
    """What each of a party's ids carries. All of this is public."""

    shape: tuple[int, ...]
    kind: tuple[int, int, int, bool] | None


@dataclass(frozen=True)
class Join:
    """Shared arrays with a row for each distinct id of the party `left`, in that party's order."""

    left: str
    present: Shared
    """Whether the other party has the row's id too."""
    values: dict[str, Shared]
    """For each party that gave values: its values for the row's id if that is common, else 0."""
    size: Shared
    """How many ids are common."""


async def shared_membership(
    me: Party, two: Pair, ids: Iterable[Any], *, left: str, pad_to: int | None = None
) -> Shared:
    """For each distinct id of the party `left`, a shared bit: whether the other has it too."""
    return (await private_join(me, two, distinct(ids).keys(), left=left, pad_to=pad_to)).present


async def intersection_size(
    me: Party, two: Pair, ids: Iterable[Any], *, pad_to: int | None = None
) -> Shared:
    """How many ids the two parties have in common, as a shared number."""
    return (await private_join(me, two, distinct(ids).keys(), pad_to=pad_to)).size


async def private_join(
    me: Party,
    two: Pair,
    table: Mapping[Any, Any] | Iterable[Any],
    *,
    bounds: Bounds | None = None,
    fraction: int = 0,
    shape: tuple[int, ...] = (),
    left: str | None = None,
    pad_to: int | None = None,
) -> Join:
    """Line up two parties' values by id, and reveal nothing but how many ids each has.

    A party gives a mapping from its ids to values of this `shape`, within `bounds`; or just ids,
    and then those options are ignored. Rows follow the ids of `left`: by default the party with
    fewer, which costs least.
    """
    texts, payload, words = _encoded(table, bounds, fraction, tuple(shape))
    with step_with(me, two.peer, "join"):
        await me.send(two.peer, payload)
        payloads = {me.name: payload, two.peer: await me.receive(two.peer, Payload)}
        meeting = await meet(me, two.peer, texts, left, pad_to)
        left = left or min(meeting.sizes, key=meeting.sizes.__getitem__)
        right = two.peer if left == me.name else me.name
        plan = _Plan(
            left, right, meeting.sizes[left], *(_width(payloads[p]) for p in (left, right))
        )
        words = np.pad(words, ((0, meeting.size - len(words)), (0, 0)))
        if not (meeting.size and meeting.peer_size):
            present = two.constant(np.zeros(plan.rows, np.bool_))
            shares = np.zeros(plan.shape, np.uint64)
        elif meeting.replaced("join"):
            # A dealer can unmask the left party's tags, against which the right can test any id.
            broken_by = [(dealer, right) for dealer in me.parties(DEALER)]
            ideal = partial(_ideal, plan)
            dealt = await meeting.trusted("join", [texts, words], ideal, plan[3:], broken_by)
            present, shares = await _equal(two, plan, dealt[0]), dealt[1].values
        else:
            present, shares = await _match(meeting, two, plan, words)
    columns = dict(zip((left, right), np.split(shares, [plan.left_words], axis=1), strict=True))
    values = {p: _decoded(two, columns[p], payloads[p]) for p in two.parties if payloads[p].kind}
    return Join(left, present, values, present.sum().assume(0, min(meeting.sizes.values())))


class _Plan(NamedTuple):
    left: str
    right: str
    rows: int
    left_words: int
    right_words: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.left_words + self.right_words

    @property
    def tag(self) -> tuple[int, int]:
        """How many words are compared for each row, and how many bits of each."""
        bits = MARGIN + self.rows.bit_length()
        words = -(-bits // LIMB)
        return words, -(-bits // words)


def _ideal(plan: _Plan, given: Mapping[str, Any], hidden: Random) -> dict[str, list[Any]]:
    """The specification: tags that are equal for common ids, and fresh shares of the values.

    The tags are compared as in a real run, so that a dealer's part in that shows in an audit.
    """
    (texts, own), (other_texts, other) = given[plan.left], given[plan.right]
    places = {text: place for place, text in enumerate(other_texts)}
    tags, masks = hidden.words((2, plan.rows, plan.tag[0])).copy(), hidden.words(plan.shape)
    values = np.zeros(plan.shape, np.uint64)
    for row, text in enumerate(texts):
        if text in places:
            tags[0, row], values[row] = tags[1, row], np.hstack([own[row], other[places[text]]])
    return {
        plan.left: [tags[0], Modular(masks, 1 << 64)],
        plan.right: [tags[1], Modular(values - masks, 1 << 64)],
    }


async def _match(meeting: Meeting, two: Pair, plan: _Plan, own: Words) -> tuple[Shared, Words]:
    """The membership bits, and shares of both parties' words times those bits."""
    me, tags = meeting.me, plan.tag[0]
    ot, digests = await oblivious_transfer(me, meeting.peer), await meeting.digests()
    if is_left := me.name == plan.left:
        found = await _fetch(meeting, ot, digests, tags + plan.right_words)
    else:
        found = await _publish(meeting, ot, digests, np.pad(own, ((0, 0), (tags, 0))))
        own = np.zeros((plan.rows, plan.left_words), np.uint64)
    me.note("found", Modular(found, 1 << 64))
    present = await _equal(two, plan, found[:, :tags] if is_left else -found[:, :tags])
    rows = np.hstack([own, found[:, tags:]])
    if rows.size:
        rows = await _times_bits(meeting, ot, (await present.share()).values, rows)
    return present, rows


async def _equal(two: Pair, plan: _Plan, tags: Words) -> Shared:
    mask = (1 << plan.tag[1]) - 1
    first, second = await two.inputs(tags & mask, bounds=(0, mask))
    present, *more = (await (first == second)).T
    for also in more:
        present = await (present & also)
    return present


async def _fetch(meeting: Meeting, ot: ObliviousTransfer, digests: Words, width: int) -> Words:
    """For each id, a share of the peer's words for it, or of noise if the peer lacks it."""
    me, size = meeting.me, part_size(meeting.size)
    seats, keys = await oprf.evaluate(meeting, ot, digests)
    places = await me.compute(Places.of, digests, meeting.peer_size, meeting.permutation("store"))
    table = await meeting.receive_rows((places.total + DENSE, PARTS * width), np.uint64)
    stored = (await me.compute(look_up, places, table)).reshape(-1, PARTS, width)
    masked = stored[np.arange(len(seats)), seats // size] ^ _pads(meeting, keys, width)
    empty = np.flatnonzero(np.bincount(seats, minlength=PARTS * size) == 0)
    masks = await switching.arrange(meeting, ot, np.concatenate([seats, empty]), width)
    found: Words = masked - masks[: len(seats)]
    return found


async def _publish(meeting: Meeting, ot: ObliviousTransfer, digests: Words, words: Words) -> Words:
    """The other share. One store holds an entry for each of an id's three slots, side by side."""
    me, width = meeting.me, words.shape[1]
    seats, keys = await oprf.offer(meeting, ot, digests)
    masks = me.random.words((seats.total, width))
    parts = zip(seats.slots, keys, strict=True)
    entries = np.hstack([(masks[slots] + words) ^ _pads(meeting, k, width) for slots, k in parts])
    places = await me.compute(Places.of, digests, meeting.size, meeting.permutation("store"))
    table = me.random.words((places.total + DENSE, PARTS * width)).copy()
    await meeting.send_rows(await me.compute(store, places, entries, table))
    return -(await switching.submit(meeting, ot, masks))[: meeting.peer_size]


def _pads(meeting: Meeting, keys: Words, width: int) -> Words:
    return meeting.permutation("entries").stretch(keys, -(-width // 2))[:, :width]


async def _times_bits(
    meeting: Meeting, ot: ObliviousTransfer, bits: ring.Array, rows: Words
) -> Words:
    """(c ⊕ d)·x = c·x + d·(x − 2c·x) for each party's bit c and share x, and its peer's d.

    Shared arrays cannot do this, since rows that are about to become 0 are outside any bounds.
    """
    total: Words = rows * bits[:, None]
    width, first = rows.shape[1], meeting.me.name == ot.parties[0]
    for here in spans(len(rows), max(1, switching.WORDS_AT_ONCE // width)):
        offered = rows[here] - 2 * total[here]
        for chooses in (first, not first):
            total[here] += await (
                switching.choose_rows(meeting, ot, bits[here].astype(np.bool_), width)
                if chooses
                else switching.offer_rows(meeting, ot, offered)
            )
    return total


def _limbs(kind: Kind) -> int:
    return max(1, -(-max(-kind.low, kind.high).bit_length() // LIMB))


def _width(payload: Payload) -> int:
    return math.prod(payload.shape) * _limbs(Kind(*payload.kind)) if payload.kind else 0


def _encoded(
    table: Any, bounds: Bounds | None, fraction: int, shape: tuple[int, ...]
) -> tuple[list[str], Payload, Words]:
    """Each id's values as words: limbs from the lowest, of which the last has the sign."""
    if not hasattr(table, "items") or getattr(table, "ndim", 1) != 1:
        texts = list(distinct(table))
        return texts, Payload((), None), np.zeros((len(texts), 0), np.uint64)
    if bounds is None:
        raise ProtocolError("a mapping from ids to values needs the values' `bounds`")
    kind, entries = Kind.of(bounds, fraction), list(table.items())
    if len(texts := list(distinct([id_ for id_, _ in entries]))) < len(entries):
        raise BadInput("an id has two values; an integer and its text are the same id")
    units = kind.encode([value for _, value in entries]) if entries else np.zeros((0, *shape), int)
    if units.shape[1:] != shape:
        raise BadInput(f"each id's values have the shape {units.shape[1:]}, but `shape` is {shape}")
    limbs = []
    for _ in range(_limbs(kind) - 1):
        limbs.append(ring.reduce(units, LIMB))
        units = units.astype(object) >> LIMB
    words = np.stack([*limbs, ring.reduce(units, 64)], axis=-1)
    return texts, Payload(shape, kind), words.reshape(len(texts), math.prod(words.shape[1:]))


def _decoded(two: Pair, shares: Words, payload: Payload) -> Shared:
    assert payload.kind is not None
    kind = Kind(*payload.kind)
    low, high, count = min(0, kind.low), max(0, kind.high), _limbs(kind)
    limbs, unit = shares.reshape(len(shares), *payload.shape, count), Fraction(1, 2**kind.fraction)

    def limb(place: int, least: int, most: int) -> Shared:
        bounds = (least * unit, most * unit)
        return two.from_residues(limbs[..., place], bits=64, bounds=bounds, fraction=kind.fraction)

    total = limb(-1, low >> LIMB * (count - 1), high >> LIMB * (count - 1))
    for place in reversed(range(count - 1)):
        total = total * (1 << LIMB) + limb(place, 0, (1 << LIMB) - 1)
    return total.assume(low * unit, high * unit)
