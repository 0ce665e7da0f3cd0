"""The `vectorize` command, and the vectors stage that other commands build on."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints
from textkin.commands.common.job import Job, fingerprint
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_by_key
from textkin.runs.vectorizers import read_vectorizer, write_vectorizer
from textkin.stages.survey import Survey, choose_analyzer
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus
from textkin.text.analyzer import Analyzer
from textkin.vectors.counts import TermCounts, count_terms, tally_words
from textkin.vectors.vectorizer import Vectorizer
from textkin.vectors.vocabulary import Vocabulary, WeightingConfig, frequent_terms

_FUNCTION_WEIGHT, _LEAST_SHARE = 0.7, 0.3


@dataclass(frozen=True)
class VectorBatch:
    ordinals: Ints
    counts: sparse.csr_array  # int32
    vectors: sparse.csr_array  # float32 TF-IDF


@dataclass(frozen=True)
class WeightedCorpus:
    tokenized: TokenizedCorpus
    survey: Survey
    vectorizer: Vectorizer
    batches: Dataset[VectorBatch]
    key: str


def weighting_of(job: Job[Any]) -> WeightingConfig:
    settings = job.settings
    return WeightingConfig(
        settings["weighting"], settings["normalize"], settings["min_df"], 1, _FUNCTION_WEIGHT
    )


def weigh_corpus(
    job: Job[Any], tokenized: TokenizedCorpus, survey: Survey, config: WeightingConfig
) -> WeightedCorpus:
    analyzer = choose_analyzer(job, survey, "meaning")
    # Stop words that only some texts have would mark those out as short, or as French. The steps are
    # coarse, so that the weights hold still while a corpus grows.
    share = max(round(survey.short_share * 4) / 4, _LEAST_SHARE)
    config = replace(config, function_weight=config.function_weight * share)

    def compute() -> tuple[Vectorizer, Dataset[VectorBatch]]:
        counted = tokenized.batches.map(lambda batch: _count(batch, analyzer)).persist()
        tallies = sum_by_key(counted.map(lambda batch: batch[2]), ["term", "word"], job.engine.workers)
        terms = pa.concat_tables(tallies.map(lambda tally: frequent_terms(tally, config.min_df)).collect())
        vocabulary = Vocabulary.fit(terms, len(tokenized.corpus), config, analyzer)
        shared, ids = job.engine.broadcast(vocabulary), job.engine.broadcast(tokenized.corpus.ids)
        batches = counted.map(lambda batch: VectorBatch(batch[0], *shared.value.weigh(batch[1]))).persist()
        job.write_parts("vectors.parquet", batches.map(lambda batch: _to_table(batch, ids.value)))
        counted.release()
        vectorizer = Vectorizer(tokenized.tokenizer, analyzer, vocabulary)
        write_vectorizer(vectorizer, job.write)
        return vectorizer, batches

    def load() -> tuple[Vectorizer, Dataset[VectorBatch]]:
        vectorizer = read_vectorizer(job.folder)
        width = len(vectorizer.vocabulary)
        return vectorizer, job.read_parts(job.folder, "vectors.parquet").map(
            lambda part: _from_table(part, width)
        ).persist()

    key = fingerprint(tokenized.key, asdict(analyzer), asdict(config))
    vectorizer, batches = job.cached("vectors", key, compute, load)
    job.counts["terms"] = len(vectorizer.vocabulary)
    return WeightedCorpus(tokenized, survey, vectorizer, batches, key)


def _count(batch: TokenBatch, analyzer: Analyzer) -> tuple[Ints, TermCounts, pa.Table]:
    terms = analyzer(batch.tokens)
    counts = count_terms(terms)
    return batch.ordinals, counts, tally_words(terms, counts)


def _to_table(batch: VectorBatch, ids: pa.Array) -> pa.Table:
    def lists(cells: Any) -> pa.ListArray:
        return pa.ListArray.from_arrays(batch.vectors.indptr.astype(np.int32), cells)

    return pa.table(
        {
            "id": ids.take(batch.ordinals),
            "indices": lists(batch.vectors.indices.astype(np.int32)),
            "values": lists(batch.vectors.data),
            "counts": lists(batch.counts.data),
            "ordinal": batch.ordinals.astype(np.int32),
        }
    )


def _from_table(part: pa.Table, width: int) -> VectorBatch:
    indices = part["indices"].combine_chunks()

    def matrix(column: str) -> sparse.csr_array:
        cells = (part[column].combine_chunks().flatten(), indices.flatten(), indices.offsets)
        return sparse.csr_array(tuple(np.array(array) for array in cells), shape=(len(part), width))

    return VectorBatch(part["ordinal"].to_numpy(), matrix("counts"), matrix("values"))
