"""k nearest neighbours: the training documents nearest to a new one vote for their classes."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, row_numbers
from textkin.classifiers.examples import Examples
from textkin.similarity.index import Index
from textkin.similarity.measures import Cosine, Measure

_MOST_BY_DEFAULT = 30
# A class that gets no vote is unlikely, not impossible.
_SMOOTHING = 0.02
_LEAST = 1e-9


def default_k(documents: int) -> int:
    return min(_MOST_BY_DEFAULT, math.isqrt(documents))


@dataclass(frozen=True)
class Knn:
    k: int
    vote: Literal["weighted", "majority"] = "weighted"
    measure: Measure = field(default_factory=Cosine)
    threads: int = 1

    def __str__(self) -> str:
        return f"knn (k {self.k}, {self.vote} vote)"

    def fit(self, examples: Examples) -> KnnModel:
        rows = nonempty_rows(examples.vectors)
        return KnnModel(self, examples.vectors[rows], examples.labels[rows], examples.classes)

    def tally(self, neighbors: sparse.csr_array, labels: Ints, classes: int) -> Floats:
        """The logarithm of each class's share of the vote. Each row's neighbours come nearest first."""
        count, rows = neighbors.shape[0], row_numbers(neighbors.indptr).astype(np.int64)
        if self.vote == "majority":
            # A tie goes to the class of the nearer neighbour.
            weights = 1 + 1e-6 * 0.5 ** (np.arange(neighbors.nnz) - neighbors.indptr[rows])
        else:
            weights = np.maximum(neighbors.data, _LEAST) ** (-1 if self.measure.is_distance else 1)
        votes = np.bincount(rows * classes + labels[neighbors.indices], weights, count * classes)
        votes = votes.reshape(count, classes)
        return np.log(votes / np.maximum(votes.sum(axis=1, keepdims=True), _LEAST) + _SMOOTHING)


def nonempty_rows(vectors: sparse.csr_array) -> Ints:
    """The rows that are not empty. By any distance, an empty one would be near to every row."""
    return np.flatnonzero(np.diff(vectors.indptr))


@dataclass(frozen=True)
class KnnModel:
    rule: Knn
    vectors: sparse.csr_array
    labels: Ints
    classes: int

    def scores(self, vectors: sparse.csr_array) -> Floats:
        return self.rule.tally(self.neighbors(vectors), self.labels, self.classes)

    def neighbors(self, vectors: sparse.csr_array) -> sparse.csr_array:
        if not len(self.labels):
            return sparse.csr_array((vectors.shape[0], 0))
        return self._index.query(vectors, self.rule.threads)

    @cached_property
    def _index(self) -> Index:
        return Index(self.vectors, self.rule.measure, self.rule.k, self.rule.threads)
