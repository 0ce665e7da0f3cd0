"""The summary of `train`."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from textkin.reporting.layout import aligned, counted, framed
from textkin.reporting.semantic import encoder_line
from textkin.runs.run import Run
from textkin.stages.read.labels import count_labels

_MOST_CLASSES = 40
_TERMS_SHOWN = 6


def summarize(run: Run) -> str:
    return framed(run, _comparison(run), _model(run), _classes(run), encoder_line(run))


def _features(trial: dict[str, Any]) -> str:
    return trial["features"] + (f", df {trial['min_df']}+" if trial["min_df"] else "")


def _comparison(run: Run) -> str:
    trials = run.metrics.get("comparison", [])
    if len(trials) < 2:
        return ""
    accuracies = {(trial["classifier"], _features(trial)): trial["accuracy"] for trial in trials}
    chosen_from = [trial for trial in trials if trial["classifier"] == trials[-1]["classifier"]]
    columns, last = list(map(_features, chosen_from)), trials[-1]["classifier"]
    names = sorted(dict.fromkeys(name for name, _ in accuracies), key=last.__eq__)
    rows = [(name, *(accuracies.get((name, column)) for column in columns)) for name in names]
    rows.append(("its log loss", *(trial["log_loss"] for trial in chosen_from)))
    return aligned(["held-out accuracy", *columns], rows)


def _model(run: Run) -> str:
    model, counts, metrics = run.metrics["model"], run.counts, run.metrics
    name = model["classifier"]
    if name == "blend":
        name = f"a blend of {counted(len(model['shares']), 'linear classifier')}"
    lines = [
        f"Model: {name}.",
        f"It learnt {counts['classes']:,} classes from {counted(counts['fitted'], 'document')} "
        f"and {counted(counts['features'], 'feature')} ({_features(model)}).",
    ]
    if "guessed" in counts:
        lines.append(
            f"Among those are the classes' names, and {counts['guessed']:,} texts whose class it guessed.\n"
            f"Its labels for {counted(counts['unlabelled'], 'unlabelled text')} are in predictions.parquet."
        )
    if counts["validated"]:
        folds = metrics["folds"]
        spread = f" ({min(folds):.3f} to {max(folds):.3f} over {len(folds)} folds)" if len(folds) > 1 else ""
        lines.append(
            f"On {counted(counts['validated'], 'held-out document')}: "
            f"accuracy {metrics['accuracy']:.3f}{spread}, "
            f"macro F {metrics['macro_f']:.3f}, calibration error {metrics['calibration_error']:.3f}."
        )
        if unfamiliar := counts.get("unfamiliar"):
            lines.append(f"{unfamiliar:,} more got no label, since the model knew too few of their words.")
    return "\n".join(lines)


def _classes(run: Run) -> str:
    if "guessed" in run.counts and not run.counts["labelled"]:
        return _guessed_classes(run)
    classes = sorted(run.table("classes").to_pylist(), key=lambda row: -row["size"])
    rows = [
        (row["label"], row["size"], row["precision"], row["recall"], ", ".join(row["terms"][:_TERMS_SHOWN]))
        for row in classes
    ]
    return _largest(["label", "size", "precision", "recall", "discriminative terms"], rows)


def _guessed_classes(run: Run) -> str:
    sizes = sum((count_labels(part["label"]) for part in run.parts("predictions", ["label"])), Counter[str]())
    classes = sorted(run.table("classes").to_pylist(), key=lambda row: -sizes[row["label"]])
    rows = [(row["label"], sizes[row["label"]], ", ".join(row["terms"][:_TERMS_SHOWN])) for row in classes]
    return _largest(["label", "predicted", "discriminative terms"], rows)


def _largest(header: list[str], rows: Sequence[Sequence[Any]]) -> str:
    more = f"\nand {len(rows) - _MOST_CLASSES:,} smaller classes" if len(rows) > _MOST_CLASSES else ""
    return aligned(header, rows[:_MOST_CLASSES]) + more
