"""From documents to features: the rows that a method compares, learns from or labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from textkin.arrays import Floats, Ints
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.runs.writer import fingerprint
from textkin.semantic.encoder import Encoder
from textkin.semantic.mixing import Mix
from textkin.semantic.passages import passages_of
from textkin.similarity.measures import FeatureMatrix, Measure, named_measure
from textkin.stages.blocks import FeatureBatch
from textkin.stages.config import SimilarityConfig
from textkin.stages.context import Context
from textkin.stages.embed import embed_corpus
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


# From documents' tokens, their embeddings, or both.
type Encode = Callable[[Any, Any], Encoded]


@dataclass(frozen=True)
class Featurizer:
    """All that turns documents into features."""

    tokenizer: Tokenizer
    encode: Encode
    vector_column: str | None = None  # the user's own embeddings, in place of the texts
    encoder: Encoder | None = None  # a sentence model, beside the terms

    def of_texts(self, texts: pa.StringArray) -> Encoded:
        if self.vector_column:
            raise InputError(
                f"This model works on embeddings; give it a table with the column {self.vector_column!r}."
            )
        embeddings = self.encoder(passages_of(texts, self.tokenizer).to_pylist()) if self.encoder else None
        return self.encode(self.tokenizer(texts), embeddings)

    def of_corpus(
        self, context: Context, tokenized: TokenizedCorpus, prefix: str = ""
    ) -> Dataset[EncodedBatch]:
        """A job's second corpus needs a `prefix` for its files."""
        encode = context.engine.broadcast(self.encode)
        inputs: Dataset[tuple[Any, Tokens | None, Floats | None]]
        if self.vector_column:
            inputs = tokenized.corpus.batches.map(lambda batch: (batch, None, batch.embeddings))
        elif self.encoder:
            embedded = embed_corpus(context, tokenized, self.encoder, prefix)
            pairs = embedded.beside(context.engine, tokenized.batches)
            inputs = pairs.map(lambda pair: (pair[0], pair[0].tokens, pair[1]))
        else:
            inputs = tokenized.batches.map(lambda batch: (batch, batch.tokens, None))
        return inputs.map(
            lambda each: EncodedBatch(each[0].ordinals, each[0].metadata, *encode.value(*each[1:]))
        )

    def features(
        self, context: Context, tokenized: TokenizedCorpus, prefix: str = ""
    ) -> Dataset[FeatureBatch]:
        """The result is persisted."""
        encoded = self.of_corpus(context, tokenized, prefix)
        return encoded.map(lambda batch: FeatureBatch(batch.ordinals, batch.features)).persist()


@dataclass(frozen=True)
class TfidfEncoder:
    """Gives TF-IDF vectors, word graphs made of them, or with a `mix` their join with embeddings."""

    vectorizer: Vectorizer
    graphs: WordGraphs | None = None
    mix: Mix | None = None

    def __call__(self, tokens: Tokens, embeddings: Any = None) -> Encoded:
        if self.graphs:
            terms = self.vectorizer.analyzer(tokens)
            return Encoded.of(self.graphs.of_terms(self.vectorizer.vocabulary, tokens, terms))
        vectors = self.vectorizer.weigh(tokens)
        return Encoded.of(self.mix(vectors, embeddings) if self.mix else vectors)


def _as_given(tokens: None, embeddings: Floats) -> Encoded:
    return Encoded.of(embeddings)


def word_graphs_of(config: SimilarityConfig) -> WordGraphs | None:
    is_wanted = config.similarity == "mcs"
    return WordGraphs(config.graph_terms, config.window, config.edge_weight) if is_wanted else None


@dataclass(frozen=True)
class Comparison:
    """How documents are compared: by which features, under which measure."""

    measure: Measure
    graphs: WordGraphs | None
    vector_column: str | None

    @classmethod
    def of(cls, config: SimilarityConfig, counts_rare_terms: bool) -> Self:
        """`counts_rare_terms`: whether terms outside the vocabulary are part of a vector's length."""
        if config.vector_column and config.similarity not in ("cosine", "euclidean"):
            raise InputError(
                f"--similarity {config.similarity} compares terms; with --vector-column use cosine or "
                "euclidean."
            )
        measure = named_measure(
            config.similarity, config.p, config.beta, counts_rare_terms and not config.vector_column
        )
        return cls(measure, word_graphs_of(config), config.vector_column)

    def featurizer(
        self, vectorizer: Vectorizer, mix: Mix | None = None, encoder: Encoder | None = None
    ) -> Featurizer:
        encode = _as_given if self.vector_column else TfidfEncoder(vectorizer, self.graphs, mix)
        return Featurizer(vectorizer.tokenizer, encode, self.vector_column, encoder)


@dataclass(frozen=True)
class CorpusFeatures:
    """Each document's features. They are computed when a search first needs them."""

    comparison: Comparison
    batches: Dataset[FeatureBatch]
    count: int
    key: str


def term_features(context: Context, comparison: Comparison, weighted: WeightedCorpus) -> CorpusFeatures:
    if comparison.graphs:
        batches = comparison.featurizer(weighted.vectorizer).features(context, weighted.tokenized)
    else:  # the vectors are there already
        batches = weighted.features
    key = fingerprint(weighted.key, repr(comparison))
    return CorpusFeatures(comparison, batches, len(weighted.tokenized.corpus), key)
