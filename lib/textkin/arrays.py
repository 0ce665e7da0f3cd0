"""Array types, and the few ragged-array moves that NumPy lacks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.floating[Any]]
type Bools = NDArray[np.bool_]

# 2^64 over the golden ratio: multiplying by it spreads numbers evenly. Stored hashes depend on it.
MIXER = np.uint64(0x9E3779B97F4A7C15)


def offsets_of(lengths: Ints | Bools) -> Ints:
    """Where each row of these lengths starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def row_numbers(offsets: Ints) -> Ints:
    """The row that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def sum_rows(values: Ints | Bools, offsets: Ints) -> Ints:
    sums = np.zeros(len(offsets) - 1, np.int64)
    filled = np.flatnonzero(np.diff(offsets))
    sums[filled] = np.add.reduceat(values[: offsets[-1]], offsets[filled], dtype=np.int64)
    return sums


def take_rows(offsets: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """The positions of these rows' elements, end to end, and the offsets of the rows among them."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    taken = offsets_of(lengths)
    return np.arange(taken[-1]) + np.repeat(starts - taken[:-1], lengths), taken


def keep_elements(offsets: Ints, keep: Bools) -> tuple[Ints, Ints]:
    """The positions of the kept elements, and the offsets of the rows among them."""
    positions = np.flatnonzero(keep)
    return positions, np.searchsorted(positions, offsets)


def string_bytes(strings: pa.Array) -> tuple[Ints, Ints]:
    """The UTF-8 behind an Arrow array, uncopied and read-only, and where each string starts in it."""
    _, offsets, data = strings.buffers()
    kind = np.int64 if strings.type == pa.large_string() else np.int32
    starts = np.frombuffer(offsets, kind)[strings.offset :][: len(strings) + 1]
    return np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8), starts.astype(np.int64)


def softmax(scores: Floats) -> Floats:
    """Of each row. Importing SciPy's would add 0.1 s to `predict`, and to each of its workers."""
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def csr_to_lists(matrix: sparse.csr_array, cells: Ints | Floats) -> pa.ListArray:
    """A list for each row, of what `cells` holds beside the matrix's entries: its indices or its data."""
    return pa.ListArray.from_arrays(matrix.indptr.astype(np.int32), cells)


def csr_from_lists(values: pa.ChunkedArray, indices: pa.ChunkedArray, width: int) -> sparse.csr_array:
    """From two list columns of a table. The result is writable, as the kernels need."""
    lists = indices.combine_chunks()
    columns, offsets = np.array(lists.flatten()), lists.offsets.to_numpy()
    arrays = (
        np.array(values.combine_chunks().flatten()),
        columns,
        (offsets - offsets[0]).astype(columns.dtype),
    )
    return sparse.csr_array(arrays, shape=(len(lists), width))


def find_in(ordered: Ints, values: Ints) -> tuple[Ints, Ints]:
    """Which of the values are among the ordered ones, and their places there."""
    places = np.searchsorted(ordered, values)
    rows = np.flatnonzero(places < len(ordered))
    rows = rows[ordered[places[rows]] == values[rows]]
    return rows, places[rows]


def group_rows(groups: Ints) -> Iterator[tuple[int, Ints]]:
    """Each group that has rows, and those rows in their order."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return zip(groups[order[starts]].tolist(), np.split(order, starts[1:]), strict=False)
