"""Counting the candidate terms, and choosing the best of each label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Ints
from textkin.commands.terms.examples import sample_uses, with_examples
from textkin.commands.terms.groups import Groups, Labelled
from textkin.commands.terms.options import TermsOptions
from textkin.engine.protocol import Dataset
from textkin.engine.sums import sum_arrays, sum_by_key
from textkin.lexicon import extraction
from textkin.lexicon.phrases import CandidateExtractor
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.labels import UNLABELLED
from textkin.text.analyzer import Analyzer

_TERM = ["key", "label"]


class _Phrases(NamedTuple):
    phrases: CandidateExtractor
    labels: Ints
    ordinals: Ints
    hashes: Ints  # of the texts


class _Inspection(NamedTuple):
    spellings: pa.Table
    neighbors: pa.Table
    contexts: pa.Table
    uses: pa.Table


def rank_terms(
    context: Context,
    options: TermsOptions,
    corpus: Corpus,
    analyzer: Analyzer,
    labelled: Groups,
) -> pa.Table:
    """Finds the boilerplate, counts all else by key, and looks closely at the few that lead."""
    top, max_words, groups = options.top, options.max_words, 4 * context.engine.workers
    documents = labelled.sizes
    spare, threshold = extraction.finalist_count(top), extraction.boilerplate_threshold(int(documents.sum()))
    batches = _phrases(labelled.batches, analyzer)

    clauses = sum_by_key(batches.map(lambda batch: batch.phrases.tally_clauses()), ["key"], groups)
    copied = _gather(clauses.map(lambda table: table.filter(pc.field("documents") >= threshold)))
    context.run.counts["boilerplate_clauses"] = len(copied)
    boilerplate = context.engine.broadcast(copied["key"].to_numpy())

    def candidates(batch: _Phrases) -> pa.Table:
        return batch.phrases.candidates(boilerplate.value, max_words)

    words = sum_arrays(
        batches.map(lambda batch: np.bincount(batch.labels, batch.phrases.lengths, len(documents)))
    )
    tallies = batches.map(lambda batch: extraction.tally_candidates(candidates(batch), batch.labels))
    scored = sum_by_key(tallies, ["key", "label"], groups).map(
        lambda tally: extraction.best_of_each_label(
            extraction.score_candidates(tally, words, documents), spare
        )
    )
    finalists = extraction.best_of_each_label(_gather(scored), spare)
    keys = context.engine.broadcast(finalists["key"].combine_chunks())

    def inspect(batch: _Phrases) -> _Inspection:
        found = candidates(batch)
        return _inspect(batch, found.filter(pc.is_in(found["key"], keys.value)))

    def commonest(contexts: Dataset[pa.Table]) -> pa.Table:
        sums = sum_by_key(contexts, ["key", "label", "context"], groups)
        return _gather(sums.map(extraction.commonest_contexts))

    inspected = batches.map(inspect).persist()
    spellings = _gather(
        sum_by_key(inspected.map(lambda each: each.spellings), ["key", "spelling", "words", "parts"], 1)
    )
    finalists = extraction.drop_incomplete(finalists, commonest(inspected.map(lambda each: each.neighbors)))
    contexts, uses = (
        commonest(inspected.map(lambda each: each.contexts)),
        inspected.map(lambda each: each.uses),
    )

    # Reading the texts is slow, so only those of a shortlist are read. A term that proves to be broken may
    # have had whole ones nested in it, which the next round takes up.
    rounds: list[pa.Table] = []
    for _ in range(max_words):
        shortlist = extraction.drop_formulaic(extraction.drop_nested(finalists, spellings), contexts)
        shortlist = unread = extraction.best_of_each_label(shortlist, top + top // 4 + 10, "words")
        for earlier in rounds:
            unread = _without(unread, earlier)
        rounds.append(with_examples(context.engine, corpus, analyzer, unread, spellings, uses))
        if not (broken := _without(unread, rounds[-1])):
            break
        finalists = _without(finalists, broken)
    kept = pa.concat_tables(rounds).join(shortlist.select(_TERM), _TERM, join_type="left semi")
    return extraction.best_of_each_label(kept, top, tie_breaker="term")


def _without(terms: pa.Table, others: pa.Table) -> pa.Table:
    return terms.join(others.select(_TERM), _TERM, join_type="left anti")


def _phrases(labelled: Dataset[Labelled], analyzer: Analyzer) -> Dataset[_Phrases]:
    def prepare(item: Labelled) -> Iterator[_Phrases]:
        batch, labels = item
        if len(rows := np.flatnonzero(labels != UNLABELLED)):
            tokens = batch.tokens if len(rows) == len(labels) else batch.tokens.take(rows)
            phrases, hashes = CandidateExtractor(tokens, analyzer(tokens)), batch.metadata["hash"].to_numpy()
            yield _Phrases(phrases, labels[rows], batch.ordinals[rows], hashes[rows])

    return labelled.flat_map(prepare).persist()


def _inspect(batch: _Phrases, found: pa.Table) -> _Inspection:
    phrases, rows = batch.phrases, found["document"].to_numpy()
    spellings = phrases.spellings(found)
    uses = {"key": found["key"], "label": batch.labels[rows], "spelling": spellings}
    return _Inspection(
        phrases.spell(found, spellings),
        phrases.neighbors(found, batch.labels),
        phrases.contexts(found, batch.labels),
        sample_uses(pa.table(uses | {"hash": batch.hashes[rows], "ordinal": batch.ordinals[rows]})),
    )


def _gather(tables: Dataset[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables.collect())
