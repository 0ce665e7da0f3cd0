"""The counted features of the labelled documents, on the engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_64_intdigest

from textkin.arrays import Floats, Ints, find_in
from textkin.classifiers.examples import ClassSums, Examples, most_features
from textkin.classifiers.sample import Sample
from textkin.commands.train.descriptions import Guessed
from textkin.engine.protocol import Dataset, Engine
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.stages.blocks import FeatureBatch
from textkin.stages.column_embeddings import given_embeddings
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.read.labels import UNLABELLED, Labels
from textkin.stages.tokenize import TokenBatch
from textkin.text.analyzer import Analyzer
from textkin.text.tokens import Tokens
from textkin.vectors.features import FeatureConfig, FeatureSpace, frequent_keys, only_keys
from textkin.vectors.grams import GramCounts, embeddings_as_counts, fingerprints, spell_terms
from textkin.vectors.key_index import KeyIndex


@dataclass(frozen=True)
class CountedBatch:
    ordinals: Ints
    codes: Ints  # of the labels
    counts: GramCounts
    fingerprints: Ints
    spellings: pa.Table | None = None


@dataclass(frozen=True)
class Selection:
    """The labelled documents, or only those of them with these ordinals; and any with a guessed label."""

    labels: Labels
    ordinals: Ints | None
    guessed: Guessed | None = None

    def __len__(self) -> int:
        given = self.labels.labelled if self.ordinals is None else len(self.ordinals)
        return given + (len(self.guessed.codes) + len(self.labels.names) if self.guessed else 0)

    def of(self, batch: TextBatch | TokenBatch) -> tuple[Ints, Ints]:
        """Its rows, and their labels' codes."""
        codes = self.labels.codes(batch.metadata)
        rows = (
            np.flatnonzero(codes != UNLABELLED)
            if self.ordinals is None
            else find_in(self.ordinals, batch.ordinals)[0]
        )
        if self.guessed:
            found, places = find_in(self.guessed.ordinals, batch.ordinals)
            codes[found], rows = self.guessed.codes[places], np.union1d(rows, found)
        return rows, codes[rows]


def count_texts(
    engine: Engine,
    batches: Dataset[tuple[TokenBatch, Any]],
    analyzer: Analyzer,
    config: FeatureConfig,
    selection: Selection,
) -> Dataset[CountedBatch]:
    """Each batch comes with its embeddings, or None."""
    wanted = engine.broadcast(selection)

    def count(pair: tuple[TokenBatch, Any]) -> Iterator[CountedBatch]:
        batch, embeddings = pair
        rows, codes = wanted.value.of(batch)
        if len(rows):
            tokens = batch.tokens if len(rows) == len(batch.ordinals) else batch.tokens.take(rows)
            chosen = None if embeddings is None else embeddings[rows]
            yield count_batch(batch.ordinals[rows], codes, tokens, chosen, analyzer, config)

    return batches.flat_map(count)


def count_batch(
    ordinals: Ints,
    codes: Ints,
    tokens: Tokens,
    embeddings: Floats | None,
    analyzer: Analyzer,
    config: FeatureConfig,
) -> CountedBatch:
    terms = analyzer(tokens)
    counts = config.count(tokens, terms, embeddings)
    return CountedBatch(ordinals, codes, counts, fingerprints(tokens), spell_terms(terms))


def take_embeddings(engine: Engine, corpus: Corpus, selection: Selection) -> Dataset[CountedBatch]:
    wanted = engine.broadcast(selection)

    def take(batch: TextBatch) -> Iterator[CountedBatch]:
        rows, codes = wanted.value.of(batch)
        if len(rows):
            embeddings = given_embeddings(batch)[rows]
            hashes = np.array([xxh3_64_intdigest(row.tobytes()) for row in embeddings], np.uint64)
            yield CountedBatch(batch.ordinals[rows], codes, embeddings_as_counts(embeddings), hashes)

    return corpus.batches.flat_map(take)


class TrainingSet:
    """The selected documents, and the features that at least `min_df` of them have."""

    def __init__(
        self, engine: Engine, batches: Dataset[CountedBatch], selection: Selection, min_df: int
    ) -> None:
        self._engine, self._size, self.labels = engine, len(selection), selection.labels
        self._batches = batches.persist()
        limit = most_features(len(self.labels.names))
        tallies = sum_by_key(self._batches.map(lambda batch: batch.counts.tally()), ["key"], engine.workers)
        parts = tallies.map(lambda tally: frequent_keys(tally, min_df, limit)).collect()
        frequent = frequent_keys(pa.concat_tables(parts), min_df, limit)
        self._keys, self._df = frequent["key"].to_numpy(), frequent["df"].to_numpy()

    def space(self, config: FeatureConfig) -> FeatureSpace:
        space = FeatureSpace.fit(self._keys, self._df, self._size, config)
        if not (space.idf > 0).any():
            if config.min_df <= 1:
                raise InputError(
                    "The labelled texts hold only stop words, emoji and marks; check --text-column."
                )
            # A word of one document's alone could not even be validated.
            advice = "lower --min-df" if config.min_df > 2 else "check --text-column, or add documents"
            raise InputError(
                f"No word, stop words aside, is in {counted(config.min_df, 'labelled document')} or more; "
                f"{advice}."
            )
        return space

    def sample(self, ordinals: Ints | None, threads: int) -> tuple[Sample, Ints]:
        """These documents, which are in order, or else all of them, on the driver. Also their ordinals."""
        shared = self._engine.broadcast((ordinals, KeyIndex(self._keys)))

        def take(batch: CountedBatch) -> Iterator[tuple[GramCounts, Ints, Ints, Ints]]:
            wanted, keys = shared.value
            rows = np.arange(len(batch.ordinals)) if wanted is None else find_in(wanted, batch.ordinals)[0]
            if len(rows):
                counts = batch.counts if len(rows) == len(batch.ordinals) else batch.counts.take(rows)
                yield (
                    only_keys(counts, keys),
                    batch.ordinals[rows],
                    batch.fingerprints[rows],
                    batch.codes[rows],
                )

        # Streamed, since all at once could pass Spark's limit on the size of a result.
        batches, *columns = zip(*self._batches.flat_map(take).stream(), strict=True)
        found, hashes, codes = map(np.concatenate, columns)
        return Sample(
            self._keys, batches, np.arange(len(found)), hashes, codes, len(self.labels.names), threads
        ), found

    def vectors(self, space: FeatureSpace) -> Dataset[FeatureBatch]:
        shared = self._engine.broadcast(space)
        return self._batches.map(
            lambda batch: FeatureBatch(batch.ordinals, shared.value.vectors(batch.counts))
        )

    def sums(self, space: FeatureSpace) -> ClassSums:
        shared, classes = self._engine.broadcast(space), len(self.labels.names)

        def add_up(batch: CountedBatch) -> ClassSums:
            return Examples(shared.value.weigh(batch.counts), batch.codes, classes).sums

        return sum_arrays(self._batches.map(add_up))

    def spell(self, keys: Ints) -> dict[int, str]:
        """The commonest word for each of these terms."""

        def find(batch: CountedBatch) -> pa.Table:
            assert batch.spellings is not None
            return batch.spellings.filter(pc.is_in(batch.spellings["key"], pa.array(keys)))

        found = pa.concat_tables(self._batches.map(find).collect())
        uses = found.group_by(["key", "word"]).aggregate([("uses", "sum")])
        commonest_last = uses.sort_by([("uses_sum", "ascending"), ("word", "descending")])
        return dict(zip(commonest_last["key"].to_pylist(), commonest_last["word"].to_pylist(), strict=True))
