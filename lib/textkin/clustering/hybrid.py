"""The default method: terms and the neighbour graph, joined in one embedding, cut, and refined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import multiply, repeatable, unit_rows, unit_sparse_rows
from textkin.clustering.counting import AUTOMATIC, Candidate, Counts, rank_counts
from textkin.clustering.embedding import embed
from textkin.clustering.features import Features
from textkin.clustering.graphs import UNPLACED, agreement, close_neighbors, random_walk, squared
from textkin.clustering.kmeans import Cloud
from textkin.clustering.partitioning import divide
from textkin.clustering.refinement import distil, refine, softmax

_EMBEDDED_TERMS = 25_000
# Terms times clusters, which bounds the refinement's memory and the model's size.
_MOST_WEIGHTS = 20_000_000
_DIMENSIONS = 64
_MOST_DIMENSIONS = 256
_CROWDING = 0.75


@dataclass(frozen=True)
class TermModel:
    """The log odds that each of `terms` gives each cluster."""

    terms: Ints
    weights: Floats

    def assign(self, vectors: sparse.csr_array) -> tuple[Ints, Floats]:
        """Each document's cluster and its probability; UNPLACED where none of its terms has a weight."""
        known = unit_sparse_rows(vectors)[:, self.terms]
        beliefs = softmax(multiply(known, self.weights))
        placed = np.diff(known.indptr) > 0
        return np.where(placed, beliefs.argmax(axis=1), UNPLACED), beliefs.max(axis=1) * placed


@dataclass(frozen=True)
class HybridFit:
    labels: Ints
    scores: Floats
    model: TermModel | None  # None for embeddings, which have no terms to weigh
    candidates: list[Candidate]  # the chosen count first; empty where it was given


def hybrid_clusters(
    vectors: sparse.csr_array | Floats,
    graph: sparse.csr_array,
    wanted: Counts = AUTOMATIC,
    *,
    words: Sequence[str] = (),
    copies: Ints | None = None,
    earlier: Ints | None = None,
    seed: int = 0,
    threads: int = 1,
) -> HybridFit:
    """Clusters distinct documents from their TF-IDF or embeddings, and their neighbours by any similarity.

    `words` spells the TF-IDF's columns, `copies` says how often each document occurs, and `earlier` which
    cluster it had in a previous run.
    """
    size = vectors.shape[0]
    graph = squared(close_neighbors(graph, wanted.fewest))
    walk = random_walk(graph)
    # Documents with close neighbours count for less, or a formulaic genre would take several clusters.
    weights = (1 + graph.sum(axis=1)) ** -_CROWDING * (1 if copies is None else np.sqrt(copies))
    dimensions = min(max(wanted.fewest, min(_DIMENSIONS, int(2.5 * np.sqrt(size)))), _MOST_DIMENSIONS)

    features = None
    if isinstance(vectors, np.ndarray):
        evidence = unit_rows(vectors)
    else:
        features = Features.read(vectors, words, _MOST_WEIGHTS // max(wanted.most or 0, _DIMENSIONS))
        evidence = features.common(_EMBEDDED_TERMS)

    with repeatable():
        cloud = Cloud.of(
            embed(evidence, walk, weights, dimensions, np.random.default_rng(seed), threads), weights
        )
        candidates = [] if wanted.is_given else rank_counts(cloud, walk, wanted, seed)
        count = candidates[0].clusters if candidates else wanted.fewest
        labels, homes = divide(cloud, walk, count, seed, earlier)
        if features:
            labels, scores = refine(features.rows, walk, labels, count, homes, threads)
            model = TermModel(
                features.terms, features.fold(distil(features.rows, labels, scores, count, threads))
            )
        else:
            scores, model = agreement(walk, labels), None

    # A document that is like no other belongs to no cluster, unless it is all that holds one up.
    is_linked = np.diff(walk.indptr) > 0
    is_stray = ~is_linked & (np.bincount(labels, is_linked) > 0)[labels]
    return HybridFit(np.where(is_stray, UNPLACED, labels), scores * ~is_stray, model, candidates)
