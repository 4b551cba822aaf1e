"""`secure-sum`, among many parties and on long arrays."""

from functools import partial
from pathlib import Path

import numpy as np

from jobs import Job


def write(parties: int, values: int, folder: Path, large: bool) -> Path:
    parties, values = (parties, values) if large else (3, 4)
    random, lines = np.random.default_rng(1), ['protocol = "secure-sum"']
    for number in range(1, parties + 1):
        held = random.integers(-(10**6), 10**6, values).tolist()
        (folder / f"{number}.csv").write_text("\n".join(map(str, held)) + "\n")
        lines += [f"[parties.holder{number}]", 'role = "holder"', f'holds.file = "{number}.csv"']
    (scenario := folder / "scenario.toml").write_text("\n".join(lines) + "\n")
    return scenario


JOBS = [Job("secure-sum", "50 parties with 100,000 values each", partial(write, 50, 100_000))]
