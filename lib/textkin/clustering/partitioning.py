"""Partitioning embedded documents, by k-means' explained variance plus the neighbour graph's modularity."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import membership, reciprocal, squared_lengths, sum_by
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.kmeans import Partition, WeightedPoints

# How much higher the objective of fresh clusters must be for them to replace the previous run's.
_REPLACEMENT_MARGIN = 0.025


@dataclass(frozen=True)
class Coreset:
    """Documents summed into small groups: the groups' means, and the random walk's graph between them."""

    groups: WeightedPoints
    group_of: Ints  # each document's group
    squares: Floats  # the mean square length of each group's documents
    edges: sparse.coo_array  # groups x groups: edge weights, which sum to 1
    volumes: Floats  # each group's weighted degree

    @classmethod
    def build(
        cls, documents: WeightedPoints, walk: sparse.csr_array, count: int, random: np.random.Generator
    ) -> Self:
        groups = documents.summarize(count, random)
        members = membership(groups.labels, len(groups.masses))
        edges = (members @ walk @ members.T).tocoo()
        edges.data = edges.data / (edges.data.sum(dtype=np.float64) or 1)
        squares = sum_by(groups.labels, documents.weights * squared_lengths(documents.points)) / groups.masses
        return cls(
            WeightedPoints(groups.centres, groups.masses), groups.labels, squares, edges, edges.sum(axis=1)
        )

    def objective(self, partition: Partition) -> float:
        """k-means often finds very different partitions equally good. The graph then decides."""
        return partition.explained_variance + self.modularity(partition.labels)

    def cut(self, labels: Ints) -> float:
        """The share of the edge weight that is between clusters."""
        sources, targets = self.edges.coords
        return float(self.edges.data @ (labels[sources] != labels[targets]))

    def modularity(self, labels: Ints) -> float:
        """The share of the edge weight that is inside clusters, less the share expected by chance."""
        return 1 - self.cut(labels) - float(np.square(sum_by(labels, self.volumes)).sum())

    def separation(self, labels: Ints, languages: Ints) -> float:
        """1 if no edge leaves its cluster, and 0 if as many do as would by chance within each language."""
        height, width = labels.max() + 1, languages.max() + 1
        volumes = sum_by(labels * width + languages, self.volumes, height * width).reshape(height, width)
        kept = np.square(volumes) @ reciprocal(sum_by(languages, self.volumes))
        return max(0, 1 - self.cut(labels) / max(1 - float(kept.sum()), 1e-6))

    def silhouette(self, partition: Partition, languages: Ints) -> float:
        """How much nearer documents are to their own cluster's members than to the next in their language."""
        labels, weights = partition.labels, self.groups.weights
        squares = sum_by(labels, weights * self.squares) / partition.masses
        distances = self.squares[:, None] - 2 * self.groups.points @ partition.centres.T + squares
        is_own = labels[:, None] == np.arange(len(squares))
        cluster_languages = np.zeros(len(squares), np.int64)
        cluster_languages[labels] = languages
        other = distances.min(
            axis=1, where=~is_own & (languages[:, None] == cluster_languages), initial=np.inf
        )
        widths = (1 - distances[is_own] * reciprocal(other)).clip(0, 1) * np.isfinite(other)
        return float(np.average(widths, weights=weights))


def divide(
    documents: WeightedPoints, walk: sparse.csr_array, count: int, seed: int, earlier: Ints | None = None
) -> tuple[Ints, Ints]:
    """Each document's cluster, and its cluster in the previous run under the same numbering, or UNPLACED.

    The `earlier` clusters are kept unless a fresh search finds clearly better ones. If it does, the second
    array is all UNPLACED.
    """
    random = np.random.default_rng(seed)
    coreset = Coreset.build(documents, walk, count, random)
    fresh = coreset.groups.search(count, random, coreset.objective)
    previous = np.full(len(documents.points), UNPLACED)
    if earlier is not None:
        known = earlier != UNPLACED
        ids, labels = np.unique(earlier[known], return_inverse=True)
        if len(ids) == count:
            centres = documents.take(known).partition(labels, count).centres
            continued = coreset.groups.lloyd(centres)
            if coreset.objective(continued) > coreset.objective(fresh) - _REPLACEMENT_MARGIN:
                previous[known] = labels
                return documents.lloyd(centres, rounds=1).labels, previous
    return documents.lloyd(fresh.centres).labels, previous
