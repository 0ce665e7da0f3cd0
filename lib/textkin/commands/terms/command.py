"""The `terms` command."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.terms.options import TermsOptions
from textkin.commands.terms.ranking import rank_terms
from textkin.engine.memory import Need
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.read.labels import Labels, number_labels

_BYTES_PER_WORD, _BYTES_PER_PHRASE = 20, 110

_COLUMNS = ["label", "term", "relevance", "consensus", "score", "uses", "documents", "example", "example_id"]


@takes(TermsOptions)
def terms(*documents: Documents, **keywords: Any) -> Run:
    """Finds the words and compounds that are typical of each label: `run.terms`.

    >>> texts = ["the interest rate rose", "a low interest rate", "a late goal", "what a goal"]
    >>> run = terms({"text": texts, "label": ["money", "money", "sport", "sport"]})
    >>> run.terms["term"].to_pylist()
    ['interest rate', 'goal']
    """
    with open_job("terms", TermsOptions, documents, keywords, _estimate_memory) as job:
        corpus = job.read_corpus()
        labels = number_labels(job.run, corpus)
        _check_labels(job.run, labels, len(corpus))
        if job.is_new(corpus.fingerprint):
            tokenized, survey = job.tokenize(corpus)
            shared = job.context.engine.broadcast(labels)
            batches = tokenized.batches.map(lambda batch: (batch, shared.value.codes(batch.metadata)))
            with job.context.stage("terms"):
                found = rank_terms(
                    job.context, job.options, corpus, survey.analyzer("words"), batches, labels.sizes
                )
            names = pa.array(labels.names)
            found = found.set_column(found.column_names.index("label"), "label", names.take(found["label"]))
            job.run.write("terms.parquet", found.select(_COLUMNS))
            job.run.counts |= {"labels": len(names), "terms": len(found)}
            if bare := sorted(set(labels.names) - set(found["label"].to_pylist())):
                job.run.notes.append(
                    f"For {counted(len(bare), 'label')}, such as {bare[0]}, no term is in two documents."
                )
    return job.result


def _estimate_memory(options: TermsOptions, sizes: Sequence[CorpusSize]) -> Need:
    return Need(_BYTES_PER_WORD * sizes[0].words + _BYTES_PER_PHRASE * sizes[0].word_pairs.distinct)


def _check_labels(run: RunWriter, labels: Labels, documents: int) -> None:
    if len(labels.names) < 2:
        raise InputError(
            f"`terms` compares labels, and the input has {counted(len(labels.names), 'label')}; "
            "give documents of two or more, and name their column with --label-column."
        )
    if unlabelled := documents - labels.labelled:
        run.notes.append(f"Left out {counted(unlabelled, 'document')} without a label.")
