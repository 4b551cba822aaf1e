"""`association-rules` on a generated shop: three owners, and a pruned search."""

from functools import partial
from pathlib import Path

import numpy as np

from jobs import Job

ITEMS, OWNERS = 150, 3
_TRIPS, _LIKED, _AT_ONCE = 12, 6, 50_000

SCENARIO = """\
protocol = "association-rules"
params.items = "items.txt"
params.min_support = {support}
params.min_confidence = 0.3
params.prune = true
params.counts = true
privacy.accept = ["search-shape"]
parties.c1.role = "cloud"
parties.c2.role = "cloud"
"""


def chances(items):
    """For each kind of shopping trip, how likely each item is: by Zipf's law, with a few liked."""
    random = np.random.default_rng(1)
    usual = 0.9 / np.arange(3, items + 3)
    table = np.tile(usual, (_TRIPS, 1))
    for trip in table:
        trip[random.choice(items, _LIKED, replace=False, p=usual / usual.sum())] += 0.45
    return table


def write_baskets(file, names, count, random):
    table = chances(len(names))
    with file.open("w") as stream:
        for start in range(0, count, _AT_ONCE):
            trips = random.integers(_TRIPS, size=min(_AT_ONCE, count - start))
            bought = random.random((len(trips), len(names)), np.float32) < table[trips]
            bought[:, 0] |= ~bought.any(axis=1)
            cells = np.array(names, object)[bought.nonzero()[1]] + ","
            lasts = np.cumsum(bought.sum(axis=1)) - 1
            cells[lasts] = [cell[:-1] + "\n" for cell in cells[lasts]]
            stream.write("".join(cells))


def write(folder: Path, large: bool, *, dealer: bool) -> Path:
    items, baskets, support = (ITEMS, 1_000_000, 0.03) if large else (8, 60, 0.4)
    names, random = [f"item-{number:03}" for number in range(items)], np.random.default_rng(2)
    (folder / "items.txt").write_text("\n".join(names))
    text = SCENARIO.format(support=support) + 'parties.dee.role = "dealer"\n' * dealer
    for owner in range(OWNERS):
        write_baskets(folder / f"owner{owner}.csv", names, (baskets + owner) // OWNERS, random)
        text += f'parties.owner{owner} = {{ role = "owner", holds.file = "owner{owner}.csv" }}\n'
    (folder / "scenario.toml").write_text(text)
    return folder / "scenario.toml"


_LARGE = f"a million baskets of {ITEMS} items, pruned"
JOBS = [
    Job("association-rules", _LARGE, partial(write, dealer=False)),
    Job("association-rules with a dealer", _LARGE, partial(write, dealer=True)),
]
