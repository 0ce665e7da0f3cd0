"""The summary of `predict`."""

from collections import Counter

from textkin.reporting.layout import aligned, counted, framed
from textkin.storage.run import Run

_MOST_ROWS = 40


def summarize(run: Run) -> str:
    if "predictions" in run.tables:
        predictions = run.table("predictions")
        sizes = Counter(predictions["label"].to_pylist())
        undecided, verb = sizes.pop(None, 0), "have a label"
        if given := predictions["score"].null_count:
            verb += f": {given:,} given and {sizes.total() - given:,} predicted"
        if undecided:
            verb += ". The rest scored below --min-score"
        table = aligned(["label", "documents"], sizes.most_common(_MOST_ROWS))
    else:
        sizes = Counter(run.table("assignments")["cluster"].to_pylist())
        undecided, verb = sizes.pop(-1, 0), "fit a cluster"
        names = {
            row["cluster"]: row["name"] for row in run.table("clusters", ["cluster", "name"]).to_pylist()
        }
        rows = ((cluster, size, names[cluster]) for cluster, size in sizes.most_common(_MOST_ROWS))
        table = aligned(["cluster", "documents", "name"], rows)
    documents = run.counts["documents"]
    more = f"and {len(sizes) - _MOST_ROWS:,} more" if len(sizes) > _MOST_ROWS else ""
    return framed(run, f"{documents - undecided:,} of {counted(documents, 'document')} {verb}.", table, more)
