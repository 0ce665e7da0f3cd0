"""How a run's clusters differ from the previous run's."""

from collections import Counter
from typing import Any

import pyarrow as pa

from textkin.pipelines.job import Job

_SCHEMA = pa.schema(
    {
        "cluster": pa.int32(),
        "name": pa.string(),
        "change": pa.string(),
        "before": pa.int64(),
        "after": pa.int64(),
    }
)


def write_changes(job: Job[Any]) -> None:
    """Only between `cluster` runs of one method, since only those share their ids."""
    previous = job.previous
    if not previous or {job.command, previous.command} != {"cluster"}:
        return
    if previous.settings["method"] != job.settings["method"]:
        return
    old, new = (
        {
            row["cluster"]: row
            for row in folder.table("clusters.parquet", ["cluster", "name", "size"]).to_pylist()
        }
        for folder in (previous.folder, job.folder)
    )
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
