"""The support vector machine with a Gaussian (RBF) kernel, each class against the rest.

It has the linear SVM's loss. All classes share one float32 matrix of kernel values, which limits its size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.classifiers.examples import Arrays, Examples
from textkin.compiling import loop
from textkin.similarity.threads import in_threads

MOST_DOCUMENTS = 20_000  # 1.6 GB of kernel values

_BLOCK = 256
_MOST_PASSES = 500


@dataclass(frozen=True)
class SupportVectors:
    FORM = "support vectors"

    postings: sparse.csr_array  # features by support vectors
    weights: Floats  # support vectors by classes
    gamma: float

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        offsets, weights = arrays["offsets"], arrays["weights"]
        shape = len(offsets) - 1, len(weights)
        postings = sparse.csr_array((arrays["values"], arrays["rows"], offsets), shape=shape)
        return cls(postings, weights, float(arrays["gamma"]))

    def to_arrays(self) -> Arrays:
        matrix = self.postings
        postings = {"values": matrix.data, "rows": matrix.indices, "offsets": matrix.indptr}
        return postings | {"weights": self.weights, "gamma": np.array(self.gamma)}

    def scores(self, vectors: sparse.csr_array) -> Floats:
        blocks = (vectors[start : start + _BLOCK] for start in range(0, vectors.shape[0], _BLOCK))
        # Not BLAS, which rounds a row differently in batches of different sizes.
        parts = [np.einsum("ds,cs->dc", self.kernel_values(rows), self._by_class) for rows in blocks]
        return np.concatenate(parts)

    def kernel_values(self, vectors: sparse.csr_array) -> Floats:
        """exp(-gamma |x - s|²) for each row and support vector."""
        squares = vectors.power(2).sum(axis=1)[:, None] + self._squares
        return np.exp(np.float32(self.gamma) * (2 * (vectors @ self.postings).toarray() - squares))

    @cached_property
    def _squares(self) -> Floats:
        return self.postings.power(2).sum(axis=0)

    @cached_property
    def _by_class(self) -> Floats:
        return np.ascontiguousarray(self.weights.T)


@dataclass(frozen=True)
class RbfSvm:
    cost: float = 1.0
    gamma: float | None = None  # 1 over the vectors' mean square length
    seed: int = 0
    threads: int = 1
    tolerance: float = 0.01

    def __str__(self) -> str:
        return f"rbf svm (cost {self.cost:g})"

    def fit(self, examples: Examples) -> SupportVectors:
        vectors, count = examples.vectors, len(examples)
        gamma = self.gamma or count / (float((vectors.data**2).sum()) or 1)
        every_row = SupportVectors(vectors.T.tocsr(), np.empty((count, 0)), gamma)
        gram = np.empty((count, count), np.float32)

        def fill(start: int) -> None:
            gram[start : start + _BLOCK] = every_row.kernel_values(vectors[start : start + _BLOCK])

        def separate(label: int) -> Floats:
            signs = np.where(examples.labels == label, 1.0, -1.0)
            weights, outputs = np.zeros(count), np.zeros(count, np.float32)
            random = np.random.default_rng(self.seed)
            for _ in range(_MOST_PASSES):
                order = random.permutation(count)
                if _descend_once(gram, signs, 0.5 / self.cost, order, weights, outputs) < self.tolerance:
                    break
            return weights

        in_threads(fill, range(0, count, _BLOCK), self.threads)
        weights = np.stack(in_threads(separate, range(examples.classes), self.threads), axis=1)
        supports = np.flatnonzero(weights.any(axis=1))
        return SupportVectors(vectors[supports].T.tocsr(), weights[supports].astype(np.float32), gamma)


@loop
def _descend_once(
    gram: Floats, signs: Floats, ridge: float, order: Ints, weights: Floats, outputs: Floats
) -> float:
    """One pass of coordinate descent on the dual. Returns the steepest gradient that it met."""
    steepest = 0.0
    for row in order:
        dual = weights[row] * signs[row]
        gradient = signs[row] * outputs[row] - 1 + ridge * dual
        if dual == 0 and gradient >= 0:
            continue
        steepest = max(steepest, abs(gradient))
        step = signs[row] * max(-gradient / (gram[row, row] + ridge), -dual)
        weights[row] += step
        for other in range(len(outputs)):
            outputs[other] += np.float32(step) * gram[row, other]
    return steepest
