"""The summary of `terms`."""

from textkin.reporting.layout import aligned, counted, framed
from textkin.runs.run import Run

_MOST_LABELS, _MOST_TERMS = 40, 8


def summarize(run: Run) -> str:
    terms: dict[str, list[str]] = {}
    for row in run.table("terms", ["label", "term"]).to_pylist():
        terms.setdefault(row["label"], []).append(row["term"])
    rows = [(label, len(found), ", ".join(found[:_MOST_TERMS])) for label, found in terms.items()]
    return framed(
        run,
        f"Found {counted(run.counts['terms'], 'term')} for {counted(run.counts['labels'], 'label')} "
        f"in {counted(run.counts['documents'], 'document')}.",
        aligned(["label", "terms", "best"], rows[:_MOST_LABELS]) if rows else "",
        f"and {len(rows) - _MOST_LABELS:,} more" if len(rows) > _MOST_LABELS else "",
    )
