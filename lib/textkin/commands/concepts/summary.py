"""The summary of `concepts`."""

import pyarrow.compute as pc

from textkin.reporting.clusters import largest_clusters, overlap
from textkin.reporting.layout import aligned, counted, framed, printable
from textkin.reporting.semantic import encoder_line
from textkin.runs.run import Run

_SHOWN_OVERLAPS, _SHOWN_UNMATCHED, _LONGEST_GLOSS = 3, 8, 70


def summarize(run: Run) -> str:
    counts = run.counts
    lines = [
        f"Sorted {counted(counts['documents'], 'term')} into {counted(counts['clusters'], 'domain')}: "
        f"{overlap(run)}.",
        f"The wordnet has {counts['exact']:,} of the terms, parts of {counts['partial']:,}, "
        f"and nothing of {counts['none']:,}{_unmatched(run)}.",
    ]
    if "in_corpus" in counts:
        lines.append(f"The corpus uses {counts['in_corpus']:,} of them.")
    if "threshold" in run.metrics:
        lines.append(
            f"{counted(run.metrics['edges'], 'pair')} had a KSIM above {run.metrics['threshold']:.3f}."
        )
    return framed(
        run,
        "\n".join(lines),
        *largest_clusters(run, "domain", "typical terms"),
        _overlaps(run),
        encoder_line(run),
    )


def _unmatched(run: Run) -> str:
    terms = run.table("senses").filter(pc.field("matched") == "none")["id"].unique()
    shown = ", ".join(terms[:_SHOWN_UNMATCHED].to_pylist())
    return f" ({printable(shown)}{', ...' if len(terms) > _SHOWN_UNMATCHED else ''})" if shown else ""


def _overlaps(run: Run) -> str:
    """The surest terms that are in several domains by different senses."""
    senses = run.table("senses").append_column("score", run.table("assignments")["score"])
    terms = senses.group_by("id").aggregate([("synset", "count_distinct"), ("score", "min")])
    terms = terms.filter(pc.field("synset_count_distinct") > 1).sort_by(
        [("score_min", "descending"), ("id", "ascending")]
    )
    shown = senses.filter(pc.is_in(senses["id"], terms["id"][:_SHOWN_OVERLAPS])).to_pylist()
    rows = [(row["id"], row["cluster"], _shortened(row["gloss"])) for row in shown]
    return aligned(["in several", "domain", "as"], rows) if rows else ""


def _shortened(gloss: str) -> str:
    return gloss if len(gloss) <= _LONGEST_GLOSS else f"{gloss[: _LONGEST_GLOSS - 3]}..."
