"""The summary of `vectorize`."""

from textkin.reporting.layout import counted, framed
from textkin.reporting.semantic import encoder_line
from textkin.runs.run import Run


def summarize(run: Run) -> str:
    documents, terms = counted(run.counts["documents"], "document"), counted(run.counts["terms"], "term")
    return framed(
        run, f"{documents} as {run.settings['weighting']} TF-IDF vectors over {terms}.", encoder_line(run)
    )
