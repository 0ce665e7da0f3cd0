"""Overlapping clusters by graph entropy (Kenley and Cho 2011; An and Li).

For a cluster, p(v) is the share of v's edge weight that leads into it, and the graph's entropy sums the
binary entropy of p(v) over all vertices. A cluster starts as a seed and its neighbours, drops those whose
removal lowers the entropy, and takes in boundary vertices while that lowers it. Its members stop being
seeds but stay in the graph, so clusters overlap.
"""

from itertools import chain
from typing import Literal

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, offsets_of
from textkin.clustering.entropy_kernels import Graph, common_neighbors, lone_entropies, sweep

type SeedOrder = Literal["degree", "random"]

# A hub has this many times the degree of most of its neighbours.
_HUB_RATIO = 4
# A hub with this many times the median degree says nothing of any cluster, and costs the most time.
_SET_ASIDE_RATIO = 50
# An edge is faint if it has less than this share of the weight of the strongest at each of its ends.
_FAINT = 0.25
_SAME_NEIGHBORS = 0.9
_MIN_SHARE = 0.4
_MAX_COVERED = 0.2

STORY_NEIGHBORS = 10
_STORY_SIMILARITY = 0.2


def undirected_graph(sources: Ints, targets: Ints, weights: Floats, vertices: int) -> sparse.csr_array:
    """A symmetric graph without loops or edges of weight 0. A repeated edge takes its greatest weight."""
    real = (sources != targets) & (weights > 0)
    pairs = (
        np.minimum(sources, targets)[real].astype(np.int64) * vertices + np.maximum(sources, targets)[real]
    )
    order = np.argsort(pairs)
    pairs = pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    greatest = np.maximum.reduceat(weights[real][order], firsts)
    ends = (pairs[firsts] // vertices).astype(np.int32), (pairs[firsts] % vertices).astype(np.int32)
    del pairs, order, firsts
    upper = sparse.csr_array((greatest, ends), shape=(vertices, vertices))
    return upper + upper.T


def story_graph(neighbors: Ints, scores: Floats) -> sparse.csr_array:
    """The graph of close neighbours, from n x k documents (-1 for none) and their similarities."""
    found = neighbors >= 0
    # Short or varied texts are all less alike, so there the median is the threshold.
    threshold = min(_STORY_SIMILARITY, float(np.median(scores[found]))) if found.any() else 0
    rows, ranks = np.nonzero(found & (scores >= threshold))
    return undirected_graph(rows, neighbors[rows, ranks], scores[rows, ranks].astype(float), len(neighbors))


def entropy_clusters(
    graph: sparse.csr_array,
    min_size: int = 3,
    seed_order: SeedOrder = "degree",
    seed: int = 0,
    plain: bool = False,
) -> sparse.csr_array:
    """The clusters of an `undirected_graph`, largest first, as a clusters x vertices matrix.

    A member's value is the share of its edge weight that stays in the cluster.
    `plain` is the published algorithm: the weights are taken as they are, and hubs get no special care.
    """
    is_hub = np.zeros(graph.shape[0], bool)
    if graph.nnz and not plain:
        is_hub = _hubs(graph)
        graph = _sharpen(_without(graph, _extreme(graph, is_hub)))
    seeds = _seeds(graph, seed_order, seed)
    arrays, is_covered = kernel_graph(graph), np.zeros(graph.shape[0], bool)
    # Clusters too small to report still cover their members, or those would seed a merger of them.
    smallest = min(min_size, 3)
    if plain:
        sweeps = [sweep(arrays, seeds, is_covered, smallest, 0.0, np.inf, 1.0)]
    else:
        # In a sparse or noisy group each removal invites the next, until nothing is left. What the first
        # sweep leaves gets a gentler one. Hubs wait for it too, or they would gather up whole clusters.
        sweeps = [
            sweep(arrays, seeds[~is_hub[seeds]], is_covered, smallest, _MIN_SHARE, np.inf, 1.0),
            sweep(arrays, seeds, is_covered, smallest, _MIN_SHARE, 0.5, _MAX_COVERED),
        ]
    sizes, members, scores = (list(chain(*parts)) for parts in zip(*sweeps, strict=True))
    clusters = sparse.csr_array(
        (np.clip(scores, 1e-9, 1), np.array(members, np.int32), offsets_of(np.array(sizes, np.int64))),
        shape=(len(sizes), graph.shape[0]),
    )
    largest_first = np.argsort(-np.diff(clusters.indptr), kind="stable")
    return clusters[largest_first[: sum(size >= min_size for size in sizes)]].sorted_indices()


def hubs_set_aside(graph: sparse.csr_array) -> tuple[Ints, int]:
    """The hubs that `entropy_clusters` leaves out, greatest first; and how many link only to them."""
    degrees = np.diff(graph.indptr)
    # Most graphs are spared a pass over their edges.
    if not graph.nnz or not _extreme(graph, degrees > 0).any():
        return np.zeros(0, np.int64), 0
    is_aside = _extreme(graph, _hubs(graph))
    hubs, is_stranded = np.flatnonzero(is_aside), (graph @ ~is_aside == 0) & (degrees > 0) & ~is_aside
    return hubs[np.argsort(-degrees[hubs], kind="stable")], int(is_stranded.sum())


def kernel_graph(graph: sparse.csr_array) -> Graph:
    offsets, neighbors = _unsigned(graph)
    shares = graph.data / np.bincount(graph.indices, graph.data)[graph.indices]
    return offsets, neighbors, shares, lone_entropies(offsets, shares)


def _seeds(graph: sparse.csr_array, seed_order: SeedOrder, seed: int) -> Ints:
    degrees = np.diff(graph.indptr)
    linked = np.flatnonzero(degrees)
    if seed_order == "random":
        return np.random.default_rng(seed).permutation(linked)
    # The root puts the middle of a tight group before a vertex with many weak edges.
    return linked[np.argsort(-graph.sum(axis=1)[linked] / np.sqrt(degrees[linked]), kind="stable")]


def _unsigned(graph: sparse.csr_array) -> tuple[Ints, Ints]:
    # numba checks every signed index for wrapping around.
    return graph.indptr.astype(np.uint32), graph.indices.astype(np.int32, copy=False).view(np.uint32)


def _hubs(graph: sparse.csr_array) -> Bools:
    degrees = np.diff(graph.indptr)
    is_dwarfed = degrees[graph.indices] * _HUB_RATIO < np.repeat(degrees, degrees)
    return 2 * np.diff(offsets_of(is_dwarfed)[graph.indptr]) > degrees


def _extreme(graph: sparse.csr_array, is_hub: Bools) -> Bools:
    degrees = np.diff(graph.indptr)
    return is_hub & (degrees > _SET_ASIDE_RATIO * np.median(degrees[degrees > 0]))


def _without(graph: sparse.csr_array, is_aside: Bools) -> sparse.csr_array:
    graph = graph.copy()
    graph.data *= ~(is_aside[graph.indices] | np.repeat(is_aside, np.diff(graph.indptr)))
    graph.eliminate_zeros()
    return graph


def _sharpen(graph: sparse.csr_array) -> sparse.csr_array:
    """In place: weights (w * s)^2, where s is the cosine between the two ends' neighbourhoods."""
    degrees = np.diff(graph.indptr)
    common = common_neighbors(*_unsigned(graph))
    mirrored = sparse.csr_array((common, graph.indices, graph.indptr), shape=graph.shape).tocsc().data
    roots = np.sqrt(degrees + 1.0)
    cosines = (np.maximum(common, mirrored) + 2) / (roots[graph.indices] * np.repeat(roots, degrees))
    graph.data = (cosines * (graph.data / graph.data.max(initial=0))) ** 2
    # Where all are linked, however faintly, a seed's neighbours are the whole graph, whose entropy is 0.
    thresholds = _FAINT * graph.max(axis=1).toarray()
    is_faint = (graph.data < thresholds[graph.indices]) & (graph.data < np.repeat(thresholds, degrees))
    graph.data[is_faint & (cosines > _SAME_NEIGHBORS)] = 0
    graph.eliminate_zeros()
    return graph
