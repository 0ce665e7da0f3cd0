"""How a run's clusters differ from the previous run's."""

from collections import Counter
from typing import Any

import pyarrow as pa

from textkin.clustering.graphs import UNPLACED
from textkin.commands.common.job import Job
from textkin.runs.run import Run

_SCHEMA = pa.schema(
    {
        "cluster": pa.int32(),
        "name": pa.string(),
        "change": pa.string(),
        "before": pa.int64(),
        "after": pa.int64(),
    }
)
_DESCRIPTION = ["cluster", "name", "size"]


def write_changes(job: Job[Any]) -> None:
    """Only between `cluster` runs of one method, since only those share their ids."""
    previous = job.previous
    if not previous or {job.command, previous.command} != {"cluster"}:
        return
    if previous.settings["method"] != job.settings["method"]:
        return
    if (old := _previous_clusters(job, previous)) is None:
        return
    new = _by_cluster(job.folder.table("clusters.parquet", _DESCRIPTION))
    rows = []
    for cluster, latest in sorted((old | new).items()):
        before, after = (side[cluster]["size"] if cluster in side else 0 for side in (old, new))
        if before != after:
            change = "new" if not before else "gone" if not after else "grown" if after > before else "shrunk"
            rows.append({**latest, "change": change, "before": before, "after": after})
    job.write("changes.parquet", pa.Table.from_pylist(rows, _SCHEMA))
    tally = ", ".join(
        f"{count:,} {change}" for change, count in Counter(row["change"] for row in rows).most_common()
    )
    job.notes.append(f"Clusters since the previous run: {tally or 'no change in size'}.")


def _previous_clusters(job: Job[Any], previous: Run) -> dict[int, dict[str, Any]] | None:
    with job.noting_damage("so clusters that are gone have no names"):
        return _by_cluster(previous.table("clusters", _DESCRIPTION))
    with job.noting_damage("so no changes are listed"):
        sizes = Counter(previous.table("assignments", ["cluster"])["cluster"].to_pylist())
        del sizes[UNPLACED]
        return {cluster: {"cluster": cluster, "name": "", "size": size} for cluster, size in sizes.items()}
    return None


def _by_cluster(clusters: pa.Table) -> dict[int, dict[str, Any]]:
    return {row["cluster"]: row for row in clusters.to_pylist()}
