"""The checks. Each proposes features that might tell twins apart, and none decides anything.

A proposal counts only after `evidence.confirm` has tried it on fresh seeds, so a new check can
cost time but cannot raise false alarms.
"""

import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, islice

import gmpy2
import numpy as np

from whosaw.audit import features as f
from whosaw.audit.features import Feature, Position
from whosaw.audit.flat import Place, is_message
from whosaw.audit.patterns import uneven_patterns
from whosaw.audit.relations import exact_relations, noisy_relations
from whosaw.audit.sample import Sample, is_primary

_MOST_POSITIONS = 300
_MOST_PAIRS = 24
_LONGEST_FOR_NUMBER_THEORY = 8200  # bits


def invariants(sample: Sample, constants: Sequence[int]) -> dict[Feature, int]:
    """Features with one value in every replay of a world. A twin that breaks one stands out."""
    found: dict[Feature, int] = {
        position: column[0]
        for position, column in sample.columns.items()
        if column.count(column[0]) == sample.size
    }
    proposals = (*_constant_parts(sample, constants), *_summaries(sample, list(sample.varying)))
    for feature in (*exact_relations(sample, constants), *proposals):  # the most telling first
        value = feature(sample.views[0])
        if all(feature(view) == value for view in sample.views):
            found[feature] = value
    return found


def tendencies(
    first: Sample, second: Sample, constants: Sequence[int], changed: Sequence[int]
) -> Iterator[Feature]:
    """Features whose distributions may differ. `changed` holds inputs that the twins vary."""
    moved = moved_positions(first, second)
    chosen = _thinned(
        [position for position in moved if position in first.varying or position in second.varying]
    )
    chosen = chosen or _thinned(moved)
    yield from chosen
    yield from _summaries(first, moved)
    yield from _recurring(first, second, moved)
    yield from (among for among, z in uneven_patterns(first, second, moved) if z > 2.5)
    whole = [position for position in chosen if is_primary(position.place)]
    yield from _biased_bits(first, second, whole)
    for position in whole[:24]:
        if max(first.values(position)) > 255:
            yield from (f.Unary(f.RESIDUE, position, modulus) for modulus in (3, 5, 7))
            yield f.Unary(f.WEIGHT, position)
    yield from _pairs(first, whole, first.moduli(constants))
    yield from _discriminant(first, second, whole)
    yield from noisy_relations(first, constants)
    yield from _textbook_rsa(first, whole, changed)


def moved_positions(first: Sample, second: Sample) -> list[Position]:
    """Where twins' views differ under equal hidden randomness. Nothing else can tell them apart."""
    positions = dict.fromkeys((*first.columns, *second.columns))
    return [p for p in positions if first.columns.get(p) != second.columns.get(p)]


def _thinned(positions: list[Position]) -> list[Position]:
    return positions[:: -(-len(positions) // _MOST_POSITIONS) or 1]


def _constant_parts(sample: Sample, constants: Sequence[int]) -> Iterator[Feature]:
    """Bits, residues and quadratic characters that a mask leaves alone."""
    odd = [
        m for m in sample.moduli(constants) if m % 2 and m.bit_length() < _LONGEST_FOR_NUMBER_THEORY
    ]
    for position in _thinned([p for p in sample.varying if is_primary(p.place)]):
        column = sample.varying[position]
        moving = reduce(operator.or_, (value ^ column[0] for value in column))
        if moving > 0:
            yield f.Unary(f.BITS, position, ~moving)
        if max(column).bit_length() < _LONGEST_FOR_NUMBER_THEORY:
            if (period := int(gmpy2.gcd(*(value - column[0] for value in column)))) > 1:
                yield f.Unary(f.RESIDUE, position, period)
            yield from (
                f.Unary(f.JACOBI, position, m) for m in odd[:3] if m > max(column) >> m.bit_length()
            )
        yield f.Unary(f.WEIGHT, position)


def _summaries(sample: Sample, positions: Sequence[Position]) -> Iterator[Feature]:
    """Of each field, of each field over all the messages that have it, and of the whole view."""
    places = [p for p in dict.fromkeys(p.place for p in positions) if is_primary(p)]
    alike: dict[tuple[str, str], list[Place]] = {}
    for place in places:
        alike.setdefault((place[0].kind, place[1]), []).append(place)
    groups: list[tuple[Place, ...]] = [
        (place,) for place in places if Position(place, 1) in sample.columns
    ]
    groups += [tuple(group) for group in alike.values() if len(group) > 1]
    for group in groups[:40]:
        yield from (f.Summary(formula, group) for formula in f.SUMMARIES)
    messages = tuple(p for p in sample.places if is_message(p[0]) and " (" not in p[1])
    if places and messages:
        yield from (f.Summary(formula, messages) for formula in (f.ZEROS, f.REPEATS))


def _recurring(first: Sample, second: Sample, moved: Sequence[Position]) -> Iterator[Feature]:
    """Values that turn up in a field, at any index, more often for one twin."""
    places = dict.fromkeys(p.place for p in moved if p.index and is_primary(p.place))
    for place in islice(places, 20):
        counts = Counter(value for view in first.views for value in view.get(place, ()))
        counts.subtract(value for view in second.views for value in view.get(place, ()))
        for value in (max(counts, key=counts.__getitem__), min(counts, key=counts.__getitem__)):
            if abs(counts[value]) >= 4:
                yield f.Count(place, value)


def _biased_bits(first: Sample, second: Sample, positions: Sequence[Position]) -> Iterator[Feature]:
    """The few low bits, of all positions, whose frequency differs most."""
    if not positions:
        return

    def bits(sample: Sample) -> np.ndarray:
        words = np.array([[v % 2**64 for v in sample.values(p)] for p in positions], "<u8")
        return np.unpackbits(words[..., None].view(np.uint8), axis=2, bitorder="little").view(
            np.int8
        )

    change = bits(first) - bits(second)
    score = np.abs(change.sum(axis=1)) / np.sqrt(np.abs(change).sum(axis=1) + 1)
    for at in np.argsort(-score, axis=None)[:4].tolist():
        if score.flat[at] ** 2 > 2 * np.log(score.size) + 2:
            yield f.Unary(f.BITS, positions[at // 64], 1 << at % 64)


def _pairs(sample: Sample, moved: Sequence[Position], moduli: Sequence[int]) -> Iterator[Feature]:
    """Two positions that share randomness, but not so exactly that it cancels."""
    positions = _thinned([p for p in sample.varying if is_primary(p.place)])
    if len(positions) < 2:
        return
    ranks = np.array(
        [np.argsort(np.argsort(np.array(sample.varying[p], object))) for p in positions]
    )
    phases = np.exp(2j * np.pi * ranks / sample.size)  # a circle, on which wrapping is no jump
    likeness = np.maximum(np.abs(phases @ phases.conj().T), np.abs(phases @ phases.T))
    wanted = set(moved)
    pairs = [
        (i, j)
        for i, j in combinations(range(len(positions)), 2)
        if wanted & {positions[i], positions[j]}
    ]
    pairs.sort(key=lambda pair: -likeness[pair])
    for i, j in pairs[:_MOST_PAIRS]:
        pair = positions[i], positions[j]
        top = max(*sample.varying[pair[0]], *sample.varying[pair[1]])
        modulus = min((m for m in moduli if top < m <= 2 * top + 1), default=0)
        yield from (f.Combination(pair, (1, sign), modulus) for sign in (-1, 1))
        yield f.Xor(pair)
        yield f.Binary(f.HAMMING, pair)
        if top.bit_length() < _LONGEST_FOR_NUMBER_THEORY and (not modulus or len(pairs) <= 3):
            yield from (f.Binary(formula, pair) for formula in (f.GCD, f.QUOTIENT, f.REMAINDER))
            yield f.Binary(f.REMAINDER, pair[::-1])


def _discriminant(first: Sample, second: Sample, moved: Sequence[Position]) -> Iterator[Feature]:
    """Fisher's weighted sum, which averages noise away over many positions."""
    positions = [p for p in first.varying if max(map(abs, first.varying[p])) < 2**100]
    positions = [p for p in positions if is_primary(p.place)][: first.size // 4]
    if len(positions) < 2 or not set(positions) & set(moved):
        return
    a, b = (np.array([s.values(p) for p in positions], float) for s in (first, second))
    scale = a.std(axis=1) + 1e-9
    a, b = a / scale[:, None], b / scale[:, None]
    shift = (a - b).mean(axis=1)
    weights = np.linalg.solve((np.cov(a) + np.cov(b)) / 2 + 1e-9 * np.eye(len(a)), shift)
    # By chance alone the distance is about 2 per position and replay.
    if weights @ shift * first.size > 2 * len(a) + 12 * np.sqrt(len(a)):
        weights = weights / scale
        whole = np.round(weights / np.abs(weights).max() * 2**40).astype(np.int64).tolist()
        yield f.Combination(tuple(positions), tuple(whole))


def _textbook_rsa(
    sample: Sample, moved: Sequence[Position], changed: Sequence[int]
) -> Iterator[Feature]:
    """Deterministic encryption under a key that each run renews: encrypt a guess and compare."""
    view = sample.views[0]
    keys = [p for p in sample.varying if 32 < p(view).bit_length() < _LONGEST_FOR_NUMBER_THEORY]
    for key in [key for key in keys if key not in moved and key(view) % 2][:4]:
        for guess in changed[:8]:
            for exponent in (3, 17, 65537):
                cipher = pow(guess, exponent, key(view))
                yield from (
                    f.Encrypts((p, key), guess, exponent) for p in moved if p(view) == cipher
                )
