"""Choosing the number of clusters, at the knee of the curve of their quality against their entropy.

Quality is the variance that a partition explains, its separation in the graph and its silhouette, each from
0 to 1. Variance and entropy are shares of a very fine partition's, so neither depends much on the corpus's
size or noise.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints
from textkin.clustering.kmeans import WeightedPoints
from textkin.clustering.partitioning import Coreset

MOST_AUTOMATIC = 240
_FINE_COUNT = 256
_SMALLEST_MEAN_SIZE = 4

# docs/clustering.md says which corpora the constants were chosen on.
_SEPARATION_WEIGHT = 0.6
_ENTROPY_WEIGHT = 0.9
# Other things being equal, a dozen is best to read. The bonus fades out at half and at double.
_PREFERRED_COUNT, _PREFERRED_BONUS = 12, 0.07
# Clusters with less separation than this are penalised. Small ones need more, since any few neighbours are
# well linked.
_LEAST_SEPARATION, _SMALL_CLUSTER_MARGIN, _SHORTFALL_PENALTY = 0.5, 0.05, 3
# Scores that differ by this share of the unexplained variance are about as good as each other.
_TEMPERATURE = 0.08
# Fewer clusters than this are little to act on, so explained variance x separation must reach the threshold.
_FEW_CLUSTERS = 8
_FEW_CLUSTERS_THRESHOLD = 0.38

_SMALLEST_LANGUAGE = 0.05
# With fewer documents in each language than this, a language may well have one topic.
_FEW_DOCUMENTS = 20

# The previous run's count stays while its score is up to this many times as far from 1 as the best score is,
# and at least this share of the best score.
_INCUMBENT_MARGIN, _INCUMBENT_SHARE = 3, 0.7


class KRange(NamedTuple):
    """The numbers of clusters that may be made."""

    fewest: int = 2
    most: int | None = None  # None for a limit that follows the corpus's size
    incumbent: int | None = None  # the previous run's, which is kept unless another count is clearly better

    @property
    def is_given(self) -> bool:
        return self.fewest == self.most


AUTOMATIC = KRange()


class Candidate(NamedTuple):
    clusters: int
    score: float


def rank_counts(
    documents: WeightedPoints,
    walk: sparse.csr_array,
    wanted: KRange,
    seed: int,
    languages: Ints | None = None,
) -> list[Candidate]:
    """The counts that were tried: the one to use, and then the others, best first.

    `languages` has a number for each document, or -1. Nothing is as clean as a cut between languages, but it
    says nothing of topics, so counts are judged by what they add to it.
    """
    size, random = len(documents.points), np.random.default_rng(seed)
    limit = min(MOST_AUTOMATIC, max(size // _SMALLEST_MEAN_SIZE, int(np.sqrt(size)) + 1))
    allowed = range(wanted.fewest, min(wanted.most or max(limit, wanted.fewest), size) + 1)
    if len(allowed) == 1:
        return [Candidate(allowed[0], 1.0)]
    coreset = Coreset.build(documents, walk, allowed[-1] if wanted.most else wanted.fewest, random)
    languages = np.zeros(size, np.int64) if languages is None else languages
    curve = _Curve(coreset, _main_languages(coreset.group_of, languages), allowed, wanted.incumbent, random)
    curve.fill_in_knee()
    ranked = sorted(curve.candidates(), key=lambda candidate: (-candidate.score, candidate.clusters))
    threshold = max(1 - _INCUMBENT_MARGIN * (1 - ranked[0].score), _INCUMBENT_SHARE * ranked[0].score)
    return sorted(
        ranked, key=lambda candidate: candidate.clusters != wanted.incumbent or candidate.score < threshold
    )


class _Curve:
    """Partitions of the coreset, from very fine to coarse, and the quality of each."""

    def __init__(
        self,
        coreset: Coreset,
        languages: Ints,
        allowed: range,
        incumbent: int | None,
        random: np.random.Generator,
    ) -> None:
        self.coreset, self.languages, self.allowed = coreset, languages, allowed
        groups = len(coreset.groups.points)
        self.fine = min(_FINE_COUNT, groups)
        finest = max(self.fine, allowed[-1])
        self.partitions = {finest: coreset.groups.quantize(finest, random)}
        # Steps of a tenth reach every count up to 20.
        steps = [finest]
        while steps[-1] > allowed[0]:
            steps.append(steps[-1] - max(1, steps[-1] // 11))
        steps += [count for count in allowed if count == incumbent]
        self._merge_down([*steps, allowed[0], allowed[-1], self.fine])

    def fill_in_knee(self) -> None:
        """Tries the counts that were skipped around the knee, since distinct topics have an exact number."""
        counts, qualities, _ = self._assess()
        knee = int(counts[qualities.argmax()])
        below = max((count for count in self.partitions if count < knee), default=knee)
        above = min((count for count in self.partitions if count > knee), default=knee)
        self._merge_down(range(below, above + 1))

    def candidates(self) -> list[Candidate]:
        """Each count's score is its mean ratio to the counts that are about as good as the knee.

        A real corpus has a long, nearly flat knee, whose highest point moves with every sample. Its middle
        does not.
        """
        counts, qualities, explained = self._assess()
        temperature = _TEMPERATURE * max(1 - explained[qualities.argmax()], 1e-3)
        weights = np.exp((qualities - qualities.max()) / temperature) * np.gradient(np.log(counts))
        ratios = np.minimum.outer(counts, counts) / np.maximum.outer(counts, counts)
        return list(map(Candidate, counts.tolist(), (ratios @ weights / weights.sum()).tolist(), strict=True))

    def _merge_down(self, counts: Iterable[int]) -> None:
        for count in sorted(set(counts) - set(self.partitions), reverse=True):
            finer = self.partitions[min(known for known in self.partitions if known > count)]
            self.partitions[count] = self.coreset.groups.lloyd(finer.merged(count))

    def _assess(self) -> tuple[Ints, Floats, Floats]:
        """The allowed counts, their quality, and the variance that they explain beyond the languages'."""
        counts = np.array(sorted(count for count in self.partitions if count in self.allowed))
        partitions = [self.partitions[count] for count in counts.tolist()]
        languages = self.coreset.groups.partition(self.languages, self.languages.max() + 1)
        points = np.array(
            [(p.explained_variance, p.entropy) for p in (languages, self.partitions[self.fine], *partitions)]
        )
        explained, entropy = ((points[2:] - points[0]) / (points[1] - points[0]).clip(1e-9)).clip(0).T
        separation = np.array([self.coreset.separation(p.labels, self.languages) for p in partitions])
        size, n_languages = len(self.coreset.group_of), len(languages.masses)
        root = np.sqrt(size)
        shortfall = (_LEAST_SEPARATION + _SMALL_CLUSTER_MARGIN * counts / root - separation).clip(0)
        silhouette = np.array([self.coreset.silhouette(p, self.languages) for p in partitions])
        qualities = explained + silhouette + _SEPARATION_WEIGHT * separation
        qualities -= _ENTROPY_WEIGHT * entropy + _SHORTFALL_PENALTY * shortfall
        qualities += _PREFERRED_BONUS * (1 - np.abs(np.log2(counts / _PREFERRED_COUNT))).clip(0)
        few = min(_FEW_CLUSTERS * n_languages, root / 5)
        is_useful = (counts >= few) | (explained * separation >= _FEW_CLUSTERS_THRESHOLD)
        is_useful &= (counts > n_languages) | (n_languages == 1 or size < _FEW_DOCUMENTS * n_languages)
        return counts, np.where(is_useful, qualities, -np.inf) if is_useful.any() else qualities, explained


def _main_languages(group_of: Ints, languages: Ints) -> Ints:
    """The language of most of each group's documents, numbered from 0. Rare ones count as the commonest."""
    is_known = languages >= 0
    votes = np.zeros((group_of.max() + 1, languages.max() + 1))
    np.add.at(votes, (group_of[is_known], languages[is_known]), 1)
    totals = votes.sum(axis=0)
    # A group that has no sampled document goes by the totals.
    found = (votes + totals / totals.sum()).argmax(axis=1)
    is_rare = np.bincount(found[group_of]) < _SMALLEST_LANGUAGE * len(group_of)
    return np.unique(np.where(is_rare[found], totals.argmax(), found), return_inverse=True)[1]
