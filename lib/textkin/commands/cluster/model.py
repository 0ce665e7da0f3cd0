"""Saving what `cluster` found, and placing new documents with it.

A hybrid model keeps a weight for each term and cluster. The others keep their documents, which vote.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, row_numbers
from textkin.clustering.graphs import UNPLACED, as_similarities, squared, vote
from textkin.clustering.hybrid.fit import TermModel
from textkin.commands.cluster.unique_documents import Neighborhood, UniqueDocuments, is_filled
from textkin.commands.common.job import Job
from textkin.errors import InputError
from textkin.runs.run import Run
from textkin.runs.vectorizers import read_vectorizer
from textkin.similarity.index import Index
from textkin.stages.assign import Predictor
from textkin.stages.blocks import BlockSearch, FeatureBatch, stack
from textkin.stages.knn_graph import Comparison, compare_embeddings, features_by
from textkin.stages.tokenize import TokenizedCorpus
from textkin.text.analyzer import FUNCTION_MARK, NO_TERM
from textkin.text.tokens import Tokens
from textkin.vectors.counts import count_terms
from textkin.vectors.non_answers import says_nothing
from textkin.vectors.vectorizer import Vectorizer

# A text with a smaller share of known terms is about something else, or in another language.
_LEAST_KNOWN = 0.1


@dataclass(frozen=True)
class KnnAssigner:
    """How a document's nearest voters place it."""

    members: sparse.csr_array  # clusters x voters
    k: int
    reach: float | None
    floor: float = 0.0  # the least similarity that may vote

    def count_votes(self, scores: sparse.csr_array) -> tuple[Ints, Floats]:
        graph = as_similarities(scores, self.reach)
        graph.data[graph.data < self.floor] = 0
        return vote(squared(graph), self.members)


@dataclass(frozen=True)
class Found:
    members: sparse.csr_array  # clusters x documents: each membership's score. Copies are left out.
    neighborhood: Neighborhood
    model: TermModel | KnnAssigner


def write_model(job: Job[Any], subjects: UniqueDocuments, found: Found, cluster_ids: Ints) -> None:
    model = found.model
    with job.stage("model"):
        job.write("model/cluster_ids.npy", cluster_ids)
        if isinstance(model, TermModel):
            job.write("model/model.json", {"kind": "terms"})
            job.write("model/terms.npy", model.terms)
            job.write("model/weights.npy", model.weights)
            return
        ballot = {"k": int(model.k), "reach": model.reach, "floor": model.floor}
        job.write("model/model.json", {"kind": "votes", "documents": len(subjects), **ballot})
        job.write("model/members.npy", np.stack([row_numbers(model.members.indptr), model.members.indices]))
        voters = subjects.compared.only(job, subjects.mask(found.neighborhood.ordinals)).batches
        job.write_parts("model/voters.parquet", voters.map(_to_table))


def load_predictor(run: Run) -> Predictor:
    stored = run.folder.json("model/model.json")
    return {"terms": _ByTerms, "votes": _ByVotes}[stored["kind"]](run, stored)


def _read(vectorizer: Vectorizer, tokens: Tokens) -> tuple[sparse.csr_array, Bools]:
    """The documents' vectors, and whether the model knows enough of each to place it."""
    vocabulary, counts = vectorizer.vocabulary, count_terms(vectorizer.analyzer(tokens))
    vectors = vocabulary.weigh(counts)[1]
    # Any text at all may share a stop word or a number with the corpus.
    is_word = ~np.asarray(pc.match_substring_regex(counts.terms, rf"^{FUNCTION_MARK}|^(?:[\d.,]+|[a-z])$"))
    words, known = (
        counts.matrix @ kind for kind in (is_word, is_word & (vocabulary.indices(counts.terms) != NO_TERM))
    )
    return vectors, (known >= _LEAST_KNOWN * words) & ~says_nothing(vectors, vocabulary.roles)


class _Placer(Predictor):
    table = "assignments"

    def __init__(self, run: Run) -> None:
        self._vectorizer = read_vectorizer(run.folder)
        self.tokenizer = self._vectorizer.tokenizer
        self._cluster_ids = run.folder.array("model/cluster_ids.npy")

    def _results(self, labels: Ints, scores: Floats, fits: Any = True) -> pa.Table:
        placed = fits & (labels != UNPLACED)
        clusters = np.append(self._cluster_ids, UNPLACED)[np.where(placed, labels, UNPLACED)]
        return pa.table({"cluster": clusters.astype(np.int32), "score": (scores * placed).astype(np.float64)})


class _ByTerms(_Placer):
    def __init__(self, run: Run, stored: dict[str, Any]) -> None:
        super().__init__(run)
        self._model = TermModel(run.folder.array("model/terms.npy"), run.folder.array("model/weights.npy"))

    def apply(self, tokens: Tokens) -> pa.Table:
        vectors, fits = _read(self._vectorizer, tokens)
        return self._results(*self._model.assign(vectors), fits)


class _ByVotes(_Placer):
    def __init__(self, run: Run, stored: dict[str, Any]) -> None:
        super().__init__(run)
        self._run, self._comparison = run, Comparison.of(run.settings)
        clusters, voters = run.folder.array("model/members.npy")
        shape = len(self._cluster_ids), stored["documents"]
        members = sparse.csr_array((np.ones(len(voters)), (clusters, voters)), shape=shape)
        self._ballot = KnnAssigner(members, stored["k"], stored["reach"], stored["floor"])

    @cached_property
    def _search(self) -> tuple[Ints, Index]:
        folder = self._run.folder
        ordinals, features = stack(
            [_from_table(folder.table(file)) for file in folder.files("model/voters.parquet")]
        )
        return ordinals, Index(features, self._comparison.measure, self._ballot.k)

    def apply(self, tokens: Tokens) -> pa.Table:
        if column := self._run.settings["vector_column"]:
            raise InputError(f"This model compares embeddings; give it a table with the column {column!r}.")
        ordinals, index = self._search
        features = self._comparison.features(self._vectorizer, tokens)
        scores = index.query(features)
        cells = scores.data, ordinals[scores.indices], scores.indptr
        scores = sparse.csr_array(cells, shape=(len(tokens), self._ballot.members.shape[1]))
        return self._results(*self._ballot.count_votes(scores), _read(self._vectorizer, tokens)[1])

    def apply_to_corpus(self, job: Job[Any], tokenized: TokenizedCorpus) -> pa.Table:
        """The voters stay distributed, as they were when the model was fitted."""
        corpus = tokenized.corpus
        if self._run.settings["vector_column"]:
            queries = compare_embeddings(self._comparison, corpus).batches
            fitting = queries.map(lambda batch: batch.ordinals[is_filled(batch.features)])
        else:
            queries = features_by(job, self._comparison, tokenized, self._vectorizer)
            shared = job.engine.broadcast(self._vectorizer)
            fitting = tokenized.batches.map(
                lambda batch: batch.ordinals[_read(shared.value, batch.tokens)[1]]
            )
        voters = job.read_parts(self._run.folder, "model/voters.parquet").map(_from_table).persist()
        search = BlockSearch(
            job.engine, voters, self._ballot.members.shape[1], self._comparison.measure, self._ballot.k
        )
        fits = np.zeros(len(corpus), bool)
        for ordinals in fitting.collect():
            fits[ordinals] = True
        return self._results(*self._ballot.count_votes(search.query(queries, len(corpus))), fits)


def _to_table(batch: FeatureBatch) -> pa.Table:
    """Embeddings have no `indices`."""
    rows = batch.features
    if isinstance(rows, np.ndarray):
        columns = {"values": pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])}
    else:
        cells = {"values": rows.data, "indices": rows.indices.astype(np.int64)}
        columns = {
            name: pa.ListArray.from_arrays(rows.indptr.astype(np.int32), cells[name]) for name in cells
        }
    return pa.table(
        {"ordinal": batch.ordinals.astype(np.int32), **columns}, metadata={"width": str(rows.shape[1])}
    )


def _from_table(part: pa.Table) -> FeatureBatch:
    shape, values = (len(part), int(part.schema.metadata[b"width"])), part["values"].combine_chunks()
    if "indices" not in part.column_names:
        return FeatureBatch(part["ordinal"].to_numpy(), np.array(values.flatten()).reshape(shape))
    cells = values.flatten(), part["indices"].combine_chunks().flatten(), values.offsets
    return FeatureBatch(
        part["ordinal"].to_numpy(), sparse.csr_array(tuple(map(np.array, cells)), shape=shape)
    )
