"""What the neighbour graph says of each cluster: how well it holds together, and who is at its heart."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.clustering.algebra import reciprocal

_EXAMPLES = 5
_NEAR_DUPLICATE = 0.5


def cohesion(graph: sparse.csr_array, members: sparse.csr_array) -> Floats:
    """For each cluster, the share of its members' similarity to their neighbours that stays inside it."""
    is_member = members.sign()
    reached = is_member @ graph
    total = reached.sum(axis=1)
    return np.where(total > 0, (reached * is_member).sum(axis=1) * reciprocal(total), 1).clip(0, 1)


def typical_documents(graph: sparse.csr_array, members: sparse.csr_array) -> list[list[int]]:
    """The sure members that most other members have as a neighbour, no two of them near-duplicates."""
    graph = graph.sorted_indices()  # a copy, since SciPy's comparisons would reorder the caller's rows
    standing = (members + members * (members.sign() @ (graph != 0))).sorted_indices()
    close = graph * (graph > _NEAR_DUPLICATE)
    close = close + close.T.tocsr()
    examples = []
    for start, end in pairwise(standing.indptr.tolist()):
        ranked = standing.indices[start:end][np.argsort(-standing.data[start:end], kind="stable")]
        chosen: list[int] = []
        repeats: list[int] = []
        shadowed: set[int] = set()
        for document in ranked[: 10 * _EXAMPLES].tolist():
            (repeats if document in shadowed else chosen).append(document)
            if len(chosen) == _EXAMPLES:
                break
            shadowed.update(close.indices[close.indptr[document] : close.indptr[document + 1]].tolist())
        examples.append((chosen + repeats)[:_EXAMPLES])
    return examples
