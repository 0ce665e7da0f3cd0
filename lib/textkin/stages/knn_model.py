"""The kNN model of `cluster` and `train`: reference vectors, stored in parts and searched by blocks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Floats, Ints, csr_from_lists, csr_to_lists
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.runs.folder import Folder
from textkin.similarity.index import Index
from textkin.similarity.measures import Measure
from textkin.stages.assign import NO_NEIGHBORS, Predictor
from textkin.stages.blocks import BlockSearch, FeatureBatch, stack
from textkin.stages.context import Context
from textkin.stages.featurize import Encoded, Featurizer
from textkin.stages.tokenize import TokenizedCorpus
from textkin.text.tokens import Tokens

REFERENCES = "model/voters.parquet"


def write_references(context: Context, batches: Dataset[FeatureBatch]) -> None:
    context.write_parts(REFERENCES, batches.map(_to_table))


def _to_table(batch: FeatureBatch) -> pa.Table:
    """Embeddings have no `indices`."""
    rows = batch.features
    if isinstance(rows, np.ndarray):
        columns = {"values": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])}
    else:
        columns = {"values": csr_to_lists(rows, rows.data), "indices": csr_to_lists(rows, rows.indices)}
    return pa.table(
        {"ordinal": batch.ordinals.astype(np.int32), **columns}, metadata={"width": str(rows.shape[1])}
    )


def _from_table(width: int | None, part: pa.Table) -> FeatureBatch:
    width, ordinals = width or int(part.schema.metadata[b"width"]), part["ordinal"].to_numpy()
    if "indices" in part.column_names:
        return FeatureBatch(ordinals, csr_from_lists(part["values"], part["indices"], width))
    return FeatureBatch(ordinals, np.array(part["values"].combine_chunks().flatten()).reshape(-1, width))


def _known_only(batch: tuple[Ints, Encoded]) -> FeatureBatch:
    """An unfamiliar document has no neighbours, whatever the distances say."""
    ordinals, (features, known_shares) = batch
    rows = np.flatnonzero(known_shares)
    return FeatureBatch(ordinals[rows], features[rows])


@dataclass(frozen=True)
class KnnPredictor(Predictor):
    featurizer: Featurizer
    folder: Folder
    documents: int  # the references' ordinals are below this
    measure: Measure
    k: int
    # From each document's neighbours, by ordinal, and its known share.
    vote: Callable[[sparse.csr_array, Floats], pa.Table]
    block_size: int | None = None
    width: int | None = None  # of the vectors, which a classifier's parts of format 1 do not say
    describe_neighbors: Callable[[sparse.csr_array, pa.Array], pa.Table] | None = None

    def apply(self, tokens: Tokens) -> pa.Table:
        features, known_shares = self.featurizer.of_tokens(tokens)
        ordinals, index = self._index
        found = index.query(features)
        cells = found.data, ordinals[found.indices], found.indptr
        return self.vote(sparse.csr_array(cells, shape=(len(tokens), self.documents)), known_shares)

    def apply_to_corpus(self, context: Context, tokenized: TokenizedCorpus, show_neighbors: bool) -> pa.Table:
        """The references stay distributed, as they were when the model was fitted."""
        if show_neighbors and not self.describe_neighbors:
            raise InputError(NO_NEIGHBORS)
        engine, ids = context.engine, tokenized.corpus.ids
        references = (
            context.read_parts(self.folder, REFERENCES).map(partial(_from_table, self.width)).persist()
        )
        encoded = self.featurizer.of_corpus(engine, tokenized).persist()
        known_shares = np.zeros(len(ids))
        for ordinals, shares in encoded.map(lambda batch: (batch[0], batch[1].known_shares)).collect():
            known_shares[ordinals] = shares
        search = BlockSearch(engine, references, self.documents, self.measure, self.k, None, self.block_size)
        neighbors = search.query(encoded.map(_known_only), len(ids))
        if show_neighbors and self.describe_neighbors:
            context.run.write("neighbors.parquet", self.describe_neighbors(neighbors, ids))
        return self.vote(neighbors, known_shares)

    @cached_property
    def _index(self) -> tuple[Ints, Index]:
        """All the references in this process, for a few texts at a time."""
        parts = map(self.folder.table, self.folder.files(REFERENCES))
        ordinals, features = stack([_from_table(self.width, part) for part in parts])
        return ordinals, Index(features, self.measure, self.k)
