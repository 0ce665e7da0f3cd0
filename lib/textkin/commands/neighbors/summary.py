"""The summary of `neighbors`."""

from textkin.reporting.layout import aligned, counted, framed
from textkin.reporting.semantic import encoder_line
from textkin.runs.run import Run


def summarize(run: Run) -> str:
    counts, similarity = run.counts, run.settings["similarity"]
    queries = counted(counts["documents"], "document")
    if "queries" in counts:
        queries = f"{counted(counts['queries'], 'new document')}, among {queries}"
    if not counts["pairs"]:
        return framed(run, f"Found no neighbours by {similarity} for {queries}.")
    found = counted(counts["pairs"], "neighbour")
    headline = f"Found {found} by {similarity} for {counts['with_neighbors']:,} of {queries}."
    examples = aligned(["id", "nearest", "score"], ([*row.values()] for row in run.metrics["examples"]))
    return framed(
        run,
        f"{headline}\nThe nearest one's median score is {run.metrics['median_nearest_score']:.3f}.",
        examples,
        encoder_line(run),
    )
