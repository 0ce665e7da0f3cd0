"""The report's section on a run of `cluster`."""

from dataclasses import replace

from textkin.reporting.page.clusters import cluster_content, cluster_figures
from textkin.reporting.page.content import Content
from textkin.runs.run import Run


def describe(run: Run) -> Content:
    title = "Stories" if run.settings["method"] == "entropy" else "Topics"
    content = cluster_content(run, title, run.table("clusters"), run.table("assignments"))
    return replace(content, figures=cluster_figures(run, "documents", "clusters"), has_map=True)
