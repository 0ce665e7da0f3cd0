"""The summary of `predict`."""

from collections import Counter
from typing import Any

import pyarrow.compute as pc

from textkin.io.encoders import MULTILINGUAL
from textkin.reporting.layout import aligned, counted, framed
from textkin.runs.run import Run
from textkin.stages.read.labels import count_labels

_MOST_ROWS = 40


def summarize(run: Run) -> str:
    name, column = ("predictions", "label") if "predictions" in run.tables else ("assignments", "cluster")
    sizes: Counter[Any] = Counter()
    given = unfamiliar = 0
    for part in run.parts(name, [column, "score"]):
        sizes.update(count_labels(part[column]))
        given += part["score"].null_count
        unfamiliar += len(part.filter(pc.equal(part["score"], 0)))
    if column == "label":
        undecided, verb = run.counts["documents"] - sizes.total(), "have a label"
        if given:
            verb += f": {given:,} given and {sizes.total() - given:,} predicted"
        table = aligned(["label", "documents"], sizes.most_common(_MOST_ROWS))
    else:
        undecided, verb = sizes.pop(-1, 0), "fit a cluster"
        names = {
            row["cluster"]: row["name"] for row in run.table("clusters", ["cluster", "name"]).to_pylist()
        }
        rows = ((cluster, size, names[cluster]) for cluster, size in sizes.most_common(_MOST_ROWS))
        table = aligned(["cluster", "documents", "name"], rows)
    documents = run.counts["documents"]
    more = f"and {len(sizes) - _MOST_ROWS:,} more" if len(sizes) > _MOST_ROWS else ""
    lines = [f"{documents - undecided:,} of {counted(documents, 'document')} {verb}."]
    if unfamiliar:
        lines.append(f"The model knows too little of {unfamiliar:,}, such as texts in another language.")
        if not run.metrics.get("encoder", {}).get("is_multilingual", True):
            lines.append(f"To read those, make it with --encoder {MULTILINGUAL.partition('/')[2]}.")
    if undecided > unfamiliar:
        lines.append(f"{undecided - unfamiliar:,} scored below --min-score.")
    return framed(run, " ".join(lines), table, more)
