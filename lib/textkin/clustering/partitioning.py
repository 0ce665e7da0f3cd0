"""Cutting embedded documents into clusters that are both tight and well joined in the graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import membership, reciprocal, sum_by
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.kmeans import Cloud, Partition

# How much more merit fresh clusters must have to replace the previous run's.
_HABIT_MARGIN = 0.025


@dataclass(frozen=True)
class Landscape:
    """Documents summed into small groups: the groups' points, and the walk's flow between them."""

    groups: Cloud
    flow: sparse.coo_array
    volumes: Floats

    @classmethod
    def survey(
        cls, documents: Cloud, walk: sparse.csr_array, count: int, random: np.random.Generator
    ) -> Self:
        groups = documents.summarize(count, random)
        members = membership(groups.labels, len(groups.masses))
        flow = (members @ walk @ members.T).tocoo()
        flow.data = flow.data / (flow.data.sum(dtype=np.float64) or 1)
        return cls(Cloud(groups.centres, groups.masses), flow, flow.sum(axis=1))

    def merit(self, partition: Partition) -> float:
        """k-means often finds very different partitions equally good. The graph then decides."""
        return partition.tightness + self.modularity(partition.labels)

    def leak(self, labels: Ints) -> float:
        """The share of the flow that leaves its cluster."""
        sources, targets = self.flow.coords
        return float(self.flow.data @ (labels[sources] != labels[targets]))

    def modularity(self, labels: Ints, islands: Ints | None = None) -> float:
        """The flow that stays in its cluster, less what would if it went anywhere on its island."""
        volumes = sum_by(labels, self.volumes)
        reach = np.ones(len(volumes)) if islands is None else sum_by(islands, volumes)[islands]
        return 1 - self.leak(labels) - float(volumes**2 @ reciprocal(reach))


def divide(
    documents: Cloud, walk: sparse.csr_array, count: int, seed: int, earlier: Ints | None = None
) -> tuple[Ints, Ints]:
    """Each document's cluster; and the one that it had, or UNPLACED, if the `earlier` clusters live on.

    They do unless a fresh search finds clearly better ones, so neither luck nor habit decides.
    """
    random = np.random.default_rng(seed)
    landscape = Landscape.survey(documents, walk, count, random)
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
