"""The content of runs that sort documents, terms or vertices into clusters."""

from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from textkin.reporting.page.content import MOST_CARDS, QUOTES_PER_CARD, Content, Group, histogram, to_members
from textkin.runs.run import Run

_MOST_CHANGES = 60
_MOST_OVERLAPS = 60
_MOST_UNMATCHED = 200


def _clustered(run: Run, title: str, clusters: pa.Table, assignments: pa.Table, notes: Any = None) -> Content:
    clusters = clusters.sort_by([("size", "descending"), ("cluster", "ascending")])
    groups = [
        Group(*row.values())
        for row in clusters.select(["cluster", "name", "size", "keywords", "examples"]).to_pylist()
    ]
    numbers = [group.number for group in groups]
    return Content(
        "cluster",
        title,
        [],
        assignments["id"].unique().sort(),
        groups=groups,
        members=to_members(assignments["id"], assignments["cluster"], numbers, assignments["score"], notes),
        quoted=[name for group in groups[:MOST_CARDS] for name in group.examples[:QUOTES_PER_CARD]],
        details=_changes(run),
    )


def _changes(run: Run) -> dict[str, Any]:
    if "changes" not in run.tables:
        return {}
    changes = sorted(
        run.table("changes").to_pylist(),
        key=lambda row: (row["change"] not in ("new", "gone"), -abs(row["after"] - row["before"])),
    )
    return {"changes": changes[:_MOST_CHANGES], "change_count": len(changes)}


def _figures(run: Run, items: str, groups: str) -> list[tuple[Any, str]]:
    counts = run.counts
    return [
        (counts["documents"], items),
        (counts.get("edges"), "edges"),
        (counts["clusters"], groups),
        (counts.get("overlapping") or counts.get("in_several") or None, "in several"),
        (counts["unassigned"] or None, "in none"),
    ]


def describe_clusters(run: Run) -> Content:
    title = "Stories" if run.settings["method"] == "entropy" else "Topics"
    content = _clustered(run, title, run.table("clusters"), run.table("assignments"))
    return replace(content, figures=_figures(run, "documents", "clusters"), has_map=True)


def describe_placements(run: Run) -> Content:
    """Of `predict` with a cluster model. Its table of clusters counts and quotes the model's documents."""
    assignments = run.table("assignments")
    best_first = assignments.sort_by([("score", "descending"), ("id", "ascending")])
    found = best_first.group_by("cluster", use_threads=False).aggregate([("id", "list")])
    found = found.filter(pc.field("cluster") >= 0)
    known = run.table("clusters")
    known = known.take(pc.index_in(found["cluster"], known["cluster"]))
    clusters = known.select(["cluster", "name", "keywords"])
    clusters = clusters.append_column("size", pc.list_value_length(found["id_list"]))
    clusters = clusters.append_column("examples", pc.list_slice(found["id_list"], 0, QUOTES_PER_CARD))
    content = _clustered(run, "Documents placed in topics", clusters, assignments)
    placed = sum(group.size for group in content.groups)
    figures = [
        (len(assignments), "documents"),
        (len(clusters), "clusters"),
        (len(assignments) - placed or None, "fit none"),
    ]
    return replace(content, figures=figures, details={"scores": histogram(assignments["score"])})


def describe_communities(run: Run) -> Content:
    content = _clustered(run, "Communities", run.table("clusters"), run.table("assignments"))
    return replace(
        content,
        template="members",
        figures=_figures(run, "vertices", "groups"),
        nouns=("vertex", "vertices"),
        group_noun="group",
        details=content.details | _overlaps(content),
    )


def describe_concepts(run: Run) -> Content:
    senses = run.table("senses")
    is_partial = pc.equal(senses["matched"], "partial")
    glosses = pc.binary_join_element_wise(
        pc.if_else(is_partial, "From a part of the term: ", ""), senses["gloss"].cast(pa.string()), ""
    )
    content = _clustered(run, "Domains", run.table("clusters"), run.table("assignments"), glosses)
    unmatched = senses.filter(pc.field("matched") == "none")["id"].unique()
    assert content.members is not None
    typical = content.members.filter(pc.is_in(senses["id"], pa.array(content.quoted, senses["id"].type)))
    return replace(
        content,
        template="members",
        figures=[*_figures(run, "terms", "domains"), (run.counts["exact"], "in the wordnet")],
        nouns=("term", "terms"),
        group_noun="domain",
        details=content.details
        | _overlaps(content)
        | {
            "senses": {(row["id"], row["group"]): row["note"] for row in typical.to_pylist()},
            "unmatched": unmatched[:_MOST_UNMATCHED].to_pylist(),
        },
    )


def _overlaps(content: Content) -> dict[str, Any]:
    """The items that belong most surely to several groups: first those with a different sense in each."""
    members = content.members
    assert members is not None
    tallies = members.group_by("id").aggregate(
        [("group", "count"), ("note", "count_distinct"), ("score", "min")]
    )
    several = tallies.filter(pc.field("group_count") > 1)
    ranked = several.sort_by(
        [("note_count_distinct", "descending"), ("score_min", "descending"), ("id", "ascending")]
    )
    overlaps: dict[str, list[Any]] = {name: [] for name in ranked["id"][:_MOST_OVERLAPS].to_pylist()}
    for row in members.filter(pc.is_in(members["id"], ranked["id"][:_MOST_OVERLAPS])).to_pylist():
        overlaps[row["id"]].append(row)
    return {"overlaps": overlaps, "overlap_count": len(several)}
