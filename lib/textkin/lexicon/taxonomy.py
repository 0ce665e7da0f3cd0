"""What the five similarities need to know of each synset's place in the is-a hierarchy."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers


class Taxonomy(NamedTuple):
    """Synset c's ancestors, itself among them, are `ancestors[offsets[c]:offsets[c + 1]]`."""

    offsets: Ints
    ancestors: Ints
    steps: Ints  # the fewest is-a links up to each of those
    depth: Floats  # H / Hmax of its tree; a root has H = 1
    density: Floats  # n / nmax of its tree, for n direct children
    information: Floats  # 1 - ln(descendants + 1) / ln N


def build_taxonomy(parents: sparse.csr_array) -> Taxonomy:
    count = parents.shape[0]
    # Breadth first from every synset at once. Values are steps + 1, since a sparse matrix drops zeros.
    reached = frontier = sparse.eye_array(count, dtype=np.float32, format="csr")
    level = 1
    while frontier.nnz:
        level += 1
        frontier = (frontier @ parents).sign()
        frontier = frontier - frontier.multiply(reached.sign())  # this also ends a cycle
        reached = reached + level * frontier
    reached.sort_indices()
    offsets, ancestors = reached.indptr.astype(np.int64), reached.indices.astype(np.int32)
    steps = reached.data.astype(np.int32) - 1

    # A synset's root is its nearest ancestor without a parent, or in a cycle its farthest.
    is_root = np.diff(parents.indptr) == 0
    remoteness = np.where(is_root[ancestors], steps, 2 * level - steps)
    to_root = np.lexsort((remoteness, row_numbers(offsets)))[offsets[:-1]]
    roots, depth = ancestors[to_root], steps[to_root] + 1.0

    def share_of_greatest(values: Floats) -> Floats:
        greatest = np.ones(count)
        np.maximum.at(greatest, roots, values)
        return values / greatest[roots]

    children = np.bincount(parents.indices, minlength=count).astype(float)
    information = 1 - np.log(np.bincount(ancestors, minlength=count)) / np.log(max(count, 2))
    return Taxonomy(
        offsets, ancestors, steps, share_of_greatest(depth), share_of_greatest(children), information
    )
