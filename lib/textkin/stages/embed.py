"""Embeddings: dense vectors that stand for documents in place of their terms."""

from dataclasses import dataclass
from typing import Protocol

from textkin.arrays import Floats
from textkin.engine.protocol import Dataset
from textkin.stages.blocks import FeatureBatch
from textkin.stages.config import SimilarityConfig
from textkin.stages.read.corpus import Corpus, TextBatch


class EmbeddingSource(Protocol):
    """Its `str` tells a user what the documents must bring."""

    def embed(self, batch: TextBatch) -> Floats: ...


@dataclass(frozen=True)
class ColumnEmbeddings:
    """The user's own, which are read with the corpus."""

    column: str

    def embed(self, batch: TextBatch) -> Floats:
        assert batch.embeddings is not None
        return batch.embeddings

    def __str__(self) -> str:
        return f"a table with the column {self.column!r}"


def embedding_source(config: SimilarityConfig) -> EmbeddingSource | None:
    return ColumnEmbeddings(config.vector_column) if config.vector_column else None


def embed_corpus(source: EmbeddingSource, corpus: Corpus) -> Dataset[FeatureBatch]:
    return corpus.batches.map(lambda batch: FeatureBatch(batch.ordinals, source.embed(batch)))
