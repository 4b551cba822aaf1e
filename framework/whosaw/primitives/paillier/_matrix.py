"""A plaintext matrix times an encrypted one, by whichever of two methods takes fewer products."""

import math
from collections.abc import Sequence
from typing import Any

import gmpy2
import numpy as np
from numpy.typing import NDArray

from whosaw.primitives.paillier._kernels import Big, in_parallel, multi_power, times
from whosaw.primitives.paillier._tables import PRODUCT, Plan, Table


def matrix_power(weights: NDArray[Any], rows: NDArray[Any], n: Big) -> list[Big]:
    """Entry (i, j), flattened, is the product of rows[k, j]^weights[i, k] modulo n².

    Tables pay where many lines of dense weights use the same ciphertexts.
    """
    lines, count = weights.shape
    if lines == 1:
        return _one_line(weights[0], rows, n**2)
    terms = int(np.count_nonzero(weights)) / max(1, lines)
    if terms > 1:
        least = min(0, weights.min())
        depth = (weights.max() - least).bit_length() or 1
        distinct = min(terms, 1 << depth)
        separately = PRODUCT * lines * (terms + distinct * depth / math.log2(distinct + 2) + depth)
        plan = Plan.cheapest(count, depth, lines, n)
        if plan and plan.cost(lines) + PRODUCT * (count + lines) * (least < 0) < separately:
            return _by_tables(weights, rows, n, plan, least)
    return _by_lines(weights, rows, n**2, int(terms))


def _one_line(line: NDArray[Any], rows: NDArray[Any], square: Big) -> list[Big]:
    """The cores share out the columns."""
    weights, used = line[line != 0].tolist(), rows[line != 0]

    def products(run: Sequence[int]) -> list[Big]:
        return multi_power(zip(weights, used[:, run].tolist(), strict=True), len(run), square)

    cost = len(weights) + max(map(abs, weights), default=0).bit_length()
    return in_parallel(products, range(rows.shape[1]), cost, square, stepwise=True)


def _by_lines(weights: NDArray[Any], rows: NDArray[Any], square: Big, terms: int) -> list[Big]:
    bases, width = rows.tolist(), rows.shape[1]

    def products(run: Sequence[NDArray[Any]]) -> list[Big]:
        factors = (((line[at], bases[at]) for at in line.nonzero()[0].tolist()) for line in run)
        return [x for line in factors for x in multi_power(line, width, square)]

    return in_parallel(products, list(weights), width * terms, square, stepwise=True)


def _by_tables(
    weights: NDArray[Any], rows: NDArray[Any], n: Big, plan: Plan, least: int
) -> list[Big]:
    """A table takes no negative exponent, so all are raised by −`least`, which is then undone."""
    exponents = [gmpy2.pack((line - least).tolist(), plan.depth) for line in weights]
    columns = [Table(bases, n, plan).products(exponents, [0] * len(weights)) for bases in rows.T]
    products = [x for line in zip(*columns, strict=True) for x in line]
    if not least:
        return products
    undone = multi_power(((least, row) for row in rows.tolist()), rows.shape[1], n**2)
    return times(products, undone * len(weights), n**2)
