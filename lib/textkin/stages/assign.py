"""Applying a stored model to documents."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from textkin.arrays import Floats
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.similarity.measures import FeatureMatrix
from textkin.stages.context import Context
from textkin.stages.featurize import Featurizer
from textkin.stages.tokenize import TokenizedCorpus

NO_NEIGHBORS = "--show-neighbors needs a model trained with --classifier knn; drop it."


class Predictor(ABC):
    """Its tables have a row for each document, without ids: a label or a cluster, and a score."""

    featurizer: Featurizer

    @abstractmethod
    def apply(self, texts: pa.StringArray) -> pa.Table:
        """In this process, in the documents' order."""

    @abstractmethod
    def apply_to_corpus(
        self, context: Context, tokenized: TokenizedCorpus, show_neighbors: bool
    ) -> Dataset[tuple[pa.Table, pa.Table]]:
        """On the engine: each batch's metadata, and its results."""


@dataclass(frozen=True)
class BroadcastPredictor(Predictor):
    """A model that is small enough to send to every task."""

    featurizer: Featurizer
    decide: Callable[[FeatureMatrix, Floats], pa.Table]  # from an `Encoded`'s two parts

    def apply(self, texts: pa.StringArray) -> pa.Table:
        return self.decide(*self.featurizer.of_texts(texts))

    def apply_to_corpus(
        self, context: Context, tokenized: TokenizedCorpus, show_neighbors: bool
    ) -> Dataset[tuple[pa.Table, pa.Table]]:
        if show_neighbors:
            raise InputError(NO_NEIGHBORS)
        decide = context.engine.broadcast(self.decide)
        encoded = self.featurizer.of_corpus(context, tokenized)
        return encoded.map(lambda batch: (batch.metadata, decide.value(batch.features, batch.known_shares)))
