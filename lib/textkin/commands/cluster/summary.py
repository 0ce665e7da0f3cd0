"""The summary of `cluster`."""

from textkin.reporting.clusters import largest_first
from textkin.reporting.layout import aligned, counted, framed
from textkin.reporting.semantic import encoder_line
from textkin.runs.run import Run

_MOST_ROWS = 60
_LARGEST_OF_MANY = 25
_KEYWORDS = 8


def summarize(run: Run) -> str:
    clusters = largest_first(run.table("clusters"))
    shown = clusters if len(clusters) <= _MOST_ROWS else clusters[:_LARGEST_OF_MANY]
    rows = [
        (row["cluster"], row["size"], row["cohesion"], ", ".join(row["keywords"][:_KEYWORDS]))
        for row in shown.to_pylist()
    ]
    table = aligned(["cluster", "size", "cohesion", "keywords"], rows) if rows else ""
    if len(shown) < len(clusters):
        table += f"\nand {len(clusters) - len(shown):,} more, in clusters.parquet"
    return framed(run, _headline(run), table, _choice(run), encoder_line(run))


def _headline(run: Run) -> str:
    counts = run.counts
    placed, empty = counts["documents"] - counts["unassigned"], counts["empty"]
    sentence = f"{counted(placed, 'document')} in {counted(counts['clusters'], 'cluster')}"
    if counts["overlapping"]:
        sentence += f", {counts['overlapping']:,} of them in more than one"
    if counts["unassigned"]:
        sentence += f"; {counts['unassigned']:,} in none (cluster -1)"
        if empty:
            reason = "because they say nothing" if "encoder" in run.metrics else "for lack of shared terms"
            sentence += f", {'all' if empty == counts['unassigned'] else f'{empty:,}'} {reason}"
    return sentence + "."


def _choice(run: Run) -> str:
    candidates = run.metrics.get("candidates", ())
    if len(candidates) < 2:
        return ""
    chosen, *others = (f"{row['clusters']} ({row['score']:.3f})" for row in candidates)
    if candidates[0]["score"] < candidates[1]["score"]:
        chosen += ", kept from the previous run"
    return f"Chosen count (score): {chosen}. Runners-up: {', '.join(others)}.\nSet another with --clusters N."
