"""The summary of `communities`."""

from textkin.reporting.clusters import largest_clusters, overlap
from textkin.reporting.layout import counted, framed
from textkin.runs.run import Run


def summarize(run: Run) -> str:
    counts, edge = run.counts, "weighted edge" if run.metrics["weighted"] else "edge"
    headline = (
        f"Found {counted(counts['clusters'], 'group')} in a graph of {counts['documents']:,} vertices and "
        f"{counted(counts['edges'], edge)}: {overlap(run)}."
    )
    return framed(run, headline, *largest_clusters(run, "group", "central members"))
