"""What a `train` run says of its model: the comparison, the held-out predictions and the classes."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import Bools, Floats, Ints, find_in
from textkin.classifiers.calibration import NO_CLASS, calibration_error
from textkin.classifiers.examples import Model
from textkin.classifiers.validation import Trial
from textkin.commands.train.estimators import EVEN_WEIGHT
from textkin.commands.train.model import ModelWriter
from textkin.engine.protocol import Dataset, Engine
from textkin.metrics.summaries import label_metrics
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.read.labels import Labels
from textkin.stages.tokenize import TokenBatch

_OVERALL = ("accuracy", "macro_precision", "macro_recall", "macro_f")
_OF_A_CLASS = ("precision", "recall", "f")


class Validation(NamedTuple):
    ordinals: Ints  # of the sample
    codes: Ints  # its labels
    folds: list[Ints]  # its rows that were held out
    trials: list[list[Trial]]  # a list for each config
    chosen: Trial

    def without(self, is_guessed: Bools) -> Validation:
        """As if these rows of the sample had not been held out, since a guess is nothing to be scored by."""
        is_kept = ~is_guessed[np.concatenate(self.folds)] if self.folds else slice(None)
        chosen = replace(
            self.chosen, predicted=self.chosen.predicted[is_kept], confidence=self.chosen.confidence[is_kept]
        )
        folds = [rows for fold in self.folds if len(rows := fold[~is_guessed[fold]])]
        return self._replace(folds=folds, trials=[], chosen=chosen)


def label_documents(
    engine: Engine, documents: Dataset[tuple[TokenBatch, Floats]], writer: ModelWriter, model: Model
) -> Dataset[tuple[TokenBatch, pa.Table]]:
    shared = engine.broadcast((writer.encoder, writer.decoder, model))

    def label(pair: tuple[TokenBatch, Floats]) -> tuple[TokenBatch, pa.Table]:
        encode, decode, model = shared.value
        return pair[0], decode(model.scores, *encode(pair[0].tokens, pair[1]))

    return documents.map(label)


def record_results(
    context: Context,
    corpus: Corpus,
    labels: Labels,
    validation: Validation,
    terms: list[list[str]] | None,
    answers: Dataset[tuple[TokenBatch, pa.Table]] | None,
) -> None:
    """Embeddings have no `terms`. `answers` are the model's own, for the documents that have no label."""
    run, (ordinals, codes, folds, trials, chosen) = context.run, validation
    predicted, confidence = np.full(len(codes), NO_CLASS), np.full(len(codes), np.nan)
    run.metrics["model"] = _describe(chosen, terms is None) | {
        "shares": {str(estimator): weight for estimator, weight in chosen.weights.items()}
    }
    of_class: dict[str, dict[str, float]] = {}
    if folds:
        held_out = np.concatenate(folds)
        predicted[held_out], confidence[held_out] = chosen.predicted, chosen.confidence
    # As in `evaluate`, only the documents that got a label are scored.
    scored_folds = [rows for fold in folds if len(rows := fold[predicted[fold] != NO_CLASS])]
    if scored_folds:
        scored = np.concatenate(scored_folds)
        true, given = codes[scored], predicted[scored]
        scores = label_metrics(
            Counter(zip(*(_names(labels, side).to_pylist() for side in (true, given)), strict=True))
        )
        of_class = {row["label"]: row for row in scores["classes"] if row["size"]}
        run.metrics |= {name: scores[name] for name in _OVERALL} | {
            "calibration_error": calibration_error(confidence[scored], given == true),
            "folds": [float((predicted[fold] == codes[fold]).mean()) for fold in scored_folds],
            "comparison": [
                _describe(trial, terms is None) | {"accuracy": trial.accuracy, "log_loss": trial.loss}
                for of_config in trials
                for trial in of_config
            ],
        }
    elif answers:
        run.notes.append(
            "Too few texts have a label to measure accuracy, so the scores are rough; check a sample."
        )
    else:
        cause = "The texts share too few words" if folds else "No class has two different texts"
        run.notes.append(f"{cause}, so nothing was validated and the scores are rough.")
    run.counts["validated"] = sum(map(len, scored_folds))
    run.counts["unfamiliar"] = sum(map(len, folds)) - run.counts["validated"]

    shared = context.engine.broadcast((labels, ordinals, predicted, confidence))
    predictions = (
        answers.map(lambda pair: _filled_in(_predictions(pair[0], *shared.value), pair[1]))
        if answers
        else corpus.batches.map(lambda batch: _predictions(batch, *shared.value))
    )
    context.write_table("predictions.parquet", predictions, len(corpus))
    classes = {"label": labels.names, "size": labels.sizes}
    for score in _OF_A_CLASS:
        classes[score] = pa.array([of_class.get(name, {}).get(score) for name in labels.names], pa.float64())
    run.write(
        "classes.parquet",
        pa.table(classes | {"terms": pa.array(terms or [[]] * len(labels.names), pa.list_(pa.string()))}),
    )


def _predictions(
    batch: TextBatch | TokenBatch, labels: Labels, ordinals: Ints, predicted: Ints, confidence: Floats
) -> pa.Table:
    rows, places = find_in(ordinals, batch.ordinals)
    given, scores = np.full(len(batch.ordinals), NO_CLASS), np.full(len(batch.ordinals), np.nan)
    given[rows], scores[rows] = predicted[places], confidence[places]
    columns = {"label": _names(labels, given), "score": pa.array(scores, mask=np.isnan(scores))}
    return pa.table(
        {"id": batch.metadata["id"], **columns, "truth": _names(labels, labels.codes(batch.metadata))}
    )


def _filled_in(predictions: pa.Table, answers: pa.Table) -> pa.Table:
    is_new = predictions["truth"].is_null()
    columns = {name: pc.if_else(is_new, answers[name], predictions[name]) for name in answers.column_names}
    return pa.table({"id": predictions["id"], **columns, "truth": predictions["truth"]})


def _describe(trial: Trial, of_embeddings: bool) -> dict[str, Any]:
    features: str = "embeddings" if of_embeddings else trial.config.features
    if weight := trial.config.embedding_weight:  # a blend finds each view's weight by itself
        features += " and meaning" if weight == EVEN_WEIGHT else f" and meaning at {weight:.0%}"
    return {"classifier": trial.name, "features": features, "min_df": trial.config.min_df}


def _names(labels: Labels, codes: Ints) -> pa.StringArray:
    return pa.array(labels.names, pa.string()).take(pa.array(codes, mask=codes < 0))
