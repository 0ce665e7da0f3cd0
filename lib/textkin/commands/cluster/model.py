"""Saving what `cluster` found, and placing new documents with it.

A hybrid model keeps a weight for each term and cluster. The others keep their documents, which vote.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, row_numbers
from textkin.clustering.graphs import UNPLACED, as_similarities, squared, vote
from textkin.clustering.hybrid.models import JoinedModel, TermModel
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample
from textkin.runs.run import Run
from textkin.runs.vectorizers import read_vectorizer
from textkin.semantic.encoder import Encoder, languages_read, only_readable
from textkin.stages.assign import BroadcastPredictor, Predictor
from textkin.stages.context import Context
from textkin.stages.featurize import Comparison, Encoded, Featurizer, TfidfEncoder
from textkin.stages.joined import read_mix
from textkin.stages.knn_model import KnnPredictor, write_references
from textkin.text.analyzer import FUNCTION_MARK, NO_TERM
from textkin.text.tokens import Tokens
from textkin.vectors.counts import count_terms
from textkin.vectors.non_answers import are_non_answers, says_nothing

# A text with a smaller share of known terms is about something else, or in another language.
_LEAST_KNOWN = 0.1
# Sparse arithmetic would drop a member whose score is 0.
LEAST_SCORE = 1e-6


@dataclass(frozen=True)
class KnnAssigner:
    """Places a document by the votes of its nearest reference documents."""

    members: sparse.csr_array  # clusters x documents
    k: int
    bandwidth: float | None
    threshold: float = 0.0  # the least similarity that may vote

    def assign(self, neighbors: sparse.csr_array) -> tuple[Ints, Floats]:
        graph = as_similarities(neighbors, self.bandwidth)
        graph.data[graph.data < self.threshold] = 0
        return vote(squared(graph), self.members)


@dataclass(frozen=True)
class Clustering:
    members: sparse.csr_array  # clusters x the sample's documents: each membership's score
    graph: sparse.csr_array
    model: TermModel | JoinedModel | KnnAssigner


def write_model(context: Context, sample: FitSample, found: Clustering, cluster_ids: Ints) -> None:
    model, write = found.model, context.run.write
    with context.stage("model"):
        write("model/cluster_ids.npy", cluster_ids)
        if isinstance(model, TermModel):
            write("model/model.json", {"kind": "terms"})
            write("model/terms.npy", model.terms)
            write("model/weights.npy", model.weights)
            return
        if isinstance(model, JoinedModel):
            write("model/model.json", {"kind": "joined"})
            for name, array in vars(model).items():
                write(f"model/{name}.npy", array)
            return
        rule = {"k": int(model.k), "reach": model.bandwidth, "floor": model.threshold}
        write("model/model.json", {"kind": "votes", "documents": len(sample), **rule})
        write("model/members.npy", np.stack([row_numbers(model.members.indptr), model.members.indices]))
        write_references(context, sample.features.batches)


def load_predictor(run: Run, encoder: Encoder | None) -> Predictor:
    folder, options = run.folder, ClusterOptions.of(run.settings)
    stored, vectorizer = folder.json("model/model.json"), read_vectorizer(folder)
    cluster_ids = folder.array("model/cluster_ids.npy")
    if stored["kind"] == "terms":
        model = TermModel(folder.array("model/terms.npy"), folder.array("model/weights.npy"))
        place = partial(_place, model, cluster_ids)
        return BroadcastPredictor(Featurizer(vectorizer.tokenizer, _Encoder(vectorizer)), place)

    comparison, mix = Comparison.of(options, options.counts_rare_terms), read_mix(folder)
    featurizer = comparison.featurizer(vectorizer, mix, encoder)
    encode = _Encoder(vectorizer, comparison.graphs, mix, languages_read(encoder, run.metrics))
    if stored["kind"] == "joined":
        joined = JoinedModel(*(folder.array(f"model/{each.name}.npy") for each in fields(JoinedModel)))
        featurizer = replace(featurizer, encode=replace(encode, is_near=joined.is_near))
        return BroadcastPredictor(featurizer, partial(_place, joined, cluster_ids))
    if not featurizer.vector_column:
        featurizer = replace(featurizer, encode=encode)
    clusters, documents = folder.array("model/members.npy")
    shape = len(cluster_ids), stored["documents"]
    members = sparse.csr_array((np.ones(len(documents)), (clusters, documents)), shape=shape)
    assigner = KnnAssigner(members, stored["k"], stored["reach"], stored["floor"])
    place = partial(_place, assigner, cluster_ids)
    return KnnPredictor(
        featurizer, folder, shape[1], comparison.measure, assigner.k, place, options.block_size
    )


@dataclass(frozen=True)
class _Encoder(TfidfEncoder):
    """Also finds whether the model knows enough of each document to place it."""

    languages: tuple[str, ...] | None = None  # that its sentence model reads
    is_near: Callable[[sparse.csr_array], Bools] | None = None

    def __call__(self, tokens: Tokens, embeddings: Any = None) -> Encoded:
        vocabulary, counts = self.vectorizer.vocabulary, count_terms(self.vectorizer.analyzer(tokens))
        vectors = vocabulary.weigh(counts)[1]
        # Any text at all may share a stop word or a number with the corpus.
        is_word = ~np.asarray(
            pc.match_substring_regex(counts.terms, rf"^{FUNCTION_MARK}|^(?:[\d.,]+|[a-z])$")
        )
        is_known = is_word & (vocabulary.indices(counts.terms) != NO_TERM)
        knows_enough = counts.matrix @ is_known >= _LEAST_KNOWN * (counts.matrix @ is_word)
        fits = knows_enough & ~says_nothing(vectors, vocabulary.roles)
        if self.mix:
            embeddings = only_readable(embeddings, tokens, self.vectorizer.analyzer, self.languages)
            joined = self.mix(vectors, embeddings)
            is_understood = self.is_near(joined) if self.is_near else embeddings.any(axis=1)
            fits |= is_understood & ~are_non_answers(counts, self.vectorizer.analyzer)
            return Encoded(joined, fits.astype(np.float64))
        return Encoded(super().__call__(tokens).features if self.graphs else vectors, fits.astype(np.float64))


def _place(
    model: TermModel | JoinedModel | KnnAssigner,
    cluster_ids: Ints,
    rows: sparse.csr_array,
    known_shares: Floats,
) -> pa.Table:
    labels, scores = model.assign(rows)
    placed = (known_shares > 0) & (labels != UNPLACED)
    clusters = np.append(cluster_ids, UNPLACED)[np.where(placed, labels, UNPLACED)]
    return pa.table({"cluster": clusters.astype(np.int32), "score": (scores * placed).astype(np.float64)})
