"""The parts of a summary that the commands that find clusters share."""

import pyarrow as pa

from textkin.reporting.layout import aligned
from textkin.runs.run import Run

_MOST_CLUSTERS, _MOST_MEMBERS = 30, 6


def largest_first(clusters: pa.Table) -> pa.Table:
    return clusters.sort_by([("size", "descending"), ("cluster", "ascending")])


def overlap(run: Run) -> str:
    return f"{run.counts['overlapping']:,} are in several, and {run.counts['unassigned']:,} in none"


def largest_clusters(run: Run, noun: str, members: str) -> list[str]:
    """Paragraphs: their table, and how they differ from a previous run's."""
    clusters = largest_first(run.table("clusters"))
    rows = []
    for row in clusters.slice(0, _MOST_CLUSTERS).to_pylist():
        leading = ", ".join(row["keywords"][:_MOST_MEMBERS])
        is_made_name = row["name"] == ", ".join(row["keywords"][:3])
        rows.append((row["cluster"], row["size"], leading if is_made_name else f"{row['name']}: {leading}"))
    paragraphs = [aligned([noun, "size", members], rows)] if rows else []
    if len(clusters) > len(rows):
        paragraphs.append(f"and {len(clusters) - len(rows):,} more")
    if "new_clusters" in run.metrics:
        new, vanished = (len(run.metrics[name]) for name in ("new_clusters", "vanished_clusters"))
        paragraphs.append(
            f"Since the previous run, {new:,} are new and {vanished:,} have vanished; run.json lists them."
        )
    return paragraphs
