"""The deployable recommenders, on generated ratings in the shapes of MovieLens."""

import json
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jobs import Job


class Size(NamedTuple):
    users: int
    items: int
    ratings: int
    queries: int
    top: int = 0
    """If not 0, every user's so many best items are asked for, and there are no queries."""

    def __str__(self) -> str:
        asked = f"every user's top {self.top}" if self.top else f"{self.queries:,} queries"
        return f"{self.ratings:,} ratings, {self.users:,} users by {self.items:,} items, {asked}"


TINY = Size(6, 8, 24, 4)
MILLION = Size(6_000, 3_700, 1_000_000, 100_000)


def write(protocol: str, size: Size, dealer: bool, folder: Path, large: bool) -> Path:
    """Each shop has about 60% of the ratings. The queries are for cells that neither has."""
    users, items, ratings, queries, top = size if large else TINY._replace(top=min(size.top, 2))
    random = np.random.default_rng(1)
    chances = np.outer(*(random.lognormal(size=count) for count in (users, items))).ravel()
    cells = np.argsort(random.exponential(size=len(chances)) / chances)[: ratings + queries]
    user, item = np.divmod(random.permutation(cells), items)
    taste = random.normal(size=users)[user] * random.normal(size=items)[item]
    stars = np.clip(np.rint(3.5 + taste + random.normal(size=len(cells))), 1, 5).astype(int)
    table = np.column_stack([user + 1, item + 1, stars])

    def save(name: str, rows: np.ndarray) -> None:
        header = ",".join(["user", "item", "rating"][: rows.shape[1]])
        np.savetxt(folder / name, rows, "%d", ",", header=header, comments="")

    save("alice.csv", table[: ratings * 3 // 5])
    save("bob.csv", table[ratings * 2 // 5 : ratings])
    if top:
        asked = f"top = {{ n = {top}, users = {json.dumps(list(range(1, users + 1)))} }}"
    else:
        save("queries.csv", table[ratings:, :2])
        asked = 'queries = "queries.csv"'
    lines = [f'protocol = "{protocol}"', f"digests_only = {json.dumps(large)}", "[params]", asked]
    lines += [f"users = {{ from = 1, to = {users} }}", f"items = {{ from = 1, to = {items} }}"]
    for shop in ("alice", "bob"):
        lines += [f"[parties.{shop}]", 'role = "shop"', f'holds.file = "{shop}.csv"']
    lines += ["[parties.dee]", 'role = "dealer"'] * dealer
    (scenario := folder / "scenario.toml").write_text("\n".join(lines) + "\n")
    return scenario


def job(name: str, protocol: str, size: Size, *, dealer: bool) -> Job:
    return Job(name, str(size), partial(write, protocol, size, dealer))


JOBS = [
    job("slope-one with a dealer", "slope-one", MILLION, dealer=True),
    job("pearson with a dealer", "pearson", MILLION, dealer=True),
    job("slope-one", "slope-one", Size(600, 1_000, 40_000, 4_000), dealer=False),
    job("pearson", "pearson", Size(400, 700, 20_000, 2_000), dealer=False),
    job(
        "slope-one, top 10, with a dealer",
        "slope-one",
        Size(600, 1_000, 40_000, 0, top=10),
        dealer=True,
    ),
]
