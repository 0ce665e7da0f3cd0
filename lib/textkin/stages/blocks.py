"""Exact neighbours among distributed rows, one shared block at a time.

The driver fetches a block, searches it against itself, and shares it with the floors found so far. Tasks
score the rows of later blocks against it, and return only the pairs that beat a floor, for both sides.
They also hand in their rows of the next block, so that the corpus is read once for each.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from textkin.arrays import Bools, Floats, Ints
from textkin.engine.protocol import Broadcast, Dataset, Engine
from textkin.similarity.block import Block
from textkin.similarity.copies import closeness_to_copies, find_copies, fingerprints
from textkin.similarity.index import score_matrix
from textkin.similarity.measures import FeatureRows, Features, Measure
from textkin.similarity.nearest import Nearest, Pairs
from textkin.similarity.search import search_across, search_within
from textkin.similarity.threads import Steps

# A block's size is its stored values plus its neighbour slots. Searching takes about this much for each.
_BYTES_PER_ENTRY = 64
_MOST_ENTRIES = 2**23


class FeatureBatch(NamedTuple):
    ordinals: Ints
    features: Features

    def where(self, wanted: Bools) -> FeatureBatch:
        """The rows whose ordinal is marked."""
        rows = np.flatnonzero(wanted[self.ordinals])
        return (
            self
            if len(rows) == len(self.ordinals)
            else FeatureBatch(self.ordinals[rows], self.features[rows])
        )


def stack(batches: list[FeatureBatch]) -> FeatureBatch:
    """One batch, in the order of the ordinals, since ties go to the earlier row."""
    ordinals, parts = (
        np.concatenate([batch.ordinals for batch in batches]),
        [batch.features for batch in batches],
    )
    features = np.concatenate(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, "csr")
    if np.all(ordinals[1:] > ordinals[:-1]):
        return FeatureBatch(ordinals, features)
    order = np.argsort(ordinals)
    return FeatureBatch(ordinals[order], features[order])


class _Round(NamedTuple):
    """What the tasks are told about a block."""

    block: Block
    members: Ints
    k: int
    askers: Bools
    floors: Floats
    member_floors: Floats | None  # None where the members want no neighbours
    upcoming: Bools | None  # the rows of the next block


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
        self._least = -np.inf if limit is None else measure.floor_for(limit)
        self._threads = driver_threads(engine)

        ordinals, lengths, hashes = map(np.concatenate, zip(*corpus.map(_describe).collect(), strict=True))
        self._k, self._copies = min(k, len(ordinals)), find_copies(ordinals, hashes, count)
        searched = self._copies.firsts
        if block_size:
            self._blocks = -(-len(searched) // block_size)
        else:
            entries = int(lengths[np.isin(ordinals, searched)].sum()) + len(searched) * self._k
            self._blocks = min(len(searched), -(-entries // _entries_per_block(engine)))
        # Dealt out in turn, each block is a fair sample of the corpus, and takes alike from every partition.
        self._block_of = np.full(count, -1, np.int32)
        self._block_of[searched] = np.arange(len(searched)) % self._blocks
        if self._blocks > 2:  # keeping the bare features then costs less than picking them out each time
            self._corpus = corpus.map(lambda batch: batch).persist()

    def within(self) -> sparse.csr_array:
        """Each row's k nearest other rows."""
        firsts, places, _ = self._copies
        nearest, own = Nearest(len(firsts), self._k, self._threads), np.empty(len(firsts))
        upcoming = self._fetch(0)
        for number in self._each_block():
            members, features = stack(upcoming)
            block = Block(features, self._measure, self._threads)
            own[places[members]] = closeness_to_copies(block, members, self._copies)
            floors = self._floors(nearest)[places[members]]
            found = search_within(block, self._k, floors, self._threads, self._steps).pairs()
            nearest.add(_renumber(found, places[members], places[members]))
            if (later := self._block_of > number).any():
                floors, following = self._floors(nearest)[places], self._block_of == number + 1
                news = _Round(block, members, self._k, later, floors, floors[members], following)
                answers, upcoming = self._ask(self._corpus, news)
                for pairs in answers:
                    nearest.add(_renumber(pairs, places, places))
        return nearest.finish(self._measure, self._copies, own, self._limit)

    def query(self, queries: Dataset[FeatureBatch], count: int) -> sparse.csr_array:
        """The k nearest rows of the corpus to each of these `count` persisted rows."""
        nearest, everyone = Nearest(count, self._k, self._threads), np.ones(count, bool)
        for number in self._each_block():
            members, features = stack(self._fetch(number))
            block = Block(features, self._measure, self._threads)
            news = _Round(block, members, self._k, everyone, self._floors(nearest), None, None)
            for pairs in self._ask(queries, news)[0]:
                nearest.add(pairs._replace(others=self._copies.sources[pairs.others]))
        return nearest.finish(self._measure, self._copies, limit=self._limit)

    def _each_block(self) -> Iterator[int]:
        # Every thread multiplies its own tiles of embeddings, so BLAS must not start more.
        with threadpool_limits(1, "blas"):
            yield from self._steps(range(self._blocks)) if self._blocks > 1 else [0]

    def _fetch(self, number: int) -> list[FeatureBatch]:
        with closing(self._engine.broadcast(self._block_of == number)) as wanted:
            return self._corpus.map(lambda batch: batch.where(wanted.value)).collect()

    def _floors(self, nearest: Nearest) -> Floats:
        return np.maximum(nearest.floors, self._least)

    def _ask(self, askers: Dataset[FeatureBatch], news: _Round) -> tuple[list[Pairs], list[FeatureBatch]]:
        with closing(self._engine.broadcast(news)) as shared:
            task = partial(_search_partition, shared, _entries_per_block(self._engine))
            answers, upcoming = zip(*askers.map_partitions(task).collect(), strict=True)
        return list(chain(*answers)), list(chain(*upcoming))


def gather(engine: Engine, batches: Dataset[FeatureBatch], wanted: Bools) -> FeatureBatch:
    """The marked rows, on the driver, even if they are more than Spark's heap holds."""
    with closing(engine.broadcast(wanted)) as shared:
        return stack(list(batches.map(lambda batch: batch.where(shared.value)).stream()))


def full_matrix(engine: Engine, batches: Dataset[FeatureBatch], measure: Measure) -> Floats:
    """The score of every pair of rows, in the order of their ordinals, with zeros on the diagonal."""
    return score_matrix(stack(batches.collect()).features, measure, driver_threads(engine))


def driver_threads(engine: Engine) -> int:
    return min(engine.workers, os.cpu_count() or 1)


def _entries_per_block(engine: Engine) -> int:
    return max(1, min(_MOST_ENTRIES, engine.task_memory // _BYTES_PER_ENTRY))


def _describe(batch: FeatureBatch) -> tuple[Ints, Ints, Ints]:
    rows = FeatureRows(batch.features)
    return batch.ordinals, rows.lengths, fingerprints(rows)


def _renumber(pairs: Pairs, rows: Ints, others: Ints) -> Pairs:
    return Pairs(rows[pairs.rows], others[pairs.others], pairs.closeness)


def _search_partition(
    shared: Broadcast[_Round], most: int, batches: Iterator[FeatureBatch]
) -> list[tuple[list[Pairs], list[FeatureBatch]]]:
    block, members, k, askers, floors, member_floors, upcoming = shared.value
    answers, handed_in = [], []
    for batch in _regroup((batch.where(askers) for batch in batches), k, most):
        rows = block.measure.prepare(batch.features)
        theirs, ours = search_across(block, rows, k, floors[batch.ordinals], member_floors)
        answers.append(_renumber(theirs.pairs(), batch.ordinals, members))
        if member_floors is not None:
            answers.append(_renumber(ours.pairs(), members, batch.ordinals))
            member_floors = np.maximum(member_floors, ours.floors)
        if upcoming is not None:
            handed_in.append(batch.where(upcoming))
    return [(answers, handed_in)]


def _regroup(batches: Iterable[FeatureBatch], k: int, most: int) -> Iterator[FeatureBatch]:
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
