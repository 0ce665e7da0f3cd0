"""The report's section on a run of `train`."""

import pyarrow as pa
import pyarrow.compute as pc

from textkin.arrays import group_rows
from textkin.reporting.page.content import Content, Group, Selection, to_members
from textkin.runs.run import Run
from textkin.stages.read.labels import count_labels

_MOST_MISTAKES = 20
_MOST_CONFUSED = 24
_MOST_CLASSES = 300
_COMMONEST_CONFUSIONS = 12


def describe(run: Run) -> Content:
    classes = run.table("classes").sort_by([("size", "descending"), ("label", "ascending")])
    predictions, names = run.table("predictions"), classes["label"].to_pylist()
    held_out = predictions.filter(pc.field("label").is_valid() & pc.field("truth").is_valid())
    held_out = held_out.sort_by([("score", "descending"), ("id", "ascending")])
    wrong = held_out.filter(pc.field("label") != pc.field("truth"))
    mistakes = wrong[:_MOST_MISTAKES].to_pylist()
    how = pc.if_else(predictions["truth"].is_valid(), "Held out, and predicted as ", "Predicted as ")
    notes = pc.binary_join_element_wise(how, predictions["label"], "")
    # With --classes, the texts that came without a label have been given one.
    labels = pc.coalesce(predictions["truth"], predictions["label"])
    sizes = count_labels(labels)
    cells = _confusion(held_out, names)
    pairs = wrong.group_by(["truth", "label"], use_threads=False).aggregate([("id", "list")])
    pairs = pairs.append_column("size", pc.list_value_length(pairs["id_list"]))
    pairs = pairs.sort_by([("size", "descending"), ("truth", "ascending"), ("label", "ascending")])[
        :_COMMONEST_CONFUSIONS
    ]
    confusions = {
        f"pair-{rank}": Selection(_cell_title(truth.as_py(), label.as_py()), ids.values)
        for rank, (truth, label, ids) in enumerate(
            zip(pairs["truth"], pairs["label"], pairs["id_list"], strict=True)
        )
    }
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
        selections=cells | confusions,
        quoted=[row["id"] for row in mistakes],
        details={
            "classes": classes[:_MOST_CLASSES].to_pylist(),
            "comparison": sorted(run.metrics.get("comparison", []), key=lambda trial: -trial["accuracy"]),
            "confused": _axis(names) if cells else [],
            "is_joined": len(names) > _MOST_CONFUSED + 1,
            "confusions": pairs.drop_columns("id_list").to_pylist(),
            "mistakes": mistakes,
            "mistake_count": len(wrong),
        },
    )


def _axis(names: list[str]) -> list[str]:
    """Past the largest classes, all share a last row and column."""
    return names if len(names) <= _MOST_CONFUSED + 1 else [*names[:_MOST_CONFUSED], "all others"]


def _confusion(held_out: pa.Table, names: list[str]) -> dict[str, Selection]:
    """The documents of each cell that has any, by "row-column". Rows are the true classes."""
    axis, shown = _axis(names), pa.array(names[:_MOST_CONFUSED], pa.string())
    rows, columns = (
        pc.index_in(held_out[side], shown).fill_null(len(shown)).to_numpy() for side in ("truth", "label")
    )
    ids, cells = held_out["id"].combine_chunks(), {}
    for cell, found in group_rows(rows * len(axis) + columns):
        row, column = divmod(cell, len(axis))
        cells[f"{row}-{column}"] = Selection(_cell_title(axis[row], axis[column]), ids.take(found))
    return cells


def _cell_title(truth: str, label: str) -> str:
    return f"{truth}, predicted as {label}"
