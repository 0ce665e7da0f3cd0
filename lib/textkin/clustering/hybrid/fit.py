"""The default method. Embed documents by their terms and neighbours, partition them, and refine that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import repeatable
from textkin.clustering.components import keep_apart
from textkin.clustering.graphs import agreement, close_neighbors, random_walk, squared
from textkin.clustering.hybrid.discriminant import Components
from textkin.clustering.hybrid.embedding import embed_terms, embed_vectors
from textkin.clustering.hybrid.features import HybridFeatures
from textkin.clustering.hybrid.models import JoinedModel, TermModel
from textkin.clustering.hybrid.refinement import distil, refine
from textkin.clustering.kmeans import WeightedPoints
from textkin.clustering.partitioning import divide
from textkin.clustering.select_k import AUTOMATIC, Candidate, KRange, rank_counts
from textkin.vectors.joining import embeddings_in

_EMBEDDED_TERMS = 25_000
# Terms times clusters, which bounds the refinement's memory and the model's size.
_MOST_WEIGHTS = 20_000_000
_DIMENSIONS = 64
_MOST_DIMENSIONS = 256
# Far neighbours weigh little here, so a small corpus can keep more of them than an unweighted graph does.
_BREADTH = 1.5
_DENSITY_EXPONENT = 0.75


class Meaning(NamedTuple):
    """What a sentence model adds to the terms."""

    joined: sparse.csr_array
    share: float


def learnt_from(features: Any, terms: int, share: float | None) -> tuple[Any, Meaning | None]:
    """The `vectors` and `meaning` to fit on. Features with a sentence model's `share` are joined vectors."""
    if share is None:
        return features, None
    if (vectors := features[:, :terms]).size:
        return vectors, Meaning(features, share)
    return embeddings_in(features, features.shape[1] - terms), None


@dataclass(frozen=True)
class HybridFit:
    labels: Ints
    scores: Floats
    model: TermModel | JoinedModel | None  # None for embeddings, which have no terms to weigh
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
    meaning: Meaning | None = None,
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
        features = principal = None
        if isinstance(vectors, np.ndarray):
            points = embed_vectors(vectors, walk, dimensions, by_distance, threads)
        else:
            features = HybridFeatures.of(vectors, words, _MOST_WEIGHTS // max(wanted.most or 0, _DIMENSIONS))
            random = np.random.default_rng(seed)
            beside: tuple[Floats | None, float] = None, 0
            if meaning:
                principal = Components.of(
                    embeddings_in(meaning.joined, meaning.joined.shape[1] - vectors.shape[1])
                )
                beside = principal.whitened(dimensions), meaning.share
            common = features.common(_EMBEDDED_TERMS)
            points = embed_terms(common, walk, weights, dimensions, random, threads, *beside)
        light, smooth = (WeightedPoints.of(stage, weights, threads) for stage in points)
        candidates = [] if wanted.is_given else rank_counts(light, walk, wanted, seed, languages)
        count = candidates[0].clusters if candidates else wanted.fewest
        check_count(count)
        labels, previous = divide(smooth, walk, count, seed, earlier)
        if features:
            labels, scores = refine(features.rows, walk, labels, count, previous, threads, principal)
        if components is not None:
            labels = keep_apart(labels, components, walk)
        if not features:
            return HybridFit(labels, agreement(walk, labels), None, candidates)
        log_odds = features.term_weights(distil(features.rows, labels, scores, count, threads))
        model = TermModel(features.terms, log_odds)
        if meaning and principal:
            joined_model = JoinedModel.fit(meaning.joined, model, principal, labels, meaning.share)
            return HybridFit(labels, scores, joined_model, candidates)
    return HybridFit(labels, scores, model, candidates)
