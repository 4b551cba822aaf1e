"""Shared arrays, oblivious transfer, set intersection and Shamir sharing."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from jobs import Job

PROTOCOLS = Path(__file__).resolve().parent / "protocols" / "shared.py"


def scenario(folder: Path, protocol: str, tables: list[list[str]], more: Sequence[str]) -> Path:
    """One holder for each table of lines."""
    lines = [f"protocol = {json.dumps(f'{PROTOCOLS}:{protocol}')}", *more]
    for number, table in enumerate(tables, 1):
        (folder / f"{number}.csv").write_text("\n".join(table) + "\n")
        lines += [f'parties.holder{number} = {{ role = "holder", holds.file = "{number}.csv" }}']
    (file := folder / "scenario.toml").write_text("\n".join(lines) + "\n")
    return file


def arrays(
    protocol: str,
    bits: int,
    shape: tuple[int, ...],
    folder: Path,
    large: bool,
    *,
    parties: int = 2,
    dealer: bool = False,
) -> Path:
    shape = shape if large else (4,) * len(shape)
    held = np.random.default_rng(1).integers(1, 2**bits, (parties, *shape))
    rows = held.reshape(parties, shape[0], -1).tolist()
    tables = [[";".join(map(str, row)) for row in table] for table in rows]
    more = [f"params.shape = {list(shape)}"] + ['parties.dee.role = "dealer"'] * dealer
    return scenario(folder, protocol, tables, more)


def ids(protocol: str, count: int, folder: Path, large: bool, *, values: bool = False) -> Path:
    """Addresses, of which half are common."""
    count, random = count if large else 4, np.random.default_rng(1)
    tables = [
        ["id,value" if values else "id"]
        + [
            f"user{n}@example.org" + f",{n % 256}" * values
            for n in (start + random.permutation(count)).tolist()
        ]
        for start in (0, count // 2)
    ]
    return scenario(folder, protocol, tables, [])


_COMPARISONS = partial(arrays, "compare", 32, (1_000_000,))
_FUNCTIONS = "quotients, square roots, logarithms and products, and an argmax"

JOBS = [
    Job("Comparison", "a million comparisons of 32 bits", _COMPARISONS),
    Job(
        "Comparison with a dealer",
        "a million comparisons of 32 bits",
        partial(_COMPARISONS, dealer=True),
    ),
    Job(
        "Matrix product",
        "400×600 by 600×400, 8-bit entries",
        partial(arrays, "product", 8, (400, 600)),
    ),
    Job(
        "Matrix product with a dealer",
        "1,000×2,000 by 2,000×1,000, 8-bit entries",
        partial(arrays, "product", 8, (1000, 2000), dealer=True),
    ),
    Job("Functions", f"20,000 {_FUNCTIONS}", partial(arrays, "functions", 24, (20_000,))),
    Job(
        "Functions with a dealer",
        f"100,000 {_FUNCTIONS}",
        partial(arrays, "functions", 24, (100_000,), dealer=True),
    ),
    Job(
        "Oblivious transfer", "two million transfers", partial(arrays, "transfer", 32, (2_000_000,))
    ),
    Job(
        "Shamir",
        "five members square a million sums",
        partial(arrays, "shamir", 8, (1_000_000,), parties=5),
    ),
    Job("intersect", "a million ids on each side", partial(ids, "intersection", 1_000_000)),
    Job(
        "private_join",
        "200,000 ids with a value on each side",
        partial(ids, "join", 200_000, values=True),
    ),
]
