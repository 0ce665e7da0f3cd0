"""The documents that clusters are fitted on: one of each set of identical ones, and none that is empty.

Copies would fill each other's places in the neighbour graph. Left out, they follow their original instead,
so that identical texts always share a cluster. The default method takes only a bounded sample of the rest.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Ints, sum_rows
from textkin.clustering.select_k import KRange
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample_texts import SampleTexts, select_rows
from textkin.engine.protocol import Dataset, Engine
from textkin.errors import InputError
from textkin.reporting.layout import counted
from textkin.runs.writer import fingerprint
from textkin.similarity.copies import fingerprints
from textkin.similarity.measures import FeatureMatrix, FeatureRows
from textkin.stages.column_embeddings import given_embeddings
from textkin.stages.context import Context
from textkin.stages.featurize import Comparison, CorpusFeatures, Encoded, TfidfEncoder
from textkin.stages.joined import JoinedCorpus
from textkin.stages.read.corpus import TextBatch
from textkin.stages.shuffles import are_lowest, by_hash, partitions_for, repartition, share_to_draw
from textkin.stages.tokenize import TokenBatch
from textkin.stages.vectorize import VectorBatch, WeightedCorpus
from textkin.text.hashing import sampling_keys
from textkin.text.languages import main_languages
from textkin.vectors.counts import count_terms
from textkin.vectors.non_answers import are_non_answers, says_nothing

_IDENTITY_BYTES = 64
_LONGEST_NON_ANSWER = 200  # bytes


class ClusterBatch(NamedTuple):
    ordinals: Ints
    ids: pa.Array
    features: FeatureMatrix  # what documents are compared by
    vectors: FeatureMatrix  # what the default method learns from: TF-IDF, embeddings, or their join
    is_filled: Bools

    def fingerprints(self) -> Ints:
        return fingerprints(FeatureRows(self.features))


def without_non_answers(engine: Engine, weighted: WeightedCorpus) -> WeightedCorpus:
    """Texts such as "no comment" are left empty, so that a sentence model finds no topic in them."""
    shared = engine.broadcast((weighted.vectorizer.tokenizer, weighted.vectorizer.analyzer))

    def are_blank(batch: TextBatch) -> Bools:
        tokenizer, analyzer = shared.value
        short = pc.if_else(pc.less(pc.binary_length(batch.texts), _LONGEST_NON_ANSWER), batch.texts, "")
        return are_non_answers(count_terms(analyzer(tokenizer(short))), analyzer)

    corpus = weighted.tokenized.corpus.blanked(are_blank, "non-answers")
    return replace(weighted, tokenized=replace(weighted.tokenized, corpus=corpus))


def cluster_batches(
    engine: Engine, comparison: Comparison, weighted: WeightedCorpus, joined: JoinedCorpus | None
) -> Dataset[ClusterBatch]:
    if comparison.vector_column:

        def of_embeddings(batch: TextBatch) -> ClusterBatch:
            embeddings, known = Encoded.of(given_embeddings(batch))
            return ClusterBatch(batch.ordinals, batch.metadata["id"], embeddings, embeddings, known > 0)

        return weighted.tokenized.corpus.batches.map(of_embeddings)
    roles = engine.broadcast(weighted.vectorizer.vocabulary.roles)
    if joined:

        def of_joined(pair: tuple[VectorBatch, sparse.csr_array]) -> ClusterBatch:
            batch, rows = pair
            has_embedding = np.diff(rows.indptr) > np.diff(batch.vectors.indptr)
            is_filled = has_embedding | ~says_nothing(batch.vectors, roles.value)
            return ClusterBatch(batch.ordinals, batch.ids, rows, rows, is_filled)

        return joined.batches.map(of_joined)

    def of_terms(
        ordinals: Ints, ids: pa.Array, features: sparse.csr_array, vectors: sparse.csr_array
    ) -> ClusterBatch:
        is_filled = (np.diff(features.indptr) > 0) & ~says_nothing(vectors, roles.value)
        return ClusterBatch(ordinals, ids, features, vectors, is_filled)

    if not (graphs := comparison.graphs):
        return weighted.batches.map(
            lambda batch: of_terms(batch.ordinals, batch.ids, batch.vectors, batch.vectors)
        )
    vectorizer = engine.broadcast(weighted.vectorizer)

    def of_graphs(batch: TokenBatch) -> ClusterBatch:
        features, _ = TfidfEncoder(vectorizer.value, graphs)(batch.tokens)
        return of_terms(batch.ordinals, batch.metadata["id"], features, vectorizer.value.weigh(batch.tokens))

    return weighted.tokenized.batches.map(of_graphs).persist()


class FitSample:
    """At most `limit` documents. In its datasets, a document's ordinal is its place in the sample."""

    def __init__(
        self,
        context: Context,
        comparison: Comparison,
        weighted: WeightedCorpus,
        joined: JoinedCorpus | None,
        limit: int,
        seed: int,
    ) -> None:
        engine, corpus = context.engine, weighted.tokenized.corpus
        self.weighted, self.has_terms = weighted, not comparison.vector_column
        self.joined, self.all_batches = joined, cluster_batches(engine, comparison, weighted, joined)
        with context.stage("copies"):
            chosen, self.distinct, empty = _choose_originals(
                engine, self.all_batches, len(corpus), limit, seed
            )
            self.ordinals, self.fingerprints, self.copies = (
                chosen[name].to_numpy() for name in ("ordinal", "fingerprint", "copies")
            )
            self.ids = corpus.metadata_of(engine, self.ordinals)["id"].combine_chunks()
        context.run.counts |= {"distinct": self.distinct, "empty": empty}
        wanted = engine.broadcast(self.ordinals)
        self.features = CorpusFeatures(
            comparison,
            select_rows(self.all_batches, "features", wanted),
            len(self),
            fingerprint((joined or weighted).key, repr(comparison)),
        )
        is_plain = not comparison.graphs and self.has_terms and not joined
        self.texts = SampleTexts(
            engine,
            self.ordinals,
            weighted.vectorizer,
            self.features.batches if is_plain else select_rows(weighted.batches, "vectors", wanted),
            weighted.tokenized.stored,
            main_languages(weighted.survey.language_shares) if joined and joined.is_multilingual else (),
        )
        # What the default method learns from: TF-IDF, embeddings, or their join.
        self.vectors = self.texts.vectors if self.has_terms and not joined else self.features.batches

    def __len__(self) -> int:
        return len(self.ordinals)

    def k_range(self, options: ClusterOptions, incumbent: int | None) -> KRange:
        """How many clusters may be made of them."""
        fewest, most = options.count_bounds
        if self.distinct < fewest:
            raise InputError(_too_few(self, options.min_df, fewest))
        return KRange(fewest if most else min(2, self.distinct), most and min(most, self.distinct), incumbent)


def _choose_originals(
    engine: Engine, batches: Dataset[ClusterBatch], documents: int, limit: int, seed: int
) -> tuple[pa.Table, int, int]:
    """The sample's ordinals, fingerprints and copies; and how many documents are distinct, and empty."""
    may_sample = documents > limit

    def identify(batch: ClusterBatch) -> pa.Table:
        rows = np.flatnonzero(batch.is_filled)
        keys = sampling_keys(batch.ids.take(rows), seed) if may_sample else np.zeros(len(rows), np.uint64)
        columns = {"ordinal": batch.ordinals[rows], "fingerprint": batch.fingerprints()[rows], "key": keys}
        return _first_copies(pa.table(columns | {"copies": np.ones(len(rows), np.int64)}))

    found = batches.map(identify)
    if not may_sample:
        chosen = _first_copies(pa.concat_tables(found.collect()))
        return chosen.sort_by("ordinal"), len(chosen), documents - (pc.sum(chosen["copies"]).as_py() or 0)
    partitions = partitions_for(engine, _IDENTITY_BYTES * documents)
    originals = (
        repartition(found, by_hash("fingerprint", partitions), partitions).map(_first_copies).persist()
    )
    counts = originals.map(lambda table: (len(table), pc.sum(table["copies"]).as_py())).collect()
    distinct, filled = np.sum([(0, 0), *counts], axis=0).tolist()
    share = share_to_draw(limit, max(distinct, 1))
    lowest = (
        originals.map(lambda table: table.filter(are_lowest(table["key"].to_numpy(), share))).collect()
        or found.collect()
    )
    originals.release()
    chosen = pa.concat_tables(lowest).sort_by([("key", "ascending"), ("ordinal", "ascending")])[:limit]
    return chosen.sort_by("ordinal"), distinct, documents - filled


def _first_copies(table: pa.Table) -> pa.Table:
    """For each fingerprint its row of the lowest ordinal, with the copies of all its rows."""
    hashes = table["fingerprint"].to_numpy()
    order = np.lexsort((table["ordinal"].to_numpy(), hashes))
    starts = np.unique(hashes[order], return_index=True)[1]
    copies = sum_rows(table["copies"].to_numpy()[order], np.append(starts, len(order)))
    return table.drop_columns("copies").take(order[starts]).append_column("copies", pa.array(copies))


def _too_few(sample: FitSample, min_df: int, fewest: int) -> str:
    if distinct := sample.distinct:
        problem = f"{fewest:,} clusters cannot be made of {counted(distinct, 'distinct document')}"
        if min_df == 1 or not sample.has_terms or sample.joined:
            return f"{problem}; lower --clusters."
        return f"{problem} (only terms in {min_df} or more tell texts apart); lower --clusters or --min-df."
    if not sample.has_terms:
        return "Every embedding is all zeros; check --vector-column."
    if not sample.weighted.survey.has_words:
        return "The texts hold only stop words, emoji and marks; check --text-column."
    if sample.joined:
        return "The texts say nothing, such as 'no comment'; check --text-column."
    if min_df > 2:
        return f"No word is in {min_df} documents, so nothing can be compared; lower --min-df."
    return "No two texts share a word that says something, so nothing can be compared; check --text-column."
