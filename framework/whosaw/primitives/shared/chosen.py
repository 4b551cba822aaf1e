"""Chosen cells of a matrix product, for less than gathering each cell's two rows would cost.

With a dealer each row is masked once. Without one, the cells of a column share its transfers.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from whosaw.primitives.chunks import spans
from whosaw.primitives.shared import matrices, ring
from whosaw.primitives.shared.dealer import DealerLink, most_cells
from whosaw.primitives.shared.products import dot, ring_of_sums, sum_bounds, terms_of
from whosaw.primitives.shared.ring import Array
from whosaw.primitives.shared.secret import Secret, joined, roomy, specified
from whosaw.runtime.errors import ProtocolError

_GATHERED = 1 << 20  # cells of rows that are multiplied at once, without a dealer


def cells_of(x: tuple[int, ...], y: tuple[int, ...], rows: ArrayLike, columns: ArrayLike) -> Array:
    """The rows above the columns, once they are seen to suit factors of these shapes."""
    if len(x) < 2 or len(y) != 2 or x[-1] != y[-1]:
        raise ProtocolError(f"`dot_rows` cannot pair the rows of shapes {x} and {y}")
    if np.ndim(rows) != 1 or np.shape(rows) != np.shape(columns):
        raise ProtocolError("`rows` and `columns` must be lists of one length")
    cells = np.array([rows, columns])
    inside = cells.dtype.kind in "iu" and np.all((cells >= 0) & (cells < [[x[-2]], [y[0]]]))
    if cells.size and not inside:
        raise ProtocolError(f"`rows` must be integers under {x[-2]}, and `columns` under {y[0]}")
    return cells.astype(np.intp)


async def dot_rows(x: Secret, y: Secret, cells: Array) -> Secret:
    """`dot(x[:, rows], y[columns])` for a stack of matrices, given the rows above the columns."""
    link, (stacked, _, terms) = x.link, x.shape
    if not (cells.size and stacked and terms):
        return await dot(x[:, cells[0]], y[cells[1]])
    if isinstance(link, DealerLink):
        size = max(1, most_cells(ring_of_sums(x, y)) // stacked)
        cuts = link.chunks(spans(cells.shape[1], size))
        parts = [await _dealt_cells(link, x, y, cells[:, at]) for at in cuts]
        return joined(lambda arrays: np.concatenate(arrays, axis=1), parts)
    parts, order = [], []
    for places in link.chunks(_by_column(cells[1], max(1, _GATHERED // (stacked * terms)))):
        part = await dot(x[:, cells[0, places]], y[cells[1, places[:, :1]]])
        parts.append(part.arranged(lambda data: data.reshape(stacked, -1)))
        order.append(places.reshape(-1))
    as_asked = np.argsort(np.concatenate(order))
    return joined(lambda arrays: np.concatenate(arrays, axis=1), parts)[:, as_asked]


async def _dealt_cells(link: DealerLink, x: Secret, y: Secret, cells: Array) -> Secret:
    (rows, row), (columns, column) = (np.unique(axis, return_inverse=True) for axis in cells)
    x, y, (stacked, _, terms) = _chosen(x, rows, 1), _chosen(y, columns, 0), x.shape
    layers = len(rows) * np.arange(stacked)[:, None]
    listed = np.stack([(row + layers).reshape(-1), np.tile(column, stacked)])
    bounds, width = sum_bounds(x, y), ring_of_sums(x, y)

    def specification(a: Array, b: Array) -> Array:
        left, right = (
            ring.to_limbs(ring.reduce(z, width).reshape(1, -1, terms), width) for z in (a, b)
        )
        sums = matrices.at_cells(left, right, width, listed)
        return ring.from_limbs(sums, width).reshape(stacked, -1)

    async def real(x: Secret, y: Secret) -> Secret:
        left, right = (await x.residues(width)).reshape(-1, terms), await y.residues(width)
        share = await link.at_cells(left, right, terms_of(x, y, width), listed)
        return Secret(link, share.reshape(stacked, -1), width, *bounds)

    shown = listed.reshape(-1).tolist() if link.ideal else ()
    product = await specified("product", [x, y], bounds, specification, real, width, shown=shown)
    return await product.in_ring(roomy(*bounds))


def _chosen(x: Secret, places: Array, axis: int) -> Secret:
    return x if len(places) == x.shape[axis] else x.arranged(lambda data: data.take(places, axis))


def _by_column(columns: Array, most: int) -> Iterator[Array]:
    """All the places, in matrices whose rows each keep to one column and so share its transfers."""
    order = np.argsort(columns, kind="stable")
    _, starts, counts = np.unique(columns[order], return_index=True, return_counts=True)
    size, longest = 1, 1 << most.bit_length() - 1
    while (going := counts > 0).any():  # a count is cut into its powers of two
        starts, counts = starts[going], counts[going]
        taken = np.flatnonzero(counts & size)
        groups = order[starts[taken, None] + np.arange(size)].reshape(-1, min(size, longest))
        for here in spans(len(groups), most // groups.shape[1]):
            yield groups[here]
        starts[taken] += size
        counts[taken] -= size
        size *= 2
