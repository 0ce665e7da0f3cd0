"""The `train` command."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.arrays import Ints
from textkin.classifiers import auto
from textkin.classifiers.discriminative import discriminative_columns
from textkin.classifiers.examples import ClassSums, Estimator
from textkin.classifiers.folds import FOLDS, held_out_rows
from textkin.classifiers.linear import Linear
from textkin.classifiers.meaning import Logistic
from textkin.classifiers.sample import Sample
from textkin.classifiers.validation import Trial, choose, compare
from textkin.commands.common.job import Job
from textkin.commands.common.lifecycle import open_job, pop_data
from textkin.commands.common.signatures import takes
from textkin.commands.train import memory
from textkin.commands.train.classes import read_classes
from textkin.commands.train.descriptions import class_texts, read_descriptions
from textkin.commands.train.estimators import check_options, choose_estimators, joined_trials
from textkin.commands.train.model import GramEncoder, LabelDecoder, ModelWriter
from textkin.commands.train.options import TrainOptions
from textkin.commands.train.preparation import Prepared, prepare
from textkin.commands.train.results import Validation, label_documents, record_results
from textkin.commands.train.sampling import choose_samples
from textkin.commands.train.training_set import Selection, TrainingSet
from textkin.io.inputs import Documents
from textkin.runs.run import Run
from textkin.semantic.encoder import Encoder
from textkin.stages.blocks import driver_threads
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus
from textkin.vectors.features import FeatureConfig, FeatureSpace
from textkin.vectors.grams import Kind

_CLASSES = "descriptions.json"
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
    if (classes := pop_data(keywords, "classes")) is not None:
        check_options(TrainOptions.checked({"classifier": keywords.get("classifier"), "classes": "given"}))
        keywords["semantic"] = True
    with open_job("train", TrainOptions, documents, keywords, memory.estimate, shareable=True) as job:
        classes = job.options.classes if classes is None else classes
        if classes is None and "classes" not in keywords:
            classes = _previous_classes(job)
        check_options(replace(job.options, classes=classes))
        descriptions = {} if classes is None else read_descriptions(job.context, classes)
        corpus = job.read_corpus()
        described = " ".join(class_texts(list(descriptions), descriptions).to_pylist())
        encoder = job.choose_encoder(corpus, pa.array([described]))
        if job.is_new(corpus.fingerprint, descriptions):
            in_full = _train(job, corpus, encoder, descriptions)
    job.result.notes[:] = [in_full.get(note, note) for note in job.result.notes]
    return job.result


def _previous_classes(job: Job[TrainOptions]) -> dict[str, str] | None:
    """Those that were given from Python, and so are no setting to carry on with."""
    previous, options = job.run.previous, job.options
    if not (
        previous and options.is_semantic and options.classifier == "auto" and _CLASSES in previous.folder
    ):
        return None
    job.run.notes.append("Carried on with the previous run's classes.")
    return previous.folder.json(_CLASSES)


def _train(
    job: Job[TrainOptions], corpus: Corpus, encoder: Encoder | None, descriptions: dict[str, str]
) -> dict[str, str]:
    """Returns `Prepared.in_full`."""
    options, context, engine = job.options, job.context, job.context.engine
    labels, threads = read_classes(context, corpus, descriptions), driver_threads(engine)
    estimators = choose_estimators(options, labels.labelled, threads)
    to_fit, to_validate = choose_samples(context, options, corpus, labels)
    prepared = prepare(job, corpus, Selection(labels, to_fit), encoder, descriptions)
    fitted, guessed = prepared.selection, prepared.selection.guessed
    if guessed and to_validate is not None:
        to_validate = np.union1d(
            to_validate, [*guessed.ordinals, *len(corpus) + np.arange(len(labels.names))]
        )
    with context.stage("features"):
        min_df = min(config.min_df for config in prepared.configs)
        training = TrainingSet(engine, prepared.batches, fitted, min_df)
        sample, ordinals = training.sample(to_validate, threads)

    with context.stage("validate"):
        validation = _validate(context, options, prepared, sample, ordinals, estimators)
        chosen = validation.chosen
        if guessed and guessed.is_lacking.all():  # guesses agree with each other more than with the truth
            chosen = replace(
                chosen, calibration=chosen.calibration.lowered_to(guessed.agreement, chosen.confidence)
            )

    with context.stage("fit"):
        space = training.space(chosen.config)
        if options.fits_on_driver and len(sample) < len(fitted):
            sample, _ = training.sample(None, threads)
        # A blend has its weights built in; a classifier that was asked for by name is stored as it is.
        scale = 1.0 if options.classifier == "auto" else next(iter(chosen.weights.values()))
        decoder = LabelDecoder(labels.names, replace(chosen.calibration, scale=scale))
        writer = ModelWriter(
            context, corpus, prepared.tokenizer, GramEncoder(prepared.analyzer, space), decoder
        )
        sums, model = _fit(options, training, sample, chosen.weights, writer)
        terms = _discriminative_terms(training, space, sums) if prepared.analyzer else None
    job.run.counts |= {"fitted": len(fitted), "features": len(space)}
    if encoder:
        is_blend = options.classifier == "auto"
        share = auto.meaning_share(chosen.influences) if is_blend else chosen.config.embedding_weight
        job.run.metrics["encoder"]["share"] = round(share, 2)
        if options.classifier == "knn" or options.kernel == "rbf":
            job.run.notes.append(
                "This model holds its texts' embeddings, so it is nearly as private as the texts."
            )
    answers = None
    if guessed and prepared.documents:
        job.run.counts["guessed"] = len(guessed.codes)
        answers = label_documents(engine, prepared.documents, writer, model)
        job.run.write(_CLASSES, descriptions)
        # The few examples of a class that took guesses have shaped those, and so are not truly held out.
        validation = validation.without(guessed.is_lacking[validation.codes] | (ordinals >= len(corpus)))
    record_results(context, corpus, labels, validation, terms, answers)
    return prepared.in_full


def _validate(
    context: Context,
    options: TrainOptions,
    prepared: Prepared,
    sample: Sample,
    ordinals: Ints,
    estimators: list[Estimator],
) -> Validation:
    work = (prepared.tokens or _LITTLE_WORK) * sample.classes
    is_quick = len(sample) <= _FEW_DOCUMENTS and work < _LITTLE_WORK
    asked = options.folds or (FOLDS if is_quick and options.classifier == "auto" else None)
    folds = held_out_rows(sample.labels, sample.fingerprints, asked, options.seed)

    def best_of(estimators: list[Estimator], configs: list[FeatureConfig]) -> Trial:
        trials.extend(compare(sample, folds, config, estimators) for config in context.steps(configs))
        return choose([of_config[-1] for of_config in trials[-len(configs) :]])

    trials: list[list[Trial]] = []
    chosen = best_of(estimators, prepared.configs)
    if prepared.names is not None:
        estimators, configs = joined_trials(
            options, estimators, chosen.config, prepared.names, sample.threads
        )
        if (guessed := prepared.selection.guessed) and guessed.are_scant(prepared.selection.labels):
            estimators = [Logistic(prepared.names, is_balanced=True)]
        chosen = best_of(estimators, configs)
    return Validation(ordinals, sample.labels, folds, trials, chosen)


def _fit(
    options: TrainOptions,
    training: TrainingSet,
    sample: Sample,
    weights: dict[Any, float],
    writer: ModelWriter,
) -> tuple[ClassSums, Any]:
    """Fits and stores the model. Returns the sums of the classes' vectors, and the model unless it is kNN."""
    estimator, space = next(iter(weights)), writer.encoder.space
    if options.classifier == "knn":
        writer.write_knn(estimator, options, training.vectors(space), training.labels)
        return training.sums(space), None

    if options.fits_on_driver:
        (examples,) = sample.examples(space, np.arange(len(sample)))
        sums = examples.sums
        parts = ((weight, member.fit(examples)) for member, weight in weights.items())
        model = Linear.blend(parts) if options.classifier == "auto" else estimator.fit(examples)
    else:
        sums = training.sums(space)
        model = estimator.from_sums(sums)
    writer.write({"name": model.FORM}, model.to_arrays())
    return sums, model


def _discriminative_terms(training: TrainingSet, space: FeatureSpace, sums: ClassSums) -> list[list[str]]:
    of_classes = discriminative_columns(sums, space.first_column(Kind.PAIR), _TERMS_PER_CLASS)
    word_of = training.spell(space.keys[np.concatenate(of_classes)])
    return [[word_of[key] for key in space.keys[columns].tolist()] for columns in of_classes]
