"""The report's section on a run of `cluster`."""

from dataclasses import replace

import pyarrow.compute as pc

from textkin.reporting.page.clusters import cluster_content, cluster_figures
from textkin.reporting.page.content import Content
from textkin.reporting.page.distributions import MOST_CHARTED, Distribution
from textkin.runs.run import Run

_LEAST_RISE = 3  # standard deviations


def describe(run: Run) -> Content:
    title = "Stories" if run.settings["method"] == "entropy" else "Topics"
    content = cluster_content(run, title, run.table("clusters"), run.table("assignments"))
    numbers = [group.number for group in content.groups]
    figures = cluster_figures(run, "documents", "topics")
    figures.insert(1, (len(content.themes) or None, "themes"))
    trends = None
    if numbers and "trends" in run.tables:
        trends = Distribution.of(run.metrics["period"], run.table("trends"), "period", numbers)
    return replace(
        content,
        figures=figures,
        group_noun="topic",
        breakdowns=_breakdowns(run, numbers),
        trends=trends if trends and trends.values else None,
        has_map=True,
        details=content.details
        | {"most_charted": MOST_CHARTED, "rising": _rising(run, numbers) if trends else []},
    )


def _breakdowns(run: Run, numbers: list[int | None]) -> list[Distribution]:
    if not numbers or "breakdown" not in run.tables:
        return []
    table = run.table("breakdown")
    return [
        Distribution.of(column, table.filter(pc.field("column") == column), "value", numbers)
        for column in table["column"].unique().to_pylist()
    ]


def _rising(run: Run, numbers: list[int | None]) -> list[int]:
    """The places of the rising topics, the steepest first."""
    clusters = run.table("clusters", ["cluster", "rise"]).filter(pc.field("rise") >= _LEAST_RISE)
    return list(map(numbers.index, clusters.sort_by([("rise", "descending")])["cluster"].to_pylist()))
