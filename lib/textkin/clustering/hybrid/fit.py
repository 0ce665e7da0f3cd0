"""The default method. Embed documents by their terms and neighbours, partition them, and refine that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, softmax
from textkin.clustering.algebra import multiply, repeatable, unit_sparse_rows
from textkin.clustering.components import keep_apart
from textkin.clustering.graphs import UNPLACED, agreement, close_neighbors, random_walk, squared
from textkin.clustering.hybrid.embedding import embed_terms, embed_vectors
from textkin.clustering.hybrid.features import HybridFeatures
from textkin.clustering.hybrid.refinement import distil, refine
from textkin.clustering.kmeans import WeightedPoints
from textkin.clustering.partitioning import divide
from textkin.clustering.select_k import AUTOMATIC, Candidate, KRange, rank_counts

_EMBEDDED_TERMS = 25_000
# Terms times clusters, which bounds the refinement's memory and the model's size.
_MOST_WEIGHTS = 20_000_000
_DIMENSIONS = 64
_MOST_DIMENSIONS = 256
# Far neighbours weigh little here, so a small corpus can keep more of them than an unweighted graph does.
_BREADTH = 1.5
_DENSITY_EXPONENT = 0.75


@dataclass(frozen=True)
class TermModel:
    """The log odds that each of `terms` gives each cluster."""

    terms: Ints
    weights: Floats

    def assign(self, vectors: sparse.csr_array) -> tuple[Ints, Floats]:
        """Each document's cluster and its probability; UNPLACED where none of its terms has a weight."""
        known = unit_sparse_rows(vectors)[:, self.terms]
        probabilities = softmax(multiply(known, self.weights))
        placed = np.diff(known.indptr) > 0
        return np.where(placed, probabilities.argmax(axis=1), UNPLACED), probabilities.max(axis=1) * placed


@dataclass(frozen=True)
class HybridFit:
    labels: Ints
    scores: Floats
    model: TermModel | None  # None for embeddings, which have no terms to weigh
    candidates: list[Candidate]  # the chosen count first; empty where it was given


def hybrid_clusters(
    vectors: sparse.csr_array | Floats,
    graph: sparse.csr_array,
    wanted: KRange = AUTOMATIC,
    *,
    words: Sequence[str] = (),
    copies: Ints | None = None,
    components: Ints | None = None,
    languages: Ints | None = None,
    earlier: Ints | None = None,
    by_distance: bool = False,
    seed: int = 0,
    threads: int = 1,
    check_count: Callable[[int], None] = lambda count: None,
) -> HybridFit:
    """Clusters distinct documents from their TF-IDF or embeddings, and their neighbours by any similarity.

    `words` spells the TF-IDF's columns. For each document, `copies` says how often it occurs, `components`
    which component it is in, `languages` what it is written in, and `earlier` which cluster it had in a
    previous run. `by_distance` says that embeddings' lengths matter. `check_count` may refuse the number of
    clusters, before the work that grows with it.
    """
    size = vectors.shape[0]
    graph = squared(close_neighbors(graph, wanted.fewest, _BREADTH))
    walk = random_walk(graph)
    # Documents with close neighbours count for less, or a formulaic genre would take several clusters.
    weights = (1 + graph.sum(axis=1)) ** -_DENSITY_EXPONENT * np.sqrt(1 if copies is None else copies)
    dimensions = min(max(wanted.fewest, min(_DIMENSIONS, int(2.5 * np.sqrt(size)))), _MOST_DIMENSIONS)

    with repeatable():
        features = None
        if isinstance(vectors, np.ndarray):
            points = embed_vectors(vectors, walk, dimensions, by_distance, threads)
        else:
            features = HybridFeatures.of(vectors, words, _MOST_WEIGHTS // max(wanted.most or 0, _DIMENSIONS))
            random = np.random.default_rng(seed)
            points = embed_terms(features.common(_EMBEDDED_TERMS), walk, weights, dimensions, random, threads)
        light, smooth = (WeightedPoints.of(stage, weights, threads) for stage in points)
        candidates = [] if wanted.is_given else rank_counts(light, walk, wanted, seed, languages)
        count = candidates[0].clusters if candidates else wanted.fewest
        check_count(count)
        labels, previous = divide(smooth, walk, count, seed, earlier)
        if features:
            labels, scores = refine(features.rows, walk, labels, count, previous, threads)
        if components is not None:
            labels = keep_apart(labels, components, walk)
        if not features:
            return HybridFit(labels, agreement(walk, labels), None, candidates)
        log_odds = features.term_weights(distil(features.rows, labels, scores, count, threads))
    return HybridFit(labels, scores, TermModel(features.terms, log_odds), candidates)
