"""The report's section on a run of `train`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from textkin.reporting.page.content import Content, Group, to_members
from textkin.runs.run import Run
from textkin.stages.read.labels import count_labels

_MOST_MISTAKES = 20
_MOST_CONFUSED = 24
_MOST_CLASSES = 300


def describe(run: Run) -> Content:
    classes = run.table("classes").sort_by([("size", "descending"), ("label", "ascending")])
    predictions, names = run.table("predictions"), classes["label"].to_pylist()
    held_out = predictions.filter(pc.field("label").is_valid() & pc.field("truth").is_valid())
    wrong = held_out.filter(pc.field("label") != pc.field("truth"))
    mistakes = wrong.sort_by([("score", "descending"), ("id", "ascending")])[:_MOST_MISTAKES].to_pylist()
    how = pc.if_else(predictions["truth"].is_valid(), "Held out, and predicted as ", "Predicted as ")
    notes = pc.binary_join_element_wise(how, predictions["label"], "")
    # With --classes, the texts that came without a label have been given one.
    labels = pc.coalesce(predictions["truth"], predictions["label"])
    sizes = count_labels(labels)
    return Content(
        "A classifier",
        [
            (run.metrics.get("accuracy"), "accuracy"),
            (run.metrics.get("macro_f"), "macro F"),
            (len(classes), "classes"),
            (run.counts["fitted"], "learnt from"),
            (len(held_out), "tested on"),
        ],
        predictions["id"].combine_chunks(),
        group_noun="label",
        groups=[
            Group(None, row["label"], sizes[row["label"]], row["terms"], []) for row in classes.to_pylist()
        ],
        members=to_members(predictions["id"], labels, names, predictions["score"], notes),
        quoted=[row["id"] for row in mistakes],
        details={
            "classes": classes[:_MOST_CLASSES].to_pylist(),
            "comparison": sorted(run.metrics.get("comparison", []), key=lambda trial: -trial["accuracy"]),
            "confusion": _confusion(held_out, names),
            "mistakes": mistakes,
            "mistake_count": len(wrong),
        },
    )


def _confusion(held_out: pa.Table, names: list[str]) -> list[list[int]]:
    """True classes by predicted ones. Past the largest, all share a last row and column."""
    shown = pa.array(names[:_MOST_CONFUSED], pa.string())
    size = min(len(names), _MOST_CONFUSED + 1)
    cells = (
        pc.index_in(held_out[side], shown).fill_null(len(shown)).to_numpy() for side in ("truth", "label")
    )
    matrix = np.zeros((size, size), int)
    np.add.at(matrix, tuple(cells), 1)
    return matrix.tolist() if len(held_out) else []
