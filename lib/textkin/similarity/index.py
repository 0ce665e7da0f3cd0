"""Exact neighbours among rows that are all in this process."""

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.similarity.block import Block
from textkin.similarity.copies import fingerprints, surplus_copies
from textkin.similarity.measures import Features, Measure, Rows
from textkin.similarity.nearest import Nearest
from textkin.similarity.search import search_across, search_within
from textkin.similarity.threads import in_threads

_ROWS_PER_STEP = 32


class Index:
    """Rows to be searched many times. Results are CSR arrays of scores, each row best first.

    A distance of 0 is a stored entry; a similarity of 0 is no neighbour. Ties go to the lower row number.
    """

    def __init__(self, features: Features, measure: Measure, k: int, threads: int = 1) -> None:
        self._count = features.shape[0]
        self._k = max(1, min(k, self._count))
        self._surplus, self._originals = surplus_copies(fingerprints(Rows(features)), self._k)
        self._kept = np.delete(np.arange(self._count, dtype=np.int32), self._surplus)
        self._block = Block(features[self._kept] if len(self._surplus) else features, measure, threads)

    def neighbors(self, threads: int = 1) -> sparse.csr_array:
        """Each row's k nearest other rows."""
        graph = self._finish(search_within(self._block, self._k, threads=threads), threads)
        if not len(self._surplus):
            return graph
        stand_ins = np.arange(self._count)
        stand_ins[self._surplus] = self._originals
        return graph[np.searchsorted(self._kept, stand_ins)]

    def query(self, features: Features, threads: int = 1) -> sparse.csr_array:
        """The k nearest rows to each of these."""
        queries = self._block.measure.prepare(features)
        return self._finish(search_across(self._block, queries, self._k, threads=threads)[0], threads)

    def _finish(self, nearest: Nearest, threads: int) -> sparse.csr_array:
        graph = nearest.finish(self._block.measure, self._count, threads=threads)
        if len(self._surplus):
            graph.indices[:] = self._kept[graph.indices]
        return graph


def score_matrix(features: Features, measure: Measure, threads: int = 1) -> Floats:
    """The score of every pair of rows, with zeros on the diagonal."""
    prepared, count = measure.prepare(features), features.shape[0]
    scores = np.zeros((count, count))

    def fill(start: int) -> None:
        earlier = np.arange(count) < np.arange(start, min(start + _ROWS_PER_STEP, count))[:, None]
        rows, others = (numbers.astype(np.int32) for numbers in np.nonzero(earlier))
        rows += start
        closeness = measure.closeness(prepared, rows, prepared, others)
        scores[rows, others] = scores[others, rows] = measure.to_scores(closeness)

    in_threads(fill, range(0, count, _ROWS_PER_STEP), threads)
    return scores
