"""Choosing the number of clusters: the knee of the curve of what they are worth against what they cost.

A partition is worth the variance that it explains, its separation in the graph and its silhouette, each
from 0 to 1. It costs the bits that name a document's cluster. Variance and bits are shares of a very fine
partition's, so neither depends much on the corpus's size or noise.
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
_WORTH_OF_SEPARATION = 0.6
_PRICE_OF_BITS = 0.9
# Where the corpus hardly cares, about a dozen is best to read. The bonus fades out at half and at double.
_HANDY_COUNT, _HANDY_BONUS = 12, 0.07
# Clusters that lose more of their links than they keep are blurs, not topics. Small ones must keep more,
# since any few neighbours make a clump.
_LEAST_SEPARATION, _CROWDING, _PRICE_OF_BLUR = 0.5, 0.05, 3
# Scores that differ by this share of the unexplained variance are about as good as each other.
_DOUBT = 0.08
# Fewer clusters than this are little to act on, so they must be plain: well separated and explaining much.
_HANDFUL = 8
_PLAIN = 0.38

_SMALLEST_LANGUAGE = 0.05
# With fewer documents in each language than this, a language may well have one topic.
_FEW_DOCUMENTS = 20

# The previous run's count stays while its score is up to this many times as far from 1 as the best is,
# and at least this share of the best.
_INCUMBENT_MARGIN, _INCUMBENT_SHARE = 3, 0.7


class KRange(NamedTuple):
    """The numbers of clusters that may be made."""

    fewest: int = 2
    most: int | None = None  # None for as many as the corpus can bear
    incumbent: int | None = None  # kept unless another count is clearly better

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
    bearable = min(MOST_AUTOMATIC, max(size // _SMALLEST_MEAN_SIZE, int(np.sqrt(size)) + 1))
    allowed = range(wanted.fewest, min(wanted.most or max(bearable, wanted.fewest), size) + 1)
    if len(allowed) == 1:
        return [Candidate(allowed[0], 1.0)]
    landscape = Coreset.survey(documents, walk, allowed[-1] if wanted.most else wanted.fewest, random)
    spoken = _main_languages(landscape.owners, np.zeros(size, np.int64) if languages is None else languages)
    curve = _Curve(landscape, spoken, allowed, wanted.incumbent, random)
    curve.look_closer()
    ranked = sorted(curve.candidates(), key=lambda candidate: (-candidate.score, candidate.clusters))
    floor = max(1 - _INCUMBENT_MARGIN * (1 - ranked[0].score), _INCUMBENT_SHARE * ranked[0].score)
    return sorted(
        ranked, key=lambda candidate: candidate.clusters != wanted.incumbent or candidate.score < floor
    )


class _Curve:
    """Partitions of the landscape's groups, from very fine to coarse, and what each is worth."""

    def __init__(
        self,
        landscape: Coreset,
        languages: Ints,
        allowed: range,
        incumbent: int | None,
        random: np.random.Generator,
    ) -> None:
        self.landscape, self.languages, self.allowed = landscape, languages, allowed
        groups = len(landscape.groups.points)
        self.fine = min(_FINE_COUNT, groups)
        finest = max(self.fine, allowed[-1])
        self.partitions = {finest: landscape.groups.scatter(finest, random)}
        # Steps of a tenth reach every count up to 20.
        steps = [finest]
        while steps[-1] > allowed[0]:
            steps.append(steps[-1] - max(1, steps[-1] // 11))
        steps += [count for count in allowed if count == incumbent]
        self._merge_down([*steps, allowed[0], allowed[-1], self.fine])

    def look_closer(self) -> None:
        """Tries the counts that were skipped around the knee, since plain topics have an exact number."""
        counts, worths, _ = self._assess()
        knee = int(counts[worths.argmax()])
        below = max((count for count in self.partitions if count < knee), default=knee)
        above = min((count for count in self.partitions if count > knee), default=knee)
        self._merge_down(range(below, above + 1))

    def candidates(self) -> list[Candidate]:
        """Each count's score is its mean ratio to the counts that are about as good as the knee.

        A real corpus has a long, nearly flat knee, whose highest point moves with every sample. Its middle
        does not.
        """
        counts, worths, explained = self._assess()
        doubt = _DOUBT * max(1 - explained[worths.argmax()], 1e-3)
        chances = np.exp((worths - worths.max()) / doubt) * np.gradient(np.log(counts))
        ratios = np.minimum.outer(counts, counts) / np.maximum.outer(counts, counts)
        return list(map(Candidate, counts.tolist(), (ratios @ chances / chances.sum()).tolist(), strict=True))

    def _merge_down(self, counts: Iterable[int]) -> None:
        for count in sorted(set(counts) - set(self.partitions), reverse=True):
            finer = self.partitions[min(known for known in self.partitions if known > count)]
            self.partitions[count] = self.landscape.groups.settle(finer.merged(count))

    def _assess(self) -> tuple[Ints, Floats, Floats]:
        """The allowed counts, their worth, and the share that they explain beyond what the languages do."""
        counts = np.array(sorted(count for count in self.partitions if count in self.allowed))
        partitions = [self.partitions[count] for count in counts.tolist()]
        languages = self.landscape.groups.partition(self.languages, self.languages.max() + 1)
        points = np.array(
            [(p.tightness, p.entropy) for p in (languages, self.partitions[self.fine], *partitions)]
        )
        explained, bits = ((points[2:] - points[0]) / (points[1] - points[0]).clip(1e-9)).clip(0).T
        separation = np.array([self.landscape.separation(p.labels, self.languages) for p in partitions])
        size, spoken = len(self.landscape.owners), len(languages.masses)
        root = np.sqrt(size)
        blur = (_LEAST_SEPARATION + _CROWDING * counts / root - separation).clip(0)
        silhouette = np.array([self.landscape.silhouette(p, self.languages) for p in partitions])
        worths = explained + silhouette + _WORTH_OF_SEPARATION * separation
        worths -= _PRICE_OF_BITS * bits + _PRICE_OF_BLUR * blur
        worths += _HANDY_BONUS * (1 - np.abs(np.log2(counts / _HANDY_COUNT))).clip(0)
        handful = min(_HANDFUL * spoken, root / 5)
        is_useful = (counts >= handful) | (explained * separation >= _PLAIN)
        is_useful &= (counts > spoken) | (spoken == 1 or size < _FEW_DOCUMENTS * spoken)
        return counts, np.where(is_useful, worths, -np.inf) if is_useful.any() else worths, explained


def _main_languages(owners: Ints, languages: Ints) -> Ints:
    """The language of most of each group's documents, numbered from 0. Rare ones count as the commonest."""
    is_known = languages >= 0
    votes = np.zeros((owners.max() + 1, languages.max() + 1))
    np.add.at(votes, (owners[is_known], languages[is_known]), 1)
    totals = votes.sum(axis=0)
    # A group that has no sampled document goes by the totals.
    found = (votes + totals / totals.sum()).argmax(axis=1)
    is_rare = np.bincount(found[owners]) < _SMALLEST_LANGUAGE * len(owners)
    return np.unique(np.where(is_rare[found], totals.argmax(), found), return_inverse=True)[1]
