"""The summary of `train`."""

from typing import Any

from textkin.reporting.layout import aligned, counted, framed
from textkin.runs.run import Run

_MOST_CLASSES = 40
_TERMS_SHOWN = 6


def summarize(run: Run) -> str:
    return framed(run, _comparison(run), _model(run), _classes(run))


def _features(trial: dict[str, Any]) -> str:
    return trial["features"] + (f", df {trial['min_df']}+" if trial["min_df"] else "")


def _comparison(run: Run) -> str:
    trials = run.metrics.get("comparison", [])
    if len(trials) < 2:
        return ""
    rows: dict[str, list[float]] = {}
    for trial in trials:
        rows.setdefault(trial["classifier"], []).append(trial["accuracy"])
    chosen_from = [trial for trial in trials if trial["classifier"] == trials[-1]["classifier"]]
    rows["its log loss"] = [trial["log_loss"] for trial in chosen_from]
    return aligned(
        ["held-out accuracy", *map(_features, chosen_from)], [(name, *row) for name, row in rows.items()]
    )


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
    classes = sorted(run.table("classes").to_pylist(), key=lambda row: -row["size"])
    rows = [
        (row["label"], row["size"], row["precision"], row["recall"], ", ".join(row["terms"][:_TERMS_SHOWN]))
        for row in classes[:_MOST_CLASSES]
    ]
    more = f"\nand {len(classes) - len(rows):,} smaller classes" if len(classes) > len(rows) else ""
    return aligned(["label", "size", "precision", "recall", "discriminative terms"], rows) + more
