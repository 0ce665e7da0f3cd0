"""Labelled documents in one process, from which vectors can be made afresh for each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints
from textkin.classifiers.examples import Examples
from textkin.classifiers.familiarity import find_phrase_keys, known_shares
from textkin.similarity.threads import in_threads
from textkin.vectors.features import FeatureConfig, FeatureSpace
from textkin.vectors.grams import GramCounts


@dataclass(frozen=True)
class Sample:
    keys: Ints  # in order; no batch has any other
    batches: Sequence[GramCounts]
    places: Ints  # each document's row among the batches, end to end
    fingerprints: Ints  # equal for documents that must stay on one side of a split
    labels: Ints
    classes: int
    threads: int = 1

    def __len__(self) -> int:
        return len(self.labels)

    def frequencies(self, rows: Ints) -> Ints:
        """How many of these documents have each key."""
        df = np.zeros(len(self.keys), np.int64)
        for (batch, chosen), columns in zip(self._marked(rows), self._columns, strict=True):
            matrix = batch.matrix
            counted = np.repeat(chosen, np.diff(matrix.indptr))
            df[columns] += np.bincount(matrix.indices[counted], minlength=len(columns))
        return df

    def space(self, rows: Ints, config: FeatureConfig) -> FeatureSpace:
        """The vocabulary and IDF of these documents alone."""
        return FeatureSpace.fit(self.keys, self.frequencies(rows), len(rows), config)

    def examples(self, space: FeatureSpace, *row_sets: Ints) -> list[Examples]:
        parts = in_threads(space.vectors, self.batches, self.threads)
        vectors = sparse.vstack(parts, format="csr")
        del parts
        weight = space.config.embedding_weight
        joined = (vectors.shape[1] - len(space), weight) if weight else (0, 0)
        return [
            Examples(vectors[self.places[rows]], self.labels[rows], self.classes, *joined)
            for rows in row_sets
        ]

    def phrase_keys(self, rows: Ints) -> list[int]:
        found = [find_phrase_keys(batch, chosen) for batch, chosen in self._marked(rows)]
        return np.unique(np.concatenate(found)).tolist()

    def known_shares(self, space: FeatureSpace, training: Ints, rows: Ints) -> Floats:
        """How much of each of `rows` a model of the `training` ones knows."""
        phrase_keys = self.phrase_keys(training)
        parts = [known_shares(batch, space, phrase_keys) for batch in self.batches]
        return np.concatenate(parts)[self.places[rows]]

    def _marked(self, rows: Ints) -> Iterator[tuple[GramCounts, Bools]]:
        """Each batch, and which of its documents are among these."""
        chosen = np.zeros(len(self), bool)
        chosen[self.places[rows]] = True
        ends = np.cumsum([batch.matrix.shape[0] for batch in self.batches])
        return zip(self.batches, np.split(chosen, ends[:-1]), strict=True)

    @cached_property
    def _columns(self) -> list[Ints]:
        return [np.searchsorted(self.keys, batch.keys) for batch in self.batches]
