"""Embeddings: dense vectors that stand for documents in place of their terms."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from xxhash import xxh3_64_intdigest

from textkin.arrays import Ints
from textkin.engine.protocol import Dataset
from textkin.similarity.measures import FeatureMatrix
from textkin.stages.blocks import FeatureBatch
from textkin.stages.config import SimilarityConfig
from textkin.stages.read.corpus import Corpus


class EmbeddingSource(Protocol):
    """Its `str` tells a user what the documents must bring."""

    def of_corpus(self, corpus: Corpus) -> Dataset[FeatureBatch]: ...


@dataclass(frozen=True)
class ColumnEmbeddings:
    """The user's own, which are read with the corpus."""

    column: str

    def of_corpus(self, corpus: Corpus) -> Dataset[FeatureBatch]:
        return corpus.batches.map(lambda batch: FeatureBatch(batch.ordinals, batch.embeddings))

    def __str__(self) -> str:
        return f"a table with the column {self.column!r}"


def embedding_source(config: SimilarityConfig) -> EmbeddingSource | None:
    return ColumnEmbeddings(config.vector_column) if config.vector_column else None


def hash_embeddings(embeddings: FeatureMatrix) -> Ints:
    return np.array([xxh3_64_intdigest(row.tobytes()) for row in embeddings], np.uint64)
