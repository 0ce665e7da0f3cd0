"""Cutting embedded documents into clusters that are both tight and well joined in the graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import membership, reciprocal, squared_lengths, sum_by
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.kmeans import Partition, WeightedPoints

# How much more merit fresh clusters must have to replace the previous run's.
_HABIT_MARGIN = 0.025


@dataclass(frozen=True)
class Coreset:
    """Documents summed into small groups: the groups' points, and the walk's flow between them."""

    groups: WeightedPoints
    owners: Ints  # each document's group
    squares: Floats  # the mean square length of each group's documents
    flow: sparse.coo_array
    volumes: Floats

    @classmethod
    def survey(
        cls, documents: WeightedPoints, walk: sparse.csr_array, count: int, random: np.random.Generator
    ) -> Self:
        groups = documents.summarize(count, random)
        members = membership(groups.labels, len(groups.masses))
        flow = (members @ walk @ members.T).tocoo()
        flow.data = flow.data / (flow.data.sum(dtype=np.float64) or 1)
        squares = sum_by(groups.labels, documents.weights * squared_lengths(documents.points)) / groups.masses
        return cls(
            WeightedPoints(groups.centres, groups.masses), groups.labels, squares, flow, flow.sum(axis=1)
        )

    def merit(self, partition: Partition) -> float:
        """k-means often finds very different partitions equally good. The graph then decides."""
        return partition.tightness + self.modularity(partition.labels)

    def leak(self, labels: Ints) -> float:
        """The share of the flow that leaves its cluster."""
        sources, targets = self.flow.coords
        return float(self.flow.data @ (labels[sources] != labels[targets]))

    def modularity(self, labels: Ints) -> float:
        """The flow that stays in its cluster, less what would if it went anywhere."""
        return 1 - self.leak(labels) - float(np.square(sum_by(labels, self.volumes)).sum())

    def separation(self, labels: Ints, languages: Ints) -> float:
        """1 if no flow leaves its cluster, and 0 if as much does as would go anywhere in its language."""
        shared = sum_by(
            labels * (languages.max() + 1) + languages,
            self.volumes,
            (labels.max() + 1) * (languages.max() + 1),
        )
        kept = np.square(shared).reshape(labels.max() + 1, -1) @ reciprocal(sum_by(languages, self.volumes))
        return max(0, 1 - self.leak(labels) / max(1 - float(kept.sum()), 1e-6))

    def silhouette(self, partition: Partition, languages: Ints) -> float:
        """How much nearer documents are to their own cluster's members than to the next in their language."""
        labels, weights = partition.labels, self.groups.weights
        squares = sum_by(labels, weights * self.squares) / partition.masses
        distances = self.squares[:, None] - 2 * self.groups.points @ partition.centres.T + squares
        is_own = labels[:, None] == np.arange(len(squares))
        spoken = np.zeros(len(squares), np.int64)
        spoken[labels] = languages
        other = distances.min(axis=1, where=~is_own & (languages[:, None] == spoken), initial=np.inf)
        widths = (1 - distances[is_own] * reciprocal(other)).clip(0, 1) * np.isfinite(other)
        return float(np.average(widths, weights=weights))


def divide(
    documents: WeightedPoints, walk: sparse.csr_array, count: int, seed: int, earlier: Ints | None = None
) -> tuple[Ints, Ints]:
    """Each document's cluster; and the one that it had, or UNPLACED, if the `earlier` clusters live on.

    They do unless a fresh search finds clearly better ones, so neither luck nor habit decides.
    """
    random = np.random.default_rng(seed)
    landscape = Coreset.survey(documents, walk, count, random)
    fresh = landscape.groups.search(count, random, landscape.merit)
    homes = np.full(len(documents.points), UNPLACED)
    if earlier is not None:
        known = earlier != UNPLACED
        ids, labels = np.unique(earlier[known], return_inverse=True)
        if len(ids) == count:
            centres = documents.take(known).partition(labels, count).centres
            if landscape.merit(landscape.groups.settle(centres)) > landscape.merit(fresh) - _HABIT_MARGIN:
                homes[known] = labels
                return documents.settle(centres, rounds=1).labels, homes
    return documents.settle(fresh.centres).labels, homes
