"""The linear algebra that clustering spends its time in. No result depends on the number of threads."""

from contextlib import AbstractContextManager
from itertools import pairwise

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from textkin.arrays import Floats, Ints
from textkin.compiling import kernel
from textkin.similarity.threads import in_threads

# Multiplications below which a product is not worth a thread.
_SMALLEST_TASK = 4_000_000


def repeatable() -> AbstractContextManager[object]:
    """BLAS rounds differently on each number of threads, so work is split here instead, by whole rows."""
    return threadpool_limits(1, "blas")


def multiply(matrix: sparse.csr_array, dense: Floats, threads: int = 1) -> Floats:
    """`matrix @ dense` in float32, several times as fast as SciPy's."""
    dense = np.ascontiguousarray(dense, np.float32)
    product = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    offsets = matrix.indptr.astype(np.int64)
    columns, values = np.require(matrix.indices, np.int32, "W"), np.require(matrix.data, np.float32, "W")
    tasks = max(1, min(threads, matrix.nnz * dense.shape[1] // _SMALLEST_TASK))
    cuts = [*np.searchsorted(offsets, np.arange(tasks) * matrix.nnz // tasks).tolist(), len(product)]

    def fill(rows: tuple[int, int]) -> None:
        start, end = rows
        _add_product(offsets[start : end + 1], columns, values, dense, product[start:end])

    in_threads(fill, list(pairwise(cuts)), tasks)
    return product


@kernel(_nrt=False, fastmath={"contract"})
def _add_product(offsets: Ints, columns: Ints, values: Floats, dense: Floats, product: Floats) -> None:
    width = dense.shape[1]
    for row in range(len(product)):
        total = product[row]
        at, end = offsets[row], offsets[row + 1]
        # Four rows at once keep four cache misses in flight, and store each sum a quarter as often.
        while at + 4 <= end:
            a, b = dense[columns[at]], dense[columns[at + 1]]
            c, d = dense[columns[at + 2]], dense[columns[at + 3]]
            wa, wb, wc, wd = values[at], values[at + 1], values[at + 2], values[at + 3]
            for j in range(width):
                total[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
            at += 4
        for rest in range(at, end):
            a, wa = dense[columns[rest]], values[rest]
            for j in range(width):
                total[j] += wa * a[j]


def squared_lengths(points: Floats) -> Floats:
    return np.einsum("ij,ij->i", points, points)


def unit_rows(points: Floats) -> Floats:
    lengths = np.sqrt(squared_lengths(points))[:, None]
    return points / np.where(lengths > 0, lengths, 1)


def principal_axes(columns: Floats) -> tuple[Floats, Floats]:
    """An orthonormal basis of the columns' span, longest axis first, and the axes' lengths."""
    wide = columns.astype(np.float64)
    squares, axes = np.linalg.eigh(wide.T @ wide)
    # Shorter axes than these are float32's rounding noise.
    kept = np.flatnonzero(squares > squares.max(initial=0) * 1e-11)[::-1]
    lengths = np.sqrt(squares[kept])
    return columns @ (axes[:, kept] / lengths).astype(columns.dtype), lengths


def sum_by(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of the values that have each label."""
    return np.bincount(labels, values, count).astype(np.float64)


def membership(labels: Ints, count: int, weights: Floats | None = None) -> sparse.csr_array:
    """A count x n matrix that sums rows by their label. Negative labels belong nowhere."""
    members = np.flatnonzero(labels >= 0).astype(np.int32)
    values = np.ones(len(members), np.float32) if weights is None else weights[members]
    return sparse.csr_array((values, (labels[members].astype(np.int32), members)), shape=(count, len(labels)))


def with_values(matrix: sparse.csr_array, values: Floats) -> sparse.csr_array:
    """Other values in the same cells. SciPy's own operations would sort each row by column."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def scaled(
    matrix: sparse.csr_array, rows: Floats | None = None, columns: Floats | None = None
) -> sparse.csr_array:
    """The matrix in float32, with each row and column multiplied by its factor."""
    values = matrix.data.astype(np.float32)
    if rows is not None:
        values *= np.repeat(rows.astype(np.float32), np.diff(matrix.indptr))
    if columns is not None:
        values *= columns.astype(np.float32)[matrix.indices]
    return with_values(matrix, values)


def reciprocal(values: Floats) -> Floats:
    """1 / values, and 0 for 0."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def unit_sparse_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    squares = with_values(matrix, np.square(matrix.data, dtype=np.float32))
    return scaled(matrix, reciprocal(np.sqrt(squares.sum(axis=1))))
