"""Seeded, weighted k-means on dense points, with a search that gets past Lloyd's local optima.

The points are first reduced to a coreset: the weighted means of a few hundred small groups. On the coreset,
a local search is cheap. Each try adds centres where the error is high, then merges as many by Ward's rule.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np

from textkin.arrays import Bools, Floats, Ints
from textkin.clustering.algebra import membership, multiply, repeatable, squared_lengths
from textkin.similarity.threads import in_threads

_FEWEST_GROUPS = 400
_GROUPS_PER_CLUSTER = 4
# A finer coreset depends less on the seed, so it grows, up to twofold, while points x groups is below this.
_MOST_DISTANCES = 6_000_000
_GROUPING_ROUNDS = 5
_MOST_ROUNDS = 30
_TRIES = 40
_MOST_MERGES = 400
# Merges of unrelated clusters all cost about the same, so without a penalty on size they would pile into one.
_SIZE_PENALTY = 0.1
_BLOCK = 2_048


def kmeans(points: Floats, count: int, seed: int = 0, weights: Floats | None = None) -> Ints:
    """Each point's cluster. None of the `count` clusters is empty, given that many points."""
    random = np.random.default_rng(seed)
    # Far from the origin, float32 would lose the differences between points.
    centred = WeightedPoints.of(points - points.mean(axis=0), weights)
    with repeatable():
        groups = centred.summarize(count, random)
        best = WeightedPoints(groups.centres, groups.masses).search(count, random)
        return centred.lloyd(best.centres).labels


@dataclass(frozen=True)
class Partition:
    labels: Ints
    centres: Floats
    masses: Floats  # the total weight of each cluster's points

    @property
    def explained_variance(self) -> float:
        """The variance between clusters of centred points. To maximise it is to minimise k-means' inertia."""
        return float(self.masses @ squared_lengths(self.centres) / self.masses.sum())

    @property
    def entropy(self) -> float:
        """The entropy of the clusters' sizes, in bits."""
        shares = self.masses.astype(np.float64) / self.masses.sum()
        return float(-shares @ np.log2(shares))

    def merged(self, count: int, evenly: bool = False) -> Floats:
        """The centres left by merging the cheapest pair (Ward's rule) until there are `count`.

        `evenly` breaks near ties in favour of small clusters.
        """
        centres, masses = self.centres.copy(), self.masses.copy()
        alive, penalty = np.ones(len(centres), bool), evenly * _SIZE_PENALTY / masses.sum()

        def costs_of(rows: Ints) -> Floats:
            squares = squared_lengths(centres)
            gaps = squares[rows, None] - 2 * centres[rows] @ centres.T + squares
            costs = np.where(alive, gaps / (1 / masses[rows, None] + 1 / masses), np.inf)
            costs += penalty * masses[rows, None] * masses
            costs[np.arange(len(rows)), rows] = np.inf
            return costs

        costs = costs_of(np.arange(len(centres)))
        for _ in range(len(centres) - count):
            kept, gone = divmod(int(costs.argmin()), len(centres))
            masses[kept] += masses[gone]
            centres[kept] += (centres[gone] - centres[kept]) * (masses[gone] / masses[kept])
            alive[gone] = False
            costs[gone] = costs[:, gone] = np.inf
            costs[kept] = costs[:, kept] = costs_of(np.array([kept]))[0]
        return centres[alive]


type Objective = Callable[[Partition], float]
_EXPLAINED_VARIANCE: Objective = attrgetter("explained_variance")


@dataclass(frozen=True)
class WeightedPoints:
    """Points with positive weights."""

    points: Floats
    weights: Floats
    threads: int = 1

    @classmethod
    def of(cls, points: Floats, weights: Floats | None = None, threads: int = 1) -> Self:
        weights = np.ones(len(points)) if weights is None else weights
        return cls(np.ascontiguousarray(points, np.float32), weights.astype(np.float32), threads)

    def take(self, rows: Ints | Bools) -> WeightedPoints:
        return WeightedPoints(self.points[rows], self.weights[rows])

    def summarize(self, count: int, random: np.random.Generator) -> Partition:
        """A coreset: small groups whose means stand for their points in a search for `count` clusters."""
        affordable = min(2 * _FEWEST_GROUPS, _MOST_DISTANCES // len(self.points))
        groups = max(_FEWEST_GROUPS, affordable, _GROUPS_PER_CLUSTER * count)
        if len(self.points) <= 2 * groups:
            return Partition(np.arange(len(self.points)), self.points, self.weights)
        return self.quantize(groups, random)

    def search(
        self, count: int, random: np.random.Generator, objective: Objective = _EXPLAINED_VARIANCE
    ) -> Partition:
        """The partition with the highest objective that adding and merging centres finds."""
        plenty = min(len(self.points), count + min(3 * count + 50, _MOST_MERGES))
        best = self.lloyd(self.quantize(plenty, random).merged(count))
        most_added = min(len(self.points) - count, max(3, count // 2), _MOST_MERGES // 4)
        # Many centres make each try dearer, and any one of them matter less.
        for _ in range(min(_TRIES, 2 + 2_000 // count) if most_added else 0):
            grown = self.lloyd(
                self._add_centres(best.centres, int(random.integers(most_added)) + 1, random), 3
            )
            centres = grown.merged(count, evenly=objective is not _EXPLAINED_VARIANCE)
            best = max(best, self.lloyd(centres), key=objective)
        return best

    def lloyd(self, centres: Floats, rounds: int = _MOST_ROUNDS) -> Partition:
        """Lloyd's algorithm, until hardly any point moves."""
        count = len(centres)
        labels = np.full(len(self.points), -1)
        for _ in range(rounds):
            previous, labels = labels, self._nearest(centres)
            if not np.bincount(labels, minlength=count).all():
                _fill_empty(labels, count, self._errors(centres, labels))
            partition = self.partition(labels, count)
            centres = partition.centres
            if np.count_nonzero(labels != previous) <= len(labels) // 1000:
                break
        return partition

    def partition(self, labels: Ints, count: int) -> Partition:
        masses = np.bincount(labels, self.weights, count).astype(np.float32)
        if len(labels) * count < 100_000:  # building a sparse matrix would take longer than this product
            sums = ((labels == np.arange(count)[:, None]) * self.weights) @ self.points
        else:
            sums = multiply(membership(labels, count, self.weights), self.points)
        return Partition(labels, sums / masses[:, None], masses)

    def quantize(self, count: int, random: np.random.Generator) -> Partition:
        """A rough k-means. Half of its seeds are drawn as in k-means++, so small, distinct groups get one."""
        centres = self.points[random.choice(len(self.points), -(-count // 2), replace=False)]
        for eighths in (6, 7, 8):
            centres = self._add_centres(centres, max(count * eighths // 8 - len(centres), 0), random)
        return self.lloyd(centres, _GROUPING_ROUNDS)

    def _nearest(self, centres: Floats) -> Ints:
        halves = squared_lengths(centres) / 2

        def of_block(start: int) -> Ints:
            scores = self.points[start : start + _BLOCK] @ centres.T
            scores -= halves
            return scores.argmax(axis=1)

        return np.concatenate(in_threads(of_block, range(0, len(self.points), _BLOCK), self.threads))

    def _errors(self, centres: Floats, labels: Ints) -> Floats:
        return self.weights * squared_lengths(self.points - centres[labels])

    def _add_centres(self, centres: Floats, extra: int, random: np.random.Generator) -> Floats:
        """The centres and `extra` points, drawn in proportion to their squared error."""
        errors = self._errors(centres, self._nearest(centres))
        sampling_keys = errors / random.exponential(size=len(errors))
        return np.concatenate([centres, self.points[np.argsort(-sampling_keys, kind="stable")[:extra]]])


def _fill_empty(labels: Ints, count: int, errors: Floats) -> None:
    """Give each empty cluster the worst-fitting point that its own cluster can spare, in place."""
    sizes = np.bincount(labels, minlength=count)
    worst_first = iter(np.argsort(-errors, kind="stable"))
    for empty in np.flatnonzero(sizes == 0):
        point = next(point for point in worst_first if sizes[labels[point]] > 1)
        sizes[labels[point]] -= 1
        labels[point] = empty
