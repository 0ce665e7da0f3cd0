"""The `concepts` command."""

import re
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from textkin.arrays import Floats
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job
from textkin.commands.concepts.hybrid import place_by_meaning
from textkin.commands.concepts.ksim import place_by_ksim
from textkin.commands.concepts.options import MOST_DOMAINS, ConceptsOptions, EntropyOptions
from textkin.commands.concepts.stored_lexicon import StoredLexicon
from textkin.commands.concepts.tables import write_domains, write_senses
from textkin.errors import InputError
from textkin.io.columns import Columns
from textkin.io.inputs import Documents, kind_of
from textkin.io.terms.reader import LABELLED_TERMS, TermList
from textkin.io.wordnets import WordnetSources
from textkin.lexicon.ksim import Ksim, concept_senses
from textkin.lexicon.matching import Matches, match_terms
from textkin.lexicon.wordnet import Wordnet, spell
from textkin.options import fields_of
from textkin.reporting.layout import counted
from textkin.runs.run import Run
from textkin.stages.memory.budget import admit_concepts
from textkin.stages.read.corpus import read_corpus
from textkin.stages.read.labels import merge_spellings
from textkin.stages.read.rows import read_labels
from textkin.stages.read.whole_inputs import read_terms
from textkin.stages.survey import Survey
from textkin.stages.tokenize import TokenizedCorpus, tokenize


def concepts(*terms: Documents, **options: Unpack[ConceptsOptions]) -> Run:
    """Groups terms into domains that may overlap: `run.assignments`, `run.clusters` and `run.senses`.

    `concepts(["bank", "loan", "river", ...], wordnet="en", domains=2)` downloads its wordnet on first use.
    """
    # These two may be data in memory, which is no setting.
    given: dict[str, Any] = dict(options)
    held = {name: given.pop(name) for name in ("known", "corpus") if _is_in_memory(given.get(name))}
    with open_job("concepts", terms, given) as job:
        settings = job.settings
        known_input, corpus_input = (held.get(name, settings[name]) for name in ("known", "corpus"))
        _check_method(settings, known=known_input, corpus=corpus_input, domains=settings["domains"])
        sources = WordnetSources.of(settings["wordnet"])
        # The id and text columns are the corpus's if there is one. Only known terms have a use for labels.
        named = Columns.named_in(settings)
        of_terms = named if corpus_input is None else Columns(label=named.label)
        with job.stage("read"):
            listed = read_terms(job, next(iter(of_terms.text), None))
            _count_rows(job, listed)
            known = [] if known_input is None else _read_known(job, known_input, of_terms)
        corpus = (
            None if corpus_input is None else read_corpus(job, [corpus_input], replace(named, label=None))
        )
        corpus_key = corpus.content_key if corpus else None
        if job.is_new(listed.terms, job.counts["rejected"], sources.key, known, corpus_key):
            admit_concepts(job, len(listed.terms) + len(known), sources.uncompiled_bytes())
            with job.stage("wordnet"):
                wordnet = sources.load()
            _group(
                job, listed.terms, wordnet, known, tokenize(job, corpus, prefix="corpus_") if corpus else None
            )
    return job.run


def _is_in_memory(value: Any) -> bool:
    return value is not None and kind_of(value) not in ("location", "catalogue")


def _check_method(settings: Any, **of_hybrid: Any) -> None:
    if settings["method"] == "hybrid":
        fields = fields_of(ConceptsOptions)
        for field in (fields[name] for name in ("threshold", *fields_of(EntropyOptions))):
            if settings[field.name] != field.option.default:
                raise InputError(f"{field.flag} belongs to --method ksim; add that, or drop {field.flag}.")
    elif given := [name for name, value in of_hybrid.items() if value is not None]:
        raise InputError(f"--method ksim has no use for --{given[0]}; drop one of the two.")


def _count_rows(job: Job[Any], listed: TermList) -> None:
    job.input_rows = listed.rows.select(["id", "reason"])
    job.rejects = listed.rows.filter(listed.rows["reason"].is_valid())
    job.counts |= {"documents": len(listed.terms), "rejected": len(job.rejects)}
    for first in job.rejects.slice(0, 1).to_pylist():
        job.notes.append(
            f"Rejected {counted(len(job.rejects), 'row')}, such as {first['source']}: {first['reason']}."
        )
    if (job.settings["domains"] or 0) > len(listed.terms):
        raise InputError(f"The input has only {counted(len(listed.terms), 'term')}; ask for fewer --domains.")


def _read_known(job: Job[Any], source: Documents, named: Columns) -> list[tuple[str, str]]:
    """Each (term, label), with the term as the wordnet spells it."""
    table = read_labels(job, source, named.or_remembered(LABELLED_TERMS))
    # A table without ids gets its row numbers for them.
    if all(re.fullmatch(r"(.*:)?\d+", term) for term in table["id"].to_pylist()):
        raise InputError("--known has no column of terms; call that column id or term.")
    names = merge_spellings(table["label"].combine_chunks()).to_pylist()
    pairs = sorted(set(zip(spell(table["id"].to_pylist()), names, strict=True)))
    labels = len({label for _, label in pairs})
    if labels > (job.settings["domains"] or MOST_DOMAINS):
        advice = "raise --domains" if labels <= MOST_DOMAINS else f"keep at most {MOST_DOMAINS}"
        raise InputError(f"--known has {labels} labels, and each needs a domain; {advice}.")
    if labels == 1 and not job.settings["domains"]:
        raise InputError(
            "--known has one label, which would take every term; add another, or give --domains."
        )
    return pairs


def _group(
    job: Job[Any],
    terms: list[str],
    wordnet: Wordnet,
    known: list[tuple[str, str]],
    corpus: tuple[TokenizedCorpus, Survey] | None,
) -> None:
    with job.stage("match"):
        spelled = spell(terms)
        # Known terms that the list lacks guide the domains all the same, and are then left out.
        spelled += sorted({term for term, _ in known}.difference(spelled))
        matches = match_terms(spelled, wordnet)
        model = StoredLexicon(
            terms,
            concept_senses(matches.exact_senses[: len(terms)], wordnet),
            wordnet.synsets,
            Ksim.fit(wordnet),
        )
    labels, guides = _known_matrix(spelled, known)
    if job.settings["method"] == "ksim":
        matches = Matches(matches.exact_senses, matches.is_exact)
    kinds = matches.kinds[: len(terms)]
    job.counts |= {kind: kinds.count(kind) for kind in ("exact", "partial", "none")}
    if job.counts["none"] == len(terms) and not corpus:
        raise InputError(
            f"The wordnet has none of the terms, such as {terms[0]!r}; give --wordnet one in their language."
        )
    has_evidence = np.diff(matches.senses.indptr) > 0
    has_evidence[: len(terms)] = True
    for label in np.flatnonzero(has_evidence @ guides == 0)[:1]:
        raise InputError(
            f"Neither the list nor the wordnet has any --known term of {labels[label]!r}; add others."
        )
    if job.settings["method"] == "ksim":
        found, typicality = place_by_ksim(job, model.senses, model.ksim)
    else:
        found, typicality = place_by_meaning(job, spelled, matches, wordnet, guides, corpus)
    ids = pa.array(terms, pa.string())
    write_senses(job, ids, write_domains(job, ids, found, typicality, labels), matches, wordnet)
    model.narrowed().write(job.write)
    if job.counts["clusters"] < (job.settings["domains"] or len(labels)):
        job.notes.append(f"The terms filled only {counted(job.counts['clusters'], 'domain')}.")


def _known_matrix(spelled: list[str], known: list[tuple[str, str]]) -> tuple[list[str], Floats]:
    labels = sorted({label for _, label in known})
    numbers = {term: number for number, term in enumerate(dict.fromkeys(spelled))}
    matrix = np.zeros((len(numbers), len(labels)), np.float32)
    for term, label in known:
        matrix[numbers[term], labels.index(label)] = 1
    return labels, matrix[[numbers[term] for term in spelled]]
