"""Scores from a table of counts: how many items each true class (row) shares with each result (column)."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints


def contingency(
    pairs: Mapping[Any, int], rows: Collection[Any], columns: Collection[Any]
) -> sparse.csr_array:
    """From the count of each (row, column), in the order of these."""
    row_of, column_of = ({key: place for place, key in enumerate(keys)} for keys in (rows, columns))
    cells = [row_of[row] for row, _ in pairs], [column_of[column] for _, column in pairs]
    return sparse.csr_array((list(pairs.values()), cells), (len(rows), len(columns)), np.int64)


# NMI and ARI are written out, since importing scikit-learn's would add 0.6 s to `evaluate`.
def _entropy(counts: Ints) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def nmi(table: sparse.csr_array) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""
    separate = _entropy(table.sum(axis=1)) + _entropy(table.sum(axis=0))
    return max(0.0, 2 * (separate - _entropy(table.data)) / separate) if separate else 1.0


def ari(table: sparse.csr_array) -> float:
    """The share of pairs on which the two agree, rescaled so that chance scores 0."""
    both, true, found, every = (
        int((counts * (counts - 1)).sum())
        for counts in (table.data, table.sum(axis=1), table.sum(axis=0), np.array(table.sum()))
    )
    room = (true + found) * every - 2 * true * found
    return 2 * (both * every - true * found) / room if room else 1.0


def match_classes(table: sparse.csr_array) -> Ints:
    """For each class its cluster, or -1, in the one-to-one matching that gets most items right."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Each class gets a spare cluster, so that a full matching exists. The solver reads 0 as no edge.
    gains = sparse.csr_array((table.data + 1.0, table.indices, table.indptr), shape=table.shape)
    padded = sparse.hstack([gains, sparse.eye_array(table.shape[0])], format="csr")
    _, clusters = min_weight_full_bipartite_matching(padded, maximize=True)
    return np.where(clusters < table.shape[1], clusters, -1)


def class_scores(table: sparse.csr_array, matches: Ints) -> tuple[Floats, Floats, Floats]:
    """Each class's precision, recall and F, where `matches` gives its column or -1."""
    right = np.where(matches >= 0, table[np.arange(len(matches)), matches], 0)
    true, found = table.sum(axis=1), np.where(matches >= 0, table.sum(axis=0)[matches], 0)
    return right / np.maximum(found, 1), right / np.maximum(true, 1), 2 * right / np.maximum(true + found, 1)


def overlap_scores(groups: sparse.csr_array, clusters: sparse.csr_array) -> tuple[float, float]:
    """`best_match_f`, from two 0/1 matrices with a row for each set and a column for each item."""
    shared = groups.astype(np.int64) @ clusters.T.astype(np.int64)
    return best_match_f(shared, groups.sum(axis=1), clusters.sum(axis=1))


def best_match_f(table: sparse.csr_array, group_sizes: Ints, cluster_sizes: Ints) -> tuple[float, float]:
    """F and reverse F, for groups and clusters that may overlap.

    F is the mean over true groups of the best cluster's F. Reverse F is the mean over clusters, by size,
    of the best group's. Many small or repeated clusters can raise the first, but not both.
    """
    shared = table.tocoo()
    if not shared.nnz:
        return 0.0, 0.0
    f = sparse.coo_array(
        (2 * shared.data / (group_sizes[shared.row] + cluster_sizes[shared.col]), shared.coords),
        shape=shared.shape,
    )
    of_groups, of_clusters = f.max(axis=1).toarray(), f.max(axis=0).toarray()
    return float(of_groups.mean()), float(np.average(of_clusters, weights=cluster_sizes))
