"""Each row's largest dot products with the other rows of a sparse matrix."""

import numpy as np
from scipy import sparse


def top_k(matrix: sparse.csr_matrix, k: int = 20, threads: int = 1) -> sparse.csr_matrix:
    """Each row's k largest dot products with the other rows, best first."""
    rows = sparse.csr_matrix(matrix, dtype=np.float64).sorted_indices()
    columns = rows.T.tocsr()
    count = rows.shape[0]
    offsets, neighbors, scores = [0], [], []
    for start in range(0, count, 256):
        for row, products in enumerate((rows[start : start + 256] @ columns).toarray(), start):
            products[row] = -np.inf
            floor = np.partition(products, -min(k, count))[-min(k, count)]
            best = np.flatnonzero((products >= floor) & (products != 0) & np.isfinite(products))
            best = best[np.argsort(-products[best], kind="stable")[:k]]
            neighbors.append(best)
            scores.append(products[best])
            offsets.append(offsets[-1] + len(best))
    return sparse.csr_matrix((np.concatenate(scores), np.concatenate(neighbors), offsets), (count, count))
