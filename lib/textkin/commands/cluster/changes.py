"""How a run's settings and clusters differ from the previous run's."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.common.job import Job
from textkin.metrics.rise import least_rise, rise
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter, storable
from textkin.stages.config import ReadConfig
from textkin.stages.read.labels import count_labels
from textkin.stages.survey import WordLists

_SCHEMA = pa.schema(
    {
        "cluster": pa.int32(),
        "name": pa.string(),
        "change": pa.string(),
        "before": pa.int64(),
        "after": pa.int64(),
    }
)
_MOST_NAMED = 5
_DESCRIPTION = ["cluster", "name", "size"]


def has_same_settings(previous: Run, options: ClusterOptions) -> bool:
    """Of those that say what to make of the texts. A word list may have moved."""

    def shaping(options: ClusterOptions) -> dict[str, Any]:
        values = {
            name: storable(getattr(options, name))
            for name, field in ClusterOptions.FIELDS.items()
            if field.option.affects_result
            and name not in (*ReadConfig.FIELDS, "by", "date_column", "date_order")
        }
        values["encoder"] = values["encoder"] and PurePath(values["encoder"]).name
        return values | {name: [PurePath(file).name for file in values[name]] for name in WordLists._fields}

    return shaping(ClusterOptions.of(previous.settings)) == shaping(options)


def write_changes(job: Job[ClusterOptions]) -> None:
    """Only between `cluster` runs that share their ids: those of one method, or with edits."""
    run, previous = job.run, job.run.previous
    if (
        not previous
        or previous.command != "cluster"
        or (
            ClusterOptions.of(previous.settings).method != job.options.method
            and "edits" not in previous.metrics
        )
    ):
        return
    if (old := _previous_clusters(run, previous)) is None:
        return
    new = _by_cluster(run.folder.table("clusters.parquet", _DESCRIPTION))
    rows = []
    for cluster, latest in sorted((old | new).items()):
        before, after = (side[cluster]["size"] if cluster in side else 0 for side in (old, new))
        if before != after:
            change = "new" if not before else "gone" if not after else "grown" if after > before else "shrunk"
            rows.append({**latest, "change": change, "before": before, "after": after})
    run.write("changes.parquet", pa.Table.from_pylist(rows, _SCHEMA))
    tally = ", ".join(
        f"{count:,} {change}" for change, count in Counter(row["change"] for row in rows).most_common()
    )
    run.notes.append(f"Clusters since the previous run: {tally or 'no change in size'}.")
    if has_same_settings(previous, job.options):
        run.notes += _standouts(rows, previous.counts["documents"], run.counts["documents"], len(new))


def _standouts(changes: list[dict[str, Any]], before: int, after: int, topics: int) -> Iterator[str]:
    """Nearly every topic of a growing corpus grows. These are new, or outgrew the rest."""
    grown = [row for row in changes if row["change"] == "grown"]
    sizes = np.array([(row["before"], row["after"]) for row in grown], np.int64).reshape(-1, 2)
    totals = np.array([before, after])
    if after > before and np.all(
        np.diff(sizes) <= after - before
    ):  # compare the added documents with the old
        sizes[:, 1], totals[1] = sizes[:, 1] - sizes[:, 0], after - before
    rises = rise(sizes, totals)
    groups = {
        "New": sorted((row for row in changes if row["change"] == "new"), key=lambda row: -row["after"]),
        "Grew by more than chance": [
            grown[place] for place in np.argsort(-rises) if rises[place] >= least_rise(topics)
        ],
    }
    for title, rows in groups.items():
        listed = [f"{row['name']} ({row['before']:,} to {row['after']:,})" for row in rows[:_MOST_NAMED]]
        more = f" and {len(rows) - len(listed):,} more" if len(rows) > len(listed) else ""
        if listed:
            yield f"{title}: {', '.join(listed)}{more}."


def _previous_clusters(run: RunWriter, previous: Run) -> dict[int, dict[str, Any]] | None:
    with run.noting_damage("so clusters that are gone have no names"):
        return _by_cluster(previous.table("clusters", _DESCRIPTION))
    with run.noting_damage("so no changes are listed"):
        sizes = sum(
            (count_labels(part["cluster"]) for part in previous.parts("assignments", ["cluster"])),
            Counter[Any](),
        )
        del sizes[UNPLACED]
        return {cluster: {"cluster": cluster, "name": "", "size": size} for cluster, size in sizes.items()}
    return None


def _by_cluster(clusters: pa.Table) -> dict[int, dict[str, Any]]:
    return {row["cluster"]: row for row in clusters.to_pylist()}
