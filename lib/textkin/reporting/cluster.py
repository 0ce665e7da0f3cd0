"""The summary of `cluster`."""

from textkin.reporting.layout import aligned, counted, framed
from textkin.storage.run import Run

_MOST_ROWS = 60
_LARGEST_OF_MANY = 25
_KEYWORDS = 8
_MOST_IDS = 20


def summarize(run: Run) -> str:
    clusters = run.table("clusters").sort_by([("size", "descending"), ("cluster", "ascending")])
    shown = clusters if len(clusters) <= _MOST_ROWS else clusters[:_LARGEST_OF_MANY]
    rows = [
        (row["cluster"], row["size"], row["cohesion"], ", ".join(row["keywords"][:_KEYWORDS]))
        for row in shown.to_pylist()
    ]
    table = aligned(["cluster", "size", "cohesion", "keywords"], rows) if rows else ""
    if len(shown) < len(clusters):
        table += f"\nand {len(clusters) - len(shown):,} more, in clusters.parquet"
    return framed(run, _headline(run), table, "\n".join(filter(None, [_choice(run), _changes(run)])))


def _headline(run: Run) -> str:
    counts = run.counts
    placed, empty = counts["documents"] - counts["unassigned"], counts["empty"]
    sentence = f"{counted(placed, 'document')} in {counted(counts['clusters'], 'cluster')}"
    if counts["overlapping"]:
        sentence += f", {counts['overlapping']:,} of them in more than one"
    if counts["unassigned"]:
        sentence += f"; {counts['unassigned']:,} in none (cluster -1)"
        sentence += f", {empty:,} of them for having nothing to compare" if empty else ""
    return sentence + "."


def _choice(run: Run) -> str:
    scored = [f"{row['clusters']} ({row['score']:.3f})" for row in run.metrics.get("candidates", ())]
    if len(scored) < 2:
        return ""
    return (
        f"Chosen count (score): {scored[0]}. Runners-up: {', '.join(scored[1:])}. Set one with --clusters N."
    )


def _changes(run: Run) -> str:
    def listed(ids: list[int]) -> str:
        more = f" and {len(ids) - _MOST_IDS:,} more" if len(ids) > _MOST_IDS else ""
        return ", ".join(map(str, ids[:_MOST_IDS])) + more or "none"

    if "new_clusters" not in run.metrics:
        return ""
    new, vanished = listed(run.metrics["new_clusters"]), listed(run.metrics["vanished_clusters"])
    return f"Clusters keep the previous run's ids. New: {new}. Vanished: {vanished}."
