"""Content for any command that sorts documents, terms or vertices into clusters."""

from collections import defaultdict
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from textkin.reporting.clusters import largest_first
from textkin.reporting.page.content import MOST_CARDS, QUOTES_PER_CARD, Content, Group, Theme, to_members
from textkin.reporting.topics import has_themes
from textkin.runs.run import Run

_MOST_CHANGES = 60
_MOST_OVERLAPS = 60


def cluster_content(
    run: Run, title: str, clusters: pa.Table, assignments: pa.Table, notes: Any = None
) -> Content:
    columns = largest_first(clusters).select(["cluster", "name", "size", "keywords", "examples"])
    groups = [Group(*row.values()) for row in columns.to_pylist()]
    numbers = [group.number for group in groups]
    return Content(
        title,
        [],
        assignments["id"].unique().sort(),
        groups=groups,
        themes=_themes(run, largest_first(clusters)),
        members=to_members(assignments["id"], assignments["cluster"], numbers, assignments["score"], notes),
        quoted=[name for group in groups[:MOST_CARDS] for name in group.examples[:QUOTES_PER_CARD]],
        details=_changes(run),
    )


def _themes(run: Run, clusters: pa.Table) -> list[Theme]:
    if "theme" not in clusters.column_names or not has_themes(run):
        return []
    places: dict[int, list[int]] = defaultdict(list)
    for place, theme in enumerate(clusters["theme"].to_pylist()):
        places[theme].append(place)
    rows = run.table("themes").sort_by([("size", "descending"), ("theme", "ascending")]).to_pylist()
    return [Theme(row["name"], row["size"], places[row["theme"]]) for row in rows if row["theme"] in places]


def _changes(run: Run) -> dict[str, Any]:
    if "changes" not in run.tables:
        return {}
    changes = sorted(
        run.table("changes").to_pylist(),
        key=lambda row: (row["change"] not in ("new", "gone"), -abs(row["after"] - row["before"])),
    )
    return {"changes": changes[:_MOST_CHANGES], "change_count": len(changes)}


def cluster_figures(run: Run, items: str, groups: str) -> list[tuple[Any, str]]:
    counts = run.counts
    return [
        (counts["documents"], items),
        (counts.get("edges"), "edges"),
        (counts["clusters"], groups),
        (counts.get("overlapping") or counts.get("in_several") or None, "in several"),
        (counts["unassigned"] or None, "in none"),
    ]


def overlap_details(content: Content) -> dict[str, Any]:
    """The items that belong most surely to several groups: first those with a different sense in each."""
    members = content.members
    assert members is not None
    tallies = members.group_by("id").aggregate(
        [("group", "count"), ("note", "count_distinct"), ("score", "min")]
    )
    several = tallies.filter(pc.field("group_count") > 1)
    order = [("note_count_distinct", "descending"), ("score_min", "descending"), ("id", "ascending")]
    shown = several.sort_by(order)["id"][:_MOST_OVERLAPS]
    overlaps: dict[str, list[Any]] = {name: [] for name in shown.to_pylist()}
    for row in members.filter(pc.is_in(members["id"], shown)).to_pylist():
        overlaps[row["id"]].append(row)
    return {"overlaps": overlaps, "overlap_count": len(several)}
