"""The sheets that a workbook of topics has besides its documents, for a reader who wants only the answer."""

from collections.abc import Mapping
from typing import Any

from textkin.clustering.graphs import UNPLACED
from textkin.io.exports.workbooks import TOPICS, Column, Sheet
from textkin.reporting import topics as reading
from textkin.runs.run import Run

_NO_TOPIC = "(no topic)"
# Of each column's values, the commonest get a column here. The table `breakdown` has all.
_MOST_VALUES = 50


def overview(run: Run, excerpts: Mapping[str, str]) -> list[Sheet]:
    """`excerpts` has, by id, the text of each topic's first example."""
    rows: list[dict[str, Any]] = [
        topic | {"theme": theme["name"]} for theme, topics in reading.by_theme(run) for topic in topics
    ]
    if unassigned := run.counts["unassigned"]:
        rows.append(
            {"cluster": UNPLACED, "name": _NO_TOPIC, "size": unassigned, "keywords": [], "examples": []}
        )

    def cells(name: str) -> list[Any]:
        return [row.get(name) for row in rows]

    ids, documents = cells("cluster"), run.counts["documents"]
    naming = [Column("topic", cells("name"), 30), Column("theme", cells("theme"), 30)]
    columns = [
        *naming,
        Column("size", cells("size"), 9, "count"),
        Column("share", [size / documents for size in cells("size")], 12, "share"),
        Column("keywords", list(map(", ".join, cells("keywords"))), 40),
        Column("example", [excerpts.get(each[0]) if each else None for each in cells("examples")], 70),
    ]
    for breakdown in (each.commonest(_MOST_VALUES) for each in reading.breakdowns(run, ids)):
        for value, total, shares in zip(breakdown.values, breakdown.totals, breakdown.shares.T, strict=True):
            note = f"The topic's share of the {total:,} documents with this value."
            columns.append(Column(f"{breakdown.name}: {value}", shares.tolist(), 14, "share", note))
    numbering = Column("cluster", ids, 9)
    if not (trends := reading.trends(run, ids)):
        return [Sheet(TOPICS, [*columns, numbering])]

    risen, last = reading.rising(run), trends.values[-1]
    columns += [
        Column(f"before {last}", [trends.series(row).before for row in range(len(ids))], 14, "share"),
        Column(f"in {last}", trends.shares[:, -1].tolist(), 14, "share"),
        Column(
            "rising", ["yes" if cluster in risen else None for cluster in ids], 9, note="By more than chance."
        ),
    ]
    periods = [
        Column(period, sizes, 11, "count")
        for period, sizes in zip(trends.values, trends.sizes.T.tolist(), strict=True)
    ]
    return [Sheet(TOPICS, [*columns, numbering]), Sheet("Trends", [*naming, *periods])]
