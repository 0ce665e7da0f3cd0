"""Reading the topics of a `cluster` run, for its summary, its workbook and its report."""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

from textkin.metrics.rise import least_rise
from textkin.reporting.clusters import largest_first
from textkin.reporting.distributions import Distribution
from textkin.runs.run import Run


def has_themes(run: Run) -> bool:
    """Where each topic is its own theme, there is no second level to show."""
    return "themes" in run.tables and len(run.table("themes")) < len(run.table("clusters", ["cluster"]))


def by_theme(run: Run) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
    """Each row of `themes` with its rows of `clusters`, the largest first."""
    themes = run.table("themes").sort_by([("size", "descending"), ("theme", "ascending")]).to_pylist()
    topics: dict[int, list[dict[str, Any]]] = {theme["theme"]: [] for theme in themes}
    for topic in largest_first(run.table("clusters")).to_pylist():
        topics[topic["theme"]].append(topic)
    return [(theme, topics[theme["theme"]]) for theme in themes]


def rising(run: Run) -> list[int]:
    """The topics that rose by more than chance in the last period, the steepest first."""
    if "trends" not in run.tables:
        return []
    clusters = run.table("clusters", ["cluster", "rise"])
    risen = clusters.filter(pc.field("rise") >= least_rise(len(clusters)))
    return risen.sort_by([("rise", "descending")])["cluster"].to_pylist()


def breakdowns(run: Run, clusters: Sequence[int | None]) -> list[Distribution]:
    """With a row for each of these clusters."""
    if not clusters or "breakdown" not in run.tables:
        return []
    table = run.table("breakdown")
    return [
        Distribution.of(column, table.filter(pc.field("column") == column), "value", clusters)
        for column in table["column"].unique().to_pylist()
    ]


def trends(run: Run, clusters: Sequence[int | None]) -> Distribution | None:
    """It also has the periods in which nothing was written."""
    if not clusters or "trends" not in run.tables:
        return None
    return Distribution.of(
        run.metrics["period"], run.table("trends"), "period", clusters, run.metrics["periods"]
    )
