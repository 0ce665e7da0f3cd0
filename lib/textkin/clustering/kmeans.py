"""Seeded, weighted k-means on dense points, with a search that gets past Lloyd's local optima.

Many points are first summed into a few hundred small groups. On those it is cheap to try again and again
to add centres where the fit is poor and merge the pairs that are missed least.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np

from textkin.arrays import Bools, Floats, Ints
from textkin.clustering.algebra import membership, multiply, repeatable, squared_lengths

_FEWEST_GROUPS = 400
_GROUPS_FOR_EACH = 4
# Finer groups make the result depend less on the seed, so few points get up to twice as many.
_CHEAP_COMPARISONS = 6_000_000
_GROUPING_ROUNDS = 5
_MOST_ROUNDS = 30
_TRIES = 40
_MOST_MERGES = 400
# Ward's rule finds all ways to merge unrelated clusters equal, and would pile them into one.
_EVENNESS = 0.1
_BLOCK = 2_048


def kmeans(points: Floats, count: int, seed: int = 0, weights: Floats | None = None) -> Ints:
    """Each point's cluster. None of the `count` clusters is empty, given that many points."""
    random = np.random.default_rng(seed)
    # Far from the origin, float32 would lose the differences between points.
    cloud = WeightedPoints.of(points - points.mean(axis=0), weights)
    with repeatable():
        groups = cloud.summarize(count, random)
        return cloud.settle(
            WeightedPoints(groups.centres, groups.masses).search(count, random).centres
        ).labels


@dataclass(frozen=True)
class Partition:
    labels: Ints
    centres: Floats
    masses: Floats

    @property
    def tightness(self) -> float:
        """The mean square that the centres account for, which k-means maximises."""
        return float(self.masses @ squared_lengths(self.centres) / self.masses.sum())

    @property
    def entropy(self) -> float:
        """The bits that it takes to name a point's cluster."""
        shares = self.masses.astype(np.float64) / self.masses.sum()
        return float(-shares @ np.log2(shares))

    def merged(self, count: int, evenly: bool = False) -> Floats:
        """The centres left by merging the cheapest pair (Ward's rule) until there are `count`.

        `evenly` breaks near ties in favour of small clusters.
        """
        centres, masses = self.centres.copy(), self.masses.copy()
        alive, charge = np.ones(len(centres), bool), evenly * _EVENNESS / masses.sum()

        def costs_of(rows: Ints) -> Floats:
            squares = squared_lengths(centres)
            gaps = squares[rows, None] - 2 * centres[rows] @ centres.T + squares
            costs = np.where(alive, gaps / (1 / masses[rows, None] + 1 / masses), np.inf)
            costs += charge * masses[rows, None] * masses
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


type Merit = Callable[[Partition], float]
_TIGHTNESS: Merit = attrgetter("tightness")


@dataclass(frozen=True)
class WeightedPoints:
    """Points with positive weights."""

    points: Floats
    weights: Floats

    @classmethod
    def of(cls, points: Floats, weights: Floats | None = None) -> Self:
        weights = np.ones(len(points)) if weights is None else weights
        return cls(np.ascontiguousarray(points, np.float32), weights.astype(np.float32))

    def take(self, rows: Ints | Bools) -> WeightedPoints:
        return WeightedPoints(self.points[rows], self.weights[rows])

    def summarize(self, count: int, random: np.random.Generator) -> Partition:
        """Small groups that can stand for their points in a search for up to `count` clusters."""
        affordable = min(2 * _FEWEST_GROUPS, _CHEAP_COMPARISONS // len(self.points))
        groups = max(_FEWEST_GROUPS, affordable, _GROUPS_FOR_EACH * count)
        if len(self.points) <= 2 * groups:
            return Partition(np.arange(len(self.points)), self.points, self.weights)
        return self.scatter(groups, random)

    def search(
        self, count: int, random: np.random.Generator, merit: Merit = _TIGHTNESS, tries: int = _TRIES
    ) -> Partition:
        """The best partition found by growing and shrinking the set of centres."""
        plenty = min(len(self.points), count + min(3 * count + 50, _MOST_MERGES))
        return self.improve(self.scatter(plenty, random).merged(count), random, merit, tries)

    def improve(self, centres: Floats, random: np.random.Generator, merit: Merit, tries: int) -> Partition:
        best, count = self.settle(centres), len(centres)
        room = min(len(self.points) - count, max(3, count // 2), _MOST_MERGES // 4)
        # Many centres make each try dearer, and any one of them matter less.
        for _ in range(min(tries, 2 + 2_000 // count) if room else 0):
            grown = self.settle(self._with_more(best.centres, int(random.integers(room)) + 1, random), 3)
            best = max(best, self.settle(grown.merged(count, evenly=merit is not _TIGHTNESS)), key=merit)
        return best

    def settle(self, centres: Floats, rounds: int = _MOST_ROUNDS) -> Partition:
        """Lloyd's rounds, until hardly any point moves."""
        count = len(centres)
        labels = np.full(len(self.points), -1)
        for _ in range(rounds):
            previous, labels = labels, self._nearest(centres)
            if not np.bincount(labels, minlength=count).all():
                _fill_empty(labels, count, self._misfit(centres, labels))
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

    def scatter(self, count: int, random: np.random.Generator) -> Partition:
        """Half of the seeds go where the others leave gaps, so that no small, distinct group is swallowed."""
        centres = self.points[random.choice(len(self.points), -(-count // 2), replace=False)]
        for eighths in (6, 7, 8):
            centres = self._with_more(centres, max(count * eighths // 8 - len(centres), 0), random)
        return self.settle(centres, _GROUPING_ROUNDS)

    def _nearest(self, centres: Floats) -> Ints:
        halves = squared_lengths(centres) / 2
        blocks = (self.points[start : start + _BLOCK] for start in range(0, len(self.points), _BLOCK))
        return np.concatenate([(block @ centres.T - halves).argmax(axis=1) for block in blocks])

    def _misfit(self, centres: Floats, labels: Ints) -> Floats:
        return self.weights * squared_lengths(self.points - centres[labels])

    def _with_more(self, centres: Floats, extra: int, random: np.random.Generator) -> Floats:
        """The centres and `extra` points, drawn in proportion to how badly the centres fit them."""
        luck = self._misfit(centres, self._nearest(centres)) / random.exponential(size=len(self.points))
        return np.concatenate([centres, self.points[np.argsort(-luck, kind="stable")[:extra]]])


def _fill_empty(labels: Ints, count: int, misfit: Floats) -> None:
    """Give each empty cluster the worst-fitting point that its own cluster can spare, in place."""
    sizes = np.bincount(labels, minlength=count)
    worst_first = iter(np.argsort(-misfit, kind="stable"))
    for empty in np.flatnonzero(sizes == 0):
        point = next(point for point in worst_first if sizes[labels[point]] > 1)
        sizes[labels[point]] -= 1
        labels[point] = empty
