"""Multinomial naive Bayes."""

from dataclasses import dataclass

import numpy as np

from textkin.arrays import Floats
from textkin.classifiers.examples import ClassSums, Examples
from textkin.classifiers.linear import Linear

# In place of a class's size where it has no example, as can happen within a fold.
_NO_EXAMPLE = 1e-3


def log_likelihoods(sums: Floats, alpha: float) -> Floats:
    """ln P(term | class) = ln (n_k + alpha) / (n + alpha |V|), where n is the class's own total."""
    smoothed = sums + np.float32(alpha)
    smoothed /= smoothed.sum(axis=-1, keepdims=True)  # in place, since it is as large as the model
    return np.log(smoothed, out=smoothed)


def log_ratios(inside: Floats, outside: Floats, alpha: float = 0.1) -> Floats:
    """ln P(term | class) - ln P(term | the other classes)."""
    return log_likelihoods(inside, alpha) - log_likelihoods(outside, alpha)


@dataclass(frozen=True)
class Bayes:
    alpha: float = 0.03
    # Scores a class by how badly all the others explain a document, which is steadier when classes are small.
    complement: bool = False

    def __str__(self) -> str:
        return f"{'complement ' if self.complement else ''}bayes (alpha {self.alpha:g})"

    def fit(self, examples: Examples) -> Linear:
        return self.from_sums(examples.sums)

    def from_sums(self, sums: ClassSums) -> Linear:
        if self.complement:
            return Linear.of_classes(-log_likelihoods(sums.outside, self.alpha), np.zeros(len(sums.sizes)))
        priors = np.maximum(sums.sizes, _NO_EXAMPLE) / sums.sizes.sum()
        return Linear.of_classes(log_likelihoods(sums.inside, self.alpha), np.log(priors))
