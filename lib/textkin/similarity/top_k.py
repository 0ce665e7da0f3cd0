"""Each row's largest dot products with the other rows of a sparse matrix."""

import os
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from textkin.arrays import Ints, row_numbers
from textkin.errors import InputError
from textkin.similarity.copies import find_copies
from textkin.similarity.index import Index
from textkin.similarity.measures import Dot
from textkin.similarity.nearest import Nearest, Pairs

# Products of smaller values vanish in float32, and those of larger ones overflow float64.
_SMALLEST_SAFE, _LARGEST = 1e-18, 1e150
_PRODUCTS_AT_ONCE = 2**22


def top_k(matrix: Any, k: int = 20, threads: int = 1) -> Any:
    """Each row's k largest dot products with the other rows, as a square CSR matrix of float64.

    The result is exact, and the same for any number of threads. Each row is stored best first, and ties go to
    the lower row number. Products of zero take their place in the ranking but are not stored, so a row that
    shares a column with fewer than k others has fewer entries. Rows of unit length give cosines.

    >>> from scipy.sparse import csr_array
    >>> top_k(csr_array([[1, 1, 0], [2, 0, 0], [0, 3, 0]]), k=1).toarray()
    array([[0., 0., 3.],
           [2., 0., 0.],
           [3., 0., 0.]])
    """
    for name, value in (("k", k), ("threads", threads)):
        if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
            raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    k, threads = int(k), min(int(threads), os.cpu_count() or 1)
    rows = _canonical(matrix)
    lowest = _check_values(rows)
    graph = Index(rows, Dot(), k, threads).neighbors(threads)
    if lowest < _SMALLEST_SAFE:
        graph = _complete(graph, rows, min(k, rows.shape[0]))
    return sparse.csr_matrix(graph) if sparse.isspmatrix(matrix) else graph


def _canonical(matrix: Any) -> sparse.csr_array:
    """CSR of float32 or float64, in column order and without repeats. The caller's is left as it was."""
    if not sparse.issparse(matrix) or matrix.ndim != 2:
        raise InputError("top_k takes a two-dimensional scipy sparse matrix; convert yours with csr_array().")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"top_k takes real numbers, not {matrix.dtype}; convert the matrix with astype().")
    source = matrix.tocsr()
    dtype = np.float32 if matrix.dtype in (np.float16, np.float32) else np.float64
    values = source.data.astype(dtype, copy=False)
    rows = sparse.csr_array((values, source.indices, source.indptr), shape=source.shape)
    try:
        rows.check_format()  # the kernels do not check their indices
    except ValueError as error:
        raise InputError(f"The matrix is malformed ({error}); build it again.") from None
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if rows.shape[1] > max(rows.nnz, 1):  # hashed features: tables are as long as the matrix is wide
        used, columns = np.unique(rows.indices, return_inverse=True)
        rows = sparse.csr_array((rows.data, columns, rows.indptr), shape=(rows.shape[0], len(used) + 1))
    return rows


def _check_values(rows: sparse.csr_array) -> float:
    """Returns the lowest value."""
    lowest, highest = float(rows.data.min(initial=1)), float(rows.data.max(initial=1))
    if not -_LARGEST < lowest <= highest < _LARGEST:
        entry = np.argmin(np.abs(rows.data, dtype=np.float64) < _LARGEST)
        raise InputError(
            f"Row {row_numbers(rows.indptr)[entry]} of the matrix holds {rows.data[entry]}; "
            f"give finite values below {_LARGEST:g}."
        )
    return lowest


def _complete(graph: sparse.csr_array, rows: sparse.csr_array, k: int) -> sparse.csr_array:
    """Redoes, with scipy, the rows whose ranking reaches down to zero.

    The search follows only products that are positive in float32. With signed or tiny values, such a row may
    lack some that cancelled or vanished, and negative ones.
    """
    count = rows.shape[0]
    error = Dot().error(Dot().prepare(rows))
    owners = row_numbers(graph.indptr)
    clear = np.bincount(owners[graph.data > error[owners] + error.max(initial=0)], minlength=count)
    nearest = Nearest(count, k)
    is_final = clear[owners] == k
    nearest.add(Pairs(owners[is_final], graph.indices[is_final], graph.data[is_final]))

    columns = rows.astype(np.float64).T.tocsr()
    doubtful = np.flatnonzero(clear < k)
    products = np.cumsum(rows[doubtful].astype(bool) @ np.diff(columns.indptr).astype(np.int64))
    for chosen in np.split(doubtful, np.flatnonzero(np.diff(products // _PRODUCTS_AT_ONCE)) + 1):
        nearest.add(_ranked_pairs(rows[chosen].astype(np.float64) @ columns, chosen, k))
    no_copies = find_copies(np.arange(count), np.arange(count), count)  # the pairs include them already
    return nearest.finish(Dot(), no_copies)


def _ranked_pairs(products: sparse.csr_array, chosen: Ints, k: int) -> Pairs:
    """The products that are not zero, less the negative ones that zeros keep out of the top k."""
    places = row_numbers(products.indptr)
    wanted = (products.indices != chosen[places]) & (products.data != 0)
    places, others, values = places[wanted], products.indices[wanted], products.data[wanted]
    zeros = products.shape[1] - 1 - np.bincount(places, minlength=len(chosen))
    order = np.lexsort((others, -values, places))
    places, others, values = places[order], others[order], values[order]
    ranks = np.arange(len(places)) - np.searchsorted(places, places) + np.where(values < 0, zeros[places], 0)
    return Pairs(chosen[places[ranks < k]], others[ranks < k], values[ranks < k])
