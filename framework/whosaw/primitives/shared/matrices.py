"""Sums of products modulo 2^width, with no messages.

numpy's integer product is slow and stops at 64 bits. So numbers are cut into digits whose sums of
products a float64 holds exactly, and BLAS does the work. `by_rows` and `at_cells` take and give the
limbs of `ring.to_limbs`, and their results are right in the low `width` bits alone.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from whosaw.primitives.chunks import spans
from whosaw.primitives.shared import ring
from whosaw.primitives.shared.ring import Array

_MANTISSA = 53
_LONGEST_DIGIT = 22  # which leaves room for sums of 512 products
_THIN = 8  # a product with a shorter axis gains nothing from BLAS
_GATHERED = 1 << 18  # bytes of rows that are copied at once, to stay in cache


def matmul(left: Array, right: Array, width: int) -> Array:
    """(b, m, n) @ (b, n, p), from any integers to residues."""
    if width > 64 and min(*left.shape[1:], right.shape[2]) < _THIN:
        return ring.reduce(ring.reduce(left, width) @ ring.reduce(right, width), width)
    left, right = (
        x if width > 64 and x.dtype == np.int64 else ring.reduce(x, width) for x in (left, right)
    )
    rows, columns = ring.to_limbs(left, width), ring.to_limbs(right.swapaxes(1, 2), width)
    return ring.from_limbs(by_rows(rows, columns, width), width)


def by_rows(left: Array, right: Array, width: int) -> Array:
    """Each row of (b, m, n) times each row of (b, p, n)."""
    (batch, rows, terms, limbs), columns = left.shape, right.shape[1]
    if limbs == 1 and terms == 1:
        return np.asarray(left * right.swapaxes(1, 2))
    if limbs == 1 and min(rows, terms, columns) < _THIN:
        product: Array = np.einsum("bmn,bpn->bmp", left[..., 0], right[..., 0])
        return product[..., None]
    if limbs == 1:
        total = np.zeros((batch, rows, columns), left.dtype)
        for place, part in _partial_sums(left, right, width):
            part = part.astype(left.dtype)
            total += np.left_shift(part, place, out=part)
        return total[..., None]
    planes = np.zeros((limbs + 1, batch, rows, columns), np.int64)
    for place, part in _partial_sums(left, right, width):
        limb, shift = divmod(place, 32)
        planes[limb] += (part << shift).astype(np.uint32)
        planes[limb + 1] += part >> 32 - shift
        if limb + 2 <= limbs:  # no limb may grow with the length of the sum
            planes[limb + 2] += planes[limb + 1] >> 32
            planes[limb + 1] &= 0xFFFFFFFF
    return ring.carried(np.moveaxis(planes[:-1], 0, -1)).astype(np.uint32, order="C")


def at_cells(left: Array, right: Array, width: int, cells: Array) -> Array:
    """`by_rows` of one matrix and another, at the rows and columns that `cells` lists alone."""
    total = np.empty((1, 1, cells.shape[1], left.shape[-1]), left.dtype)
    left, right = (np.ascontiguousarray(x[0]) for x in (left, right))  # or each `take` would copy
    for here in spans(cells.shape[1], max(1, _GATHERED // left[0].nbytes)):
        rows, columns = left.take(cells[0, here], 0), right.take(cells[1, here], 0)
        total[0, 0, here] = by_rows(rows[:, None], columns[:, None], width)[:, 0, 0]
    return total


def _partial_sums(left: Array, right: Array, width: int) -> Iterator[tuple[int, Array]]:
    """int64 arrays, each after the place of its lowest bit, that add up to the product."""
    count = -(-width // _LONGEST_DIGIT)
    size, terms = -(-width // count), left.shape[2]
    multiply = np.multiply if terms == 1 else _product
    for here in spans(terms, 1 << _MANTISSA - 2 * size):
        lefts = [_digit(left[:, :, here], at * size, size) for at in range(count)]
        rights = [_digit(right[:, :, here], at * size, size).swapaxes(1, 2) for at in range(count)]
        for place in range(count):
            part = multiply(lefts[0], rights[place]).astype(np.int64)
            for at in range(1, place + 1):
                part += multiply(lefts[at], rights[place - at]).astype(np.int64)
            yield place * size, part


def _digit(limbs: Array, place: int, size: int) -> Array:
    bits = 8 * limbs.itemsize
    limb, shift = divmod(place, bits)
    digit = limbs[..., limb] >> shift if shift else limbs[..., limb]
    if shift + size > bits and limb + 1 < limbs.shape[-1]:
        digit |= limbs[..., limb + 1] << bits - shift
    if size < bits:
        digit = (digit & (1 << size) - 1).view(f"i{limbs.itemsize}")  # signed words convert faster
    return digit.astype(np.float64)


def _product(left: Array, right: Array) -> Array:
    if min(*left.shape[1:], right.shape[2]) < _THIN:
        return left @ right
    with _blas().limit(limits=1):  # idle BLAS threads spin, on cores that the other parties need
        return left @ right


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
