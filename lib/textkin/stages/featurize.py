"""From documents to features: the rows that a method compares, learns from or labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from textkin.arrays import Floats, Ints
from textkin.engine.protocol import Dataset, Engine
from textkin.errors import InputError
from textkin.runs.writer import fingerprint
from textkin.similarity.measures import FeatureMatrix, Measure, named_measure
from textkin.stages.blocks import FeatureBatch
from textkin.stages.config import SimilarityConfig
from textkin.stages.embed import EmbeddingSource, embedding_source
from textkin.stages.tokenize import TokenizedCorpus
from textkin.stages.vectorize import WeightedCorpus
from textkin.text.tokenizer import Tokenizer
from textkin.text.tokens import Tokens
from textkin.vectors.vectorizer import Vectorizer
from textkin.vectors.word_graphs import WordGraphs


class Encoded(NamedTuple):
    features: FeatureMatrix
    known_shares: Floats  # of each document; 0 where a model knows too little to answer

    @classmethod
    def of(cls, features: FeatureMatrix) -> Self:
        """Any row that is not empty counts as known."""
        filled = (
            np.count_nonzero(features, axis=1)
            if isinstance(features, np.ndarray)
            else np.diff(features.indptr)
        )
        return cls(features, (filled > 0).astype(np.float64))


class EncodedBatch(NamedTuple):
    ordinals: Ints
    metadata: pa.Table
    features: FeatureMatrix
    known_shares: Floats


@dataclass(frozen=True)
class Featurizer:
    """All that turns documents into features. `encode` takes their tokens, or else their `embeddings`."""

    tokenizer: Tokenizer
    encode: Callable[[Any], Encoded]
    embeddings: EmbeddingSource | None = None

    def of_tokens(self, tokens: Tokens) -> Encoded:
        if self.embeddings:
            raise InputError(f"This model works on embeddings; give it {self.embeddings}.")
        return self.encode(tokens)

    def of_corpus(self, engine: Engine, tokenized: TokenizedCorpus) -> Dataset[EncodedBatch]:
        encode = engine.broadcast(self.encode)
        if source := self.embeddings:
            return tokenized.corpus.batches.map(
                lambda batch: EncodedBatch(batch.ordinals, batch.metadata, *encode.value(source.embed(batch)))
            )
        return tokenized.batches.map(
            lambda batch: EncodedBatch(batch.ordinals, batch.metadata, *encode.value(batch.tokens))
        )

    def features(self, engine: Engine, tokenized: TokenizedCorpus) -> Dataset[FeatureBatch]:
        """The result is persisted."""
        return (
            self.of_corpus(engine, tokenized)
            .map(lambda batch: FeatureBatch(batch.ordinals, batch.features))
            .persist()
        )


@dataclass(frozen=True)
class TfidfEncoder:
    """Gives TF-IDF vectors, or word graphs made of them."""

    vectorizer: Vectorizer
    graphs: WordGraphs | None = None

    def __call__(self, tokens: Tokens) -> Encoded:
        if not self.graphs:
            return Encoded.of(self.vectorizer.weigh(tokens))
        terms = self.vectorizer.analyzer(tokens)
        return Encoded.of(self.graphs.of_terms(self.vectorizer.vocabulary, tokens, terms))


def word_graphs_of(config: SimilarityConfig) -> WordGraphs | None:
    is_wanted = config.similarity == "mcs"
    return WordGraphs(config.graph_terms, config.window, config.edge_weight) if is_wanted else None


@dataclass(frozen=True)
class Comparison:
    """How documents are compared: by which features, under which measure."""

    measure: Measure
    graphs: WordGraphs | None
    embeddings: EmbeddingSource | None

    @classmethod
    def of(cls, config: SimilarityConfig, counts_rare_terms: bool) -> Self:
        """`counts_rare_terms`: whether terms outside the vocabulary are part of a vector's length."""
        embeddings = embedding_source(config)
        if embeddings and config.similarity not in ("cosine", "euclidean"):
            raise InputError(
                f"--similarity {config.similarity} compares terms; with --vector-column use cosine or "
                "euclidean."
            )
        measure = named_measure(
            config.similarity, config.p, config.beta, counts_rare_terms and not embeddings
        )
        return cls(measure, word_graphs_of(config), embeddings)

    def featurizer(self, vectorizer: Vectorizer) -> Featurizer:
        encode = Encoded.of if self.embeddings else TfidfEncoder(vectorizer, self.graphs)
        return Featurizer(vectorizer.tokenizer, encode, self.embeddings)


@dataclass(frozen=True)
class CorpusFeatures:
    """Each document's features. They are computed when a search first needs them."""

    comparison: Comparison
    batches: Dataset[FeatureBatch]
    count: int
    key: str


def term_features(engine: Engine, comparison: Comparison, weighted: WeightedCorpus) -> CorpusFeatures:
    if comparison.graphs:
        batches = comparison.featurizer(weighted.vectorizer).features(engine, weighted.tokenized)
    else:  # the vectors are there already
        batches = weighted.features
    key = fingerprint(weighted.key, repr(comparison))
    return CorpusFeatures(comparison, batches, len(weighted.tokenized.corpus), key)
