"""`naive-bayes` on a generated census: three sites, six numeric and eight nominal columns."""

from pathlib import Path

import numpy as np

from jobs import Job

SITES = 3
NUMERIC = {"age": 120, "schooling": 25, "hours": 100, "children": 12, "rent": 5000, "pay": 200_000}
NOMINAL = {
    "job": 14,
    "region": 20,
    "home": 4,
    "status": 7,
    "sector": 8,
    "size": 5,
    "car": 2,
    "pet": 3,
}
CLASSES = ["yes", "no"]


def categories(name):
    return [f"{name}-{number}" for number in range(NOMINAL[name])]


def write_table(file, count, random):
    """Each column leans a little towards the row's class. One nominal cell in fifty is a gap."""
    label = (random.random(count) < 0.7).astype(int)
    columns = {}
    for name, most in NUMERIC.items():
        values = np.clip(random.normal(0.35 + 0.06 * label, 0.12), 0, 1) * most
        columns[name] = map(str, values.round().astype(int).tolist())
    for name, size in NOMINAL.items():
        places = (random.random(count) ** (1 + label / 2) * size).astype(int)
        places[random.random(count) < 0.02] = size
        columns[name] = np.array([*categories(name), "?"], object)[places]
    columns["class"] = np.array(CLASSES, object)[label]
    with file.open("w") as stream:
        stream.write(",".join(columns) + "\n")
        stream.writelines(",".join(row) + "\n" for row in zip(*columns.values(), strict=True))


def write(folder: Path, large: bool) -> Path:
    rows, queries = (1_000_000, 10_000) if large else (60, 5)
    random = np.random.default_rng(1)
    lines = ['protocol = "naive-bayes"', f"params.classes = {CLASSES}"]
    lines += [f"params.columns.{n} = {{ min = 0, max = {most} }}" for n, most in NUMERIC.items()]
    lines += [f"params.columns.{name} = {categories(name)}" for name in NOMINAL]
    lines += ['privacy.accept = ["pooled-statistics"]', 'parties.master.role = "master"']
    tables = {f"site{at}": ("site", (rows + at) // SITES) for at in range(SITES)}
    for name, (role, count) in (tables | {"querier": ("querier", queries)}).items():
        write_table(folder / f"{name}.csv", count, random)
        lines.append(f'parties.{name} = {{ role = "{role}", holds.file = "{name}.csv" }}')
    (folder / "scenario.toml").write_text("\n".join(lines) + "\n")
    return folder / "scenario.toml"


JOBS = [Job("naive-bayes", "a million rows of 15 columns, and 10,000 queries", write)]
