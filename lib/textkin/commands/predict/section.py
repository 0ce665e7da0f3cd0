"""The report's section on a run of `predict`."""

from dataclasses import replace

import pyarrow.compute as pc

from textkin.reporting.page.clusters import cluster_content
from textkin.reporting.page.content import MOST_CARDS, QUOTES_PER_CARD, Content, Group, histogram, to_members
from textkin.runs.run import Run

_LEAST_SURE_SHOWN = 20


def describe(run: Run) -> Content:
    return _labels(run) if "predictions" in run.tables else _clusters(run)


def _labels(run: Run) -> Content:
    predictions = run.table("predictions")
    surest_first = predictions.sort_by([("score", "descending"), ("id", "ascending")])
    labelled = surest_first.filter(surest_first["label"].is_valid())
    found = labelled.group_by("label", use_threads=False).aggregate([("id", "list")])
    groups = [
        Group(None, label, len(ids), [], ids.values[:QUOTES_PER_CARD].to_pylist())
        for label, ids in zip(found["label"].to_pylist(), found["id_list"], strict=True)
    ]
    groups.sort(key=lambda group: (-group.size, group.name))
    scored = predictions.filter(predictions["score"].is_valid())
    least_sure = scored.sort_by([("score", "ascending"), ("id", "ascending")])[:_LEAST_SURE_SHOWN].to_pylist()
    notes = pc.if_else(predictions["score"].is_null(), "The input gave this label", None)
    names = [group.name for group in groups]
    return Content(
        "Predicted labels",
        [
            (len(predictions), "documents"),
            (len(groups), "labels"),
            (len(predictions) - len(scored) or None, "had a label already"),
            (len(predictions) - len(labelled) or None, "left unlabelled"),
        ],
        predictions["id"].combine_chunks(),
        group_noun="label",
        groups=groups,
        members=to_members(predictions["id"], predictions["label"], names, predictions["score"], notes),
        quoted=[name for group in groups[:MOST_CARDS] for name in group.examples]
        + [row["id"] for row in least_sure],
        details={"scores": histogram(predictions["score"]), "least_sure": least_sure},
    )


def _clusters(run: Run) -> Content:
    """The run's table of clusters counts and quotes the model's documents, not the new ones."""
    assignments = run.table("assignments")
    best_first = assignments.sort_by([("score", "descending"), ("id", "ascending")])
    found = best_first.group_by("cluster", use_threads=False).aggregate([("id", "list")])
    found = found.filter(pc.field("cluster") >= 0)
    known = run.table("clusters")
    known = known.take(pc.index_in(found["cluster"], known["cluster"]))
    clusters = known.select(["cluster", "name", "keywords"])
    clusters = clusters.append_column("size", pc.list_value_length(found["id_list"]))
    clusters = clusters.append_column("examples", pc.list_slice(found["id_list"], 0, QUOTES_PER_CARD))
    content = cluster_content(run, "Documents placed in topics", clusters, assignments)
    placed = sum(group.size for group in content.groups)
    figures = [
        (len(assignments), "documents"),
        (len(clusters), "clusters"),
        (len(assignments) - placed or None, "fit none"),
    ]
    return replace(content, figures=figures, details={"scores": histogram(assignments["score"])})
