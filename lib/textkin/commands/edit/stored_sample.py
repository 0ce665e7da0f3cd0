"""The documents that a finished run was fitted on, read back from its files."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints, csr_from_lists, find_in
from textkin.clustering.graphs import as_similarities, bandwidth_of
from textkin.commands.cluster.descriptions import Describer
from textkin.commands.cluster.edits import to_members
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample_texts import SampleTexts, select_rows
from textkin.engine.protocol import Dataset
from textkin.runs.run import Run
from textkin.runs.vectorizers import read_vectorizer
from textkin.similarity.measures import FeatureMatrix
from textkin.stages.context import Context
from textkin.stages.featurize import Comparison
from textkin.stages.knn_graph import read_sample_graph
from textkin.stages.stored_tokens import StoredTokens


class StoredVectors(NamedTuple):
    ordinals: Ints
    ids: pa.ChunkedArray
    vectors: FeatureMatrix


class StoredSample:
    """Tokens and vectors are read only if they are needed, and by the tasks."""

    def __init__(self, context: Context, run: Run) -> None:
        self._context, self.run = context, run
        self.ordinals, self._scores = read_sample_graph(run.folder)
        self.assignments = context.read_parts(run.folder, "assignments.parquet").persist()
        self.documents = context.read_parts(run.folder, "documents.parquet").persist()
        self.ids: pa.Array = self._find_ids()
        wanted = context.engine.broadcast(self.ids)
        rows = self.assignments.map(lambda part: part.filter(pc.is_in(part["id"], wanted.value)))
        # Topics by id x the sample's documents.
        self.members = to_members(pa.concat_tables(rows.collect()), self.ids, run.metrics["next_cluster_id"])

    @cached_property
    def vectors(self) -> Dataset[StoredVectors]:
        """Of the whole corpus."""
        width = self.run.counts["terms"]

        def read(part: pa.Table) -> StoredVectors:
            vectors = csr_from_lists(part["values"], part["indices"], width)
            return StoredVectors(part["ordinal"].to_numpy(), part["id"], vectors)

        columns = ["id", "indices", "values", "ordinal"]
        return self._context.read_parts(self.run.folder, "vectors.parquet", columns).map(read).persist()

    @cached_property
    def describer(self) -> Describer:
        context, run = self._context, self.run
        languages = run.metrics.get("texts", {}).get("languages", ())
        is_multilingual = run.metrics.get("encoder", {}).get("is_multilingual") and len(languages) > 1
        texts = SampleTexts(
            context.engine,
            self.ordinals,
            read_vectorizer(run.folder),
            select_rows(self.vectors, "vectors", context.engine.broadcast(self.ordinals)),
            context.read_parts(run.folder, "tokens.parquet").map(StoredTokens.from_table).persist(),
            languages if is_multilingual else (),
        )
        is_distance = Comparison.of(ClusterOptions.of(run.settings), False).measure.is_distance
        return Describer(
            texts, self.ids, as_similarities(self._scores, bandwidth_of(self._scores, is_distance))
        )

    def _find_ids(self) -> pa.Array:
        """The table of documents is in the order of the ordinals."""
        sizes = dict(self.documents.numbered().map(lambda part: (part[0], len(part[1]))).collect())
        firsts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
        wanted = self._context.engine.broadcast(self.ordinals)

        def find(numbered: tuple[tuple[int, int], pa.Table]) -> pa.Array:
            key, part = numbered
            return (
                part["id"].combine_chunks().take(find_in(wanted.value, firsts[key] + np.arange(len(part)))[0])
            )

        return pa.concat_arrays(self.documents.numbered().map(find).collect())
