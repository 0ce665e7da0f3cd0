"""The summary of `neighbors`."""

from textkin.reporting.layout import aligned, counted, framed
from textkin.runs.run import Run


def summarize(run: Run) -> str:
    counts, similarity = run.counts, run.settings["similarity"]
    asking = counted(counts["documents"], "document")
    if "queries" in counts:
        asking = f"{counted(counts['queries'], 'new document')}, among {asking}"
    if not counts["pairs"]:
        return framed(run, f"Found no neighbours by {similarity} for {asking}.")
    found = counted(counts["pairs"], "neighbour")
    headline = f"Found {found} by {similarity} for {counts['with_neighbors']:,} of {asking}."
    examples = aligned(["id", "nearest", "score"], ([*row.values()] for row in run.metrics["examples"]))
    return framed(
        run,
        f"{headline}\nThe nearest one's median score is {run.metrics['median_nearest_score']:.3f}.",
        examples,
    )
