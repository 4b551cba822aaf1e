"""Views with few possible values, whose whole distributions can be compared: a biased shuffle."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from whosaw.audit.features import Among, Position
from whosaw.audit.flat import is_message
from whosaw.audit.sample import Sample, is_primary


def uneven_patterns(
    first: Sample, second: Sample, moved: Sequence[Position]
) -> Iterator[tuple[Among, float]]:
    """For each field, and for all: the patterns that favour the first twin, and a z-score."""
    fields = dict.fromkeys(position.place for position in moved)
    places = [place for place in fields if is_message(place[0]) and is_primary(place)]
    for group in dict.fromkeys([tuple(places), *((place,) for place in places[:12])]):
        pairs = [
            [Among.pattern(view, group) for view in views]
            for views in zip(first.views, second.views, strict=True)
        ]
        a, b = (Counter(pair[side] for pair in pairs if pair[0] != pair[1]) for side in (0, 1))
        kinds = a.keys() | b.keys()
        if 2 < len(kinds) <= first.size * 0.8:
            chi_square = sum((a[kind] - b[kind]) ** 2 / (a[kind] + b[kind]) for kind in kinds)
            favoured = frozenset(kind for kind in kinds if a[kind] > b[kind])
            yield Among(group, favoured), (chi_square - len(kinds)) / math.sqrt(2 * len(kinds))
