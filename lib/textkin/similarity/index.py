"""Exact neighbours among rows that are all in this process."""

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.similarity.block import Block
from textkin.similarity.copies import find_copies, fingerprints, scores_against_copies
from textkin.similarity.measures import FeatureMatrix, FeatureRows, Measure
from textkin.similarity.search import search_across, search_within
from textkin.similarity.threads import in_spans

_ROWS_PER_STEP = 32


class Index:
    """Rows to be searched many times. Results are CSR arrays of scores, each row best first.

    A distance of 0 is a stored entry; a similarity of 0 is no neighbour. Ties go to the lower row number.
    """

    def __init__(self, features: FeatureMatrix, measure: Measure, k: int, threads: int = 1) -> None:
        count = features.shape[0]
        self._k = max(1, min(k, count))
        self._copies = find_copies(np.arange(count), fingerprints(FeatureRows(features)), count)
        firsts = self._copies.firsts
        self._block = Block(features[firsts] if len(firsts) < count else features, measure, threads)

    def neighbors(self, threads: int = 1) -> sparse.csr_array:
        """Each row's k nearest other rows."""
        self_scores = scores_against_copies(self._block, self._copies.firsts, self._copies)
        nearest = search_within(self._block, self._k, threads=threads)
        return nearest.finish(self._block.measure, self._copies, self_scores)

    def query(self, features: FeatureMatrix, threads: int = 1) -> sparse.csr_array:
        """The k nearest rows to each of these."""
        measure = self._block.measure
        nearest, _ = search_across(self._block, measure.prepare(features), self._k, threads=threads)
        return nearest.finish(measure, self._copies)


def score_matrix(features: FeatureMatrix, measure: Measure, threads: int = 1) -> Floats:
    """The score of every pair of rows, with zeros on the diagonal."""
    prepared, count = measure.prepare(features), features.shape[0]
    scores = np.zeros((count, count))

    def fill(start: int, stop: int) -> None:
        earlier = np.arange(count) < np.arange(start, stop)[:, None]
        rows, others = (numbers.astype(np.int32) for numbers in np.nonzero(earlier))
        rows += start
        found = measure.score_pairs(prepared, rows, prepared, others)
        scores[rows, others] = scores[others, rows] = measure.to_reported(found)

    in_spans(fill, count, _ROWS_PER_STEP, threads)
    return scores
