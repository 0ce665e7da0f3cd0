"""The best neighbours found so far."""

import os
from typing import NamedTuple

import numpy as np
from scipy import sparse

from textkin.arrays import Floats, Ints, offsets_of
from textkin.errors import InputError
from textkin.similarity import kernels
from textkin.similarity.measures import Measure, plain
from textkin.similarity.threads import in_threads

_PEAK_BYTES_PER_NEIGHBOR = 48


class Pairs(NamedTuple):
    rows: Ints
    others: Ints
    closeness: Floats


class Nearest:
    """Each row's k best (closeness, other). The lower number wins a tie, whichever came first."""

    def __init__(self, count: int, k: int) -> None:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if count * k > (most := min(memory // _PEAK_BYTES_PER_NEIGHBOR, np.iinfo(np.int32).max)):
            raise InputError(
                f"{k:,} neighbours for each of {count:,} documents do not fit in this machine's memory; "
                f"lower k to {most // count:,} or less."
            )
        self._closeness = np.full((count, k), -np.inf)
        self._others = np.full((count, k), -1, np.int32)

    def add(self, pairs: Pairs) -> None:
        """No pair may be added twice, and no row by two threads at once."""
        rows, others = plain(pairs.rows, np.int32), plain(pairs.others, np.int32)
        kernels.keep_best(self._closeness, self._others, rows, others, plain(pairs.closeness))

    @property
    def floors(self) -> Floats:
        """The closeness that a newcomer must reach in each row."""
        return self._closeness[:, 0]

    def pairs(self) -> Pairs:
        found = self._others >= 0
        return Pairs(np.nonzero(found)[0].astype(np.int32), self._others[found], self._closeness[found])

    def copy_rows(self, rows: Ints, sources: Ints) -> None:
        self._closeness[rows], self._others[rows] = self._closeness[sources], self._others[sources]

    def finish(
        self, measure: Measure, width: int, limit: float | None = None, threads: int = 1
    ) -> sparse.csr_array:
        """Each row's scores, best first and none worse than `limit`. A similarity of 0 is no neighbour."""
        shares = zip(
            np.array_split(self._closeness, threads), np.array_split(self._others, threads), strict=True
        )
        in_threads(lambda share: kernels.sort_heaps(*share), list(shares), threads)
        scores = measure.to_scores(self._closeness)
        kept = self._others >= 0
        if not measure.is_distance:
            kept &= scores != 0
        if limit is not None:
            kept &= scores <= limit if measure.is_distance else scores >= limit
        offsets = offsets_of(np.count_nonzero(kept, axis=1)).astype(np.int32)
        return sparse.csr_array((scores[kept], self._others[kept], offsets), shape=(len(kept), width))
