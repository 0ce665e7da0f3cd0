"""Identical rows, which would otherwise tie with each other by the million."""

import numpy as np

from textkin.arrays import Ints
from textkin.similarity import exact
from textkin.similarity.measures import Rows


def fingerprints(rows: Rows) -> Ints:
    columns = np.tile(np.arange(rows.width, dtype=np.uint32), rows.count) if rows.is_dense else rows.columns
    hashes = np.empty(rows.count, np.uint64)
    exact.fingerprint(rows.offsets, columns, rows.values.view(f"u{rows.values.itemsize}"), hashes)
    return hashes


def surplus_copies(hashes: Ints, k: int) -> tuple[Ints, Ints]:
    """The rows that come after k + 1 identical ones, and the last of those for each.

    Ties go to the lower number, so such a row is nobody's neighbour, and has that copy's neighbours.
    """
    ordered = np.sort(hashes)
    crowded = np.flatnonzero(np.isin(hashes, ordered[k + 1 :][ordered[k + 1 :] == ordered[: -k - 1]]))
    crowded = crowded[np.argsort(hashes[crowded], kind="stable")]
    last_needed = np.searchsorted(hashes[crowded], hashes[crowded]) + k
    surplus = np.arange(len(crowded)) > last_needed
    return crowded[surplus], crowded[last_needed[surplus]]
