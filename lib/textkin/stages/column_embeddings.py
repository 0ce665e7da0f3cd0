"""The user's own embeddings, which are read with the corpus and stand for documents in place of terms."""

from textkin.arrays import Floats
from textkin.engine.protocol import Dataset
from textkin.stages.blocks import FeatureBatch
from textkin.stages.read.corpus import Corpus, TextBatch


def given_embeddings(batch: TextBatch) -> Floats:
    assert batch.embeddings is not None
    return batch.embeddings


def given_features(corpus: Corpus) -> Dataset[FeatureBatch]:
    return corpus.batches.map(lambda batch: FeatureBatch(batch.ordinals, given_embeddings(batch)))
