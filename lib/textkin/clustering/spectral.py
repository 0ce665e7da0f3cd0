"""Spectral clustering: k-means on the lowest eigenvectors of a graph's Laplacian."""

from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import (
    multiply,
    reciprocal,
    repeatable,
    scaled,
    squared_lengths,
    sum_by,
    unit_rows,
    unit_sparse_rows,
)
from textkin.clustering.components import SMALL_COMPONENT_RATIO, SumTerms
from textkin.clustering.eigenvectors import leading_eigenvectors
from textkin.clustering.graphs import UNPLACED, random_walk, squared
from textkin.clustering.kmeans import WeightedPoints, kmeans
from textkin.clustering.select_k import Candidate, KRange, rank_counts

type Laplacian = Literal["sym", "rw", "unnormalized"]

REGULARIZATION = 0.25
# Before the count is known, a component is small if it weighs less than this many documents.
_SMALLEST_COUNTED = 4
# The length of the random walks that find near-duplicate cliques, in each retry. Shorter finds looser ones.
_CLIQUE_WALKS, _CLIQUE_PROBES = (16, 10), 32
_DIFFUSION_AXES = 64
_DIFFUSION_STEPS = 12


def spectral_clusters(
    affinity: sparse.csr_array,
    count: int,
    laplacian: Laplacian = "sym",
    *,
    regularization: float = REGULARIZATION,
    copies: Ints | None = None,
    sum_terms: SumTerms | None = None,
    seed: int = 0,
    threads: int = 1,
) -> Ints:
    """Exactly `count` clusters of a symmetric graph's vertices.

    Every component has an eigenvalue of 0, so even the smallest would take a cluster. Small and surplus
    components therefore join clusters by their terms; a small one that shares no term is UNPLACED.
    Weakly linked cliques of near-duplicates take eigenvectors too. If they take most, their edges are
    removed, which makes small components of them, and the clustering starts again.
    """
    weights = np.ones(affinity.shape[0]) if copies is None else np.sqrt(copies)
    for steps in (*_CLIQUE_WALKS, None):
        groups, main = _rank_components(affinity, weights, count)
        if main >= count:
            break
        inside, random = np.flatnonzero(groups < main), np.random.default_rng(seed)
        graph = _with_loops(affinity if len(inside) == len(groups) else affinity[inside][:, inside])
        with repeatable():
            _, points = spectral_embedding(graph, count, laplacian, random, regularization, threads)
        if not (steps and sum_terms and _are_localized(points)):
            groups += count - main
            groups[inside] = kmeans(unit_rows(points) if laplacian != "rw" else points, count, seed)
            main = count
            break
        affinity = _without_cliques(affinity, count, steps, random, threads)
    if groups.max() < count:
        return groups
    terms = unit_sparse_rows(sum_terms(groups)) if sum_terms else sparse.csr_array((groups.max() + 1, 1))
    return _merge_by_terms(terms, sum_by(groups, weights)[:main], count)[groups]


def _rank_components(affinity: sparse.csr_array, weights: Floats, count: int) -> tuple[Ints, int]:
    """Each vertex's component, numbered from the heaviest; and how many are large enough for a cluster."""
    _, components = connected_components(affinity, directed=False)
    masses = sum_by(components, weights)
    components = np.argsort(np.argsort(-masses, kind="stable"))[components]
    main = int(np.count_nonzero(masses * SMALL_COMPONENT_RATIO * count >= masses.sum()))
    if np.count_nonzero(components < main) < count:
        main = min(len(masses), SMALL_COMPONENT_RATIO * count)
    return components, main


def _with_loops(graph: sparse.csr_array) -> sparse.csr_array:
    """Without a loop, an isolated vertex would have no eigenvector of its own."""
    loops = (np.diff(graph.indptr) == 0) * (graph.sum() + 1) / graph.shape[0]
    return graph + sparse.diags_array(loops, format="csr")


def _are_localized(eigenvectors: Floats) -> bool:
    """Whether a few vertices hold most of the eigenvectors' weight."""
    weights = squared_lengths(eigenvectors)
    return bool(weights[weights > SMALL_COMPONENT_RATIO * weights.mean()].sum() > weights.sum() / 2)


def _without_cliques(
    affinity: sparse.csr_array, count: int, steps: int, random: np.random.Generator, threads: int
) -> sparse.csr_array:
    """Isolates each vertex from which a random walk spreads no wider than a small component."""
    roots = reciprocal(np.sqrt(affinity.sum(axis=1)))
    walk = scaled(affinity, roots, roots)
    probes: Floats = random.standard_normal((len(roots), _CLIQUE_PROBES))
    for _ in range(steps):
        probes = multiply(walk, probes, threads)
    return_probabilities = squared_lengths(probes) / _CLIQUE_PROBES
    kept = (return_probabilities <= SMALL_COMPONENT_RATIO * count / len(roots)).astype(np.float32)
    pruned = scaled(affinity, kept, kept).copy()
    pruned.eliminate_zeros()
    return pruned


def _merge_by_terms(terms: sparse.csr_array, masses: Floats, count: int) -> Ints:
    """The cluster of each group. The main groups come first, and have `masses`; the rest are small."""
    main = len(masses)
    similarities = (terms[:main] @ terms[:main].T).toarray()
    owners = np.arange(main)
    for _ in range(main - count):
        alive = np.unique(owners)
        lightest = alive[masses[alive].argmin()]
        others = alive[alive != lightest]
        target = others[np.lexsort((masses[others], -similarities[lightest, others]))[0]]
        pair = [target, lightest]
        similarities[target] = similarities[:, target] = np.average(
            similarities[pair], axis=0, weights=masses[pair]
        )
        masses[target] += masses[lightest]
        owners[owners == lightest] = target
    labels = np.unique(owners, return_inverse=True)[1]
    shared = (terms[main:] @ terms[:main].T).sorted_indices()
    if not shared.nnz:
        return np.concatenate([labels, np.full(shared.shape[0], UNPLACED)])
    return np.concatenate([labels, np.where(np.diff(shared.indptr), labels[shared.argmax(axis=1)], UNPLACED)])


def rank_spectral_counts(
    graph: sparse.csr_array,
    wanted: KRange,
    copies: Ints,
    languages: Ints | None = None,
    seed: int = 0,
    threads: int = 1,
) -> list[Candidate]:
    """Numbers of clusters for a neighbour graph, best first, judged on its diffusion map."""
    _, groups = connected_components(graph, directed=False)
    counted = np.flatnonzero(sum_by(groups, np.sqrt(copies))[groups] >= _SMALLEST_COUNTED)
    # Small components get no cluster, so they must not raise the count, unless there is little else.
    if max(wanted.fewest, len(groups) // 4) <= len(counted) < len(groups):
        graph = graph[counted][:, counted]
        languages = None if languages is None else languages[counted]
    axes = min(graph.shape[0], max(_DIFFUSION_AXES, wanted.fewest))
    affinity, random = graph + graph.T.tocsr(), np.random.default_rng(seed)
    with repeatable():
        values, vectors = spectral_embedding(affinity, axes, "sym", random, REGULARIZATION, threads)
        points = unit_rows(vectors * (1 - values).clip(0) ** _DIFFUSION_STEPS)
        documents = WeightedPoints.of(unit_rows(points - points.mean(axis=0)))
        return rank_counts(documents, random_walk(squared(graph)), wanted, seed, languages)


def spectral_embedding(
    affinity: sparse.csr_array,
    count: int,
    laplacian: Laplacian,
    random: np.random.Generator,
    regularization: float = 0,
    threads: int = 1,
) -> tuple[Floats, Floats]:
    """The `count` lowest eigenvalues of a symmetric graph's Laplacian, and their eigenvectors.

    `regularization` times the mean degree is added to each degree in the normalised Laplacians, which
    keeps small, loosely attached groups from taking eigenvectors.
    """
    degrees = affinity.sum(axis=1, dtype=np.float64)
    if laplacian == "unnormalized":
        # L = D - A has its spectrum within [0, 2 max D], so I - L / max D has its own within [-1, 1].
        scale = degrees.max() or 1.0
        matrix = ((affinity + sparse.diags_array(scale - degrees)) / scale).tocsr().astype(np.float32)
        values, vectors = leading_eigenvectors(matrix, count, random, threads)
        return (1 - values) * scale, vectors
    roots = reciprocal(np.sqrt(degrees + regularization * degrees.mean()))
    values, vectors = leading_eigenvectors(scaled(affinity, roots, roots), count, random, threads)
    return 1 - values, vectors * roots[:, None] if laplacian == "rw" else vectors
