"""How much the sentence model counts beside the terms, chosen from a corpus without any labels.

Each view clusters a sample, and is judged by how well its clusters fit the other view's neighbours.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import repeatable, sum_by
from textkin.clustering.graphs import as_similarities, links, nearest, random_walk, squared
from textkin.clustering.hybrid.embedding import embed_terms, embed_vectors
from textkin.clustering.hybrid.features import HybridFeatures
from textkin.clustering.kmeans import kmeans
from textkin.similarity.index import Index
from textkin.similarity.measures import Cosine
from textkin.vectors.joining import centre_of, centred, join

SAMPLE_SIZE = 2_000
_NEIGHBORS, _CLOSE_NEIGHBORS, _DIMENSIONS, _COUNTS = 20, 10, 48, (8, 16, 32)
_MOST_TERMS = 25_000
# A smaller sample than the first is trusted less, and one under the second says nothing.
_TRUSTED_SIZE, _SMALLEST_SAMPLE = 1_500, 100
_USUAL_SHARE, _MOST = 0.6, 0.9
# Terms never link two languages, so they would cut each topic in parts.
_LEAST_ACROSS_LANGUAGES = 0.75
_LARGEST_RATIO = 4


class Recall(NamedTuple):
    """The modularity of one view's clusters in the other's graph, over that of the other's own clusters."""

    of_model: float
    of_terms: float
    is_model_clearer: bool = True  # whether its clusters fit its own graph better than the terms' fit theirs


class ShareRule(NamedTuple):
    """The terms lead, unless the model finds all that they find or they miss much that it finds.

    `scripts/bench semantic` chooses these numbers with each corpus left out in turn.
    """

    least: float = 0.3
    model_knee: float = 0.8
    terms_knee: float = 0.7

    def __call__(self, recall: Recall, size: int, is_multilingual: bool) -> float:
        by_model = np.interp(recall.of_model, (self.model_knee, self.model_knee + 0.12), (self.least, _MOST))
        by_terms = np.interp(recall.of_terms, (self.terms_knee - 0.5, self.terms_knee), (_MOST, self.least))
        # Terms also miss what a model finds in noise.
        earned = float(max(by_model, by_terms * recall.is_model_clearer))
        found = _USUAL_SHARE + _trust(size) * (earned - _USUAL_SHARE)
        share = max(found, is_multilingual * _LEAST_ACROSS_LANGUAGES)
        # In coarse steps, so that it holds still while a corpus grows.
        return round(20 * share) / 20


@dataclass(frozen=True)
class Mix:
    centre: tuple[float, ...]  # of the embeddings: what all the corpus's texts have in common
    share: float  # how much the model counts
    weight: float  # of its cosine in a score. It is less than `share`, since its cosines are higher.

    @classmethod
    def fit(
        cls, vectors: sparse.csr_array, embeddings: Floats, words: list[str], is_multilingual: bool
    ) -> Self:
        """To a sample of distinct documents. `words` spells the columns of `vectors`."""
        size = len(embeddings)
        centre = centre_of(embeddings)
        recall, ratio = Recall(0, 1), 1.0
        if size >= _SMALLEST_SAMPLE and vectors.nnz:
            recall, ratio = compare_views(vectors, centred(embeddings, centre), words)
        share = ShareRule()(recall, size * bool(vectors.nnz), is_multilingual)
        weight = share / (share + (1 - share) * ratio ** _trust(size))
        return cls(tuple(centre.tolist()), share, round(weight, 2))

    def __call__(self, vectors: sparse.csr_array, embeddings: Floats) -> sparse.csr_array:
        return join(vectors, centred(embeddings, np.array(self.centre)), self.weight)


def compare_views(vectors: sparse.csr_array, embeddings: Floats, words: list[str]) -> tuple[Recall, float]:
    """Also how many times as high the embeddings' cosines are, between neighbours."""
    with repeatable():
        searches = Index(vectors, Cosine(unit=True), _NEIGHBORS), Index(embeddings, Cosine(), _NEIGHBORS)
        graphs = [as_similarities(search.neighbors(), None) for search in searches]
        close = [nearest(graph, _CLOSE_NEIGHBORS) for graph in graphs]
        walks = [random_walk(squared(graph)) for graph in close]
        features, random = HybridFeatures.of(vectors, words, _MOST_TERMS).rows, np.random.default_rng(0)
        points = (
            embed_terms(features, walks[0], np.ones(len(embeddings)), _DIMENSIONS, random),
            embed_vectors(embeddings, walks[1], _DIMENSIONS, by_distance=False),
        )
    partitions = [[kmeans(each.light, count) for count in _COUNTS] for each in points]
    (terms_own, of_terms), (of_model, model_own) = (
        [max(np.mean([_modularity(links(graph), each) for each in found]), 1e-6) for graph in close]
        for found in partitions
    )
    ratio = np.clip(graphs[1].sum() / max(graphs[0].sum(), 1e-6), 1, _LARGEST_RATIO)
    return Recall(
        float(of_model / terms_own), float(of_terms / model_own), bool(model_own > terms_own)
    ), float(ratio)


def _modularity(graph: sparse.csr_array, labels: Ints) -> float:
    """1 if no edge leaves its cluster, and 0 if as many do as would by chance."""
    edges = graph.tocoo()
    sources, targets, weights = labels[edges.row], labels[edges.col], edges.data / max(edges.data.sum(), 1)
    chance = np.square(sum_by(sources, weights)).sum()
    return float((weights @ (sources == targets) - chance) / max(1 - chance, 1e-6))


def _trust(size: int) -> float:
    return min(size / _TRUSTED_SIZE, 1) * (size >= _SMALLEST_SAMPLE)
