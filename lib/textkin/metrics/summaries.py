"""All the scores of one result, as plain data."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats
from textkin.metrics import scores

type Scores = dict[str, Any]


def label_metrics(true: list[str], predicted: list[str]) -> Scores:
    """Accuracy, macro and per-class scores, and the confusion matrix (a row for each true label)."""
    labels = sorted({*true, *predicted})
    number = {label: code for code, label in enumerate(labels)}
    codes = tuple([number[label] for label in side] for side in (true, predicted))
    table = sparse.csr_array((np.ones(len(true), np.int64), codes), shape=(len(labels), len(labels)))
    per_class = scores.class_scores(table, np.arange(len(labels)))
    return {
        "accuracy": float(table.trace() / len(true)),
        **_class_report(labels, table, per_class),
        "confusion": {"labels": labels, "counts": table.toarray().tolist()},
    }


def partition_metrics(true: list[str], clusters: list[int]) -> Scores:
    """Each class is scored against the cluster that it is matched to."""
    table = scores.contingency(np.array(true, object), clusters)
    matches = scores.match_classes(table)
    _, recall, _ = per_class = scores.class_scores(table, matches)
    report = _class_report(sorted(set(true)), table, per_class)
    cluster_ids = sorted(set(clusters))
    for row, match in zip(report["classes"], matches, strict=True):
        row["cluster"] = cluster_ids[match] if match >= 0 else None
    accuracy = float(np.average(recall, weights=table.sum(axis=1)))
    return {"nmi": scores.nmi(table), "ari": scores.ari(table), "accuracy": accuracy, **report}


def cover_metrics(truth: pa.Table, found: pa.Table, smallest_group: int = 1) -> Scores:
    """From (id, label) and (id, cluster) rows, where an id may have several."""
    ids = pc.unique(pa.chunked_array([*truth["id"].chunks, *found["id"].chunks], pa.string()))

    def memberships(table: pa.Table, column: str) -> sparse.csr_array:
        sets = pc.unique(table[column])
        cells = pc.index_in(table[column], sets).to_numpy(), pc.index_in(table["id"], ids).to_numpy()
        return sparse.csr_array((np.ones(len(table), bool), cells), shape=(len(sets), len(ids)))

    groups = memberships(truth, "label")
    groups = groups[groups.sum(axis=1) >= smallest_group]
    f, reverse_f = scores.overlap_scores(groups, memberships(found, "cluster"))
    return {"f": f, "reverse_f": reverse_f, "groups": groups.shape[0]}


def _class_report(labels: list[str], table: sparse.csr_array, per_class: tuple[Floats, ...]) -> Scores:
    columns = dict(zip(("precision", "recall", "f"), per_class, strict=True))
    sizes = table.sum(axis=1).tolist()
    return {
        **{f"macro_{name}": float(values.mean()) for name, values in columns.items()},
        "classes": [
            {
                "label": label,
                "size": sizes[row],
                **{name: float(values[row]) for name, values in columns.items()},
            }
            for row, label in enumerate(labels)
        ],
    }
