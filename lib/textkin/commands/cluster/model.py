"""Saving what `cluster` found, and placing new documents with it.

A hybrid model keeps a weight for each term and cluster. The others keep their documents, which vote.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Bools, Floats, Ints, row_numbers
from textkin.clustering.editing import EditedModel, Split
from textkin.clustering.graphs import UNPLACED, as_similarities, squared, vote
from textkin.clustering.hybrid.models import JoinedModel, TermModel
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.sample import FitSample
from textkin.runs.folder import Folder
from textkin.runs.run import Run
from textkin.runs.vectorizers import read_vectorizer
from textkin.runs.writer import RunWriter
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


type Rule = TermModel | JoinedModel | EditedModel | KnnAssigner

_KINDS: dict[type, str] = {TermModel: "terms", JoinedModel: "joined", KnnAssigner: "votes"}


@dataclass(frozen=True)
class Clustering:
    members: sparse.csr_array  # clusters x the sample's documents: each membership's score
    graph: sparse.csr_array
    model: Rule
    edited_ids: Sequence[int] = ()  # of the last clusters, where those are topics that the user edited
    dropped: Sequence[int] = ()  # the ids that stand for no topic


def write_model(context: Context, sample: FitSample, found: Clustering, cluster_ids: Ints) -> None:
    with context.stage("model"):
        write_rule(context.run, found.model, cluster_ids, found.dropped)
        if isinstance(found.model, KnnAssigner):
            write_references(context, sample.features.batches)


def write_rule(run: RunWriter, rule: Rule, cluster_ids: Ints, dropped: Sequence[int]) -> None:
    """`cluster_ids` has the id of each cluster that the rule gives."""
    stored: dict[str, Any] = {"dropped": list(dropped)} if dropped else {}
    if isinstance(rule, EditedModel):
        stored["splits"] = [
            {"sources": each.sources.tolist(), "targets": each.targets.tolist()} for each in rule.splits
        ]
        for number, split in enumerate(rule.splits):
            _write_arrays(run, split.model, f"split_{number}_")
        cluster_ids, rule = np.append(cluster_ids, UNPLACED)[rule.topics], rule.fitted
    if isinstance(rule, KnnAssigner):
        stored |= {
            "documents": rule.members.shape[1],
            "k": int(rule.k),
            "reach": rule.bandwidth,
            "floor": rule.threshold,
        }
        run.write("model/members.npy", np.stack([row_numbers(rule.members.indptr), rule.members.indices]))
    else:
        _write_arrays(run, rule)
    run.write("model/cluster_ids.npy", cluster_ids.astype(np.int32))
    run.write("model/model.json", {"kind": _KINDS[type(rule)], **stored})


def read_rule(folder: Folder) -> tuple[Rule, Ints, list[int]]:
    """The arguments of `write_rule`."""
    stored, cluster_ids = folder.json("model/model.json"), folder.array("model/cluster_ids.npy")
    dropped, kind = stored.get("dropped", []), {name: kind for kind, name in _KINDS.items()}[stored["kind"]]
    if kind is KnnAssigner:
        clusters, documents = folder.array("model/members.npy")
        shape = len(cluster_ids), stored["documents"]
        members = sparse.csr_array((np.ones(len(documents)), (clusters, documents)), shape=shape)
        return KnnAssigner(members, stored["k"], stored["reach"], stored["floor"]), cluster_ids, dropped
    fitted = _read_arrays(folder, kind)
    if "splits" not in stored:
        return fitted, cluster_ids, dropped
    splits = tuple(
        Split(
            np.array(each["sources"]),
            _read_arrays(folder, TermModel, f"split_{number}_"),
            np.array(each["targets"]),
        )
        for number, each in enumerate(stored["splits"])
    )
    return EditedModel(fitted, cluster_ids, splits), np.arange(cluster_ids.max() + 1), dropped


def _write_arrays(run: RunWriter, model: TermModel | JoinedModel, prefix: str = "") -> None:
    for name, array in vars(model).items():
        run.write(f"model/{prefix}{name}.npy", array)


def _read_arrays(folder: Folder, kind: Any, prefix: str = "") -> Any:
    return kind(*(folder.array(f"model/{prefix}{each.name}.npy") for each in fields(kind)))


def load_predictor(run: Run, encoder: Encoder | None, shows_dropped: bool = False) -> Predictor:
    folder, options = run.folder, ClusterOptions.of(run.settings)
    (rule, cluster_ids, dropped), vectorizer = read_rule(folder), read_vectorizer(folder)
    cluster_ids = (
        cluster_ids if shows_dropped else np.where(np.isin(cluster_ids, dropped), UNPLACED, cluster_ids)
    )
    place, fitted = partial(_place, rule, cluster_ids), rule.fitted if isinstance(rule, EditedModel) else rule
    if isinstance(fitted, TermModel):
        return BroadcastPredictor(Featurizer(vectorizer.tokenizer, _Encoder(vectorizer)), place)

    comparison, mix = Comparison.of(options, options.counts_rare_terms), read_mix(folder)
    featurizer = comparison.featurizer(vectorizer, mix, encoder)
    encode = _Encoder(vectorizer, comparison.graphs, mix, languages_read(encoder, run.metrics))
    if isinstance(fitted, JoinedModel):
        return BroadcastPredictor(replace(featurizer, encode=replace(encode, is_near=fitted.is_near)), place)
    if not featurizer.vector_column:
        featurizer = replace(featurizer, encode=encode)
    documents = fitted.members.shape[1]
    return KnnPredictor(
        featurizer, folder, documents, comparison.measure, fitted.k, place, options.block_size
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


def _place(rule: Rule, cluster_ids: Ints, rows: sparse.csr_array, known_shares: Floats) -> pa.Table:
    labels, scores = rule.assign(rows)
    clusters = np.append(cluster_ids, UNPLACED)[np.where(known_shares > 0, labels, UNPLACED)]
    scores = scores * (clusters != UNPLACED)
    return pa.table({"cluster": clusters.astype(np.int32), "score": scores.astype(np.float64)})
