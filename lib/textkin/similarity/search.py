"""Searching one block: select in float32, then score the candidates exactly."""

import threading

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.errors import InputError
from textkin.similarity import kernels
from textkin.similarity.block import Block, aligned_zeros, whole_strips
from textkin.similarity.disjoint_pairs import nearest_disjoint_pairs
from textkin.similarity.instructions import LANES
from textkin.similarity.kernels import GROUP, LOOK_AHEAD
from textkin.similarity.layout import QueryTerms, Scratch, Side
from textkin.similarity.measures import FeatureRows
from textkin.similarity.nearest import Nearest, Pairs, empty_heaps
from textkin.similarity.threads import Steps, in_threads

_QUERIES_PER_STEP = 512
_ROWS_PER_RESCORING = 1024
_TIES_HELD = 2**16


class _RowSet:
    """The rows on one side of a search, and their neighbours so far. With k = 0 they collect none."""

    def __init__(
        self, rows: FeatureRows, order: Ints, block: Block, k: int, thresholds: Floats | float, threads: int
    ) -> None:
        self.rows, self._k, self._given_thresholds = rows, k, thresholds
        self.nearest = Nearest(rows.count, k, threads)
        self.order = order.astype(np.int32)  # the kernels' row i is row order[i]
        error = block.measure.error(rows)[order]
        bias, padded_thresholds = aligned_zeros(rows.count + LANES), aligned_zeros(rows.count + LANES)
        with np.errstate(over="ignore", invalid="ignore"):
            bias[: rows.count] = block.measure.bias(rows)[order] + error
            padded_thresholds[: rows.count] = np.broadcast_to(thresholds, rows.count)[order] if k else np.inf
        heaps = empty_heaps(rows.count if k else 0, k, np.float32, threads)
        self.arrays = Side(
            bias=bias,
            error=error.astype(np.float32),
            thresholds=padded_thresholds,
            lower_bounds=heaps.scores,
            candidates=heaps.others,
            locks=np.zeros(len(heaps.others), np.int32),
        )

    def add_disjoint_pairs(self, others: FeatureRows) -> None:
        if self._k and self.rows.count and others.count:
            thresholds = np.maximum(self.nearest.thresholds, self._given_thresholds)
            self.nearest.add(nearest_disjoint_pairs(self.rows, others, self._k, thresholds))


class _Search:
    """All pairs of queries and block rows, or each pair once if they are the same rows."""

    def __init__(self, block: Block, queries: _RowSet, members: _RowSet) -> None:
        self._block, self._row_sets = block, (queries, members)
        self._symmetric = queries is members
        if not block.rows.is_dense:
            self._weights = block.weights if self._symmetric else block.weights_of(queries.rows)
        self._local = threading.local()
        self._scratches: list[Scratch] = []
        self._ties_lock = threading.Lock()

    def run(self, threads: int, steps: Steps = iter) -> None:
        queries, members = self._row_sets
        tasks = [
            (tile, start)
            for tile, (first, _) in enumerate(self._block.spans)
            for start in range(first if self._symmetric else 0, queries.rows.count, _QUERIES_PER_STEP)
        ]
        in_threads(lambda task: self._select(*task), tasks, threads, steps)
        spans = [
            (side, start)
            for side in range(1 if self._symmetric else 2)
            for start in range(0, len(self._row_sets[side].arrays.candidates), _ROWS_PER_RESCORING)
        ]
        in_threads(lambda span: self._rescore_heaps(*span), spans, threads)
        in_threads(self._rescore_ties, self._scratches, threads)
        if self._block.skips_disjoint_pairs:
            queries.add_disjoint_pairs(members.rows)
            if not self._symmetric:
                members.add_disjoint_pairs(queries.rows)

    def _select(self, tile: int, start: int) -> None:
        block, (queries, members), scratch = self._block, self._row_sets, self._scratch()
        stop = min(start + _QUERIES_PER_STEP, queries.rows.count)
        first, last = block.spans[tile]
        if self._symmetric:
            last = min(last, stop)
        while True:
            sides = (queries.arrays, start, stop, members.arrays, first, last, self._symmetric)
            if block.rows.is_dense:
                self._multiply(start, stop, first, last, scratch.sums)
                start = kernels.select_dense(*sides, scratch)
            else:
                indexed = block.tiles[tile]
                start = kernels.select_sparse(*sides, self._weights, indexed, block.arithmetic, scratch)
            if start == stop:
                return
            self._rescore_ties(scratch)

    def _multiply(self, start: int, stop: int, first: int, last: int, sums: Floats) -> None:
        left, right = (row_set.rows.weights.reshape(-1, row_set.rows.width) for row_set in self._row_sets)
        out = sums[: (stop - start) * whole_strips(last - first)].reshape(stop - start, -1)
        with np.errstate(over="ignore", invalid="ignore"):
            np.matmul(left[start:stop], right[first:last].T, out=out[:, : last - first])

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "scratch"):
            queries, stride = self._row_sets[0].rows, self._block.tile_rows + LANES
            entries = min(GROUP * int(queries.lengths.max()), len(queries.values)) + LOOK_AHEAD
            self._local.scratch = Scratch(
                sums=aligned_zeros((_QUERIES_PER_STEP if queries.is_dense else GROUP + 1) * stride),
                common=_empty_terms(entries),
                rare=_empty_terms(entries),
                hits=np.empty(stride, np.uint32),
                hit_sums=np.empty(stride, np.float32),
                ties=np.empty((_TIES_HELD + 2 * stride, 3), np.int32),
                tie_upper_bounds=np.empty(_TIES_HELD + 2 * stride, np.float32),
                tie_count=np.zeros(1, np.int64),
            )
            self._scratches.append(self._local.scratch)
        return self._local.scratch

    def _rescore_heaps(self, side: int, start: int) -> None:
        candidates = self._row_sets[side].arrays.candidates[start : start + _ROWS_PER_RESCORING]
        found = candidates >= 0
        rows = (np.nonzero(found)[0] + start).astype(np.int32)
        self._row_sets[side].nearest.add(self._score(side, rows, candidates[found]))

    def _rescore_ties(self, scratch: Scratch) -> None:
        count, scratch.tie_count[0] = scratch.tie_count[0], 0
        for side, row_set in enumerate(self._row_sets):
            chosen = np.flatnonzero(scratch.ties[:count, 0] == side)
            # Most were ties only with a threshold that has risen since.
            thresholds = row_set.arrays.thresholds[scratch.ties[chosen, 1]]
            chosen = chosen[~(scratch.tie_upper_bounds[chosen] < thresholds)]
            chosen = chosen[np.argsort(scratch.ties[chosen, 1])]
            if len(chosen):
                pairs = self._score(side, scratch.ties[chosen, 1], scratch.ties[chosen, 2])
                with self._ties_lock:
                    row_set.nearest.add(pairs)

    def _score(self, side: int, rows: Ints, others: Ints) -> Pairs:
        row_set, opposite = self._row_sets[side], self._row_sets[1 - side]
        rows, others = row_set.order[rows], opposite.order[others]
        return Pairs(rows, others, self._block.measure.score_pairs(row_set.rows, rows, opposite.rows, others))


def _empty_terms(count: int) -> QueryTerms:
    offsets, starts, stops = (np.zeros(length, np.uint32) for length in (GROUP + 1, count, count))
    return QueryTerms(offsets, starts, stops, np.zeros(count, np.float32))


def search_within(
    block: Block, k: int, thresholds: Floats | float = -np.inf, threads: int = 1, steps: Steps = iter
) -> Nearest:
    """Each row's k nearest other rows of the block. Pairs below a row's threshold may be left out."""
    row_set = _RowSet(block.rows, block.order, block, k, thresholds, threads)
    _Search(block, row_set, row_set).run(threads, steps)
    return row_set.nearest


def search_across(
    block: Block,
    queries: FeatureRows,
    k: int,
    thresholds: Floats | float = -np.inf,
    block_thresholds: Floats | None = None,
    threads: int = 1,
) -> tuple[Nearest, Nearest]:
    """Each query's k nearest rows of the block and, given `block_thresholds`, the other way round as well."""
    if queries.width != block.rows.width:
        raise InputError(
            f"The new vectors have {queries.width} numbers and the searched ones {block.rows.width}; "
            "make both with the same model."
        )
    query_set = _RowSet(queries, np.arange(queries.count), block, k, thresholds, threads)
    member_k, member_thresholds = (0, np.inf) if block_thresholds is None else (k, block_thresholds)
    members = _RowSet(block.rows, block.order, block, member_k, member_thresholds, threads)
    _Search(block, query_set, members).run(threads)
    return query_set.nearest, members.nearest
