"""The form that naive Bayes, Rocchio, the linear SVM and any blend of them share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.classifiers.examples import Arrays


@dataclass(frozen=True)
class Linear:
    FORM = "linear"

    weights: Floats  # features by classes, so that a feature's weights lie together
    bias: Floats

    @classmethod
    def of_classes(cls, weights: Floats, bias: Floats) -> Self:
        """From a row of weights for each class."""
        return cls(np.ascontiguousarray(weights.T, np.float32), bias.astype(np.float32))

    @classmethod
    def blend(cls, parts: Iterable[tuple[float, Linear]]) -> Self:
        """The model whose scores are the weighted sum of these models'."""
        weights: Floats | float = 0.0
        bias: Floats | float = 0.0
        for weight, model in parts:
            # Only differences between classes count, and float32 keeps them better without the common part.
            weights += float(weight) * (model.weights - model.weights.mean(axis=1, keepdims=True))
            bias += float(weight) * model.bias
        return cls(np.asarray(weights), np.asarray(bias))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(arrays["weights"], arrays["bias"])

    def to_arrays(self) -> Arrays:
        return {"weights": self.weights, "bias": self.bias}

    def scores(self, vectors: sparse.csr_array) -> Floats:
        return vectors @ self.weights + self.bias
