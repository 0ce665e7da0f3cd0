"""What the report needs to know of the documents that it shows: excerpts, neighbours and word graphs."""

import os
from collections.abc import Sequence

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
from textkin.stages.tokenize import EXCERPT_CHARACTERS
from textkin.stages.vectorize import VectorBatch
from textkin.text.analyzer import FUNCTION_MARK

_NEIGHBORS = 12
_SUBGRAPHS = 6
# Above this, two documents are copies, and their common subgraph is all of either.
_COPIES = 0.6


def read_excerpts(run: Run, ids: Sequence[str], prefix: str = "") -> dict[str, str]:
    """How each of these texts begins, on one line."""
    if not ids or f"{prefix}tokens" not in run.tables:
        return {}
    known = run.table(f"{prefix}documents", ["id"])["id"]
    ordinals = pc.index_in(pa.array(ids, known.type), known).drop_null().to_numpy()
    excerpts: dict[str, str] = {}
    for part, rows in parts_with(run, f"{prefix}tokens", ordinals, ["ordinal", "excerpt"]):
        found = part.take(rows)
        excerpts |= on_one_line(known.take(found["ordinal"]), found["excerpt"])
    return excerpts


def on_one_line(ids: pa.ChunkedArray, excerpts: pa.ChunkedArray) -> dict[str, str]:
    starts = pc.replace_substring_regex(excerpts, r"(?:[\s\p{Cc}\p{Co}\p{Z}]|&nbsp;?)+", " ")
    endings = pc.if_else(pc.less(pc.utf8_length(excerpts), EXCERPT_CHARACTERS), "", "…")
    texts = pc.binary_join_element_wise(pc.utf8_trim(starts, " ").cast(pa.string()), endings, "")
    return {name: text for name, text in zip(ids.to_pylist(), texts.to_pylist(), strict=True) if text}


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
