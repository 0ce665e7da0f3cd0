"""Distances of disjoint pairs: rows that share no term.

Posting lists never bring such rows together, and scanning for them is slow: vectors of unit length are all at
the same Euclidean distance but for rounding. A disjoint pair's distance to the power p is just sum(a^p) +
sum(b^p), and sharing a term only lowers it. So only the rows with the smallest such sums need to be tried.
"""

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.similarity.measures import Dot, FeatureRows
from textkin.similarity.nearest import Pairs


def nearest_disjoint_pairs(rows: FeatureRows, others: FeatureRows, k: int, thresholds: Floats) -> Pairs:
    """The pairs that share no term, reach the row's threshold, and may be among its k nearest."""
    smallest = _smallest(others.self_sums, k + 1, float(rows.self_sums.max()))
    scores = -(rows.self_sums[:, None] + others.self_sums[smallest])
    owners, places = np.nonzero(scores >= thresholds[:, None])
    pairs = Pairs(owners.astype(np.int32), smallest[places], scores[owners, places])
    is_disjoint = Dot().score_pairs(rows, pairs.rows, others, pairs.others) == 0
    if rows is others:
        is_disjoint &= pairs.rows != pairs.others
    return Pairs(*(column[is_disjoint] for column in pairs))


def _smallest(sums: Floats, count: int, largest_addend: float) -> Ints:
    """The rows with the `count` smallest sums, and any that an addition's rounding could tie with them."""
    cutoff = np.sort(sums)[:count][-1]
    rows = np.flatnonzero(sums <= cutoff + 4 * np.spacing(cutoff + largest_addend))
    rows = rows[np.argsort(sums[rows], kind="stable")]
    return rows[np.arange(len(rows)) - np.searchsorted(sums[rows], sums[rows]) < count].astype(np.int32)
