"""What classifiers learn from, and what they all give."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.vectors.joining import embeddings_in

Arrays = Mapping[str, NDArray[Any]]

# Weights are added as multiples of this, since integers give the same sum in any order.
_UNIT = 2.0**-24
_MOST_FEATURES, _FEWEST_FEATURES, _MOST_WEIGHTS = 300_000, 25_000, 10_000_000


def most_features(classes: int) -> int:
    """How many of a kind to keep. A model has a weight for each feature and class."""
    return max(_FEWEST_FEATURES, min(_MOST_FEATURES, _MOST_WEIGHTS // classes))


class Model(Protocol):
    """A fitted classifier."""

    def scores(self, vectors: sparse.csr_array) -> Floats:
        """For each row, a score for each class, the highest winning. No row depends on another."""


class Estimator(Protocol):
    """A classifier's settings. As a string, it names them."""

    def fit(self, examples: Examples) -> Model: ...


@dataclass(frozen=True)
class ClassSums:
    """The sum of each class's vectors. Those of several batches add up."""

    units: sparse.csr_array
    sizes: Ints

    def __add__(self, other: Self) -> Self:
        return type(self)(self.units + other.units, self.sizes + other.sizes)

    @cached_property
    def inside(self) -> Floats:
        """Classes by features."""
        return (self.units * _UNIT).astype(np.float32).toarray()

    @cached_property
    def total(self) -> Floats:
        return (self.units.sum(axis=0) * _UNIT).astype(np.float32)

    @property
    def outside(self) -> Floats:
        return self.total - self.inside


@dataclass(frozen=True)
class Examples:
    vectors: sparse.csr_array
    labels: Ints  # from 0; a class may have no example
    classes: int
    # Of joined vectors: how many of the last columns are the embedding, and its weight.
    dimensions: int = 0
    embedding_weight: float = 0

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def of_terms(self) -> Examples:
        terms = self.vectors[:, : self.vectors.shape[1] - self.dimensions]
        return Examples(terms / np.float32(np.sqrt(1 - self.embedding_weight)), self.labels, self.classes)

    @cached_property
    def embeddings(self) -> Floats:
        return embeddings_in(self.vectors, self.dimensions) / np.float32(np.sqrt(self.embedding_weight))

    @cached_property
    def sums(self) -> ClassSums:
        vectors = self.vectors
        units = np.rint(vectors.data / _UNIT).astype(np.int64)
        cells = self.labels.astype(np.int32), np.arange(len(self), dtype=np.int32)
        members = sparse.csr_array((np.ones(len(self), np.int64), cells), shape=(self.classes, len(self)))
        summed = members @ sparse.csr_array((units, vectors.indices, vectors.indptr), shape=vectors.shape)
        return ClassSums(summed, np.bincount(self.labels, minlength=self.classes))

    @cached_property
    def squares(self) -> Floats:
        """The sum of each feature's squares."""
        return self.vectors.power(2).sum(axis=0).astype(np.float64)
