"""The `neighbors` command."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints, row_numbers
from textkin.commands.common.export_checks import check_export
from textkin.commands.common.job import Job, fingerprint
from textkin.commands.common.lifecycle import open_job
from textkin.commands.neighbors.options import NeighborsOptions
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.inputs import Documents, kind_of
from textkin.runs.run import Run
from textkin.stages.blocks import FeatureBatch
from textkin.stages.knn_graph import (
    ComparedCorpus,
    Comparison,
    block_search,
    choose_comparison,
    compare,
    compare_embeddings,
    features_by,
)
from textkin.stages.read.corpus import Corpus, read_corpus
from textkin.stages.tokenize import tokenize, tokenize_with
from textkin.stages.vectorize import weigh_corpus, weighting_of

_EXAMPLES = 5
# One Arrow array holds at most 2 GB of ids.
_PAIRS_PER_CHUNK = 2**20


def neighbors(*documents: Documents, **options: Unpack[NeighborsOptions]) -> Run:
    """Finds each document's nearest documents, exactly: `run.neighbors` has id, neighbor, rank and score.

    With `query`, it finds the documents nearest to each of those instead.

    >>> shelf = ["red apples", "green apples", "red wine"]
    >>> neighbors(shelf, query=["a green pear"]).neighbors.select(["id", "neighbor"]).to_pylist()
    [{'id': '0', 'neighbor': '1'}]
    """
    query = options.pop("query", None) if _in_memory(options.get("query")) else None
    with open_job("neighbors", documents, options) as job:
        comparison = choose_comparison(job)
        limit = _limit(job, comparison)
        query = job.settings["query"] if query is None else query
        corpus = read_corpus(job, other=() if query is None else job.inputs)
        asking = corpus if query is None else _read_queries(job, corpus, query)
        if job.is_new(corpus.fingerprint, query is not None and asking.fingerprint):
            _search(job, comparison, corpus, asking, limit)
    return job.run


def _in_memory(documents: Documents | None) -> bool:
    """Such documents are no setting."""
    return documents is not None and kind_of(documents) not in ("location", "catalogue")


def _read_queries(job: Job[Any], corpus: Corpus, query: Documents) -> Corpus:
    """The result is about the queries, so it is their order and their columns that an export follows."""
    inputs, job.inputs = job.inputs, [query]
    check_export(job, repeated=True)
    queries = read_corpus(job)
    job.inputs, job.rejects = inputs, pa.concat_tables([corpus.rejects, queries.rejects])
    job.counts |= {"documents": len(corpus), "queries": len(queries), "rejected": len(job.rejects)}
    return queries


def _limit(job: Job[Any], comparison: Comparison) -> float | None:
    """The worst score to keep."""
    settings = job.settings
    mismatch = f"does not apply to --similarity {settings['similarity']}"
    if comparison.measure.is_distance and settings["min_score"] is not None:
        raise InputError(f"--min-score {mismatch}; use --max-distance.")
    if not comparison.measure.is_distance and settings["max_distance"] is not None:
        raise InputError(f"--max-distance {mismatch}; use --min-score.")
    return settings["max_distance" if comparison.measure.is_distance else "min_score"]


def _search(
    job: Job[Any], comparison: Comparison, corpus: Corpus, asking: Corpus, limit: float | None
) -> None:
    compared, queries = _features(job, comparison, corpus, asking)
    k = job.settings["k"]

    def compute() -> pa.Table:
        search = block_search(job, compared, k, limit)
        graph = search.within() if queries is None else search.query(queries, len(asking))
        job.write("neighbors.parquet", table := _to_table(graph, asking.ids, corpus.ids))
        return table

    key = fingerprint(compared.key, k, limit, queries is not None and asking.content_key)
    table = job.cached("neighbors", key, compute, lambda: job.folder.table("neighbors.parquet"))
    nearest = table.filter(pc.field("rank") == 1)
    job.counts |= {"pairs": len(table), "with_neighbors": len(nearest)}
    if nearest:
        job.metrics["median_nearest_score"] = float(np.median(nearest["score"]))
        job.metrics["examples"] = nearest[:_EXAMPLES].drop_columns("rank").to_pylist()


def _features(
    job: Job[Any], comparison: Comparison, corpus: Corpus, asking: Corpus
) -> tuple[ComparedCorpus, Dataset[FeatureBatch] | None]:
    """The corpus's, and the queries' if they are other documents. Those are weighted as the corpus is."""
    if job.settings["vector_column"]:
        compared = compare_embeddings(comparison, corpus)
        return compared, None if asking is corpus else compare_embeddings(comparison, asking).batches
    config = weighting_of(job)
    # A query is one more document that may have a term. And only a unit vector shows what it leaves out.
    if not comparison.graphs and (asking is not corpus or not config.normalize):
        config = replace(config, min_df=max(config.min_df - 1, 1))
    weighted = weigh_corpus(job, *tokenize(job, corpus), config)
    compared = compare(job, comparison, weighted)
    if asking is corpus:
        return compared, None
    queries = tokenize_with(job, asking, weighted.vectorizer.tokenizer, prefix="query_")
    return compared, features_by(job, comparison, queries, weighted.vectorizer)


def _to_table(graph: sparse.csr_array, ids: pa.Array, neighbor_ids: pa.Array) -> pa.Table:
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
