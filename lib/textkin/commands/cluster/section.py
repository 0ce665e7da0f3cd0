"""The report's section on a run of `cluster`."""

from dataclasses import replace

from textkin.reporting.distributions import MOST_CHARTED
from textkin.reporting.page.clusters import cluster_content, cluster_figures
from textkin.reporting.page.content import Content
from textkin.reporting.topics import breakdowns, rising, trends
from textkin.runs.run import Run


def describe(run: Run) -> Content:
    title = "Stories" if run.settings["method"] == "entropy" else "Topics"
    content = cluster_content(run, title, run.table("clusters"), run.table("assignments"))
    numbers = [group.number for group in content.groups]
    figures = cluster_figures(run, "documents", "topics")
    figures.insert(1, (len(content.themes) or None, "themes"))
    return replace(
        content,
        figures=figures,
        group_noun="topic",
        breakdowns=breakdowns(run, numbers),
        trends=trends(run, numbers),
        has_map=True,
        details=content.details
        | {"most_charted": MOST_CHARTED, "rising": list(map(numbers.index, rising(run)))},
    )
