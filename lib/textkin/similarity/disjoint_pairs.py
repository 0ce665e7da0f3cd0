"""Distances between rows that share no term.

Posting lists never bring such rows together, and scanning for them is slow: vectors of unit length are all at
the same Euclidean distance but for rounding. Their distance's power is just their own two sums, and sharing a
term only lowers it. So only the rows with the smallest sums can be a stranger's neighbours.
"""

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.similarity.measures import Dot, FeatureRows
from textkin.similarity.nearest import Pairs


def near_strangers(rows: FeatureRows, others: FeatureRows, k: int, floors: Floats) -> Pairs:
    """The pairs that share no term, reach the row's floor, and may be among its k nearest."""
    smallest = _smallest(others.own, k + 1, float(rows.own.max()))
    closeness = -(rows.own[:, None] + others.own[smallest])
    owners, places = np.nonzero(closeness >= floors[:, None])
    pairs = Pairs(owners.astype(np.int32), smallest[places], closeness[owners, places])
    apart = Dot().closeness(rows, pairs.rows, others, pairs.others) == 0
    if rows is others:
        apart &= pairs.rows != pairs.others
    return Pairs(*(column[apart] for column in pairs))


def _smallest(sums: Floats, count: int, largest_addend: float) -> Ints:
    """Sums that differ may be equal once something is added, and then the lower row wins: keep those too."""
    edge = np.sort(sums)[:count][-1]
    rows = np.flatnonzero(sums <= edge + 4 * np.spacing(edge + largest_addend))
    rows = rows[np.argsort(sums[rows], kind="stable")]
    return rows[np.arange(len(rows)) - np.searchsorted(sums[rows], sums[rows]) < count].astype(np.int32)
