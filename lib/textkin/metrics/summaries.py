"""All the scores of one result, as plain data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from textkin.arrays import Floats
from textkin.metrics import scores

type Scores = dict[str, Any]


def label_metrics(pairs: Mapping[tuple[str, str], int]) -> Scores:
    """Accuracy, macro and per-class scores, and the confusion matrix (a row for each true label).

    `pairs` counts the documents of each true and predicted label.
    """
    labels = sorted({label for pair in pairs for label in pair})
    table = scores.contingency(pairs, labels, labels)
    per_class = scores.class_scores(table, np.arange(len(labels)))
    return {
        "accuracy": float(table.trace() / table.sum()),
        **_class_report(labels, table, per_class),
        "confusion": {"labels": labels, "counts": table.toarray().tolist()},
    }


def partition_metrics(pairs: Mapping[tuple[str, int], int]) -> Scores:
    """Each class is scored against the cluster that it is matched to."""
    labels, cluster_ids = (sorted(set(side)) for side in zip(*pairs, strict=True))
    table = scores.contingency(pairs, labels, cluster_ids)
    matches = scores.match_classes(table)
    _, recall, _ = per_class = scores.class_scores(table, matches)
    report = _class_report(labels, table, per_class)
    for row, match in zip(report["classes"], matches, strict=True):
        row["cluster"] = cluster_ids[match] if match >= 0 else None
    accuracy = float(np.average(recall, weights=table.sum(axis=1)))
    return {"nmi": scores.nmi(table), "ari": scores.ari(table), "accuracy": accuracy, **report}


def cover_metrics(
    pairs: Mapping[tuple[str, int], int],
    groups: Mapping[str, int],
    clusters: Mapping[int, int],
    smallest_group: int = 1,
) -> Scores:
    """From the sizes of groups and clusters, which may overlap, and how many ids each pair of them shares."""
    groups = {label: groups[label] for label in sorted(groups) if groups[label] >= smallest_group}
    clusters = dict(sorted(clusters.items()))
    shared = scores.contingency({pair: pairs[pair] for pair in pairs if pair[0] in groups}, groups, clusters)
    f, reverse_f = scores.best_match_f(
        shared, *(np.array(list(sizes.values())) for sizes in (groups, clusters))
    )
    return {"f": f, "reverse_f": reverse_f, "groups": len(groups)}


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
