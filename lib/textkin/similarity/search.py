"""Searching one block: select in float32, then score the candidates exactly."""

import threading

import numpy as np

from textkin.arrays import Floats, Ints
from textkin.errors import InputError
from textkin.similarity import kernels
from textkin.similarity.block import Block, aligned_zeros, whole_strips
from textkin.similarity.disjoint_pairs import near_strangers
from textkin.similarity.instructions import LANES
from textkin.similarity.kernels import GROUP, LOOK_AHEAD
from textkin.similarity.layout import Scratch, Side, Terms
from textkin.similarity.measures import FeatureRows
from textkin.similarity.nearest import Nearest, Pairs, empty_heaps
from textkin.similarity.threads import Steps, in_threads

_QUERIES_PER_STEP = 512
_ROWS_PER_RESCORING = 1024
_TIES_HELD = 2**16


class _Party:
    """The rows on one side of a search, and what has been found for them. With k = 0 they want nothing."""

    def __init__(
        self, rows: FeatureRows, order: Ints, block: Block, k: int, floors: Floats | float, threads: int
    ) -> None:
        self.rows, self.nearest, self._k, self._given_floors = (
            rows,
            Nearest(rows.count, k, threads),
            k,
            floors,
        )
        self.order = order.astype(np.int32)  # the kernels' row i is row order[i]
        error = block.measure.error(rows)[order]
        padded = [aligned_zeros(rows.count + LANES) for _ in range(2)]
        with np.errstate(over="ignore", invalid="ignore"):
            padded[0][: rows.count] = block.measure.bias(rows)[order] + error
            padded[1][: rows.count] = np.broadcast_to(floors, rows.count)[order] if k else np.inf
        heaps = empty_heaps(rows.count if k else 0, k, np.float32, threads)
        self.side = Side(
            bias=padded[0],
            error=error.astype(np.float32),
            floors=padded[1],
            lower_ends=heaps.closeness,
            candidates=heaps.others,
            locks=np.zeros(len(heaps.others), np.int32),
        )

    def add_strangers(self, others: FeatureRows) -> None:
        if self._k and self.rows.count and others.count:
            floors = np.maximum(self.nearest.floors, self._given_floors)
            self.nearest.add(near_strangers(self.rows, others, self._k, floors))


class _Search:
    """All pairs of queries and block rows, or each pair once if they are the same party."""

    def __init__(self, block: Block, queries: _Party, members: _Party) -> None:
        self._block, self._parties = block, (queries, members)
        self._triangle = queries is members
        if not block.rows.is_dense:
            self._weights = block.weights if self._triangle else block.weights_of(queries.rows)
        self._local = threading.local()
        self._scratches: list[Scratch] = []
        self._adding = threading.Lock()

    def run(self, threads: int, steps: Steps = iter) -> None:
        queries = self._parties[0]
        tasks = [
            (tile, start)
            for tile, (first, _) in enumerate(self._block.spans)
            for start in range(first if self._triangle else 0, queries.rows.count, _QUERIES_PER_STEP)
        ]
        in_threads(lambda task: self._select(*task), tasks, threads, steps)
        spans = [
            (flag, start)
            for flag in range(1 if self._triangle else 2)
            for start in range(0, len(self._parties[flag].side.candidates), _ROWS_PER_RESCORING)
        ]
        in_threads(lambda span: self._settle_heaps(*span), spans, threads)
        in_threads(self._settle_ties, self._scratches, threads)
        if self._block.skips_strangers:
            for party, facing in [self._parties, self._parties[::-1]][: 1 if self._triangle else 2]:
                party.add_strangers(facing.rows)

    def _select(self, tile: int, start: int) -> None:
        block, (queries, members), scratch = self._block, self._parties, self._scratch()
        stop = min(start + _QUERIES_PER_STEP, queries.rows.count)
        first, last = block.spans[tile]
        if self._triangle:
            last = min(last, stop)
        while True:
            sides = (queries.side, start, stop, members.side, first, last, self._triangle)
            if block.rows.is_dense:
                self._multiply(start, stop, first, last, scratch.sums)
                start = kernels.select_dense(*sides, scratch)
            else:
                start = kernels.select_sparse(
                    *sides, self._weights, block.tiles[tile], block.arithmetic, scratch
                )
            if start == stop:
                return
            self._settle_ties(scratch)

    def _multiply(self, start: int, stop: int, first: int, last: int, sums: Floats) -> None:
        left, right = (party.rows.weights.reshape(-1, party.rows.width) for party in self._parties)
        out = sums[: (stop - start) * whole_strips(last - first)].reshape(stop - start, -1)
        with np.errstate(over="ignore", invalid="ignore"):
            np.matmul(left[start:stop], right[first:last].T, out=out[:, : last - first])

    def _scratch(self) -> Scratch:
        if not hasattr(self._local, "scratch"):
            queries, stride = self._parties[0].rows, self._block.tile_rows + LANES
            entries = min(GROUP * int(queries.lengths.max()), len(queries.values)) + LOOK_AHEAD
            self._local.scratch = Scratch(
                sums=aligned_zeros((_QUERIES_PER_STEP if queries.is_dense else GROUP + 1) * stride),
                common=_terms(entries),
                rare=_terms(entries),
                hits=np.empty(stride, np.uint32),
                hit_sums=np.empty(stride, np.float32),
                ties=np.empty((_TIES_HELD + 2 * stride, 3), np.int32),
                tie_ends=np.empty(_TIES_HELD + 2 * stride, np.float32),
                tie_count=np.zeros(1, np.int64),
            )
            self._scratches.append(self._local.scratch)
        return self._local.scratch

    def _settle_heaps(self, flag: int, start: int) -> None:
        candidates = self._parties[flag].side.candidates[start : start + _ROWS_PER_RESCORING]
        found = candidates >= 0
        rows = (np.nonzero(found)[0] + start).astype(np.int32)
        self._parties[flag].nearest.add(self._score(flag, rows, candidates[found]))

    def _settle_ties(self, scratch: Scratch) -> None:
        count, scratch.tie_count[0] = scratch.tie_count[0], 0
        for flag, party in enumerate(self._parties):
            chosen = np.flatnonzero(scratch.ties[:count, 0] == flag)
            # Most were ties only with a floor that has risen since.
            chosen = chosen[~(scratch.tie_ends[chosen] < party.side.floors[scratch.ties[chosen, 1]])]
            chosen = chosen[np.argsort(scratch.ties[chosen, 1])]
            if len(chosen):
                pairs = self._score(flag, scratch.ties[chosen, 1], scratch.ties[chosen, 2])
                with self._adding:
                    party.nearest.add(pairs)

    def _score(self, flag: int, rows: Ints, others: Ints) -> Pairs:
        party, facing = self._parties[flag], self._parties[1 - flag]
        rows, others = party.order[rows], facing.order[others]
        return Pairs(rows, others, self._block.measure.closeness(party.rows, rows, facing.rows, others))


def _terms(count: int) -> Terms:
    offsets, starts, stops = (np.zeros(length, np.uint32) for length in (GROUP + 1, count, count))
    return Terms(offsets, starts, stops, np.zeros(count, np.float32))


def search_within(
    block: Block, k: int, floors: Floats | float = -np.inf, threads: int = 1, steps: Steps = iter
) -> Nearest:
    """Each row's k nearest other rows of the block. Pairs below a row's floor may be left out."""
    party = _Party(block.rows, block.order, block, k, floors, threads)
    _Search(block, party, party).run(threads, steps)
    return party.nearest


def search_across(
    block: Block,
    queries: FeatureRows,
    k: int,
    floors: Floats | float = -np.inf,
    block_floors: Floats | None = None,
    threads: int = 1,
) -> tuple[Nearest, Nearest]:
    """Each query's k nearest rows of the block and, given `block_floors`, the other way round as well."""
    if queries.width != block.rows.width:
        raise InputError(
            f"The new vectors have {queries.width} numbers and the searched ones {block.rows.width}; "
            "make both with the same model."
        )
    asking = _Party(queries, np.arange(queries.count), block, k, floors, threads)
    their_k, their_floors = (0, np.inf) if block_floors is None else (k, block_floors)
    members = _Party(block.rows, block.order, block, their_k, their_floors, threads)
    _Search(block, asking, members).run(threads)
    return asking.nearest, members.nearest
