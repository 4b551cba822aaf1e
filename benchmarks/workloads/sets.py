"""Two shuffled lists of 50,000 addresses, which have half in common."""

import random

SIZE = 50_000

_shuffler = random.Random(1)
FIRST, SECOND = (
    [f"user{n}@example.org" for n in _shuffler.sample(range(start, start + SIZE), SIZE)]
    for start in (0, SIZE // 2)
)
COMMON = set(FIRST) & set(SECOND)
