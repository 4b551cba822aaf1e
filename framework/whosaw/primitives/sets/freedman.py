"""Private matching on Paillier (Freedman, Nissim and Pinkas, 2004), for semi-honest parties.

The chooser hashes its ids into buckets, and encrypts for each the polynomial P whose roots they
are. For each of its own ids y the sender replies with an encryption of r·P(y) + y, for a random r.
That is y where P(y) = 0, and uniform elsewhere.

The paper computes modulo the key's n. Here the polynomials are over a prime field just large enough
for the sets, which shortens every exponent and lets replies share a ciphertext. The sender adds a
random multiple of the prime, so that a reply shows nothing but its residue.
"""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import gmpy2
import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.chunks import runs, spans
from whosaw.primitives.ot.blocks import Words
from whosaw.primitives.paillier import Encrypted, PaillierKey, paillier_bytes, paillier_key
from whosaw.primitives.paillier._raw import encrypt_mod_n
from whosaw.primitives.sets.ids import MARGIN, Id, Meeting
from whosaw.primitives.sets.revealed import Flags, reveal
from whosaw.primitives.sets.tables import Indices, unlucky
from whosaw.runtime.errors import PeerError, ProtocolError
from whosaw.runtime.messages import Message
from whosaw.runtime.party import Party

Integers = NDArray[Any]

CIPHERTEXTS_AT_ONCE = 4096
_TERMS_AN_ENCRYPTION = 6  # how many terms of a polynomial are evaluated in the time of one


class Polynomials(Message):
    coefficients: Encrypted
    """A row for each bucket, from the constant term up to just below the leading 1."""


class Replies(Message):
    packed: Encrypted


class Plan(NamedTuple):
    """The public parameters, which follow from the two sizes alone."""

    buckets: int
    degree: int
    prime: int
    masks: int
    """A reply gets a multiple of the prime from below this many times it."""

    @classmethod
    def of(cls, chooser: int, sender: int) -> "Plan":
        options = [-(-chooser // load) for load in (1, 2, 4, 6, 8, 12, 16, 32, 64, 256)]
        buckets = min(
            options, key=lambda b: fullest(chooser, b) * (b * _TERMS_AN_ENCRYPTION + sender)
        )
        degree = fullest(chooser, buckets)
        prime = int(gmpy2.next_prime(chooser * sender << MARGIN + 1))
        return cls(buckets, degree, prime, degree * prime * sender << MARGIN)

    @property
    def width(self) -> int:
        """The bits of a reply."""
        return ((self.degree * self.prime + self.masks) * self.prime).bit_length()

    def slots(self, key_bits: int) -> int:
        if self.width >= key_bits:
            raise ProtocolError(f"sets this large need a key of more than {self.width} bits")
        return (key_bits - 1) // self.width

    def batches(self, me: Party) -> Iterable[slice]:
        return runs(me, "polynomials", self.buckets, max(1, CIPHERTEXTS_AT_ONCE // self.degree))

    def hashed(self, meeting: Meeting, digests: Words) -> tuple[list[Indices], Integers]:
        """The ids in each bucket, and each id's point, which is never 0."""
        buckets = (meeting.permutation("buckets")(digests)[:, 0] % self.buckets).astype(np.intp)
        ends = np.cumsum(np.bincount(buckets, minlength=self.buckets))
        low, high = digests.astype(object).T
        points = (high << 64 | low) % (self.prime - 1) + 1
        return np.split(np.argsort(buckets, kind="stable"), ends[:-1]), points


def fullest(ids: int, buckets: int) -> int:
    """A load that no bucket exceeds, except with a chance of 2^-MARGIN.

    Past its mean, a binomial's tail is below the geometric series that its first two terms begin.
    """
    for load in range(ids // buckets + 2, ids + 1):  # empty for one bucket
        first = math.log2(math.comb(ids, load)) - load * math.log2(buckets)
        first += (ids - load) * math.log2(1 - 1 / buckets)
        ratio = (ids - load) / (load + 1) / (buckets - 1)
        if math.log2(buckets / (1 - ratio)) + first <= -MARGIN:
            return load - 1
    return ids


async def private_matching(
    me: Party,
    peer: str,
    ids: Iterable[Id],
    *,
    to: str | None = None,
    pad_to: int | None = None,
    key: PaillierKey | None = None,
) -> list[Id] | None:
    """`intersect` by Freedman's protocol, in which `to` is the chooser.

    The chooser uses its `key`, or else makes one with `paillier_key`.
    """
    return await reveal("matching", partial(_choose, key), _send, me, peer, ids, to, pad_to)


def matching_bytes(key_bits: int, chooser: int, sender: int) -> tuple[int, int]:
    """The ciphertext that the chooser and the sender receive, for sets of these sizes."""
    if not (chooser and sender):
        return 0, 0
    plan = Plan.of(chooser, sender)
    replies = -(-sender // plan.slots(key_bits))
    return (
        paillier_bytes(key_bits, (replies,)),
        paillier_bytes(key_bits, (plan.buckets, plan.degree)),
    )


async def _choose(key: PaillierKey | None, meeting: Meeting, digests: Words) -> Flags:
    me, plan = meeting.me, Plan.of(meeting.size, meeting.peer_size)
    key = key or await paillier_key(me)
    slots = plan.slots(key.bits)
    buckets, points = plan.hashed(meeting, digests)
    if max(map(len, buckets)) > plan.degree:
        raise unlucky()
    for here in plan.batches(me):
        rows = [_coefficients(points[bucket], plan) for bucket in buckets[here]]
        await me.send(meeting.peer, Polynomials(await me.compute(encrypt_mod_n, key, rows)))
    residues: set[int] = set()
    for here in runs(me, "replies", meeting.peer_size, CIPHERTEXTS_AT_ONCE):
        count = here.stop - here.start
        packed = (await me.receive(meeting.peer, Replies)).packed
        _check(meeting, packed, (-(-count // slots),), key.n)
        whole = (await me.compute(key.decrypt, packed)).tolist()
        places, mask = range(0, slots * plan.width, plan.width), (1 << plan.width) - 1
        replies = [(x >> at & mask) % plan.prime for at in places for x in whole][:count]
        me.note("replies", replies)
        residues.update(replies)
    return np.array([point in residues for point in points], np.bool_)


async def _send(meeting: Meeting, digests: Words) -> None:
    me, plan = meeting.me, Plan.of(meeting.peer_size, meeting.size)
    buckets, points = plan.hashed(meeting, digests)
    factors = me.random.below(plan.prime, meeting.size).astype(object)

    def evaluate(polynomials: Encrypted, here: slice) -> list[Encrypted]:
        return [
            _replies(polynomials[row], points[bucket], factors[bucket], plan)
            for row, bucket in enumerate(buckets[here])
            if len(bucket)
        ]

    evaluated: list[Encrypted] = []
    modulus = None
    for here in plan.batches(me):
        polynomials = (await me.receive(meeting.peer, Polynomials)).coefficients
        modulus = modulus or polynomials.key.n
        _check(meeting, polynomials, (here.stop - here.start, plan.degree), modulus)
        evaluated += await me.compute(evaluate, polynomials, here)
    replies = Encrypted.concatenate(evaluated)[me.random.permutation(meeting.size)]
    for here in runs(me, "replies", meeting.size, CIPHERTEXTS_AT_ONCE):
        masks = me.random.below(plan.masks, here.stop - here.start).astype(object)
        packed = await me.compute(_packed, replies[here] + masks * plan.prime, plan)
        await me.send(meeting.peer, Replies(packed))  # sending re-randomises


def _coefficients(roots: Integers, plan: Plan) -> list[int]:
    """Of Π (X − root), with roots of 0 to make up the degree, and without the leading 1."""
    product = [1]
    for root in roots:
        product = [
            (a - root * b) % plan.prime for a, b in zip([0, *product], [*product, 0], strict=True)
        ]
    return [0] * (plan.degree - len(roots)) + product[:-1]


def _replies(polynomial: Encrypted, points: Integers, factors: Integers, plan: Plan) -> Encrypted:
    """r·P(y) + y. The leading 1 is the sender's, so no chooser can send the polynomial 0."""
    terms = [factors]
    for _ in range(plan.degree):
        terms.append(terms[-1] * points % plan.prime)
    leading = (terms[-1] + points) % plan.prime
    replies: Encrypted = np.stack(terms[:-1], axis=1) @ polynomial + leading
    return replies


def _packed(replies: Encrypted, plan: Plan) -> Encrypted:
    """Horner's rule: the first replies take the lowest slot of each ciphertext, and so on."""
    count = -(-len(replies) // plan.slots(replies.key.bits))
    *lower, top = spans(len(replies), count)
    packed = replies[top]
    for here in reversed(lower):
        layer, reach = replies[here], len(packed)
        packed = Encrypted.concatenate([packed * (1 << plan.width) + layer[:reach], layer[reach:]])
    return packed


def _check(meeting: Meeting, array: Encrypted, shape: tuple[int, ...], modulus: int) -> None:
    if array.shape != shape or array.key.n != modulus or array.bounds[1] != modulus - 1:
        raise PeerError(f"{meeting.peer} sent {array}, not {shape} residues under the agreed key")
