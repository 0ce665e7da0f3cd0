"""The graph stage: each document's nearest neighbours."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints, csr_from_lists, csr_to_lists, row_numbers
from textkin.runs.folder import Folder
from textkin.runs.writer import fingerprint
from textkin.stages.blocks import BlockSearch
from textkin.stages.config import SimilarityConfig
from textkin.stages.context import Context, Runtime
from textkin.stages.featurize import CorpusFeatures

_PAIRS_PER_PART = 500_000


def block_search(
    runtime: Runtime, features: CorpusFeatures, config: SimilarityConfig, k: int, limit: float | None = None
) -> BlockSearch:
    corpus = runtime.engine, features.batches, features.count, features.comparison.measure
    return BlockSearch(*corpus, k, limit, config.block_size, runtime.steps)


def knn_graph(
    context: Context, features: CorpusFeatures, ordinals: Ints, config: SimilarityConfig, k: int
) -> sparse.csr_array:
    """Each row's k nearest others, best first. graph.parquet keeps it, with the rows' `ordinals`."""

    def compute() -> sparse.csr_array:
        graph = block_search(context, features, config, k).within()
        cells = {"neighbors": graph.indices.astype(np.int32), "scores": graph.data}
        lists = {name: csr_to_lists(graph, cells[name]) for name in cells}
        context.run.write("graph.parquet", pa.table(lists | {"ordinal": ordinals}))
        return graph

    key = fingerprint(features.key, ordinals, k)
    return context.cached(
        "graph", key, compute, lambda: _from_table(context.run.folder.table("graph.parquet"))
    )


def _from_table(table: pa.Table) -> sparse.csr_array:
    return csr_from_lists(table["scores"], table["neighbors"], len(table))


def read_sample_graph(folder: Folder) -> tuple[Ints, sparse.csr_array]:
    """Its rows' ordinals, and the graph. In format 1 the table has a row for every document."""
    table = folder.table("graph.parquet")
    ordinals = table["ordinal"].to_numpy() if "ordinal" in table.column_names else np.arange(len(table))
    return ordinals, _from_table(table)


def read_graph(folder: Folder, documents: int) -> sparse.csr_array:
    """By ordinal."""
    ordinals, graph = read_sample_graph(folder)
    cells = ordinals[row_numbers(graph.indptr)], ordinals[graph.indices]
    return sparse.csr_array((graph.data, cells), shape=(documents, documents))


def write_neighbors(context: Context, graph: sparse.csr_array, ids: pa.Array, neighbor_ids: pa.Array) -> None:
    """The tasks look up the ids and write them, which takes far longer than sending them the graph."""
    shared, step = (
        context.engine.broadcast((ids, neighbor_ids)),
        max(_PAIRS_PER_PART * len(ids) // max(graph.nnz, 1), 1),
    )
    parts = context.engine.upload((start, graph[start : start + step]) for start in range(0, len(ids), step))
    tables = parts.map(lambda part: neighbor_table(part[1], shared.value[0][part[0] :], shared.value[1]))
    context.write_table("neighbors.parquet", tables, graph.nnz)


def neighbor_table(graph: sparse.csr_array, ids: pa.Array, neighbor_ids: pa.Array) -> pa.Table:
    """A row for each pair: id, neighbor, rank and score."""
    rows = row_numbers(graph.indptr)
    ranks = (np.arange(1, graph.nnz + 1) - graph.indptr[rows]).astype(np.int32)
    names = {"id": ids.take(rows), "neighbor": neighbor_ids.take(graph.indices)}
    return pa.table(names | {"rank": ranks, "score": graph.data})
