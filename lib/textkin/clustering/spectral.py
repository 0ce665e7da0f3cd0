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
from textkin.clustering.components import CRUMB_RATIO, SumTerms
from textkin.clustering.eigenvectors import leading_eigenvectors
from textkin.clustering.graphs import UNPLACED, random_walk, squared
from textkin.clustering.kmeans import WeightedPoints, kmeans
from textkin.clustering.select_k import Candidate, KRange, rank_counts

type Laplacian = Literal["sym", "rw", "unnormalized"]

REGULARIZATION = 0.25
# Before the count is known, a component is a crumb if it weighs less than this many documents.
_SMALLEST_COUNTED = 4
# The lengths of the walks that look for knots, one for each try. A shorter one finds looser knots.
_KNOT_WALKS, _KNOT_PROBES = (16, 10), 32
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
    walks: tuple[int, ...] = _KNOT_WALKS,
) -> Ints:
    """Exactly `count` clusters of a symmetric graph's vertices.

    Every component has an eigenvalue of 0, so the spectrum cannot rank them, and crumbs would each take a
    cluster. Crumbs and surplus components join clusters by their terms; a crumb that shares none is UNPLACED.
    Knots of near-duplicates that hang by a thread do the same harm. If they take over, they become crumbs.
    """
    weights = np.ones(affinity.shape[0]) if copies is None else np.sqrt(copies)
    _, groups = connected_components(affinity, directed=False)
    masses = sum_by(groups, weights)
    groups = np.argsort(np.argsort(-masses, kind="stable"))[groups]  # the heaviest first
    main = int(np.count_nonzero(masses * CRUMB_RATIO * count >= masses.sum()))
    if np.count_nonzero(groups < main) < count:
        main = min(len(masses), CRUMB_RATIO * count)
    if main < count:
        inside = np.flatnonzero(groups < main)
        graph = affinity if len(inside) == len(groups) else affinity[inside][:, inside]
        # Without a loop, a lone vertex would have no eigenvector of its own.
        loops = (np.diff(graph.indptr) == 0) * (graph.sum() + 1) / len(inside)
        graph = graph + sparse.diags_array(loops, format="csr")
        with repeatable():
            random = np.random.default_rng(seed)
            _, points = spectral_embedding(graph, count, laplacian, random, regularization, threads)
        if walks and sum_terms and _is_taken_by_knots(points):
            return spectral_clusters(
                _without_knots(affinity, count, walks[0], random, threads), count, laplacian,
                regularization=regularization, copies=copies, sum_terms=sum_terms,
                seed=seed, threads=threads, walks=walks[1:],
            )  # fmt: skip
        groups += count - main
        groups[inside] = kmeans(unit_rows(points) if laplacian != "rw" else points, count, seed)
        main = count
    if groups.max() < count:
        return groups
    terms = unit_sparse_rows(sum_terms(groups)) if sum_terms else sparse.csr_array((groups.max() + 1, 1))
    return _fold(terms, sum_by(groups, weights)[:main], count)[groups]


def _is_taken_by_knots(eigenvectors: Floats) -> bool:
    weights = squared_lengths(eigenvectors)
    return bool(weights[weights > CRUMB_RATIO * weights.mean()].sum() > weights.sum() / 2)


def _without_knots(
    affinity: sparse.csr_array, count: int, steps: int, random: np.random.Generator, threads: int
) -> sparse.csr_array:
    """Cuts loose the vertices from which a walk spreads over no more than a crumb."""
    roots = reciprocal(np.sqrt(affinity.sum(axis=1)))
    walk = scaled(affinity, roots, roots)
    probes: Floats = random.standard_normal((len(roots), _KNOT_PROBES))
    for _ in range(steps):
        probes = multiply(walk, probes, threads)
    chances_of_return = squared_lengths(probes) / _KNOT_PROBES
    kept = (chances_of_return <= CRUMB_RATIO * count / len(roots)).astype(np.float32)
    loosened = scaled(affinity, kept, kept).copy()
    loosened.eliminate_zeros()
    return loosened


def _fold(terms: sparse.csr_array, masses: Floats, count: int) -> Ints:
    """The cluster of each group. The main groups come first, and have `masses`; the rest are crumbs."""
    main = len(masses)
    likeness = (terms[:main] @ terms[:main].T).toarray()
    owners = np.arange(main)
    for _ in range(main - count):
        alive = np.unique(owners)
        lightest = alive[masses[alive].argmin()]
        others = alive[alive != lightest]
        heir = others[np.lexsort((masses[others], -likeness[lightest, others]))[0]]
        pair = [heir, lightest]
        likeness[heir] = likeness[:, heir] = np.average(likeness[pair], axis=0, weights=masses[pair])
        masses[heir] += masses[lightest]
        owners[owners == lightest] = heir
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
    """Counts for a neighbour graph, best first, judged where a random walk would take each document."""
    _, groups = connected_components(graph, directed=False)
    counted = np.flatnonzero(sum_by(groups, np.sqrt(copies))[groups] >= _SMALLEST_COUNTED)
    # Crumbs get no cluster, so they must not ask for one, unless there is little else.
    if max(wanted.fewest, len(groups) // 4) <= len(counted) < len(groups):
        graph = graph[counted][:, counted]
        languages = None if languages is None else languages[counted]
    axes = min(graph.shape[0], max(_DIFFUSION_AXES, wanted.fewest))
    affinity, random = graph + graph.T.tocsr(), np.random.default_rng(seed)
    with repeatable():
        values, vectors = spectral_embedding(affinity, axes, "sym", random, REGULARIZATION, threads)
        points = unit_rows(vectors * (1 - values).clip(0) ** _DIFFUSION_STEPS)
        cloud = WeightedPoints.of(unit_rows(points - points.mean(axis=0)))
        return rank_counts(cloud, random_walk(squared(graph)), wanted, seed, languages)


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
