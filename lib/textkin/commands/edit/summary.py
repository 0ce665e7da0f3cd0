"""The summary of `edit`."""

from textkin.commands.cluster.summary import results
from textkin.reporting.layout import framed
from textkin.runs.run import Run


def summarize(run: Run) -> str:
    return framed(run, *results(run))
