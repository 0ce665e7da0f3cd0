"""Connected components of a corpus: groups of documents that no neighbour and no shared term links.

A clustering method has no evidence for or against joining two components, so they are kept apart here.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from textkin.arrays import Ints
from textkin.clustering.algebra import membership, sum_by
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.select_k import MOST_AUTOMATIC, KRange

# From each document's group, the groups x terms matrix of their summed vectors.
type SumTerms = Callable[[Ints], sparse.csr_array]

# A component is too small for a cluster when the average cluster would be this many times its size.
SMALL_COMPONENT_RATIO = 10
# Before the count is known, that average is taken to be this many times the root of the corpus's size.
_TYPICAL_SIZE = 2.5
# A text that is like no other needs this many copies to be a topic, or half as many as the largest group.
_COPIES_OF_A_TOPIC = 5


def find_components(graph: sparse.csr_array, sum_terms: SumTerms, copies: Ints, wanted: KRange) -> Ints:
    """Each document's component, numbered from the heaviest; UNPLACED for one too small for a cluster."""
    count, components = connected_components(graph, directed=False)
    if count > 1:
        # Near-duplicates fill each other's lists of neighbours, whatever else they are like.
        terms = sum_terms(components)
        _, joined = connected_components(sparse.block_array([[None, terms], [terms.T, None]]), directed=False)
        components = np.unique(joined[:count], return_inverse=True)[1][components]
    masses, sizes = sum_by(components, np.sqrt(copies)), np.bincount(components)
    documents = np.bincount(components, copies)
    is_topic = (sizes > 1) | (documents >= np.clip(documents.max() / 2, 2, _COPIES_OF_A_TOPIC))
    total = masses[is_topic].sum()
    mean_cluster = total / wanted.fewest if wanted.is_given else _TYPICAL_SIZE * np.sqrt(total)
    is_topic &= masses >= min(mean_cluster / SMALL_COMPONENT_RATIO, masses[is_topic].max(initial=0) / 2)
    order = np.lexsort((-masses, ~is_topic))
    kept = min(np.count_nonzero(is_topic), len(order) if wanted.most else MOST_AUTOMATIC)
    # Enough documents must remain for the fewest clusters wanted.
    kept = max(kept, int(np.searchsorted(np.cumsum(sizes[order]), wanted.fewest)) + 1)
    ranks = np.argsort(order)[components]
    return np.where(ranks < kept, ranks, UNPLACED)


def k_range_for(components: Ints, wanted: KRange) -> KRange:
    """The wanted counts that give each component a cluster, or the nearest to that."""
    most = wanted.most and min(wanted.most, len(components))
    return wanted._replace(
        fewest=min(max(wanted.fewest, components.max() + 1), most or len(components)), most=most
    )


def keep_apart(labels: Ints, components: Ints, graph: sparse.csr_array) -> Ints:
    """As many clusters, each inside one component, unless the components outnumber them.

    Clusters are cut where they span components. The smallest parts then join those they are best linked to.
    """
    placed, count = labels != UNPLACED, labels.max() + 1
    pairs, parts = np.unique(
        components[placed].astype(np.int64) * count + labels[placed], return_inverse=True
    )
    component_of = pairs // count
    if len(pairs) == count or len(np.unique(component_of)) > count:
        return labels
    labels = labels.copy()
    labels[placed] = parts
    members, sizes = membership(labels, len(pairs)), sum_by(parts, np.ones(len(parts)))
    links, owners = (members @ (graph + graph.T) @ members.T).toarray(), np.arange(len(pairs))
    for _ in range(len(pairs) - count):
        alive = np.unique(owners)
        sharing = alive[np.bincount(component_of[alive])[component_of[alive]] > 1]
        smallest = sharing[sizes[sharing].argmin()]
        others = sharing[(component_of[sharing] == component_of[smallest]) & (sharing != smallest)]
        target = others[(sum_by(owners, links[owners == smallest].sum(axis=0))[others]).argmax()]
        sizes[target] += sizes[smallest]
        owners[owners == smallest] = target
    labels[placed] = np.unique(owners, return_inverse=True)[1][parts]
    return labels
