"""The `cluster` command."""

from dataclasses import replace
from functools import partial
from typing import Any

from textkin.commands.cluster import memory
from textkin.commands.cluster.changes import write_changes
from textkin.commands.cluster.continuing import Continuation
from textkin.commands.cluster.facets import read_facets
from textkin.commands.cluster.finding import draw_sample
from textkin.commands.cluster.keeping_edits import EditKeeper
from textkin.commands.cluster.methods import ClusterFitter
from textkin.commands.cluster.model import write_model
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.tables import write_tables
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.reporting.layout import counted
from textkin.runs.run import Run

# Time and memory grow with the square of the count.
_MOST_CLUSTERS = 1_000


@takes(ClusterOptions)
def cluster(*documents: Documents, **keywords: Any) -> Run:
    """Sorts documents into named clusters: `run.assignments` and `run.clusters`. The run is also a model.

    >>> texts = ["red wine", "white wine", "red and white wine", "fast cars", "old cars", "fast old cars"]
    >>> run = cluster(texts, clusters=2)
    >>> run.assignments["cluster"].to_pylist()
    [0, 0, 0, 1, 1, 1]
    >>> run.clusters["name"].to_pylist()
    ['white wine', 'old cars']
    """
    with open_job("cluster", ClusterOptions, documents, keywords, memory.estimate, write_changes) as job:
        options, context = job.options, job.context
        if options.method == "entropy" and options.clusters != "auto":
            raise InputError("--method entropy finds its own number of clusters; leave out --clusters.")
        job.note_options_without_effect()
        corpus = job.read_corpus(job.source().with_facets(options.facet_columns))
        _check_count(options, len(corpus))
        facets = read_facets(context, corpus, options)

        def check_memory(clusters: int) -> None:
            job.memory.check_again(partial(memory.estimate, replace(options, clusters=clusters)))

        encoder = job.choose_encoder(corpus)
        if job.is_new(corpus.fingerprint, facets.key if facets else None):
            sample = draw_sample(context, *job.tokenize(corpus), options, encoder)
            previous = Continuation(history, sample, options) if (history := job.history()) else None
            k_range = sample.k_range(options, previous.count if previous else None)
            labels = previous.starting_labels() if previous else None
            found = ClusterFitter(context, options, sample, k_range, labels, check_memory).fit()
            if previous and previous.edits:
                found = EditKeeper(context, sample, previous, previous.edits).apply(found)
            write_model(context, sample, found, write_tables(context, sample, found, previous, facets))
    return job.result


def _check_count(options: ClusterOptions, documents: int) -> None:
    fewest, most = options.count_bounds
    if fewest > documents:
        raise InputError(
            f"{fewest:,} clusters cannot be made of {counted(documents, 'document')}; lower --clusters."
        )
    if min(most or 0, documents) > _MOST_CLUSTERS:
        raise InputError(
            f"--clusters goes up to {_MOST_CLUSTERS:,}; for more and smaller ones use --method entropy."
        )
