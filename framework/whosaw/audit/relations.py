"""Combinations of a view's positions in which the hidden masks cancel."""

import math
from collections.abc import Iterator, Sequence

import gmpy2

from whosaw.audit.algebra import WORD, lattice_index, modular_kernel, prime_powers, xor_kernel
from whosaw.audit.features import PRODUCT, Binary, Combination, Feature, Position, Xor, centred
from whosaw.audit.flat import BYTES
from whosaw.audit.sample import Column, Sample, is_primary

MARGIN = 12
"""Replays beyond the count of unknowns, which keep chance relations rare."""

_MOST_MODULI = 6
_MOST_RELATIONS, _MOST_BIT_RELATIONS = 400, 24
_LARGEST_MODULUS = 1 << 8200
LONG_PRIME = 2**127 - 1  # stands for the integers, where values are too long for a word


def exact_relations(sample: Sample, constants: Sequence[int]) -> Iterator[Feature]:
    """Features that hidden randomness does not move, as far as this sample shows."""
    if not sample.varying:
        return
    moduli = sample.moduli(constants)
    yield from _copies(sample)
    yield from _repeated_masks(sample, moduli)
    yield from _xor_of_words(sample)
    yield from _xor_of_bits(sample)
    in_words = list(_linear(sample, WORD, []))
    yield from in_words
    for modulus in _rings(sample, moduli):
        # A relation under a longer power of two would have left its shadow in the words.
        if in_words or modulus % WORD:
            yield from _linear(sample, modulus, [])


def noisy_relations(sample: Sample, constants: Sequence[int]) -> Iterator[Feature]:
    """Features from which the full masks cancel, and only small hidden draws remain."""
    tops = [max(column) for p, column in sample.varying.items() if is_primary(p.place)]
    for modulus in [*_plausible(sample, sample.moduli(constants))[:3], LONG_PRIME]:
        reach = min(modulus, max(tops, default=0))
        noise = [column for bound, column in sample.draws if 1 < bound <= reach // 64]
        if 0 < len(noise) <= min(sample.size // 3, 32) and len(tops) > 1:
            yield from _linear(sample, modulus, noise)


def _plausible(sample: Sample, moduli: Sequence[int]) -> list[int]:
    """The moduli that are small, or under which some position could be a residue."""
    tops = {max(column) for p, column in sample.varying.items() if is_primary(p.place)}
    return [
        modulus
        for modulus in moduli
        if modulus < _LARGEST_MODULUS
        and (modulus < 1 << 32 or any(modulus // 4 <= top < modulus**2 * 64 for top in tops))
    ]


def _rings(sample: Sample, moduli: Sequence[int]) -> list[int]:
    """Prime powers to work modulo, besides 2^64, which covers every smaller power of two."""
    found = [modulus for modulus in _plausible(sample, moduli) if WORD % modulus][:_MOST_MODULI]
    primary = [column for p, column in sample.varying.items() if is_primary(p.place)]
    longest = max((max(column).bit_length() for column in primary), default=0)
    if 0 < len(primary) <= min(12, sample.size - MARGIN) and longest * len(primary) <= 8192:
        found.append(lattice_index([differences(c[: len(primary) + 8]) for c in primary]) or 1)
    rings = [part for modulus in found for part in prime_powers(modulus) if WORD % part]
    if any(position.place[1].endswith(BYTES) for position in sample.varying):
        rings.append(256)
    return list(dict.fromkeys(rings))


def _linear(sample: Sample, modulus: int, noise: Sequence[Column]) -> Iterator[Feature]:
    native = WORD % modulus == 0 or modulus < 1 << 32
    affordable = 400 if native else 100 if modulus < 1 << 300 else 40
    margin = 3 if modulus > 1 << 32 and len(prime_powers(modulus)) == modulus % 2 else MARGIN
    room = min(sample.size - margin - 1, affordable) - len(noise)

    def rank(position: Position) -> tuple[bool, bool]:
        """Where there is no room for all, what looks masked under this modulus comes first."""
        masked = modulus == WORD or modulus // 4 <= max(sample.varying[position]) < modulus
        return is_primary(position.place) == (modulus == 256), not masked

    eligible = [p for p in sample.varying if native or not p.place[1].endswith(BYTES)]
    positions = sorted(eligible, key=rank)[: max(room, 0)]
    if not positions:
        return
    columns = [*noise, *(sample.varying[position] for position in positions)]
    rows = [differences(column[: len(columns) + margin + 1]) for column in columns]
    for vector in modular_kernel(rows, modulus)[:_MOST_RELATIONS]:
        terms = {p: w for p, w in zip(positions, vector[len(noise) :], strict=True) if w}
        if terms and (not noise or any(vector[: len(noise)])):
            yield _tidied(terms, modulus, [w for w in vector[: len(noise)] if w])


def _tidied(terms: dict[Position, int], modulus: int, noise: Sequence[int]) -> Combination:
    """Scale a relation to the smallest weights, so that it reads well and its noise stays small."""
    common = math.gcd(modulus, *terms.values(), *noise)
    modulus //= common
    weights, rest = [w // common for w in terms.values()], [w // common for w in noise]
    units = [w for w in dict.fromkeys((*weights[:4], *rest[:4])) if math.gcd(w, modulus) == 1]

    def scaled(values: Sequence[int], factor: int) -> tuple[int, ...]:
        return tuple(centred(value * factor, modulus) for value in values)

    factors = [pow(unit, -1, modulus) for unit in units] or [1]
    best = min(factors, key=lambda factor: sum(map(abs, scaled(rest or weights, factor))))
    return Combination(tuple(terms), scaled(weights, best), modulus)


def differences(column: Sequence[int]) -> list[int]:
    return [value - column[0] for value in column[1:]]


def _copies(sample: Sample) -> Iterator[Feature]:
    """Positions that always equal another, and so take no part in the other searches."""
    original = {column: position for position, column in sample.varying.items()}
    for position, column in sample.columns.items():
        if (other := original.get(column, position)) != position:
            yield Combination((other, position), (1, -1))


def _repeated_masks(sample: Sample, moduli: Sequence[int]) -> Iterator[Feature]:
    """Pairs of columns that move as one. Hashing finds them in a view of any size."""
    columns = {position: column[:24] for position, column in sample.varying.items()}
    for modulus in [*moduli[:_MOST_MODULI], 0]:
        first: dict[Column, Position] = {}
        by_product: dict[int, Position] = {}
        for position, column in columns.items():
            moves = tuple(centred(value - column[0], modulus) for value in column)
            opposite = tuple(centred(-move, modulus) for move in moves)
            if any(moves) and (other := first.get(moves) or first.get(opposite)):
                yield Combination((other, position), (1, -1 if moves in first else 1), modulus)
            first.setdefault(moves, position)
            if modulus % 2 and modulus > 1 << 16 and gmpy2.gcd(column[0] * column[1], modulus) == 1:
                ratio = gmpy2.divm(column[1], column[0], modulus)
                if other := by_product.get(int(gmpy2.invert(ratio, modulus))):
                    yield Binary(PRODUCT, (other, position), modulus)
                by_product.setdefault(int(ratio), position)
    first = {}
    for position, column in columns.items():
        other = first.setdefault(tuple(value ^ column[0] for value in column), position)
        if other is not position:
            yield Xor((other, position))


def _xor_of_words(sample: Sample) -> Iterator[Feature]:
    positions = [p for p, column in sample.varying.items() if min(column) >= 0][:2000]
    rows = []
    longest = max((max(sample.varying[p]).bit_length() for p in positions), default=0)
    width = min(longest, 256) // 8 + 1
    for position in positions:
        column = sample.varying[position]
        parts = (((value ^ column[0]) % 256**width).to_bytes(width) for value in column)
        rows.append(int.from_bytes(b"".join(parts)))
    for members in xor_kernel(rows)[:_MOST_RELATIONS]:
        chosen = tuple(position for i, position in enumerate(positions) if members >> i & 1)
        if len(chosen) <= sample.size:  # a longer one is what too few replays must produce
            yield Xor(chosen)


def _xor_of_bits(sample: Sample) -> Iterator[Feature]:
    """Relations among single bits, such as a pad that was rotated and used again."""
    bits = [
        (position, bit)
        for position, column in sample.varying.items()
        if is_primary(position.place) and min(column) >= 0
        for bit in range(min(max(column).bit_length(), 256))
    ]
    if not 1 < sample.width <= 8 or sample.size < 2 * MARGIN:
        return
    rows = [
        sum(((value ^ column[0]) >> bit & 1) << t for t, value in enumerate(column))
        for position, bit in bits
        for column in [sample.varying[position]]
    ]
    if len(rows) + MARGIN <= sample.size:
        sets = [[i for i in range(len(rows)) if members >> i & 1] for members in xor_kernel(rows)]
    else:
        first: dict[int, int] = {}
        sets = [
            [first[row], i] for i, row in enumerate(rows) if first.setdefault(row, i) != i and row
        ]
    for chosen in sets[:: len(sets) // _MOST_BIT_RELATIONS + 1]:
        yield Xor(tuple(bits[i][0] for i in chosen), tuple(bits[i][1] for i in chosen))
