"""The `concepts` command."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.arrays import Floats
from textkin.commands.common.lifecycle import open_job, pop_data
from textkin.commands.common.signatures import takes
from textkin.commands.concepts.hybrid import place_by_meaning
from textkin.commands.concepts.ksim import place_by_ksim
from textkin.commands.concepts.meaning import read_meaning
from textkin.commands.concepts.options import MOST_DOMAINS, ConceptsOptions
from textkin.commands.concepts.stored_lexicon import StoredLexicon
from textkin.commands.concepts.tables import write_domains, write_senses
from textkin.engine.memory import MB, Need
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.io.terms.reader import LABELLED_TERMS, TermList
from textkin.io.wordnets import WordnetSources
from textkin.lexicon.ksim import Ksim, concept_senses
from textkin.lexicon.matching import Matches, match_terms
from textkin.lexicon.wordnet import Wordnet, spell
from textkin.options import as_list
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.semantic.encoder import Encoder
from textkin.stages.context import Context, Runtime
from textkin.stages.history import History
from textkin.stages.read.corpus import InputRows
from textkin.stages.read.labels import count_labels, merge_spellings, read_labels
from textkin.stages.read.rows import Source
from textkin.stages.read.whole_inputs import read_terms
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenizedCorpus

_SAMPLED_TERMS = 20_000  # to tell their language
# In bytes of memory.
_WORDNET, _COMPILED_BYTE, _KEPT_BYTE, _CONCEPT = 90 * MB, 9, 5.5, 14_000


@takes(ConceptsOptions)
def concepts(*terms: Documents, **keywords: Any) -> Run:
    """Groups terms into domains that may overlap: `run.assignments`, `run.clusters` and `run.senses`.

    `concepts(["bank", "loan", "river", ...], wordnet="en", domains=2)` downloads its wordnet on first use.
    """
    data: dict[str, Any] = {name: pop_data(keywords, name) for name in ("known", "corpus")}
    with open_job("concepts", ConceptsOptions, terms, keywords) as job:
        options, context = job.options, job.context
        given = replace(options, **{name: data[name] for name in data if data[name] is not None})
        _check_method(given)
        sources = WordnetSources.of(as_list(options.wordnet))
        source = job.source(has_others=bool(options.known or options.corpus))
        if given.corpus is not None:  # then the id and text columns are the corpus's
            source = source.with_columns(id=None, text=())
        with context.stage("read"):
            listed = read_terms(context, source)
            job.rows = _count_rows(context, listed, options.domains)
            known = []
            if given.known is not None:
                known = _read_known(
                    context, replace(job.source([given.known]), columns=source.columns), options.domains
                )
        corpus = None
        if given.corpus is not None:  # only known terms have a use for labels
            corpus, _ = job.read_other_corpus(job.source([given.corpus]).with_columns(label=None))
        encoder = job.choose_encoder(pa.array(listed.terms[:_SAMPLED_TERMS]))
        if job.is_new(listed.terms, job.rows.rejected, sources.key, known, corpus and corpus.content_key):
            job.memory.admit_job(
                lambda sizes: _memory_need(len(listed.terms) + len(known), sources.uncompiled_bytes())
            )
            with context.stage("wordnet"):
                wordnet = sources.load()
            tokenized = job.tokenize(corpus, prefix="corpus_") if corpus else None
            _group(context, options, listed.terms, wordnet, known, tokenized, encoder, job.history())
    return job.result


def _check_method(options: ConceptsOptions) -> None:
    for field, _ in options.without_effect():
        if options.method == "hybrid":
            raise InputError(f"{field.flag} belongs to --method ksim; add that, or drop {field.flag}.")
        raise InputError(f"--method ksim has no use for {field.flag}; drop one of the two.")


def _memory_need(terms: int, uncompiled: float) -> Need:
    """`uncompiled` is the bytes of XML in a wordnet that has not been used before."""
    work = max(_COMPILED_BYTE * uncompiled, _KEPT_BYTE * uncompiled + _WORDNET + _CONCEPT * terms)
    remedy = "compile the wordnet by a first run without a limit" if uncompiled else "give it fewer terms"
    return Need(work, remedy=remedy)


def _count_rows(context: Context, listed: TermList, domains: int | None) -> InputRows:
    run = context.run
    rejects = listed.rows.filter(listed.rows["reason"].is_valid())
    run.counts |= {"documents": len(listed.terms), "rejected": len(rejects)}
    for first in rejects.slice(0, 1).to_pylist():
        run.notes.append(
            f"Rejected {counted(len(rejects), 'row')}, such as {first['source']}: {first['reason']}."
        )
    if (domains or 0) > len(listed.terms):
        raise InputError(f"The input has only {counted(len(listed.terms), 'term')}; ask for fewer --domains.")
    return InputRows.held(context.engine, rejects, listed.rows.select(["id", "reason"]))


def _read_known(runtime: Runtime, source: Source, domains: int | None) -> list[tuple[str, str]]:
    """Each (term, label), with the term as the wordnet spells it."""
    table = pa.concat_tables(read_labels(runtime, source.or_remembered(LABELLED_TERMS)).collect())
    table = table.group_by(["id", "label"], use_threads=False).aggregate([])
    # A table without ids gets its row numbers for them.
    if all(re.fullmatch(r"(.*:)?\d+", term) for term in table["id"].to_pylist()):
        raise InputError("--known has no column of terms; call that column id or term.")
    names = map(merge_spellings(count_labels(table["label"])).__getitem__, table["label"].to_pylist())
    pairs = sorted(set(zip(spell(table["id"].to_pylist()), names, strict=True)))
    labels = len({label for _, label in pairs})
    if labels > (domains or MOST_DOMAINS):
        advice = "raise --domains" if labels <= MOST_DOMAINS else f"keep at most {MOST_DOMAINS}"
        raise InputError(f"--known has {labels} labels, and each needs a domain; {advice}.")
    if labels == 1 and not domains:
        raise InputError(
            "--known has one label, which would take every term; add another, or give --domains."
        )
    return pairs


def _group(
    context: Context,
    options: ConceptsOptions,
    terms: list[str],
    wordnet: Wordnet,
    known: list[tuple[str, str]],
    corpus: tuple[TokenizedCorpus, Survey] | None,
    encoder: Encoder | None,
    history: History | None,
) -> None:
    with context.stage("match"):
        spelled = spell(terms)
        # Known terms that the list lacks guide the domains all the same, and are then left out.
        spelled += sorted({term for term, _ in known}.difference(spelled))
        matches = match_terms(spelled, wordnet)
        senses = concept_senses(matches.exact_senses[: len(terms)], wordnet)
        model = StoredLexicon(terms, senses, wordnet.synsets, Ksim.fit(wordnet))
    labels, guides = _known_matrix(spelled, known)
    if options.method == "ksim":
        matches = Matches(matches.exact_senses, matches.is_exact)
    kinds = matches.kinds[: len(terms)]
    context.run.counts |= {kind: kinds.count(kind) for kind in ("exact", "partial", "none")}
    if context.run.counts["none"] == len(terms) and not corpus and not encoder:
        raise InputError(
            f"The wordnet has none of the terms, such as {terms[0]!r}; give --wordnet one in their language."
        )
    has_evidence = (np.diff(matches.senses.indptr) > 0) | bool(encoder)
    has_evidence[: len(terms)] = True
    for label in np.flatnonzero(has_evidence @ guides == 0)[:1]:
        raise InputError(
            f"Neither the list nor the wordnet has any --known term of {labels[label]!r}; add others."
        )
    if options.method == "ksim":
        found, typicality = place_by_ksim(context, options, model.senses, model.ksim)
    else:
        embeddings = None
        if encoder:
            embeddings, matches = read_meaning(context, spelled, matches, wordnet, encoder)
        found, typicality = place_by_meaning(
            context, options, spelled, matches, wordnet, guides, corpus, embeddings
        )
    ids = pa.array(terms, pa.string())
    found = write_domains(context.run, ids, found, typicality, labels, history)
    write_senses(context.run, ids, found, matches, wordnet)
    model.narrowed().write(context.run.write)
    if context.run.counts["clusters"] < (options.domains or len(labels)):
        context.run.notes.append(
            f"The terms filled only {counted(context.run.counts['clusters'], 'domain')}."
        )


def _known_matrix(spelled: list[str], known: list[tuple[str, str]]) -> tuple[list[str], Floats]:
    labels = sorted({label for _, label in known})
    numbers = {term: number for number, term in enumerate(dict.fromkeys(spelled))}
    matrix = np.zeros((len(numbers), len(labels)), np.float32)
    for term, label in known:
        matrix[numbers[term], labels.index(label)] = 1
    return labels, matrix[[numbers[term] for term in spelled]]
