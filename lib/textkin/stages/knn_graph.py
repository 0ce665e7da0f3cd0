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

# One Arrow array holds at most 2 GB of ids.
_PAIRS_PER_CHUNK = 2**20


def block_search(
    runtime: Runtime, features: CorpusFeatures, config: SimilarityConfig, k: int, limit: float | None = None
) -> BlockSearch:
    corpus = runtime.engine, features.batches, features.count, features.comparison.measure
    return BlockSearch(*corpus, k, limit, config.block_size, runtime.steps)


def knn_graph(
    context: Context, features: CorpusFeatures, config: SimilarityConfig, k: int
) -> sparse.csr_array:
    """Each document's k nearest others by ordinal, best first. The run keeps it as graph.parquet."""

    def compute() -> sparse.csr_array:
        graph = block_search(context, features, config, k).within()
        cells = {"neighbors": graph.indices.astype(np.int32), "scores": graph.data}
        context.run.write(
            "graph.parquet", pa.table({name: csr_to_lists(graph, cells[name]) for name in cells})
        )
        return graph

    return context.cached(
        "graph", fingerprint(features.key, k), compute, lambda: read_graph(context.run.folder)
    )


def read_graph(folder: Folder) -> sparse.csr_array:
    table = folder.table("graph.parquet")
    return csr_from_lists(table["scores"], table["neighbors"], len(table))


def neighbor_table(graph: sparse.csr_array, ids: pa.Array, neighbor_ids: pa.Array) -> pa.Table:
    """A row for each pair: id, neighbor, rank and score."""

    def named(names: pa.Array, ordinals: Ints) -> pa.ChunkedArray:
        chunks = np.array_split(ordinals, 1 + len(ordinals) // _PAIRS_PER_CHUNK)
        return pa.chunked_array(map(names.take, chunks), names.type)

    rows = row_numbers(graph.indptr)
    return pa.table(
        {
            "id": named(ids, rows),
            "neighbor": named(neighbor_ids, graph.indices),
            "rank": (np.arange(1, graph.nnz + 1) - graph.indptr[rows]).astype(np.int32),
            "score": graph.data,
        }
    )
