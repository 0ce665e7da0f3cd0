"""The best neighbours found so far."""

import os
from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, offsets_of
from textkin.errors import InputError
from textkin.similarity import kernels
from textkin.similarity.layout import Copies, Heaps
from textkin.similarity.measures import Measure, kernel_array
from textkin.similarity.threads import in_spans, in_threads

_PEAK_BYTES_PER_NEIGHBOR = 64
_ROWS_PER_STEP = 2048


class Pairs(NamedTuple):
    rows: Ints
    others: Ints
    scores: Floats


def _unfilled(count: int, k: int, dtype: type) -> Heaps:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if count * k > (most := min(memory // _PEAK_BYTES_PER_NEIGHBOR, np.iinfo(np.int32).max)):
        raise InputError(
            f"{k:,} neighbours for each of {count:,} documents do not fit in this machine's memory; "
            f"lower k to {most // count:,} or less."
        )
    return Heaps(np.empty((count, k), dtype), np.empty((count, k), np.int32))


def empty_heaps(count: int, k: int, dtype: type, threads: int) -> Heaps:
    heaps = _unfilled(count, k, dtype)

    def clear(start: int, stop: int) -> None:
        heaps.scores[start:stop], heaps.others[start:stop] = -np.inf, -1

    in_spans(clear, count, _ROWS_PER_STEP * 16, threads)
    return heaps


class Nearest:
    """Each row's k best (score, other). The lower number wins a tie, whichever came first."""

    def __init__(self, count: int, k: int, threads: int = 1) -> None:
        self._heaps, self._threads = empty_heaps(count, k, np.float64, threads), threads

    def add(self, pairs: Pairs) -> None:
        """No pair may be added twice, and no row by two threads at once."""
        rows, others = kernel_array(pairs.rows, np.int32), kernel_array(pairs.others, np.int32)
        kernels.keep_best(*self._heaps, rows, others, kernel_array(pairs.scores))

    @property
    def thresholds(self) -> Floats:
        """The score that a new neighbour must reach in each row."""
        return self._heaps.scores[:, 0]

    def pairs(self) -> Pairs:
        scores, others = self._heaps
        found = others >= 0
        return Pairs(np.nonzero(found)[0].astype(np.int32), others[found], scores[found])

    def finish(
        self, measure: Measure, copies: Copies, self_scores: Floats | None = None, limit: float | None = None
    ) -> sparse.csr_array:
        """The neighbour graph, copies included, with each row best first and no score worse than `limit`.

        Rows that were searched among themselves need `self_scores`, for their own copies; queries do not.
        A similarity of 0 is no neighbour.
        """
        count, k = self._heaps.others.shape
        sources = copies.sources
        if self_scores is None:
            sources, self_scores = np.arange(count, dtype=np.int32), np.empty(0)
        scores, others = ranked = _unfilled(len(sources), k, np.float64)
        wanted, lengths = np.empty(others.shape, bool), np.empty(len(sources), np.int32)

        def rank(start: int, stop: int) -> None:
            kernels.rank(self._heaps, copies, self_scores, sources, start, stop, ranked)
            scores[start:stop] = part = measure.to_reported(scores[start:stop])
            kept = (others[start:stop] >= 0) & (measure.is_distance | (part != 0))
            if limit is not None:
                kept &= part <= limit if measure.is_distance else part >= limit
            wanted[start:stop], lengths[start:stop] = kept, np.count_nonzero(kept, axis=1)

        in_spans(rank, len(sources), _ROWS_PER_STEP, self._threads)
        cells = in_threads(lambda array: array[wanted], ranked, self._threads)
        offsets = offsets_of(lengths).astype(np.int32)
        return sparse.csr_array((*cells, offsets), shape=(len(sources), len(copies.sources)))
