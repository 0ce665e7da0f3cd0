"""The compiled loops that give final scores: float64, in term order, so the same from either side."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from textkin.arrays import MIXER, Floats, Ints
from textkin.compiling import loop
from textkin.similarity.instructions import CACHE_LINE, prefetch

# Word graphs share few columns, so `common_subgraphs` first marks a row's columns in a hash table of
# 2^MARK_BITS places. That rules out most of the other row's before any merging.
MARK_BITS = 13


class SparseRows(NamedTuple):
    """Sparse rows, each in term order."""

    offsets: Ints
    columns: Ints
    values: Floats


@loop
def sum_squares(offsets: Ints, values: Floats, out: Floats) -> None:
    for row in range(len(out)):
        total = 0.0
        for entry in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            total += np.float64(values[entry]) * np.float64(values[entry])
        out[row] = total


@loop
def dot_products(
    left: SparseRows, rows: Ints, right: SparseRows, others: Ints, dense_row: Floats, out: Floats
) -> None:
    """Quickest with equal `rows` together. `dense_row` is scratch space: all zeros, before and after."""
    for pair in range(len(rows)):
        row, other = rows[pair], others[pair]
        entries = range(uint64(left.offsets[row]), uint64(left.offsets[row + 1]))
        if pair == 0 or row != rows[pair - 1]:
            for entry in entries:
                dense_row[left.columns[entry]] = left.values[entry]
        if pair + 2 < len(rows):
            prefetch(right.offsets, others[pair + 2])
            following = others[pair + 1]
            for ahead in range(right.offsets[following], right.offsets[following + 1], CACHE_LINE):
                prefetch(right.columns, ahead)
                prefetch(right.values, ahead)
        total = 0.0
        for entry in range(uint64(right.offsets[other]), uint64(right.offsets[other + 1])):
            total += np.float64(dense_row[right.columns[entry]]) * np.float64(right.values[entry])
        out[pair] = total
        if pair + 1 == len(rows) or row != rows[pair + 1]:
            for entry in entries:
                dense_row[left.columns[entry]] = 0


@loop
def common_subgraphs(
    left: SparseRows,
    rows: Ints,
    right: SparseRows,
    others: Ints,
    first_edge: int,
    marked_by: Ints,
    nodes: Floats,
    edges: Floats,
) -> None:
    """Adds each pair's shared nodes to `nodes`, and its shared edges' weight ratios to `edges`."""
    shift = uint64(64 - MARK_BITS)
    for pair in range(len(rows)):
        row, other = rows[pair], others[pair]
        a, a_stop = uint64(left.offsets[row]), uint64(left.offsets[row + 1])
        if pair == 0 or row != rows[pair - 1]:
            for entry in range(a, a_stop):
                marked_by[left.columns[entry] * MIXER >> shift] = row
        for b in range(uint64(right.offsets[other]), uint64(right.offsets[other + 1])):
            column = right.columns[b]
            if marked_by[column * MIXER >> shift] != row:
                continue
            while a < a_stop and left.columns[a] < column:
                a += uint64(1)
            if a < a_stop and left.columns[a] == column:
                if column < first_edge:
                    nodes[pair] += 1
                else:
                    x, y = np.float64(left.values[a]), np.float64(right.values[b])
                    edges[pair] += x / y if x < y else y / x


@loop
def powered_differences(
    left: SparseRows, rows: Ints, right: SparseRows, others: Ints, p: float, out: Floats
) -> None:
    """The sum of |a - b|^p. Subtracting from the rows' own sums would lose small distances."""
    for pair in range(len(rows)):
        a, a_stop = uint64(left.offsets[rows[pair]]), uint64(left.offsets[rows[pair] + 1])
        b, b_stop = uint64(right.offsets[others[pair]]), uint64(right.offsets[others[pair] + 1])
        # Kept apart, so that rows that share nothing get exactly the total of their own sums.
        only_left = only_right = shared = 0.0
        while a < a_stop or b < b_stop:
            left_column = np.int64(left.columns[a]) if a < a_stop else 1 << 32
            right_column = np.int64(right.columns[b]) if b < b_stop else 1 << 32
            x = np.float64(left.values[a]) if left_column <= right_column else 0.0
            y = np.float64(right.values[b]) if right_column <= left_column else 0.0
            gap = abs(x - y)
            power = gap if p == 1 else gap * gap if p == 2 else gap**p
            only_left += power if left_column < right_column else 0.0
            only_right += power if right_column < left_column else 0.0
            shared += power if left_column == right_column else 0.0
            a += uint64(left_column <= right_column)
            b += uint64(right_column <= left_column)
        out[pair] = only_left + only_right + shared


@loop
def dense_sums(left: Floats, rows: Ints, right: Floats, others: Ints, differences: bool, out: Floats) -> None:
    """Dot products of embeddings, or the sums of their squared differences."""
    for pair in range(len(rows)):
        total = 0.0
        for column in range(left.shape[1]):
            x, y = np.float64(left[rows[pair], column]), np.float64(right[others[pair], column])
            total += (x - y) * (x - y) if differences else x * y
        out[pair] = total


@loop
def fingerprint(offsets: Ints, columns: Ints, bits: Ints, out: Ints) -> None:
    """A 64-bit hash of each row. `columns` and `bits` are read as unsigned."""
    for row in range(len(out)):
        total = uint64(0)
        for entry in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            mixed = (uint64(columns[entry]) + uint64(1)) * MIXER
            mixed = (mixed ^ mixed >> uint64(32) ^ uint64(bits[entry])) * uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> uint64(29)) * uint64(0x94D049BB133111EB)
            total += mixed ^ mixed >> uint64(32)
        out[row] = total
