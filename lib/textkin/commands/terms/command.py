"""The `terms` command."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job
from textkin.commands.concepts.options import TermsOptions
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.lexicon import extraction
from textkin.lexicon.phrases import Phrases
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.stages.read.corpus import read_corpus
from textkin.stages.read.labels import UNLABELLED, Labels, number_labels
from textkin.stages.survey import Survey, choose_analyzer
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus, tokenize

# A batch's phrases, and the number of each document's label.
type Labelled = tuple[Phrases, Ints]


def terms(*documents: Documents, **options: Unpack[TermsOptions]) -> Run:
    """Finds the words and compounds that are typical of each label: `run.terms`.

    >>> texts = ["the interest rate rose", "a low interest rate", "a late goal", "what a goal"]
    >>> run = terms({"text": texts, "label": ["money", "money", "sport", "sport"]})
    >>> run.terms["term"].to_pylist()
    ['interest rate', 'goal']
    """
    with open_job("terms", documents, options) as job:
        corpus = read_corpus(job)
        labels = number_labels(job, corpus)
        _check_labels(job, labels)
        if job.is_new(corpus.fingerprint):
            batches = _labelled_phrases(job, *tokenize(job, corpus), labels.codes)
            with job.stage("terms"):
                found = _extract(job, batches, labels.sizes)
            names = pa.array(labels.names)
            found = found.set_column(found.column_names.index("label"), "label", names.take(found["label"]))
            job.write("terms.parquet", found.select(["label", "term", "relevance", "consensus", "score"]))
            job.counts |= {"labels": len(names), "terms": len(found)}
            if bare := sorted(set(labels.names) - set(found["label"].to_pylist())):
                job.notes.append(
                    f"For {counted(len(bare), 'label')}, such as {bare[0]}, no term is in two documents."
                )
    return job.run


def _check_labels(job: Job[Any], labels: Labels) -> None:
    if len(labels.names) < 2:
        raise InputError(
            f"`terms` compares labels, and the input has {counted(len(labels.names), 'label')}; "
            "give documents of two or more, and name their column with --label-column."
        )
    if unlabelled := len(labels.codes) - len(labels.labelled):
        job.notes.append(f"Left out {counted(unlabelled, 'document')} without a label.")


def _labelled_phrases(
    job: Job[Any], tokenized: TokenizedCorpus, survey: Survey, labels: Ints
) -> Dataset[Labelled]:
    analyzer, shared = choose_analyzer(job, survey, "words"), job.engine.broadcast(labels)

    def prepare(batch: TokenBatch) -> Iterator[Labelled]:
        labels = shared.value[batch.ordinals]
        if len(rows := np.flatnonzero(labels != UNLABELLED)):
            tokens = batch.tokens if len(rows) == len(labels) else batch.tokens.take(rows)
            yield Phrases(tokens, analyzer(tokens)), labels[rows]

    return tokenized.batches.flat_map(prepare).persist()


def _extract(job: Job[Any], batches: Dataset[Labelled], documents: Ints) -> pa.Table:
    """Three passes: find the boilerplate; count all else by key; look closely at the few that lead."""
    top, max_words, groups = job.settings["top"], job.settings["max_words"], 4 * job.engine.workers
    spare, floor = extraction.SPARE * top + 100, extraction.boilerplate_floor(int(documents.sum()))

    clauses = sum_by_key(batches.map(lambda batch: batch[0].tally_clauses()), ["key"], groups)
    copied = _gather(clauses.map(lambda table: table.filter(pc.field("documents") >= floor)))
    job.counts["boilerplate_clauses"] = len(copied)
    boilerplate = job.engine.broadcast(copied["key"].to_numpy())

    def candidates(phrases: Phrases) -> pa.Table:
        return phrases.candidates(boilerplate.value, max_words)

    words = sum_arrays(batches.map(lambda batch: np.bincount(batch[1], batch[0].lengths, len(documents))))
    tallies = batches.map(lambda batch: extraction.tally_candidates(candidates(batch[0]), batch[1]))
    scored = sum_by_key(tallies, ["key", "label"], groups).map(
        lambda tally: extraction.best_of_each_label(
            extraction.score_candidates(tally, words, documents), spare
        )
    )
    finalists = extraction.best_of_each_label(_gather(scored), spare)
    keys = job.engine.broadcast(finalists["key"].combine_chunks())

    def inspect(batch: Labelled) -> tuple[pa.Table, pa.Table]:
        found = candidates(batch[0])
        found = found.filter(pc.is_in(found["key"], keys.value))
        return batch[0].spell(found), batch[0].contexts(found, batch[1])

    inspected = batches.map(inspect).persist()
    spellings = _gather(sum_by_key(inspected.map(lambda both: both[0]), ["key", "term", "parts"], 1))
    contexts = sum_by_key(inspected.map(lambda both: both[1]), ["key", "label", "context"], groups)
    commonest = _gather(contexts.map(extraction.commonest_contexts))
    kept = extraction.free_terms(extraction.whole_terms(finalists, spellings), commonest)
    return extraction.best_of_each_label(kept, top, tie_breaker="term")


def _gather(tables: Dataset[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables.collect())
