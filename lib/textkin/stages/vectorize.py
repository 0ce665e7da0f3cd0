"""The vectors stage: counting terms, and weighting them by TF-IDF."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints, csr_from_lists, csr_to_lists
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_by_key
from textkin.runs.vectorizers import read_vectorizer, write_vectorizer
from textkin.runs.writer import fingerprint
from textkin.stages.blocks import FeatureBatch
from textkin.stages.config import TfidfConfig
from textkin.stages.context import Context
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus
from textkin.text.analyzer import Analyzer
from textkin.vectors.counts import TermCounts, count_terms, tally_words
from textkin.vectors.vectorizer import Vectorizer
from textkin.vectors.vocabulary import Vocabulary, WeightingConfig, frequent_terms

_FUNCTION_WEIGHT, _LEAST_SHARE = 0.7, 0.3


@dataclass(frozen=True)
class VectorBatch:
    ordinals: Ints
    ids: pa.ChunkedArray
    counts: sparse.csr_array  # int32
    vectors: sparse.csr_array  # float32 TF-IDF

    def to_table(self) -> pa.Table:
        vectors = self.vectors
        cells = {
            "indices": vectors.indices.astype(np.int32),
            "values": vectors.data,
            "counts": self.counts.data,
        }
        lists = {name: csr_to_lists(vectors, cells[name]) for name in cells}
        return pa.table({"id": self.ids, **lists, "ordinal": self.ordinals})

    @classmethod
    def from_table(cls, part: pa.Table, width: int) -> Self:
        counts, vectors = (
            csr_from_lists(part[name], part["indices"], width) for name in ("counts", "values")
        )
        return cls(part["ordinal"].to_numpy(), part["id"], counts, vectors)


@dataclass(frozen=True)
class WeightedCorpus:
    tokenized: TokenizedCorpus
    survey: Survey
    vectorizer: Vectorizer
    batches: Dataset[VectorBatch]
    key: str

    @property
    def features(self) -> Dataset[FeatureBatch]:
        return self.batches.map(lambda batch: FeatureBatch(batch.ordinals, batch.vectors))


def weighting_of(config: TfidfConfig) -> WeightingConfig:
    return WeightingConfig(config.weighting, config.normalize, config.min_df, 1, _FUNCTION_WEIGHT)


def weigh_corpus(
    context: Context, tokenized: TokenizedCorpus, survey: Survey, config: WeightingConfig
) -> WeightedCorpus:
    analyzer = survey.analyzer("meaning")
    # Stop words that only some texts have would mark those out as short, or as French. The steps are
    # coarse, so that the weights hold still while a corpus grows.
    share = max(round(survey.short_share * 4) / 4, _LEAST_SHARE)
    config = replace(config, function_weight=config.function_weight * share)

    def compute() -> tuple[Vectorizer, Dataset[VectorBatch]]:
        counted = tokenized.batches.map(lambda batch: _count(batch, analyzer)).persist()
        tallies = sum_by_key(counted.map(lambda batch: batch[3]), ["term", "word"], context.engine.workers)
        terms = pa.concat_tables(tallies.map(lambda tally: frequent_terms(tally, config.min_df)).collect())
        vocabulary = Vocabulary.fit(terms, len(tokenized.corpus), config, analyzer)
        shared = context.engine.broadcast(vocabulary)
        batches = counted.map(lambda batch: VectorBatch(*batch[:2], *shared.value.weigh(batch[2]))).persist()
        context.write_parts("vectors.parquet", batches.map(VectorBatch.to_table))
        counted.release()
        vectorizer = Vectorizer(tokenized.tokenizer, analyzer, vocabulary)
        write_vectorizer(vectorizer, context.run.write)
        return vectorizer, batches

    def load() -> tuple[Vectorizer, Dataset[VectorBatch]]:
        vectorizer = read_vectorizer(context.run.folder)
        width = len(vectorizer.vocabulary)
        return vectorizer, context.read_parts(context.run.folder, "vectors.parquet").map(
            lambda part: VectorBatch.from_table(part, width)
        ).persist()

    key = fingerprint(tokenized.key, asdict(analyzer), asdict(config))
    vectorizer, batches = context.cached("vectors", key, compute, load)
    context.run.counts["terms"] = len(vectorizer.vocabulary)
    return WeightedCorpus(tokenized, survey, vectorizer, batches, key)


def _count(batch: TokenBatch, analyzer: Analyzer) -> tuple[Ints, pa.ChunkedArray, TermCounts, pa.Table]:
    terms = analyzer(batch.tokens)
    counts = count_terms(terms)
    return batch.ordinals, batch.metadata["id"], counts, tally_words(terms, counts)
