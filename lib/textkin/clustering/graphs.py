"""The neighbour graph, in the forms that clustering reads it in.

A graph here is an n x n CSR matrix whose row i holds the similarities of document i's nearest documents,
best first, each in (0, 1].
"""

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, keep_elements, row_numbers
from textkin.clustering.algebra import reciprocal, scaled, sum_by, with_values

UNPLACED = -1
# About the cosine between neighbouring texts, so that every measure's graph is weighted alike.
_TYPICAL_SIMILARITY = 0.2


def as_similarities(scores: sparse.csr_array, bandwidth: float | None) -> sparse.csr_array:
    """A search's scores, mapped to (0, 1]. Distances go through a Gaussian kernel of this `bandwidth`."""
    values = scores.data
    if bandwidth is not None:
        values = _TYPICAL_SIMILARITY ** np.square(values / bandwidth) + 1e-6
    structure = scores.indices.astype(np.int32), scores.indptr.astype(np.int32)
    graph = sparse.csr_array((values.clip(0, 1).astype(np.float32), *structure), shape=scores.shape)
    graph.eliminate_zeros()
    return graph


def bandwidth_of(scores: sparse.csr_array, are_distances: bool) -> float | None:
    """For `as_similarities`: the median neighbour's distance."""
    return (float(np.median(scores.data) if scores.nnz else 0) or 1.0) if are_distances else None


def links(graph: sparse.csr_array) -> sparse.csr_array:
    """An undirected graph: 2 between mutual neighbours, and 1 where only one has the other.

    Similarities are left out, because near-duplicates' heavy edges would take the top eigenvectors.
    A complete graph would then say nothing, so a document has at most half of the others as neighbours.
    """
    graph = nearest(graph, max(1, (graph.shape[0] - 1) // 2))
    chosen = with_values(graph, np.ones(graph.nnz, np.float32))
    return chosen + chosen.T.tocsr()


def agreement(graph: sparse.csr_array, labels: Ints) -> Floats:
    """For each document, the share of its neighbours' similarity that lies in its own cluster."""
    rows = row_numbers(graph.indptr)
    within = sum_by(rows, graph.data * (labels[rows] == labels[graph.indices]), len(labels))
    return within * reciprocal(sum_by(rows, graph.data, len(labels)))


def best_first(scores: sparse.csr_array) -> sparse.csr_array:
    """Each row's positive scores in falling order. Equal ones are in the order of their columns."""
    scores = scores.sorted_indices()
    # Positive floats sort as their bits do.
    keys = (row_numbers(scores.indptr).astype(np.int64) << 32) - scores.data.astype(np.float32).view(np.int32)
    order = np.argsort(keys, kind="stable")
    return sparse.csr_array((scores.data[order], scores.indices[order], scores.indptr), scores.shape)


def nearest(graph: sparse.csr_array, count: int) -> sparse.csr_array:
    """Only each document's first `count` neighbours."""
    ranks = np.arange(graph.nnz) - np.repeat(graph.indptr[:-1], np.diff(graph.indptr))
    positions, offsets = keep_elements(graph.indptr, ranks < count)
    structure = graph.indices[positions].astype(np.int32), offsets.astype(np.int32)
    return sparse.csr_array((graph.data[positions].astype(np.float32), *structure), shape=graph.shape)


def close_neighbors(graph: sparse.csr_array, clusters: int, breadth: float = 0.75) -> sparse.csr_array:
    """In a small corpus, or among small clusters, the further neighbours belong to other topics.

    Of n documents, each keeps at most `breadth` times the square root of n.
    """
    size = graph.shape[0]
    return nearest(graph, max(3, min(int(breadth * np.sqrt(size)), size // clusters)))


def random_walk(graph: sparse.csr_array) -> sparse.csr_array:
    """The transition matrix of the undirected graph. Hubs, which are near to everything, count less."""
    both_ways = graph + graph.T.tocsr()
    damped = scaled(both_ways, columns=reciprocal(np.sqrt(both_ways.sum(axis=1))))
    return scaled(damped, reciprocal(damped.sum(axis=1)))


def vote(graph: sparse.csr_array, members: sparse.csr_array) -> tuple[Ints, Floats]:
    """The cluster that holds most of each row's neighbours, by similarity, and its share of them.

    `members` is clusters x documents. A row is UNPLACED when most of its neighbours are in no cluster.
    """
    is_member = sparse.csr_array(members != 0, dtype=np.float64)
    votes = (graph @ is_member.T).sorted_indices()
    if not votes.nnz:
        return np.full(graph.shape[0], UNPLACED), np.zeros(graph.shape[0])
    best = votes.max(axis=1).toarray()
    placed = best > graph @ (is_member.sum(axis=0) == 0)
    shares = placed * best * reciprocal(graph.sum(axis=1))
    return np.where(placed, votes.argmax(axis=1), UNPLACED), shares.clip(0, 1)


def squared(graph: sparse.csr_array) -> sparse.csr_array:
    """Squared similarities, which let a few close neighbours outweigh many chance ones."""
    return with_values(graph, np.square(graph.data))


def best_clusters(members: sparse.csr_array) -> Ints:
    """From clusters x documents, the cluster of each document's highest score, or UNPLACED."""
    cells, labels = members.tocoo(), np.full(members.shape[1], UNPLACED)
    order = np.lexsort((-cells.row, cells.data))
    labels[cells.col[order]] = cells.row[order]
    return labels
