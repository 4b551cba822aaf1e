"""Two parties' arrays, and what is computed from them."""

import numpy as np

JOBS = {
    "compare": (32, (10_000,), (10_000,)),
    "product": (8, (200, 400), (400, 200)),
    "wide product": (32, (200, 400), (400, 200)),
}
"""The bits of an entry, and the two shapes."""


def inputs(job):
    bits, *shapes = JOBS[job]
    random = np.random.default_rng(1)
    return [random.integers(0, 2**bits, shape) for shape in shapes]


def operation(job):
    return (lambda x, y: x < y) if job == "compare" else (lambda x, y: x @ y)


def expected(job):
    return operation(job)(*(values.astype(object) for values in inputs(job)))
