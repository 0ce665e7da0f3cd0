"""Choosing the number of clusters."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.algebra import reciprocal, squared_lengths, sum_by
from textkin.clustering.kmeans import Cloud, Partition
from textkin.clustering.partitioning import Landscape

# A count's score. The weights were chosen on labelled corpora in three languages.
_SILHOUETTE_SHARE = 0.7
_COST_OF_DOUBLING = 0.02
# Smoothing makes clumps of a few neighbours, whose silhouettes flatter counts that are high for the corpus.
_COST_OF_CROWDING = 0.1

# How much better another count's score must be to replace the previous run's.
_INCUMBENT_MARGIN = 0.02

_SILHOUETTE_SAMPLE = 4_000
_TRIES_FOR_EACH_COUNT = 4
# The first range that an open-ended choice looks in. It is doubled while the best count is near its end.
_FIRST_LIMIT = 60
MOST_AUTOMATIC = 240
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


def rank_counts(documents: Cloud, walk: sparse.csr_array, wanted: Counts, seed: int) -> list[Candidate]:
    """The counts that were tried: the one to use, and then the others, best first."""
    size = len(documents.points)
    bearable = min(MOST_AUTOMATIC, max(size // _SMALLEST_MEAN_SIZE, int(np.sqrt(size)) + 1))
    most = min(wanted.most or max(bearable, wanted.fewest), size)
    limit = wanted.most or max(_FIRST_LIMIT, wanted.fewest)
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
        fewer = max(counts[0], count - 1 if count <= MOST_AUTOMATIC else count * 19 // 20)
        tries = _TRIES_FOR_EACH_COUNT if count <= _FIRST_LIMIT else 0
        partitions.append(groups.improve(partitions[-1].merged(fewer), random, merit, tries))
    languages = _languages(landscape, partitions)
    sample = documents.take(random.permutation(len(documents.points))[:_SILHOUETTE_SAMPLE])

    def judge(partition: Partition) -> Candidate:
        count = len(partition.masses)
        islands = np.zeros(count, np.int64)
        islands[partition.labels] = languages
        score = (1 - _SILHOUETTE_SHARE) * landscape.modularity(partition.labels, islands)
        score += _SILHOUETTE_SHARE * _silhouette(sample, partition.centres, islands)
        cost = _COST_OF_DOUBLING * np.log2(count) + _COST_OF_CROWDING * count / np.sqrt(len(documents.points))
        return Candidate(count, float(score - cost))

    return sorted(map(judge, partitions), key=lambda candidate: (-candidate.score, candidate.clusters))


def _silhouette(documents: Cloud, centres: Floats, islands: Ints) -> float:
    """How much nearer documents are to their own cluster than to the next on its island."""
    points, weights = documents.points, documents.weights
    squares = squared_lengths(points)[:, None] - 2 * points @ centres.T + squared_lengths(centres)
    rows, labels = np.arange(len(points)), squares.argmin(axis=1)
    # The mean square distance to a cluster's members is that to its centre, plus its spread.
    spreads = sum_by(labels, weights * squares[rows, labels], len(centres))
    squares += spreads * reciprocal(sum_by(labels, weights, len(centres)))
    own = squares[rows, labels]
    squares[rows, labels] = np.inf
    other = np.where(islands[labels, None] == islands, squares, np.inf).min(axis=1)
    widths = (1 - own * reciprocal(other)).clip(0, 1) * np.isfinite(other)
    return float(np.average(widths, weights=weights))


def _languages(landscape: Landscape, partitions: list[Partition]) -> Ints:
    """Each group's language, if the graph falls into two or three parts that each hold several topics.

    Nothing is as clean as a cut between languages, but it says nothing of topics. The finest of
    `partitions` comes first.
    """
    best_leak = landscape.leak(max((partition.labels for partition in partitions), key=landscape.modularity))
    # Where even the best cut is clean, the clean parts are the topics.
    bar = _LANGUAGE_LEAK * best_leak if best_leak > _LANGUAGE_LEAK else 0
    finest = next((partition for partition in partitions if landscape.leak(partition.labels) < bar), None)
    if finest and len(finest.masses) <= _LANGUAGES and finest.tightness < _LANGUAGE_TIGHTNESS:
        return finest.labels
    return np.zeros(len(landscape.groups.points), np.int64)
