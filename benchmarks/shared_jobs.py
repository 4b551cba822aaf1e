"""The inputs that whosaw and its peers are timed on."""

import numpy as np

JOBS = {
    "compare": ("10,000 comparisons of 32 bits", 32, (10_000,), (10_000,)),
    "product": ("200×400 by 400×200, 8-bit entries", 8, (200, 400), (400, 200)),
    "wide-product": ("200×400 by 400×200, 32-bit entries", 32, (200, 400), (400, 200)),
}


def inputs(job):
    _, bits, *shapes = JOBS[job]
    random = np.random.default_rng(1)
    return [random.integers(0, 2**bits, shape) for shape in shapes]


def operation(job):
    return (lambda x, y: x < y) if job == "compare" else (lambda x, y: x @ y)


def expected(job):
    return operation(job)(*(values.astype(object) for values in inputs(job)))
