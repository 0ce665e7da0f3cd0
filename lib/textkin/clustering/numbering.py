"""Giving clusters ids that last from one run to the next."""

import numpy as np
from scipy import sparse

from textkin.arrays import Ints

# The Jaccard index from which a cluster continues an old one.
_LEAST_OVERLAP = 0.25


def inherit_ids(members: sparse.csr_array, old_members: sparse.csr_array, next_id: int) -> Ints:
    """Each cluster's id: that of the old cluster that it continues, or a new one from `next_id` on.

    Both matrices are clusters x the documents that both runs have, and an old cluster's row is its id.
    """
    shared = (members.sign() @ old_members.sign().T).tocoo()
    new, old = shared.coords
    overlaps = shared.data / (np.diff(members.indptr)[new] + np.diff(old_members.indptr)[old] - shared.data)
    ids, is_taken = np.full(members.shape[0], -1), np.zeros(old_members.shape[0], bool)
    for pair in np.lexsort((old, new, -overlaps))[: np.count_nonzero(overlaps >= _LEAST_OVERLAP)].tolist():
        if ids[new[pair]] < 0 and not is_taken[old[pair]]:
            ids[new[pair]], is_taken[old[pair]] = old[pair], True
    ids[ids < 0] = next_id + np.arange(np.count_nonzero(ids < 0))
    return ids
