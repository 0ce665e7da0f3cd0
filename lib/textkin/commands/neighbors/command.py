"""The `neighbors` command."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Floats
from textkin.commands.common.export_checks import check_export
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job, pop_data
from textkin.commands.common.signatures import takes
from textkin.commands.neighbors import memory
from textkin.commands.neighbors.options import NeighborsOptions
from textkin.engine.protocol import Dataset
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.runs.run import Run
from textkin.runs.writer import fingerprint
from textkin.semantic.encoder import Encoder
from textkin.similarity.measures import Measure
from textkin.stages.blocks import FeatureBatch
from textkin.stages.column_embeddings import given_features
from textkin.stages.context import Context
from textkin.stages.featurize import Comparison, CorpusFeatures, term_features
from textkin.stages.joined import join_corpus
from textkin.stages.knn_graph import block_search, write_neighbors
from textkin.stages.read.corpus import Corpus, InputRows
from textkin.stages.tokenize import tokenize_with
from textkin.stages.vectorize import weigh_corpus, weighting_of

_EXAMPLES = 5


@takes(NeighborsOptions)
def neighbors(*documents: Documents, **keywords: Any) -> Run:
    """Finds each document's nearest documents, exactly: `run.neighbors` has id, neighbor, rank and score.

    With `query`, it finds the documents nearest to each of those instead.

    >>> shelf = ["red apples", "green apples", "red wine"]
    >>> neighbors(shelf, query=["a green pear"]).neighbors.select(["id", "neighbor"]).to_pylist()
    [{'id': '0', 'neighbor': '1'}]
    """
    query = pop_data(keywords, "query")
    with open_job("neighbors", NeighborsOptions, documents, keywords, memory.estimate) as job:
        options = job.options
        job.note_options_without_effect()
        comparison = Comparison.of(options, options.normalize)
        limit = _limit(options, comparison.measure)
        query = options.query if query is None else query
        corpus, queries = (job.read_corpus(), None) if query is None else _read_both(job, query)
        encoder = job.choose_encoder(corpus, queries)
        if job.is_new(corpus.fingerprint, queries and queries.fingerprint):
            features, of_queries = _featurize(job, comparison, encoder, corpus, queries)

            def search() -> None:
                blocks = block_search(job.context, features, options, options.k, limit)
                graph = blocks.query(of_queries, len(queries)) if queries and of_queries else blocks.within()
                ids = corpus.all_ids()
                write_neighbors(job.context, graph, queries.all_ids() if queries else ids, ids)

            key = fingerprint(features.key, options.k, limit, queries and queries.content_key)
            job.context.cached("neighbors", key, search, lambda: None)
            _record(job.context)
    return job.result


def _limit(options: NeighborsOptions, measure: Measure) -> float | None:
    """The worst score to keep."""
    mismatch = f"does not apply to --similarity {options.similarity}"
    if measure.is_distance and options.min_score is not None:
        raise InputError(f"--min-score {mismatch}; use --max-distance.")
    if not measure.is_distance and options.max_distance is not None:
        raise InputError(f"--max-distance {mismatch}; use --min-score.")
    return options.max_distance if measure.is_distance else options.min_score


def _read_both(job: Job[NeighborsOptions], query: Documents) -> tuple[Corpus, Corpus]:
    """The result is about the queries, so it is their order and their columns that an export follows."""
    corpus, others = job.read_other_corpus(job.source(has_others=job.options.query is not None))
    check_export(job.context, [query], job.options, repeated=True)
    queries = job.read_corpus(job.source([query]))
    assert job.rows
    job.rows = InputRows(
        others.rejects.union(job.rows.rejects), others.rejected + job.rows.rejected, job.rows.outcomes
    )
    job.run.counts |= {"documents": len(corpus), "queries": len(queries), "rejected": job.rows.rejected}
    return corpus, queries


def _featurize(
    job: Job[NeighborsOptions],
    comparison: Comparison,
    encoder: Encoder | None,
    corpus: Corpus,
    queries: Corpus | None,
) -> tuple[CorpusFeatures, Dataset[FeatureBatch] | None]:
    """The corpus's features, and the queries', which are weighted as the corpus is."""
    if comparison.vector_column:  # no text need be tokenised
        key = fingerprint(corpus.content_key, repr(comparison))
        features = CorpusFeatures(comparison, given_features(corpus), len(corpus), key)
        return features, given_features(queries) if queries else None
    context, config = job.context, weighting_of(job.options)
    # A query is one more document that may have a term. And only a unit vector shows what it leaves out.
    if not comparison.graphs and (queries or not config.normalize):
        config = replace(config, min_df=max(config.min_df - 1, 1))
    weighted = weigh_corpus(context, *job.tokenize(corpus), config)
    if joined := encoder and join_corpus(context, weighted, encoder):
        features = CorpusFeatures(comparison, joined.features, len(corpus), joined.key)
    else:
        features = term_features(context, comparison, weighted)
    if not queries:
        return features, None
    tokenized = tokenize_with(context, queries, weighted.vectorizer.tokenizer, prefix="query_")
    featurizer = comparison.featurizer(weighted.vectorizer, joined.mix if joined else None, encoder)
    return features, featurizer.features(context, tokenized, prefix="query_")


def _record(context: Context) -> None:
    def summarize(pairs: pa.Table) -> tuple[int, Floats, list[dict[str, Any]]]:
        nearest = pairs.filter(pc.equal(pairs["rank"], 1)).drop_columns("rank")
        return len(pairs), nearest["score"].to_numpy(), nearest[:_EXAMPLES].to_pylist()

    run = context.run
    parts = context.read_parts(run.folder, "neighbors.parquet").map(summarize).collect()
    pairs, scores, examples = zip(*parts, strict=True)
    run.counts |= {"pairs": sum(pairs), "with_neighbors": sum(map(len, scores))}
    if run.counts["with_neighbors"]:
        run.metrics["median_nearest_score"] = float(np.median(np.concatenate(scores)))
        run.metrics["examples"] = [*chain.from_iterable(examples)][:_EXAMPLES]
