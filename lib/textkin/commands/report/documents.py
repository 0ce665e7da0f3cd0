"""The neighbours of the documents that the report shows, and what pairs of them share."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints, offsets_of, row_numbers
from textkin.commands.explain.command import explain, features_of, stored_comparison
from textkin.reporting.page.chart import Chart, group_labels, lay_out, region_labels
from textkin.reporting.page.content import MOST_CARDS, Content, Pair
from textkin.reporting.page.subgraph import Subgraph, draw_subgraph
from textkin.runs.run import Run
from textkin.runs.vectorizers import read_vectorizer
from textkin.similarity.index import Index
from textkin.stages.blocks import FeatureBatch, stack
from textkin.stages.config import SimilarityConfig
from textkin.stages.featurize import Comparison
from textkin.stages.joined import read_mix
from textkin.stages.knn_graph import read_graph
from textkin.stages.lookup import parts_with, read_embeddings
from textkin.stages.stored_tokens import StoredTokens
from textkin.stages.vectorize import VectorBatch
from textkin.text.analyzer import FUNCTION_MARK

_NEIGHBORS = 12
_SUBGRAPHS, _TERMS_PER_PAIR = 6, 8
# Above this, two documents are copies, and their common subgraph is all of either.
_COPIES = 0.6


def chart_documents(run: Run, content: Content, ids: pa.Array) -> Chart | None:
    """The nearest of these documents to each other, by the run's own measure, and their places on a map."""
    if not content.has_map:
        return None
    comparison = stored_comparison(run)
    ordinals = pc.index_in(ids, content.ids).to_numpy()
    vectors = None if comparison.vector_column else _read_vectors(run, ordinals)
    if vectors is None:
        graph = _stored_graph(run, content.ids)[ordinals][:, ordinals]
    else:
        threads = os.cpu_count() or 1
        features = _word_graphs(run, comparison, ordinals) if comparison.graphs else vectors
        if mix := read_mix(run.folder):
            features = mix(vectors, read_embeddings(run, ordinals))
        graph = Index(features, comparison.measure, _NEIGHBORS, threads).neighbors(threads)
    rows = row_numbers(graph.indptr)
    best_first = np.lexsort((graph.indices, graph.data * (1 if comparison.measure.is_distance else -1), rows))
    graph = sparse.csr_array((graph.data[best_first], graph.indices[best_first], graph.indptr), graph.shape)

    groups = content.main_groups(ids)
    points = lay_out(graph, groups)
    if content.groups or vectors is None:
        labels = group_labels(points, groups, [group.name for group in content.groups])
    else:
        vocabulary = run.table("vocabulary", ["term", "word"])
        words = np.flatnonzero(pc.invert(pc.starts_with(vocabulary["term"], FUNCTION_MARK)))
        labels = region_labels(points, vectors[:, words], vocabulary["word"].take(words))
    return Chart(
        graph, points, labels, SimilarityConfig.of(run.settings).similarity, comparison.measure.is_distance
    )


def _read_vectors(run: Run, ordinals: Ints) -> sparse.csr_array:
    parts = (part.take(rows) for part, rows in parts_with(run, "vectors", ordinals))
    batches = (VectorBatch.from_table(part, run.counts["terms"]) for part in parts)
    return stack([FeatureBatch(batch.ordinals, batch.vectors) for batch in batches]).features


def _word_graphs(run: Run, comparison: Comparison, ordinals: Ints) -> sparse.csr_array:
    featurizer, batches = comparison.featurizer(read_vectorizer(run.folder)), []
    for part, rows in parts_with(run, "tokens", ordinals):
        batch = StoredTokens.from_table(part)
        batches.append(FeatureBatch(batch.ordinals[rows], features_of(featurizer, batch.tokens.take(rows))))
    return stack(batches).features


def _stored_graph(run: Run, ids: pa.Array) -> sparse.csr_array:
    """A run keeps no embeddings, only the neighbours that they gave."""
    if "graph" in run.tables:
        return read_graph(run.folder, len(ids))
    pairs = run.table("neighbors")
    rows, columns = (pc.index_in(pairs[name], ids) for name in ("id", "neighbor"))
    cells = pairs["score"], columns, offsets_of(np.bincount(rows, minlength=len(ids)))
    return sparse.csr_array(tuple(map(np.array, cells)), shape=(len(ids), len(ids)))


def pair_terms(run: Run, content: Content) -> dict[Pair, list[tuple[str, float]]]:
    """The terms that add most to the score of each pair that the page lists, and what each adds."""
    if "vocabulary" not in run.tables or not content.pairs or stored_comparison(run).vector_column:
        return {}
    return {
        pair: [
            (" → ".join(part["words"]), part["part"])
            for part in explain(run, pair.first, pair.second)["parts"][:_TERMS_PER_PAIR]
        ]
        for pair in content.pairs
    }


def common_subgraphs(run: Run, content: Content, ids: pa.Array, chart: Chart | None) -> list[Subgraph]:
    """For a run that compared word graphs, what a few typical pairs of documents have in common."""
    if SimilarityConfig.of(run.settings).similarity != "mcs" or "vocabulary" not in run.tables:
        return []
    pairs = _closest_to_typical(content, ids, chart) if chart and content.groups else content.pairs
    shown = sorted(pairs, key=_copies_last)[:_SUBGRAPHS]
    return [draw_subgraph(explain(run, pair.first, pair.second)) for pair in shown]


def _closest_to_typical(content: Content, ids: pa.Array, chart: Chart) -> list[Pair]:
    """For each of the largest clusters, a typical document and its nearest that is no copy of it."""
    pairs = []
    for group in content.groups[:MOST_CARDS]:
        found = [
            Pair(ids[row].as_py(), ids[other].as_py(), score)
            for row in pc.index_in(pa.array(group.examples, ids.type), ids).drop_null().to_pylist()
            for other, score in chart.nearest(row)
        ]
        pairs += sorted(found, key=_copies_last)[:1]
    return pairs


def _copies_last(pair: Pair) -> tuple[bool, float]:
    return pair.score >= _COPIES, -pair.score
