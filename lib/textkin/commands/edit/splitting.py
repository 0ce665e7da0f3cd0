"""Cutting a topic in two. A small model decides each document's side, so copies and new texts agree."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.editing import choose, fit_choice
from textkin.clustering.graphs import best_first
from textkin.clustering.hybrid.fit import hybrid_clusters, learnt_from
from textkin.clustering.hybrid.models import TermModel
from textkin.clustering.select_k import KRange
from textkin.commands.cluster.sample_texts import select_rows
from textkin.commands.edit.stored_sample import StoredSample, StoredVectors
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.similarity.measures import FeatureMatrix
from textkin.stages.blocks import stack
from textkin.stages.context import Context
from textkin.stages.embed import beside, from_table
from textkin.stages.joined import read_mix
from textkin.stages.knn_model import read_references


class Cut(NamedTuple):
    cluster: int
    new_cluster: int
    model: TermModel  # which gives 1 to the documents of the new one
    moved: Ints  # the rows of the sample that go there


class Splitter:
    def __init__(self, context: Context, sample: StoredSample, seed: int) -> None:
        self._engine, self._sample, self._seed = context.engine, sample, seed
        run, self._mix = sample.run, read_mix(sample.run.folder)
        self._batches: Dataset[StoredVectors] | None = None
        if run.settings.get("vector_column"):
            if "fitted" in run.counts:
                raise InputError(
                    "This run kept the embeddings of only a sample, and --split needs them all; "
                    "cluster again with a higher --fit-documents."
                )
        elif mix := self._mix:
            embeddings = context.read_parts(run.folder, "embeddings.parquet").map(from_table)
            self._batches = beside(self._engine, sample.vectors, embeddings).map(
                lambda pair: pair[0]._replace(vectors=mix(pair[0].vectors, pair[1]))
            )
        else:
            self._batches = sample.vectors

    def cut(self, cluster: int, new_cluster: int) -> Cut:
        sample = self._sample
        rows = np.sort(sample.members[[cluster]].indices)
        refusal = InputError(
            f"The texts of topic {cluster} are too few or too alike to be split; leave it out of --split."
        )
        if len(rows) < 2:
            raise refusal
        features, words = self._features(rows), sample.describer.texts.vectorizer.vocabulary.words
        vectors, meaning = learnt_from(features, len(words), self._mix.share if self._mix else None)
        graph = sample.describer.graph[rows][:, rows]
        labels = hybrid_clusters(
            vectors, best_first(graph), KRange(2, 2), words=words, meaning=meaning, seed=self._seed
        ).labels
        model = fit_choice(features := sparse.csr_array(features), labels, 2)
        if 2 * choose(model, features).sum() > len(rows):
            model = TermModel(model.terms, model.weights[:, ::-1])
        if not 0 < (is_moved := choose(model, features) == 1).sum() < len(rows):
            raise refusal
        return Cut(cluster, new_cluster, model, rows[is_moved])

    def sides(self, cuts: list[Cut]) -> Dataset[pa.Table]:
        """id, cluster and new_cluster, for each document that would be moved if it were in that cluster."""
        if self._batches:
            shared = self._engine.broadcast(cuts)
            return self._batches.map(
                lambda batch: _sides(
                    batch.ids, shared.value, [choose(cut.model, batch.vectors) == 1 for cut in shared.value]
                )
            )
        # The run has only one of each set of equal embeddings, and the hashes of all.
        documents = self._sample.documents
        wanted = self._engine.broadcast([self._sample.ids.take(cut.moved) for cut in cuts])
        found = documents.map(
            lambda part: [
                part["vector_hash"].filter(pc.is_in(part["id"], ids)).combine_chunks() for ids in wanted.value
            ]
        )
        moved = self._engine.broadcast(
            (cuts, list(map(pa.concat_arrays, zip(*found.collect(), strict=True))))
        )
        return documents.map(
            lambda part: _sides(
                part["id"],
                moved.value[0],
                [pc.is_in(part["vector_hash"], hashes) for hashes in moved.value[1]],
            )
        )

    def _features(self, rows: Ints) -> FeatureMatrix:
        is_wanted = np.bincount(rows, minlength=len(self._sample.ordinals)) > 0
        if not self._batches:
            return stack(
                [part.where(is_wanted) for part in read_references(self._sample.run.folder)]
            ).features
        batches = select_rows(self._batches, "vectors", self._engine.broadcast(self._sample.ordinals[rows]))
        return stack(list(batches.stream())).features


def _sides(ids: pa.ChunkedArray, cuts: list[Cut], are_moved: list[Any]) -> pa.Table:
    def table(cut: Cut, moved: pa.ChunkedArray) -> pa.Table:
        clusters = (np.full(len(moved), number, np.int32) for number in (cut.cluster, cut.new_cluster))
        return pa.table([moved, *clusters], ["id", "cluster", "new_cluster"])

    return pa.concat_tables(map(table, cuts, map(ids.filter, are_moved), strict=True))
