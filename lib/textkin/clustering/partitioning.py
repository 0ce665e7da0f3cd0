"""Cutting embedded documents into clusters that are both tight and well joined in the graph, and how many."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import membership, reciprocal, squared_lengths, sum_by
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.kmeans import Cloud, Partition

# A count's score. The weights were chosen on labelled corpora, leaving one out at a time.
_SILHOUETTE_SHARE = 0.7
_COST_OF_DOUBLING = 0.02
# Smoothing makes clumps of a few neighbours, whose silhouettes flatter counts that are high for the corpus.
_COST_OF_CROWDING = 0.1

# How much better another count's score, or other clusters' merit, must be to replace the previous run's.
_INCUMBENT_MARGIN = 0.02
_HABIT_MARGIN = 0.025

_SILHOUETTE_SAMPLE = 4_000
_TRIES_FOR_EACH_COUNT = 4
# The first range that an open-ended choice looks in. It is doubled while the best count is near its end.
_FIRST_LIMIT = 60
_MOST_AUTOMATIC = 240
_SMALLEST_MEAN_SIZE = 4

# A cut between languages loses under this share of the flow that the best cut loses, and leaves loose parts.
_LANGUAGE_LEAK = 0.03
_LANGUAGE_TIGHTNESS = 0.8
_LANGUAGES = 3


class Counts(NamedTuple):
    """The numbers of clusters that may be made."""

    fewest: int = 2
    most: int | None = None  # None for as many as the corpus can bear
    incumbent: int | None = None  # kept unless another count is clearly better

    @property
    def is_given(self) -> bool:
        return self.fewest == self.most


AUTOMATIC = Counts()


class Candidate(NamedTuple):
    clusters: int
    score: float


@dataclass(frozen=True)
class Landscape:
    """Documents summed into small groups: the groups' points, and the walk's flow between them."""

    documents: Cloud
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
        return cls(documents, Cloud(groups.centres, groups.masses), flow, flow.sum(axis=1))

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

    def silhouette(self, centres: Floats, islands: Ints) -> float:
        """How much nearer documents are to their own cluster than to the next on its island."""
        stride = -(-len(self.documents.points) // _SILHOUETTE_SAMPLE)
        points, weights = self.documents.points[::stride], self.documents.weights[::stride]
        squares = (squared_lengths(points)[:, None] - 2 * points @ centres.T + squared_lengths(centres)).clip(
            0
        )
        rows, labels = np.arange(len(points)), squares.argmin(axis=1)
        spreads = sum_by(labels, weights * squares[rows, labels], len(centres))
        squares += spreads * reciprocal(sum_by(labels, weights, len(centres)))
        own = squares[rows, labels]
        squares[rows, labels] = np.inf
        other = np.where(islands[labels, None] == islands, squares, np.inf).min(axis=1)
        widths = (1 - own * reciprocal(other)).clip(0) * np.isfinite(other)
        return float(np.average(widths, weights=weights))

    def languages(self, partitions: list[Partition]) -> Ints:
        """Each group's language, if the graph falls into two or three parts that each hold several topics.

        Nothing is as clean as a cut between languages, but it says nothing of topics. The finest of
        `partitions` comes first.
        """
        best_leak = self.leak(max((partition.labels for partition in partitions), key=self.modularity))
        # Where even the best cut is clean, the clean parts are the topics.
        bar = _LANGUAGE_LEAK * best_leak if best_leak > _LANGUAGE_LEAK else 0
        finest = next((partition for partition in partitions if self.leak(partition.labels) < bar), None)
        if finest and len(finest.masses) <= _LANGUAGES and finest.tightness < _LANGUAGE_TIGHTNESS:
            return finest.labels
        return np.zeros(len(self.groups.points), np.int64)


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
            centres = (
                Cloud(documents.points[known], documents.weights[known]).partition(labels, count).centres
            )
            if landscape.merit(landscape.groups.settle(centres)) > landscape.merit(fresh) - _HABIT_MARGIN:
                homes[known] = labels
                return documents.settle(centres, rounds=1).labels, homes
    return documents.settle(fresh.centres).labels, homes


def rank_counts(documents: Cloud, walk: sparse.csr_array, wanted: Counts, seed: int) -> list[Candidate]:
    """The counts that were tried: the one to use, and then the others, best first."""
    size = len(documents.points)
    bearable = min(_MOST_AUTOMATIC, max(size // _SMALLEST_MEAN_SIZE, int(np.sqrt(size)) + 1))
    most, limit = min(wanted.most or bearable, size), wanted.most or _FIRST_LIMIT
    while True:
        ranked = _rank(documents, walk, range(wanted.fewest, min(limit, most) + 1), seed)
        if limit >= most or ranked[0].clusters < 0.85 * limit:
            break
        limit *= 2
    floor = ranked[0].score - _INCUMBENT_MARGIN
    return sorted(
        ranked, key=lambda candidate: candidate.clusters != wanted.incumbent or candidate.score < floor
    )


def _rank(documents: Cloud, walk: sparse.csr_array, counts: range, seed: int) -> list[Candidate]:
    random = np.random.default_rng(seed)
    landscape = Landscape.survey(documents, walk, counts[-1], random)
    groups, merit = landscape.groups, landscape.merit
    partitions = [groups.search(counts[-1], random, merit, _TRIES_FOR_EACH_COUNT)]
    while (count := len(partitions[-1].masses)) > counts[0]:
        # Past a few hundred, a count differs too little from the next to be worth its own try.
        fewer = max(counts[0], count - 1 if count <= _MOST_AUTOMATIC else count * 19 // 20)
        tries = _TRIES_FOR_EACH_COUNT if count <= _FIRST_LIMIT else 0
        partitions.append(groups.improve(partitions[-1].merged(fewer), random, merit, tries))
    languages = landscape.languages(partitions)

    def judge(partition: Partition) -> Candidate:
        count = len(partition.masses)
        islands = np.zeros(count, np.int64)
        islands[partition.labels] = languages
        score = (1 - _SILHOUETTE_SHARE) * landscape.modularity(partition.labels, islands)
        score += _SILHOUETTE_SHARE * landscape.silhouette(partition.centres, islands)
        cost = _COST_OF_DOUBLING * np.log2(count) + _COST_OF_CROWDING * count / np.sqrt(len(documents.points))
        return Candidate(count, float(score - cost))

    return sorted(map(judge, partitions), key=lambda candidate: (-candidate.score, candidate.clusters))
