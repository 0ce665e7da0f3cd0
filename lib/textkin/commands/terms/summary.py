"""The summary of `terms`."""

from textkin.reporting.layout import aligned, counted, framed
from textkin.runs.run import Run

_MOST_LABELS, _MOST_TERMS = 40, 8


def group_noun(run: Run) -> str:
    return "cluster" if "clusters" in run.counts else "label"


def summarize(run: Run) -> str:
    terms: dict[str, list[str]] = {}
    for row in run.table("terms", ["label", "term"]).to_pylist():
        terms.setdefault(row["label"], []).append(row["term"])
    rows = [(label, len(found), ", ".join(found[:_MOST_TERMS])) for label, found in terms.items()]
    noun, method = group_noun(run), ""
    if noun == "cluster":
        method = (
            f"The input has {'only one label' if run.counts['input_labels'] else 'no labels'}, so its "
            "documents were clustered; to compare groups of your own, give --label-column.\n"
        )
    return framed(
        run,
        f"{method}Found {counted(run.counts['terms'], 'term')} for {counted(run.counts['labels'], noun)} "
        f"in {counted(run.counts['documents'], 'document')}.",
        aligned([noun, "terms", "best"], rows[:_MOST_LABELS]) if rows else "",
        f"and {len(rows) - _MOST_LABELS:,} more" if len(rows) > _MOST_LABELS else "",
    )
