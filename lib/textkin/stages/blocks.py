"""Exact neighbours among distributed rows, one broadcast block at a time.

Tasks first search each block against itself. The driver then broadcasts one block after another, with each
row's threshold: the score of its k-th neighbour so far. Tasks score the rows of later blocks against it, and
return only the pairs that reach the threshold of either row, which the driver merges.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from textkin.arrays import Bools, Floats, Ints, group_rows
from textkin.engine.protocol import Broadcast, Dataset, Engine
from textkin.similarity.block import Block
from textkin.similarity.copies import find_copies, fingerprints, scores_against_copies
from textkin.similarity.layout import Copies
from textkin.similarity.measures import FeatureMatrix, FeatureRows, Measure
from textkin.similarity.nearest import Nearest, Pairs
from textkin.similarity.search import search_across, search_within
from textkin.similarity.threads import Steps

# A block's size is its stored values plus its neighbour slots. Searching takes about this much for each.
_BYTES_PER_ENTRY = 64
_MOST_ENTRIES = 2**23


class FeatureBatch(NamedTuple):
    ordinals: Ints
    features: FeatureMatrix

    def where(self, wanted: Bools) -> FeatureBatch:
        """The rows whose ordinal is marked."""
        rows = np.flatnonzero(wanted[self.ordinals])
        if len(rows) == len(self.ordinals):
            return self
        return FeatureBatch(self.ordinals[rows], self.features[rows])


def stack(batches: list[FeatureBatch]) -> FeatureBatch:
    """One batch, in the order of the ordinals, since ties go to the earlier row."""
    ordinals = np.concatenate([batch.ordinals for batch in batches])
    parts = [batch.features for batch in batches]
    features = np.concatenate(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, "csr")
    if np.all(ordinals[1:] > ordinals[:-1]):
        return FeatureBatch(ordinals, features)
    order = np.argsort(ordinals)
    return FeatureBatch(ordinals[order], features[order])


class _BlockTask(NamedTuple):
    """What a task needs to search a block."""

    block: Block
    members: Ints  # the ordinals of the block's rows
    k: int
    is_query: Bools  # by ordinal, as are `thresholds`
    thresholds: Floats
    member_thresholds: Floats | None  # None where the block's rows collect no neighbours


class BlockSearch:
    """Searches a persisted corpus whose ordinals are below `count`. Not every ordinal needs a row.

    Results are CSR arrays of scores by ordinal, each row best first and no score worse than `limit`.
    """

    def __init__(
        self,
        engine: Engine,
        corpus: Dataset[FeatureBatch],
        count: int,
        measure: Measure,
        k: int,
        limit: float | None = None,
        block_size: int | None = None,
        steps: Steps = iter,
    ) -> None:
        self._engine, self._corpus, self._measure = engine, corpus, measure
        self._limit, self._steps = limit, steps
        self._min_score = -np.inf if limit is None else measure.threshold_for(limit)
        self._threads = driver_threads(engine)

        ordinals, lengths, hashes = map(np.concatenate, zip(*corpus.map(_describe).collect(), strict=True))
        self._k, self._copies = min(k, len(ordinals)), find_copies(ordinals, hashes, count)
        searched = self._copies.firsts
        if block_size:
            self._blocks = -(-len(searched) // block_size)
        else:
            entries = int(lengths[np.isin(ordinals, searched)].sum()) + len(searched) * self._k
            blocks, workers = -(-entries // entries_per_block(engine)), engine.workers
            self._blocks = min(len(searched), blocks + -blocks % workers if blocks > workers else blocks)
        # Round robin makes each block a fair sample of the corpus, drawn evenly from the partitions.
        self._block_of = np.full(count, -1, np.int32)
        self._block_of[searched] = np.arange(len(searched)) % self._blocks
        if self._blocks > 2:  # keeping the bare features then costs less than picking them out each time
            self._corpus = corpus.map(lambda batch: batch).persist()

    def within(self) -> sparse.csr_array:
        """Each row's k nearest other rows."""
        firsts, places, _ = self._copies
        nearest, self_scores = Nearest(len(firsts), self._k, self._threads), np.empty(len(firsts))
        with threadpool_limits(1, "blas"):
            for members, scores, pairs in self._search_within_blocks():
                rows = places[members]
                self_scores[rows] = scores
                nearest.add(_renumber(pairs, rows, rows))
        for number, members, block in self._each_block(self._blocks - 1):
            thresholds = self._thresholds(nearest)[places]
            task = _BlockTask(
                block, members, self._k, self._block_of > number, thresholds, thresholds[members]
            )
            for pairs in self._search(self._corpus, task):
                nearest.add(_renumber(pairs, places, places))
        return nearest.finish(self._measure, self._copies, self_scores, self._limit)

    def _search_within_blocks(self) -> Iterator[tuple[Ints, Floats, Pairs]]:
        """A task for each block; or for a single one, all of the driver's threads."""
        search = partial(_search_within, self._measure, self._k, self._min_score)
        if self._blocks == 1:
            rows = gather(self._engine, self._corpus, self._block_of == 0)
            yield search(self._copies, rows, self._threads, self._steps)
            return
        shared = self._engine.broadcast((self._block_of, self._copies))

        def by_block(batch: FeatureBatch) -> Iterator[tuple[int, FeatureBatch]]:
            for number, rows in group_rows(shared.value[0][batch.ordinals] + 1):
                if number:  # and not a copy
                    yield number - 1, FeatureBatch(batch.ordinals[rows], batch.features[rows])

        blocks = self._corpus.flat_map(by_block).shuffle(self._blocks)
        with closing(shared):
            yield from blocks.map(lambda parts: search(shared.value[1], stack(parts))).stream()

    def query(self, queries: Dataset[FeatureBatch], count: int) -> sparse.csr_array:
        """The k nearest rows of the corpus to each of these `count` persisted rows."""
        nearest, every_row = Nearest(count, self._k, self._threads), np.ones(count, bool)
        for _, members, block in self._each_block(self._blocks):
            task = _BlockTask(block, members, self._k, every_row, self._thresholds(nearest), None)
            for pairs in self._search(queries, task):
                nearest.add(pairs._replace(others=self._copies.sources[pairs.others]))
        return nearest.finish(self._measure, self._copies, limit=self._limit)

    def _each_block(self, count: int) -> Iterator[tuple[int, Ints, Block]]:
        """For the first `count` blocks: its number, its rows' ordinals, and the block."""
        # Every thread multiplies its own tiles of embeddings, so BLAS must not start more.
        with threadpool_limits(1, "blas"):
            for number in self._steps(range(count)) if self._blocks > 1 else range(count):
                with _marked_rows(self._engine, self._corpus, self._block_of == number) as rows:
                    members, features = stack(rows.collect())
                yield number, members, Block(features, self._measure, self._threads)

    def _thresholds(self, nearest: Nearest) -> Floats:
        return np.maximum(nearest.thresholds, self._min_score)

    def _search(self, queries: Dataset[FeatureBatch], task: _BlockTask) -> list[Pairs]:
        with closing(self._engine.broadcast(task)) as broadcast:
            search = partial(_search_partition, broadcast, entries_per_block(self._engine))
            return queries.map_partitions(search).collect()


def gather(engine: Engine, batches: Dataset[FeatureBatch], wanted: Bools) -> FeatureBatch:
    """The marked rows, on the driver, even if they are more than Spark's heap holds."""
    with _marked_rows(engine, batches, wanted) as rows:
        return stack(list(rows.stream()))


@contextmanager
def _marked_rows(
    engine: Engine, batches: Dataset[FeatureBatch], wanted: Bools
) -> Iterator[Dataset[FeatureBatch]]:
    with closing(engine.broadcast(wanted)) as broadcast:
        yield batches.map(lambda batch: batch.where(broadcast.value))


def driver_threads(engine: Engine) -> int:
    return min(engine.workers, os.cpu_count() or 1)


def entries_per_block(engine: Engine) -> int:
    return max(1, min(_MOST_ENTRIES, engine.task_memory // _BYTES_PER_ENTRY))


def _describe(batch: FeatureBatch) -> tuple[Ints, Ints, Ints]:
    rows = FeatureRows(batch.features)
    return batch.ordinals, rows.lengths, fingerprints(rows)


def _renumber(pairs: Pairs, rows: Ints, others: Ints) -> Pairs:
    return Pairs(rows[pairs.rows], others[pairs.others], pairs.scores)


def _search_within(
    measure: Measure,
    k: int,
    min_score: float,
    copies: Copies,
    rows: FeatureBatch,
    threads: int = 1,
    steps: Steps = iter,
) -> tuple[Ints, Floats, Pairs]:
    """A block's ordinals, their scores against their own copies, and their neighbours in the block."""
    block, thresholds = Block(rows.features, measure, threads), np.full(len(rows.ordinals), min_score)
    pairs = search_within(block, k, thresholds, threads, steps).pairs()
    return rows.ordinals, scores_against_copies(block, rows.ordinals, copies), pairs


def _search_partition(
    task: Broadcast[_BlockTask], most: int, batches: Iterator[FeatureBatch]
) -> Iterator[Pairs]:
    block, members, k, is_query, thresholds, member_thresholds = task.value
    for ordinals, features in regroup((batch.where(is_query) for batch in batches), k, most):
        rows = block.measure.prepare(features)
        of_queries, of_members = search_across(block, rows, k, thresholds[ordinals], member_thresholds)
        yield _renumber(of_queries.pairs(), ordinals, members)
        if member_thresholds is not None:
            yield _renumber(of_members.pairs(), members, ordinals)
            member_thresholds = np.maximum(member_thresholds, of_members.thresholds)


def regroup(batches: Iterable[FeatureBatch], k: int, most: int) -> Iterator[FeatureBatch]:
    """Joins batches up to a block's size, since each search starts by setting up the block's heaps."""
    held, entries = [], 0
    for batch in batches:
        held.append(batch)
        entries += batch.features.size + k * len(batch.ordinals)
        if entries >= most:
            yield stack(held)
            held, entries = [], 0
    if entries:
        yield stack(held)
