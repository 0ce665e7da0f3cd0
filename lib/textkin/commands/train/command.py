"""The `train` command."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from textkin.arrays import Ints
from textkin.classifiers.discriminative import discriminative_columns
from textkin.classifiers.examples import ClassSums
from textkin.classifiers.folds import FOLDS, held_out_rows, sample_rows
from textkin.classifiers.linear import Linear
from textkin.classifiers.sample import Sample
from textkin.classifiers.validation import Trial, choose, compare
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job
from textkin.commands.train.estimators import (
    FIT_ON_DRIVER,
    check_options,
    choose_estimators,
    embedding_config,
    text_configs,
)
from textkin.commands.train.knn_model import write_knn
from textkin.commands.train.model import Encoder, LabelDecoder, write_model
from textkin.commands.train.options import TrainOptions
from textkin.commands.train.results import record_results
from textkin.commands.train.training_set import TrainingSet, count_texts, take_embeddings
from textkin.errors import InputError
from textkin.io.inputs import Documents
from textkin.runs.run import Run
from textkin.stages.blocks import driver_threads
from textkin.stages.read.corpus import Corpus, read_corpus
from textkin.stages.read.labels import UNLABELLED, Labels, read_classes
from textkin.stages.survey import choose_analyzer
from textkin.stages.tokenize import TokenizedCorpus, tokenize
from textkin.text.hashing import sampling_keys
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.features import FeatureSpace
from textkin.vectors.grams import Kind

_TERMS_PER_CLASS = 20
# On few documents `auto` compares on every fold, if the work, in tokens times classes, allows.
_FEW_DOCUMENTS, _LITTLE_WORK = 10_000, 10_000_000
# Comparing classifiers on more documents than this takes longer, and chooses no better.
_MOST_VALIDATED = 50_000


def train(*documents: Documents, **options: Unpack[TrainOptions]) -> Run:
    """Learns to label documents. The run is a model, with `run.classes` and validation's `run.predictions`.

    >>> import textkin
    >>> model = textkin.load(train("samples/news.jsonl"))
    >>> model.predict(["The striker scored twice in the second half."])["label"].to_pylist()
    ['en/football']
    """
    with open_job("train", documents, options) as job:
        check_options(job.settings)
        corpus = read_corpus(job)
        is_new = job.is_new(corpus.fingerprint)
        in_full = _train(job, corpus, read_classes(job, corpus)) if is_new else {}
    job.run.notes[:] = [in_full.get(note, note) for note in job.run.notes]
    return job.run


def _train(job: Job[Any], corpus: Corpus, labels: Labels) -> dict[str, str]:
    """Returns fuller wordings of notes. They quote the texts, so the user sees them and the run does not."""
    settings, engine = job.settings, job.engine
    threads = driver_threads(engine)
    estimators = choose_estimators(settings, len(labels.labelled), threads)
    limit, fitted = settings["fit_documents"], labels.labelled
    if settings["classifier"] in FIT_ON_DRIVER:
        fitted = _choose_sample(job, labels, limit, "Fitted on a sample of {} (--fit-documents).")
    limit = limit if settings["folds"] else min(limit, _MOST_VALIDATED)
    sampled = _choose_sample(job, labels, limit, "Validated on a sample of {}.")

    if settings["vector_column"]:
        tokenizer, analyzer, is_quick = Tokenizer(), None, False
        in_full = {}
        configs = [embedding_config(settings)]
        batches = take_embeddings(engine, corpus, fitted)
    else:
        tokenized, survey = tokenize(job, corpus, labels=labels.codes)
        tokenizer, analyzer = tokenized.tokenizer, choose_analyzer(job, survey, "features")
        in_full = dict(zip(survey.describe(quote=False), survey.describe(quote=True), strict=True))
        tokens = _labelled_tokens(tokenized, labels)
        configs = text_configs(settings, tokens)
        is_quick = len(sampled) <= _FEW_DOCUMENTS and tokens * len(labels.names) < _LITTLE_WORK
        batches = count_texts(engine, tokenized, analyzer, configs[-1], fitted)
    with job.stage("features"):
        training = TrainingSet(engine, batches, fitted, labels, min(config.min_df for config in configs))
        sample = training.sample(sampled, threads)

    with job.stage("validate"):
        asked = settings["folds"] or (FOLDS if is_quick and settings["classifier"] == "auto" else None)
        folds = held_out_rows(sample.labels, sample.fingerprints, asked, settings["seed"])
        trials = [compare(sample, folds, config, estimators) for config in job.steps(configs)]
        chosen = choose([of_config[-1] for of_config in trials])

    with job.stage("fit"):
        space = training.space(chosen.config)
        if settings["classifier"] in FIT_ON_DRIVER and len(sampled) < len(fitted):
            sample = training.sample(fitted, threads)
        sums = _fit(job, training, sample, chosen, Encoder(tokenizer, analyzer, space))
        terms = _discriminative_terms(training, space, sums) if analyzer else [[] for _ in labels.names]
    job.counts |= {"fitted": len(fitted), "features": len(space)}
    record_results(job, labels, [sampled[fold] for fold in folds], trials, chosen, terms)
    return in_full


def _choose_sample(job: Job[Any], labels: Labels, limit: int, note: str) -> Ints:
    """The ordinals of documents for the driver to hold. A smaller sample is part of a larger."""
    ordinals, seed = labels.labelled, job.settings["seed"]
    if len(ordinals) <= limit:
        return ordinals
    if limit < len(labels.names):
        raise InputError(
            f"--fit-documents must leave an example of each class; raise it to {len(labels.names)} or more."
        )
    job.notes.append(note.format(f"{limit:,} of the {len(ordinals):,} labelled documents"))
    keys = sampling_keys(labels.ids.take(ordinals), seed)
    return ordinals[sample_rows(labels.codes[ordinals], keys, limit)]


def _labelled_tokens(tokenized: TokenizedCorpus, labels: Labels) -> int:
    lengths = tokenized.batches.map(lambda batch: (batch.ordinals, np.diff(batch.tokens.offsets))).collect()
    return sum(int(each[labels.codes[ordinals] != UNLABELLED].sum()) for ordinals, each in lengths)


def _fit(job: Job[Any], training: TrainingSet, sample: Sample, chosen: Trial, encoder: Encoder) -> ClassSums:
    """Fits and stores the model. Returns the sums of the classes' vectors, which most classifiers need."""
    classifier, space, names = job.settings["classifier"], encoder.space, training.labels.names
    shares: dict[Any, float] = chosen.shares
    estimator = next(iter(shares))
    # A blend has its shares in its weights; a classifier that was asked for by name is stored as it is.
    judge = LabelDecoder(
        names, replace(chosen.calibration, scale=1.0 if classifier == "auto" else shares[estimator])
    )
    if classifier == "knn":
        write_knn(job, encoder, judge, estimator, training.vectors(space), training.labels)
        return training.sums(space)

    if classifier in FIT_ON_DRIVER:
        (examples,) = sample.examples(space, np.arange(len(sample)))
        sums = examples.sums
        parts = ((share, member.fit(examples)) for member, share in shares.items())
        scorer = Linear.blend(parts) if classifier == "auto" else estimator.fit(examples)
    else:
        sums = training.sums(space)
        scorer = estimator.from_sums(sums)
    write_model(job, encoder, judge, {"name": scorer.FORM}, scorer.to_arrays())
    return sums


def _discriminative_terms(training: TrainingSet, space: FeatureSpace, sums: ClassSums) -> list[list[str]]:
    of_classes = discriminative_columns(sums, space.first_column(Kind.PAIR), _TERMS_PER_CLASS)
    word_of = training.spell(space.keys[np.concatenate(of_classes)])
    return [[word_of[key] for key in space.keys[columns].tolist()] for columns in of_classes]
