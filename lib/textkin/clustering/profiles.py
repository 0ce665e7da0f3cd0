"""What the neighbour graph says of each cluster: its cohesion, and its most central members."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from textkin.arrays import Floats, row_numbers
from textkin.clustering.algebra import reciprocal, sum_by

_EXAMPLES = 5
_NEAR_DUPLICATE = 0.5


def cohesion(graph: sparse.csr_array, members: sparse.csr_array) -> Floats:
    """For each cluster, the share of its members' similarity to their neighbours that stays inside it.

    That is scaled by the share of the members in its largest linked part, or unrelated groups would score 1.
    """
    count, size = members.shape
    members = members.sorted_indices()
    clusters, reached = row_numbers(members.indptr).astype(np.int64), graph[members.indices]
    # Memberships are the vertices here, since clusters may overlap.
    sources = row_numbers(reached.indptr)
    keys, sought = clusters * size + members.indices, clusters[sources] * size + reached.indices
    targets = np.searchsorted(keys, sought).clip(max=len(keys) - 1)
    stays = keys[targets] == sought
    inside = sparse.csr_array((reached.data[stays], (sources[stays], targets[stays])), (len(keys), len(keys)))
    _, parts = connected_components(inside, directed=False)
    largest = np.zeros(count)
    np.maximum.at(largest, clusters, np.bincount(parts)[parts])
    total, kept = (sum_by(clusters, edges.sum(axis=1), count) for edges in (reached, inside))
    shares = np.where(total > 0, kept * reciprocal(total), 1).clip(0, 1)
    return shares * largest * reciprocal(np.diff(members.indptr))


def typical_documents(graph: sparse.csr_array, members: sparse.csr_array) -> list[list[int]]:
    """The high-scoring members that most others have as a neighbour, no two of them near-duplicates."""
    graph = graph.sorted_indices()  # a copy, since SciPy's comparisons would reorder the caller's rows
    centrality = (members + members * (members.sign() @ (graph != 0))).sorted_indices()
    close = graph * (graph > _NEAR_DUPLICATE)
    close = close + close.T.tocsr()
    examples = []
    for start, end in pairwise(centrality.indptr.tolist()):
        ranked = centrality.indices[start:end][np.argsort(-centrality.data[start:end], kind="stable")]
        chosen: list[int] = []
        repeats: list[int] = []
        near_duplicates: set[int] = set()
        for document in ranked[: 10 * _EXAMPLES].tolist():
            (repeats if document in near_duplicates else chosen).append(document)
            if len(chosen) == _EXAMPLES:
                break
            near_duplicates.update(
                close.indices[close.indptr[document] : close.indptr[document + 1]].tolist()
            )
        examples.append((chosen + repeats)[:_EXAMPLES])
    return examples
