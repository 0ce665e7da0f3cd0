"""The `terms` command."""

from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.terms import memory
from textkin.commands.terms.groups import Groups, by_cluster, by_label
from textkin.commands.terms.options import TermsOptions
from textkin.commands.terms.ranking import rank_terms
from textkin.io.inputs import Documents
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter
from textkin.stages.read.labels import number_labels

_COLUMNS = ["label", "term", "relevance", "consensus", "score", "uses", "documents", "example", "example_id"]


@takes(TermsOptions)
def terms(*documents: Documents, **keywords: Any) -> Run:
    """Finds the words and compounds that are typical of each label, or else of each cluster: `run.terms`.

    >>> texts = ["the interest rate rose", "a low interest rate", "a late goal", "what a goal"]
    >>> run = terms({"text": texts, "label": ["money", "money", "sport", "sport"]})
    >>> run.terms["term"].to_pylist()
    ['interest rate', 'goal']
    """
    with open_job("terms", TermsOptions, documents, keywords, memory.estimate) as job:
        options, context = job.options, job.context
        corpus = job.read_corpus()
        labels = number_labels(job.run, corpus)
        clustering = ClusterOptions.of(options) if len(labels.names) < 2 else None
        if clustering:
            job.memory.admit_job(partial(memory.estimate_with_clustering, options, clustering))
        else:
            job.memory.admit_job(partial(memory.estimate, options, labels=len(labels.names)))

        def check_memory(clusters: int) -> None:
            assert clustering
            chosen = replace(clustering, clusters=clusters)
            job.memory.check_again(partial(memory.estimate_with_clustering, options, chosen))

        if job.is_new(corpus.fingerprint):
            tokenized, survey = job.tokenize(corpus)
            if clustering:
                groups = by_cluster(context, tokenized, survey, clustering, check_memory)
                job.run.counts |= {"clusters": len(groups.names), "input_labels": len(labels.names)}
            else:
                groups = by_label(context, tokenized, labels)
            with context.stage("terms"):
                found = rank_terms(context, options, corpus, survey.analyzer("words"), groups)
            _write(job.run, found, groups, "cluster" if clustering else "label")
    return job.result


def _write(run: RunWriter, found: pa.Table, groups: Groups, noun: str) -> None:
    names = pa.array(groups.names).take(found["label"])
    found = found.set_column(found.column_names.index("label"), "label", names)
    run.write("terms.parquet", found.select(_COLUMNS))
    run.counts |= {"labels": len(groups.names), "terms": len(found)}
    if bare := sorted(set(groups.names) - set(names.to_pylist())):
        run.notes.append(f"For {counted(len(bare), noun)}, such as {bare[0]}, no term is in two documents.")
