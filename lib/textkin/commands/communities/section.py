"""The report's section on a run of `communities`."""

from dataclasses import replace

from textkin.reporting.page.clusters import cluster_content, cluster_figures, overlap_details
from textkin.reporting.page.content import Content
from textkin.runs.run import Run


def describe(run: Run) -> Content:
    content = cluster_content(run, "Communities", run.table("clusters"), run.table("assignments"))
    return replace(
        content,
        figures=cluster_figures(run, "vertices", "groups"),
        nouns=("vertex", "vertices"),
        group_noun="group",
        details=content.details | overlap_details(content),
    )
