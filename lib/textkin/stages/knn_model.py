"""The kNN model of `cluster` and `train`: reference vectors, stored in parts and searched by blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
from scipy import sparse
from threadpoolctl import threadpool_limits

from textkin.arrays import Floats, Ints, csr_from_lists, csr_to_lists, offsets_of, row_numbers
from textkin.engine.protocol import Broadcast, Dataset
from textkin.errors import InputError
from textkin.runs.folder import Folder
from textkin.similarity.index import Index
from textkin.similarity.measures import FeatureMatrix, Measure
from textkin.stages.assign import NO_NEIGHBORS, Predictor
from textkin.stages.blocks import FeatureBatch, entries_per_block, regroup, stack
from textkin.stages.context import Context
from textkin.stages.featurize import EncodedBatch, Featurizer
from textkin.stages.tokenize import TokenizedCorpus

REFERENCES = "model/voters.parquet"
# Each block lengthens the lineage of the search, which Spark serialises by recursion.
_MOST_BLOCKS = 50


def write_references(context: Context, batches: Dataset[FeatureBatch]) -> None:
    context.write_parts(REFERENCES, batches.map(_to_table))


def read_references(folder: Folder, width: int | None = None) -> Iterator[FeatureBatch]:
    return (_from_table(width, folder.table(file)) for file in folder.files(REFERENCES))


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


class References:
    """Some of a model's vectors, ready to be searched."""

    def __init__(self, batch: FeatureBatch, documents: int, measure: Measure, k: int) -> None:
        self._ordinals, self._documents, self._k = batch.ordinals, documents, k
        self._index, self._sign = Index(batch.features, measure, k), 1 if measure.is_distance else -1

    def neighbors(
        self, features: FeatureMatrix, known_shares: Floats, so_far: sparse.csr_array | None = None
    ) -> sparse.csr_array:
        """Each document's k nearest by ordinal, best first, among these and those found `so_far`.

        An unfamiliar document has none, whatever the distances say.
        """
        known = np.flatnonzero(known_shares)
        found = self._index.query(features[known] if len(known) < len(known_shares) else features)
        rows: Ints = known[row_numbers(found.indptr)]
        columns, scores = self._ordinals[found.indices], found.data
        if so_far is not None:
            both = (row_numbers(so_far.indptr), rows), (so_far.indices, columns), (so_far.data, scores)
            rows, columns, scores = (np.concatenate(pair) for pair in both)
            order = np.lexsort((columns, self._sign * scores, rows))
            order = order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < self._k]
            rows, columns, scores = rows[order], columns[order], scores[order]
        offsets = offsets_of(np.bincount(rows, minlength=len(known_shares)))
        return sparse.csr_array((scores, columns, offsets), shape=(len(known_shares), self._documents))


type _Searched = tuple[EncodedBatch, sparse.csr_array | None]


def _search(block: Broadcast[References], item: _Searched) -> _Searched:
    batch, so_far = item
    return batch, block.value.neighbors(batch.features, batch.known_shares, so_far)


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
    # Gives a function from a batch's neighbours and ids to their table.
    describe_neighbors: Callable[[], Callable[[sparse.csr_array, pa.Array], pa.Table]] | None = None

    def apply(self, texts: pa.StringArray) -> pa.Table:
        return self.apply_to_features(*self.featurizer.of_texts(texts))

    def apply_to_features(self, features: FeatureMatrix, known_shares: Floats) -> pa.Table:
        return self.vote(self._whole.neighbors(features, known_shares), known_shares)

    def apply_to_corpus(
        self, context: Context, tokenized: TokenizedCorpus, show_neighbors: bool
    ) -> Dataset[tuple[pa.Table, pa.Table]]:
        """The references are broadcast a block at a time, and the tasks keep each document's best so far."""
        if show_neighbors and not self.describe_neighbors:
            raise InputError(NO_NEIGHBORS)
        engine = context.engine
        searched: Dataset[_Searched] = self.featurizer.of_corpus(context, tokenized).map(
            lambda batch: (batch, None)
        )
        for block in self._blocks(entries_per_block(engine)):
            shared = engine.broadcast(block)
            earlier, searched = searched, searched.map(partial(_search, shared)).persist()
            with threadpool_limits(1, "blas"):
                searched.map(lambda item: None).collect()
            earlier.release()
            shared.release()
        if show_neighbors and self.describe_neighbors:
            describe = engine.broadcast(self.describe_neighbors())
            tables = searched.map(
                lambda item: describe.value(item[1], item[0].metadata["id"].combine_chunks())
            )
            context.write_table("neighbors.parquet", tables, self.k * len(tokenized.corpus))
        vote = engine.broadcast(self.vote)
        return searched.map(lambda item: (item[0].metadata, vote.value(item[1], item[0].known_shares)))

    def _blocks(self, entries: int) -> Iterator[References]:
        for ordinals, features in regroup(read_references(self.folder, self.width), self.k, entries):
            size = max(self.block_size or len(ordinals), self.documents // _MOST_BLOCKS)
            for start in range(0, len(ordinals), size):
                block = FeatureBatch(ordinals[start : start + size], features[start : start + size])
                yield References(block, self.documents, self.measure, self.k)

    @cached_property
    def _whole(self) -> References:
        """For a few texts at a time."""
        return References(
            stack(list(read_references(self.folder, self.width))), self.documents, self.measure, self.k
        )
