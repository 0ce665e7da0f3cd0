"""Linear discriminant analysis: what a sentence model's embeddings say of each document's cluster.

It discounts the directions in which every cluster varies, such as tone and length. Plain centroids would not.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import membership, multiply, squared_lengths, unit_rows

_DIMENSIONS = 128
# Of the mean variance, which is added in every direction.
_SHRINKAGE = 0.3


@dataclass(frozen=True)
class Components:
    """The leading principal components of embeddings, longest first."""

    points: Floats
    axes: Floats  # an embedding's numbers x components
    mean: Floats

    @classmethod
    def of(cls, embeddings: Floats) -> Self:
        mean = embeddings.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = embeddings - mean
        # Fewer for a small corpus, whose last components are noise.
        count = min(_DIMENSIONS, max(len(embeddings) // 4, 4))
        axes = np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count])
        return cls(centred @ axes, axes, mean)

    def whitened(self, count: int) -> Floats:
        """Unit vectors of the first components, each counting alike."""
        spreads = self.points[:, :count].std(axis=0)
        return unit_rows(self.points[:, :count] / np.maximum(spreads, spreads[0] / 4 or 1))

    def held_out_log_odds(self, labels: Ints, count: int) -> Floats:
        """Each document is left out of its own cluster's mean."""
        whitening, means, sizes = self._fit(labels, count)
        points = self.points @ whitening
        distances = squared_lengths(points)[:, None] - 2 * points @ means.T + squared_lengths(means)
        distances[np.arange(len(labels)), labels] *= np.square(sizes / np.maximum(sizes - 1, 1))[labels]
        return -distances

    def linear_model(self, labels: Ints, count: int) -> tuple[Floats, Floats]:
        """Weights for an embedding's numbers, and a bias, that give the clusters' log odds."""
        whitening, means, _ = self._fit(labels, count)
        weights = self.axes @ whitening @ (2 * means.T)
        return weights, -squared_lengths(means) - self.mean @ weights

    def _fit(self, labels: Ints, count: int) -> tuple[Floats, Floats, Ints]:
        """The map after which clusters are round, their means under it, and their sizes."""
        sizes = np.bincount(labels, minlength=count).clip(1)
        means = multiply(membership(labels, count), self.points) / sizes[:, None].astype(np.float32)
        spread = self.points - means[labels]
        covariance = (spread.T @ spread).astype(np.float64) / len(labels)
        covariance += (_SHRINKAGE * covariance.diagonal().mean() + 1e-6) * np.eye(len(covariance))
        whitening: Floats = np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)
        return whitening, (means @ whitening).astype(np.float32), sizes
