"""The compiled loops that give final scores: float64, in term order, so the same from either side."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from textkin.arrays import Floats, Ints
from textkin.compiling import loop
from textkin.similarity.instructions import CACHE_LINE, prefetch

_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio: multiplying by it spreads numbers evenly
MARK_BITS = 13


class Values(NamedTuple):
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
def dot_products(left: Values, rows: Ints, right: Values, others: Ints, spread: Floats, out: Floats) -> None:
    """Quickest with equal `rows` together. `spread` is a zero for each column, and is left so."""
    for pair in range(len(rows)):
        row, other = rows[pair], others[pair]
        entries = range(uint64(left.offsets[row]), uint64(left.offsets[row + 1]))
        if pair == 0 or row != rows[pair - 1]:
            for entry in entries:
                spread[left.columns[entry]] = left.values[entry]
        if pair + 2 < len(rows):
            prefetch(right.offsets, others[pair + 2])
            for ahead in range(
                right.offsets[others[pair + 1]], right.offsets[others[pair + 1] + 1], CACHE_LINE
            ):
                prefetch(right.columns, ahead)
                prefetch(right.values, ahead)
        total = 0.0
        for entry in range(uint64(right.offsets[other]), uint64(right.offsets[other + 1])):
            total += np.float64(spread[right.columns[entry]]) * np.float64(right.values[entry])
        out[pair] = total
        if pair + 1 == len(rows) or row != rows[pair + 1]:
            for entry in entries:
                spread[left.columns[entry]] = 0


@loop
def common_subgraphs(
    left: Values,
    rows: Ints,
    right: Values,
    others: Ints,
    first_edge: int,
    marked_by: Ints,
    nodes: Floats,
    edges: Floats,
) -> None:
    """Adds each pair's shared nodes to `nodes`, and its shared edges' weight ratios to `edges`."""
    # Graphs share little, so a table of 2^MARK_BITS hashes rules out most columns before any merging.
    shift = uint64(64 - MARK_BITS)
    for pair in range(len(rows)):
        row, other = rows[pair], others[pair]
        a, a_stop = uint64(left.offsets[row]), uint64(left.offsets[row + 1])
        if pair == 0 or row != rows[pair - 1]:
            for entry in range(a, a_stop):
                marked_by[left.columns[entry] * uint64(_GOLDEN) >> shift] = row
        for b in range(uint64(right.offsets[other]), uint64(right.offsets[other + 1])):
            column = right.columns[b]
            if marked_by[column * uint64(_GOLDEN) >> shift] != row:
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
def powered_differences(left: Values, rows: Ints, right: Values, others: Ints, p: float, out: Floats) -> None:
    """The sum of |a - b|^p. Subtracting from the rows' own sums would lose small distances."""
    for pair in range(len(rows)):
        a, a_stop = uint64(left.offsets[rows[pair]]), uint64(left.offsets[rows[pair] + 1])
        b, b_stop = uint64(right.offsets[others[pair]]), uint64(right.offsets[others[pair] + 1])
        # Kept apart, so that rows that share nothing get exactly the total of their own sums.
        only_left = only_right = shared = 0.0
        while a < a_stop or b < b_stop:
            mine = np.int64(left.columns[a]) if a < a_stop else 1 << 32
            theirs = np.int64(right.columns[b]) if b < b_stop else 1 << 32
            x = np.float64(left.values[a]) if mine <= theirs else 0.0
            y = np.float64(right.values[b]) if theirs <= mine else 0.0
            gap = abs(x - y)
            power = gap if p == 1 else gap * gap if p == 2 else gap**p
            only_left += power if mine < theirs else 0.0
            only_right += power if theirs < mine else 0.0
            shared += power if mine == theirs else 0.0
            a += uint64(mine <= theirs)
            b += uint64(theirs <= mine)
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
            mixed = (uint64(columns[entry]) + uint64(1)) * uint64(_GOLDEN)
            mixed = (mixed ^ mixed >> uint64(32) ^ uint64(bits[entry])) * uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ mixed >> uint64(29)) * uint64(0x94D049BB133111EB)
            total += mixed ^ mixed >> uint64(32)
        out[row] = total
