"""The counted features of the labelled documents, on the engine."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Bools, Ints
from textkin.classifiers.examples import ClassSums, Examples, most_features
from textkin.classifiers.sample import Sample
from textkin.engine.protocol import Broadcast, Dataset, Engine
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.stages.blocks import FeatureBatch
from textkin.stages.embed import hash_embeddings
from textkin.stages.read.labels import Labels
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus
from textkin.text.analyzer import Analyzer
from textkin.vectors.features import FeatureConfig, FeatureSpace, frequent_keys, only_keys
from textkin.vectors.grams import GramCounts, embeddings_as_counts, fingerprints, spell_terms
from textkin.vectors.key_index import KeyIndex


@dataclass(frozen=True)
class CountedBatch:
    ordinals: Ints
    counts: GramCounts
    fingerprints: Ints
    spellings: pa.Table | None = None


def count_texts(
    engine: Engine, tokenized: TokenizedCorpus, analyzer: Analyzer, config: FeatureConfig, ordinals: Ints
) -> Dataset[CountedBatch]:
    wanted = _marked(engine, ordinals, len(tokenized.corpus))

    def count(batch: TokenBatch) -> Iterator[CountedBatch]:
        if len(rows := np.flatnonzero(wanted.value[batch.ordinals])):
            tokens = batch.tokens if len(rows) == len(batch.ordinals) else batch.tokens.take(rows)
            terms = analyzer(tokens)
            counts = config.count(tokens, terms)
            yield CountedBatch(batch.ordinals[rows], counts, fingerprints(tokens), spell_terms(terms))

    return tokenized.batches.flat_map(count)


def take_embeddings(
    engine: Engine, embedded: Dataset[FeatureBatch], ordinals: Ints, count: int
) -> Dataset[CountedBatch]:
    wanted = _marked(engine, ordinals, count)

    def take(batch: FeatureBatch) -> Iterator[CountedBatch]:
        ordinals, embeddings = batch.where(wanted.value)
        if len(ordinals):
            yield CountedBatch(ordinals, embeddings_as_counts(embeddings), hash_embeddings(embeddings))

    return embedded.flat_map(take)


def _marked(engine: Engine, ordinals: Ints, count: int) -> Broadcast[Bools]:
    marks = np.zeros(count, bool)
    marks[ordinals] = True
    return engine.broadcast(marks)


class TrainingSet:
    """The documents with these ordinals, and the features that at least `min_df` of them have."""

    def __init__(
        self, engine: Engine, batches: Dataset[CountedBatch], ordinals: Ints, labels: Labels, min_df: int
    ) -> None:
        self._engine, self._ordinals, self.labels = engine, ordinals, labels
        self._batches = batches.persist()
        limit = most_features(len(labels.names))
        tallies = sum_by_key(self._batches.map(lambda batch: batch.counts.tally()), ["key"], engine.workers)
        parts = tallies.map(lambda tally: frequent_keys(tally, min_df, limit)).collect()
        frequent = frequent_keys(pa.concat_tables(parts), min_df, limit)
        self._keys, self._df = frequent["key"].to_numpy(), frequent["df"].to_numpy()

    def space(self, config: FeatureConfig) -> FeatureSpace:
        space = FeatureSpace.fit(self._keys, self._df, len(self._ordinals), config)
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

    def sample(self, ordinals: Ints, threads: int) -> Sample:
        """These documents, which are in order, on the driver."""
        wanted, keys = (
            _marked(self._engine, ordinals, len(self.labels.codes)),
            self._engine.broadcast(KeyIndex(self._keys)),
        )

        def take(batch: CountedBatch) -> Iterator[tuple[Ints, GramCounts, Ints]]:
            if len(rows := np.flatnonzero(wanted.value[batch.ordinals])):
                counts = batch.counts if len(rows) == len(batch.ordinals) else batch.counts.take(rows)
                yield batch.ordinals[rows], only_keys(counts, keys.value), batch.fingerprints[rows]

        # Streamed, since all at once could pass Spark's limit on the size of a result.
        found, batches, hashes = zip(*self._batches.flat_map(take).stream(), strict=True)
        places, labels = np.argsort(np.concatenate(found)), self.labels
        hashes_in_order = np.concatenate(hashes)[places]
        return Sample(
            self._keys, batches, places, hashes_in_order, labels.codes[ordinals], len(labels.names), threads
        )

    def vectors(self, space: FeatureSpace) -> Dataset[FeatureBatch]:
        shared = self._engine.broadcast(space)
        return self._batches.map(
            lambda batch: FeatureBatch(batch.ordinals, shared.value.vectors(batch.counts))
        )

    def sums(self, space: FeatureSpace) -> ClassSums:
        shared, classes = self._engine.broadcast((space, self.labels.codes)), len(self.labels.names)

        def add_up(batch: CountedBatch) -> ClassSums:
            space, codes = shared.value
            return Examples(space.weigh(batch.counts), codes[batch.ordinals], classes).sums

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
