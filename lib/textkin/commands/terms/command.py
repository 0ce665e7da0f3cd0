"""The `terms` command."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.terms.options import TermsOptions
from textkin.engine.memory import Need
from textkin.engine.protocol import Dataset, Engine
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.lexicon import extraction
from textkin.lexicon.phrases import CandidateExtractor
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter
from textkin.stages.context import Context
from textkin.stages.memory.corpus_size import CorpusSize
from textkin.stages.read.labels import UNLABELLED, Labels, number_labels
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus

_BYTES_PER_WORD, _BYTES_PER_PHRASE = 20, 110

# A batch's phrases, and the number of each document's label.
type Labelled = tuple[CandidateExtractor, Ints]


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
            batches = _labelled_phrases(job.context.engine, *job.tokenize(corpus), labels)
            with job.context.stage("terms"):
                found = _extract(job.context, job.options, batches, labels.sizes)
            names = pa.array(labels.names)
            found = found.set_column(found.column_names.index("label"), "label", names.take(found["label"]))
            job.run.write("terms.parquet", found.select(["label", "term", "relevance", "consensus", "score"]))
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


def _labelled_phrases(
    engine: Engine, tokenized: TokenizedCorpus, survey: Survey, labels: Labels
) -> Dataset[Labelled]:
    analyzer, shared = survey.analyzer("words"), engine.broadcast(labels)

    def prepare(batch: TokenBatch) -> Iterator[Labelled]:
        labels = shared.value.codes(batch.metadata)
        if len(rows := np.flatnonzero(labels != UNLABELLED)):
            tokens = batch.tokens if len(rows) == len(labels) else batch.tokens.take(rows)
            yield CandidateExtractor(tokens, analyzer(tokens)), labels[rows]

    return tokenized.batches.flat_map(prepare).persist()


def _extract(
    context: Context, options: TermsOptions, batches: Dataset[Labelled], documents: Ints
) -> pa.Table:
    """Three passes: find the boilerplate; count all else by key; look closely at the few that lead."""
    top, max_words, groups = options.top, options.max_words, 4 * context.engine.workers
    spare, threshold = (
        extraction.OVERSAMPLING * top + 100,
        extraction.boilerplate_threshold(int(documents.sum())),
    )

    clauses = sum_by_key(batches.map(lambda batch: batch[0].tally_clauses()), ["key"], groups)
    copied = _gather(clauses.map(lambda table: table.filter(pc.field("documents") >= threshold)))
    context.run.counts["boilerplate_clauses"] = len(copied)
    boilerplate = context.engine.broadcast(copied["key"].to_numpy())

    def candidates(phrases: CandidateExtractor) -> pa.Table:
        return phrases.candidates(boilerplate.value, max_words)

    words = sum_arrays(batches.map(lambda batch: np.bincount(batch[1], batch[0].lengths, len(documents))))
    tallies = batches.map(lambda batch: extraction.tally_candidates(candidates(batch[0]), batch[1]))
    scored = sum_by_key(tallies, ["key", "label"], groups).map(
        lambda tally: extraction.best_of_each_label(
            extraction.score_candidates(tally, words, documents), spare
        )
    )
    finalists = extraction.best_of_each_label(_gather(scored), spare)
    keys = context.engine.broadcast(finalists["key"].combine_chunks())

    def inspect(batch: Labelled) -> tuple[pa.Table, pa.Table]:
        found = candidates(batch[0])
        found = found.filter(pc.is_in(found["key"], keys.value))
        return batch[0].spell(found), batch[0].contexts(found, batch[1])

    inspected = batches.map(inspect).persist()
    spellings = _gather(sum_by_key(inspected.map(lambda both: both[0]), ["key", "term", "parts"], 1))
    contexts = sum_by_key(inspected.map(lambda both: both[1]), ["key", "label", "context"], groups)
    commonest = _gather(contexts.map(extraction.commonest_contexts))
    kept = extraction.drop_formulaic(extraction.drop_nested(finalists, spellings), commonest)
    return extraction.best_of_each_label(kept, top, tie_breaker="term")


def _gather(tables: Dataset[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables.collect())
