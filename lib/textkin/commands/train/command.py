"""The `train` command."""

from dataclasses import replace
from typing import Any

import numpy as np

from textkin.classifiers.discriminative import discriminative_columns
from textkin.classifiers.examples import ClassSums
from textkin.classifiers.folds import FOLDS, held_out_rows
from textkin.classifiers.linear import Linear
from textkin.classifiers.sample import Sample
from textkin.classifiers.validation import choose, compare
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job
from textkin.commands.common.signatures import takes
from textkin.commands.train import memory
from textkin.commands.train.classes import read_classes
from textkin.commands.train.estimators import check_options, choose_estimators, embedding_config, text_configs
from textkin.commands.train.model import GramEncoder, LabelDecoder, ModelWriter
from textkin.commands.train.options import TrainOptions
from textkin.commands.train.results import Validation, record_results
from textkin.commands.train.sampling import choose_samples
from textkin.commands.train.training_set import Selection, TrainingSet, count_texts, take_embeddings
from textkin.io.inputs import Documents
from textkin.runs.run import Run
from textkin.stages.blocks import driver_threads
from textkin.stages.embed import embedding_source
from textkin.stages.read.corpus import Corpus
from textkin.stages.read.labels import Labels
from textkin.stages.tokenize import TokenBatch, TokenizedCorpus
from textkin.text.tokenizer import Tokenizer
from textkin.vectors.features import FeatureSpace
from textkin.vectors.grams import Kind

_TERMS_PER_CLASS = 20
# On few documents `auto` compares on every fold, if the work, in tokens times classes, allows.
_FEW_DOCUMENTS, _LITTLE_WORK = 10_000, 10_000_000


@takes(TrainOptions)
def train(*documents: Documents, **keywords: Any) -> Run:
    """Learns to label documents. The run is a model, with `run.classes` and validation's `run.predictions`.

    >>> import textkin
    >>> model = textkin.load(train("samples/news.jsonl"))
    >>> model.predict(["The striker scored twice in the second half."])["label"].to_pylist()
    ['en/football']
    """
    in_full: dict[str, str] = {}
    with open_job("train", TrainOptions, documents, keywords, memory.estimate, shareable=True) as job:
        check_options(job.options)
        corpus = job.read_corpus()
        if job.is_new(corpus.fingerprint):
            in_full = _train(job, corpus, read_classes(job.context, corpus))
    job.result.notes[:] = [in_full.get(note, note) for note in job.result.notes]
    return job.result


def _train(job: Job[TrainOptions], corpus: Corpus, labels: Labels) -> dict[str, str]:
    """Returns fuller wordings of notes. They quote the texts, so the user sees them and the run does not."""
    options, context, engine = job.options, job.context, job.context.engine
    threads = driver_threads(engine)
    estimators = choose_estimators(options, labels.labelled, threads)
    fitted, validated = (Selection(labels, each) for each in choose_samples(context, options, corpus, labels))

    if embeddings := embedding_source(options):
        tokenizer, analyzer, is_quick, in_full = Tokenizer(), None, False, {}
        configs = [embedding_config(options)]
        batches = take_embeddings(engine, corpus, embeddings, fitted)
    else:
        tokenized, survey = job.tokenize(corpus, labels=labels)
        tokenizer, analyzer = tokenized.tokenizer, survey.analyzer("features")
        in_full = dict(zip(survey.describe(quote=False), survey.describe(quote=True), strict=True))
        tokens = _labelled_tokens(tokenized)
        configs = text_configs(options, tokens)
        is_quick = len(validated) <= _FEW_DOCUMENTS and tokens * len(labels.names) < _LITTLE_WORK
        batches = count_texts(engine, tokenized, analyzer, configs[-1], fitted)
    with context.stage("features"):
        training = TrainingSet(engine, batches, fitted, min(config.min_df for config in configs))
        sample, ordinals = training.sample(validated.ordinals, threads)
        codes = sample.labels

    with context.stage("validate"):
        asked = options.folds or (FOLDS if is_quick and options.classifier == "auto" else None)
        folds = held_out_rows(sample.labels, sample.fingerprints, asked, options.seed)
        trials = [compare(sample, folds, config, estimators) for config in context.steps(configs)]
        chosen = choose([of_config[-1] for of_config in trials])

    with context.stage("fit"):
        space = training.space(chosen.config)
        if options.fits_on_driver and len(validated) < len(fitted):
            sample, _ = training.sample(fitted.ordinals, threads)
        # A blend has its weights built in; a classifier that was asked for by name is stored as it is.
        scale = 1.0 if options.classifier == "auto" else next(iter(chosen.weights.values()))
        decoder = LabelDecoder(labels.names, replace(chosen.calibration, scale=scale))
        writer = ModelWriter(context, corpus, tokenizer, GramEncoder(analyzer, space), decoder)
        sums = _fit(options, training, sample, chosen.weights, writer)
        terms = _discriminative_terms(training, space, sums) if analyzer else None
    job.run.counts |= {"fitted": len(fitted), "features": len(space)}
    record_results(context, corpus, labels, Validation(ordinals, codes, folds, trials, chosen), terms)
    return in_full


def _labelled_tokens(tokenized: TokenizedCorpus) -> int:
    def count(batch: TokenBatch) -> int:
        return int(np.diff(batch.tokens.offsets)[np.asarray(batch.metadata["label"].is_valid())].sum())

    return sum(tokenized.batches.map(count).collect())


def _fit(
    options: TrainOptions,
    training: TrainingSet,
    sample: Sample,
    weights: dict[Any, float],
    writer: ModelWriter,
) -> ClassSums:
    """Fits and stores the model. Returns the sums of the classes' vectors, which most classifiers need."""
    estimator, space = next(iter(weights)), writer.encoder.space
    if options.classifier == "knn":
        writer.write_knn(estimator, options, training.vectors(space), training.labels)
        return training.sums(space)

    if options.fits_on_driver:
        (examples,) = sample.examples(space, np.arange(len(sample)))
        sums = examples.sums
        parts = ((weight, member.fit(examples)) for member, weight in weights.items())
        model = Linear.blend(parts) if options.classifier == "auto" else estimator.fit(examples)
    else:
        sums = training.sums(space)
        model = estimator.from_sums(sums)
    writer.write({"name": model.FORM}, model.to_arrays())
    return sums


def _discriminative_terms(training: TrainingSet, space: FeatureSpace, sums: ClassSums) -> list[list[str]]:
    of_classes = discriminative_columns(sums, space.first_column(Kind.PAIR), _TERMS_PER_CLASS)
    word_of = training.spell(space.keys[np.concatenate(of_classes)])
    return [[word_of[key] for key in space.keys[columns].tolist()] for columns in of_classes]
