"""Sorting terms into domains: spectral clustering of their neighbour graph, and then refinement."""

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints
from textkin.clustering.algebra import membership, multiply, reciprocal, repeatable, unit_rows
from textkin.clustering.kmeans import kmeans
from textkin.clustering.spectral import spectral_embedding
from textkin.lexicon.matching import unit_sum

MOST_AUTOMATIC = 30
_REGULARIZATION = 0.2
_PROPAGATION_ROUNDS, _DAMPING = 10, 0.8
_REFINING_ROUNDS, _SHARPNESS = 4, 3


def neighbor_count(terms: int) -> int:
    return int(np.clip(min(2 * terms**0.5, terms / 4), 2, 80))


def find_domains(
    vectors: sparse.csr_array, neighbors: sparse.csr_array, count: int | None, known: Floats, seed: int
) -> Floats:
    """Each term's probability of each domain. Its row sums to 1, or to 0 if there is no evidence for any.

    `known` is terms x labels, 1 where a term is known to have a label; those domains come first.
    Without a `count` there is one domain for each label or, without labels, as many as the graph suggests.
    """
    graph = (neighbors + neighbors.T).tocsr().astype(np.float32)
    walk, is_known = unit_sum(graph), known.sum(axis=1) > 0
    with repeatable():
        if known.size and count in (None, known.shape[1]):
            probabilities = _propagate(walk, known)
        else:
            probabilities = _partition(vectors, graph, count, seed)
            if known.size:
                probabilities = _known_first(probabilities, _propagate(walk, known))
        fixed = np.pad(_normalize(known[is_known]), ((0, 0), (0, probabilities.shape[1] - known.shape[1])))
        return _refine(vectors, walk, probabilities, is_known, fixed)


def _normalize(probabilities: Floats) -> Floats:
    return (probabilities * reciprocal(probabilities.sum(axis=1))[:, None]).astype(np.float32)


def _relative_to_best(evidence: Floats) -> Floats:
    return evidence * reciprocal(evidence.max(axis=1))[:, None]


def _partition(vectors: sparse.csr_array, graph: sparse.csr_array, count: int | None, seed: int) -> Floats:
    terms, linked = graph.shape[0], np.flatnonzero(np.diff(graph.indptr))
    most = min(count or min(MOST_AUTOMATIC, max(2, len(linked) // 4)), len(linked))
    labels = np.zeros(len(linked), int)
    if most > 1:
        graph, vectors = graph[linked][:, linked], vectors[linked]
        random = np.random.default_rng(seed)
        values, axes = spectral_embedding(graph, min(most + 1, len(linked)), "sym", random, _REGULARIZATION)
        axes = axes * np.maximum(1 - values, 0.01).astype(np.float32)

        def split(parts: int) -> Ints:
            # A clique of terms may use up an eigenvector, so take a spare; in short lists it is noise.
            return kmeans(unit_rows(axes[:, : parts + (len(linked) > 20 * parts)]), parts, seed)

        if count or len(values) < 3:
            labels = split(most)
        else:
            # The eigengap alone is noisy and modularity alone is flat, but they seldom err together.
            gaps = np.diff(values)[1:] * np.arange(2, len(values))
            widest = np.argsort(-gaps, kind="stable")[:8]
            candidates = [split(int(place) + 2) for place in widest]
            modularities = np.array([max(_modularity(vectors, labels), 0) for labels in candidates])
            labels = candidates[np.argmax(gaps[widest] * modularities**8)]
    probabilities = np.zeros((terms, count or labels.max(initial=0) + 1), np.float32)
    probabilities[linked, labels] = 1
    return probabilities


def _modularity(vectors: sparse.csr_array, labels: Ints) -> float:
    """Newman's, on the similarities of all pairs of terms, which the domains' sums give without the pairs."""
    sums = membership(labels, labels.max() + 1) @ vectors
    between = (sums @ sums.T).toarray().astype(float)
    between -= np.diag(np.bincount(labels, vectors.power(2).sum(axis=1)))
    between /= between.sum()
    return float(np.trace(between) - np.sum(between.sum(axis=0) ** 2))


def _propagate(walk: sparse.csr_array, known: Floats) -> Floats:
    """Label propagation from the known terms. A label gains nothing from having more of them."""
    reached = known
    for _ in range(_PROPAGATION_ROUNDS):
        reached = known + _DAMPING * multiply(walk, reached)
    return _normalize(_relative_to_best(reached * reciprocal(reached.sum(axis=0))) ** _SHARPNESS)


def _known_first(found: Floats, propagated: Floats) -> Floats:
    """The domains that were found, led by the one that best fits each label."""
    from scipy.optimize import linear_sum_assignment

    _, matched = linear_sum_assignment(propagated.T @ found * reciprocal(found.sum(axis=0)), maximize=True)
    return found[:, [*matched, *np.setdiff1d(np.arange(found.shape[1]), matched)]]


def _refine(
    vectors: sparse.csr_array, walk: sparse.csr_array, probabilities: Floats, is_known: Bools, fixed: Floats
) -> Floats:
    """Rounds that mix the votes of a term's neighbours with its leave-one-out similarity to each centroid."""
    columns, own = vectors.T.tocsr(), vectors.power(2).sum(axis=1)[:, None]
    probabilities[is_known] = fixed
    for _ in range(_REFINING_ROUNDS):
        sums = multiply(columns, probabilities)
        others = multiply(vectors, sums) - own * probabilities
        similarities = np.where(others > 1e-5, others, 0) * reciprocal(np.linalg.norm(sums, axis=0))
        votes = multiply(walk, probabilities)
        votes *= reciprocal(np.sqrt(votes.mean(axis=0)))  # or large domains would swallow small ones
        refined = _normalize((_relative_to_best(similarities) + _relative_to_best(votes)) ** _SHARPNESS)
        refined[is_known] = fixed
        if np.setdiff1d(probabilities.argmax(axis=1), refined.argmax(axis=1)).size:
            break  # a domain would vanish
        probabilities = refined
    return probabilities
