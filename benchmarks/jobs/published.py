"""The five published protocols, at 3072 bits."""

from functools import partial

import numpy as np

from jobs import Job

CATEGORIES = np.array(list("abcdefghijkl"))
NUMERIC, NOMINAL = 6, 8


def scenario(folder, protocol, params, parties):
    """`parties` gives each one's role and its file's lines, or None. Python's lists are TOML's."""
    lines = [f"protocol = '{protocol}-published'", "[params]"]
    lines += [f"{name} = {value}" for name, value in params.items()]
    for name, (role, held) in parties.items():
        lines += [f"[parties.{name}]", f"role = '{role}'"]
        if held is not None:
            with (folder / f"{name}.csv").open("w") as data:
                data.writelines(",".join(map(str, row)) + "\n" for row in held)
            lines += [f"holds.file = '{name}.csv'"]
    (file := folder / "scenario.toml").write_text("\n".join(lines))
    return file


def recommender(protocol, shape, folder, large):
    (users, items), random = shape if large else (4, 5), np.random.default_rng(1)

    def shop():
        user, item = np.nonzero(random.random((users, items)) < (0.1 if large else 0.5))
        return "shop", zip(user, item, random.integers(1, 6, len(user)), strict=True)

    params = {
        "users": list(range(users)),
        "items": list(range(items)),
        "theta": 0,  # with default votes, the result would depend on the run's seed
        "queries": random.integers((users, items), size=(20 if large else 2, 2)).tolist(),
    }
    return scenario(folder, protocol, params, {"alice": shop(), "bob": shop()})


def association(folder, large):
    (baskets, items), random = (100, 6) if large else (2, 3), np.random.default_rng(1)

    def owner():
        cells = random.random((baskets, items)) < 0.4
        cells[np.arange(baskets), random.integers(items, size=baskets)] = True
        return "owner", [CATEGORIES[:items][row] for row in cells]

    params = {"items": CATEGORIES[:items].tolist(), "min_support": 0.27 if large else 0.5}
    parties = {"ann": owner(), "bob": owner(), "c1": ("cloud", None), "c2": ("cloud", None)}
    return scenario(folder, "association-rules", params | {"min_confidence": 0.5}, parties)


def classifier(protocol, queries, folder, large):
    sites, rows, queries = (4, 250_000, queries) if large else (2, 5, 2)
    random = np.random.default_rng(1)

    def table(count, labelled):
        labels = random.integers(2, size=(count, 1))
        numbers = random.integers(900, size=(count, NUMERIC)) + 100 * labels
        places = random.integers(len(CATEGORIES) - 1, size=(count, NOMINAL)) + labels
        columns = [*numbers.T, *CATEGORIES[places].T, *np.where(labels.T, "yes", "no")[:labelled]]
        return zip(*(column.tolist() for column in columns), strict=True)

    params = {"classes": ["yes", "no"]}
    params |= {f"columns.x{at}": "{ min = 0, max = 1000 }" for at in range(NUMERIC)}
    params |= {f"columns.c{at}": CATEGORIES.tolist() for at in range(NOMINAL)}
    parties = {f"site{at}": ("site", table(rows, True)) for at in range(sites)}
    parties |= {"master": ("master", None), "querier": ("querier", table(queries, False))}
    return scenario(folder, protocol, params, parties)


JOBS = [
    Job(
        "slope-one-published",
        "200 users × 150 items, 20 queries",
        partial(recommender, "slope-one", (200, 150)),
    ),
    Job(
        "pearson-published",
        "150 users × 300 items, 20 queries",
        partial(recommender, "pearson", (150, 300)),
    ),
    Job("association-rules-published", "200 baskets × 6 items", association),
    Job(
        "naive-bayes-published",
        "a million rows of 14 columns at 4 sites, 10,000 queries",
        partial(classifier, "naive-bayes", 10_000),
    ),
    Job(
        "nearest-neighbours-published",
        "a million rows of 14 columns at 4 sites, 100 queries",
        partial(classifier, "nearest-neighbours", 100),
    ),
]
