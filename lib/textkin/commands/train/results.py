"""What a `train` run says of its model: the comparison, the held-out predictions and the classes."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from textkin.arrays import Floats, Ints, find_in
from textkin.classifiers.calibration import NO_CLASS, calibration_error
from textkin.classifiers.validation import Trial
from textkin.metrics.summaries import label_metrics
from textkin.stages.context import Context
from textkin.stages.read.corpus import Corpus, TextBatch
from textkin.stages.read.labels import Labels

_OVERALL = ("accuracy", "macro_precision", "macro_recall", "macro_f")
_OF_A_CLASS = ("precision", "recall", "f")


class Validation(NamedTuple):
    ordinals: Ints  # of the sample
    codes: Ints  # its labels
    folds: list[Ints]  # its rows that were held out
    trials: list[list[Trial]]  # a list for each config
    chosen: Trial


def record_results(
    context: Context, corpus: Corpus, labels: Labels, validation: Validation, terms: list[list[str]] | None
) -> None:
    """Embeddings have no `terms`."""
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
    else:
        cause = "The texts share too few words" if folds else "No class has two different texts"
        run.notes.append(f"{cause}, so nothing was validated and the scores are rough.")
    run.counts["validated"] = sum(map(len, scored_folds))
    run.counts["unfamiliar"] = sum(map(len, folds)) - run.counts["validated"]

    shared = context.engine.broadcast((labels, ordinals, predicted, confidence))
    predictions = corpus.batches.map(lambda batch: _predictions(batch, *shared.value))
    context.write_table("predictions.parquet", predictions, len(corpus))
    classes = {"label": labels.names, "size": labels.sizes}
    for score in _OF_A_CLASS:
        classes[score] = pa.array([of_class.get(name, {}).get(score) for name in labels.names], pa.float64())
    run.write(
        "classes.parquet",
        pa.table(classes | {"terms": pa.array(terms or [[]] * len(labels.names), pa.list_(pa.string()))}),
    )


def _predictions(
    batch: TextBatch, labels: Labels, ordinals: Ints, predicted: Ints, confidence: Floats
) -> pa.Table:
    rows, places = find_in(ordinals, batch.ordinals)
    given, scores = np.full(len(batch.ordinals), NO_CLASS), np.full(len(batch.ordinals), np.nan)
    given[rows], scores[rows] = predicted[places], confidence[places]
    columns = {"label": _names(labels, given), "score": pa.array(scores, mask=np.isnan(scores))}
    return pa.table(
        {"id": batch.metadata["id"], **columns, "truth": _names(labels, labels.codes(batch.metadata))}
    )


def _describe(trial: Trial, of_embeddings: bool) -> dict[str, Any]:
    features = "embeddings" if of_embeddings else trial.config.features
    return {"classifier": trial.name, "features": features, "min_df": trial.config.min_df}


def _names(labels: Labels, codes: Ints) -> pa.StringArray:
    return pa.array(labels.names, pa.string()).take(pa.array(codes, mask=codes < 0))
