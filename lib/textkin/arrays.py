"""Array types, and the few ragged-array moves that NumPy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def offsets_of(lengths: Ints) -> Ints:
    """Where each row of these lengths starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def row_numbers(offsets: Ints) -> Ints:
    """The row that each element belongs to."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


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
