"""What a `train` run says of its model: the comparison, the held-out predictions and the classes."""

from typing import Any

import numpy as np
import pyarrow as pa

from textkin.arrays import Ints
from textkin.classifiers.calibration import NO_CLASS, calibration_error
from textkin.classifiers.validation import Trial
from textkin.metrics.summaries import label_metrics
from textkin.runs.writer import RunWriter
from textkin.stages.read.labels import Labels

_OVERALL = ("accuracy", "macro_precision", "macro_recall", "macro_f")
_OF_A_CLASS = ("precision", "recall", "f")


def record_results(
    run: RunWriter,
    labels: Labels,
    folds: list[Ints],
    trials: list[list[Trial]],
    chosen: Trial,
    terms: list[list[str]] | None,
) -> None:
    """`folds` holds ordinals, and `trials` has a list for each config. Embeddings have no `terms`."""
    predicted, confidence = np.full(len(labels.codes), NO_CLASS), np.full(len(labels.codes), np.nan)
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
        true, given = labels.codes[scored], predicted[scored]
        scores = label_metrics(_names(labels, true).to_pylist(), _names(labels, given).to_pylist())
        of_class = {row["label"]: row for row in scores["classes"] if row["size"]}
        run.metrics |= {name: scores[name] for name in _OVERALL} | {
            "calibration_error": calibration_error(confidence[scored], given == true),
            "folds": [float((predicted[fold] == labels.codes[fold]).mean()) for fold in scored_folds],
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

    predictions = {
        "id": labels.ids,
        "label": _names(labels, predicted),
        "score": pa.array(confidence, mask=np.isnan(confidence)),
        "truth": _names(labels, labels.codes),
    }
    run.write("predictions.parquet", pa.table(predictions))
    classes = {"label": labels.names, "size": labels.sizes}
    for score in _OF_A_CLASS:
        classes[score] = pa.array([of_class.get(name, {}).get(score) for name in labels.names], pa.float64())
    run.write(
        "classes.parquet",
        pa.table(classes | {"terms": pa.array(terms or [[]] * len(labels.names), pa.list_(pa.string()))}),
    )


def _describe(trial: Trial, of_embeddings: bool) -> dict[str, Any]:
    features = "embeddings" if of_embeddings else trial.config.features
    return {"classifier": trial.name, "features": features, "min_df": trial.config.min_df}


def _names(labels: Labels, codes: Ints) -> pa.StringArray:
    return pa.array(labels.names, pa.string()).take(pa.array(codes, mask=codes < 0))
