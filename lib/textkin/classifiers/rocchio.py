"""Rocchio's classifier: the nearest of the classes' prototypes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from textkin.arrays import Floats
from textkin.classifiers.examples import ClassSums, Examples
from textkin.classifiers.linear import Linear


@dataclass(frozen=True)
class Rocchio:
    t: float = 0.6
    similarity: Literal["cosine", "euclidean"] = "cosine"

    def __str__(self) -> str:
        return f"rocchio (t {self.t:g}, {self.similarity})"

    def fit(self, examples: Examples) -> Linear:
        return self.from_sums(examples.sums)

    def from_sums(self, sums: ClassSums) -> Linear:
        prototypes = self.prototypes(sums)
        squares = (prototypes**2).sum(axis=1)
        if self.similarity == "euclidean":
            # -|x - p|² = 2 x·p - |p|² - |x|², and the last is the same for every class.
            return Linear.of_classes(2 * prototypes, -squares)
        lengths = np.sqrt(np.where(squares > 0, squares, 1))
        return Linear.of_classes(prototypes / lengths[:, None], np.zeros(len(prototypes)))

    def prototypes(self, sums: ClassSums) -> Floats:
        """t times the mean of a class's vectors, less 1 - t times the mean of the others'."""
        sizes = sums.sizes[:, None]
        inside = sums.inside / np.maximum(sizes, 1)
        outside = sums.outside / np.maximum(sizes.sum() - sizes, 1)
        return self.t * inside - (1 - self.t) * outside
