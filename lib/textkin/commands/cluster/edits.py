"""What a run remembers of a user's edits, so that every later run can keep them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints, row_numbers
from textkin.clustering.graphs import UNPLACED
from textkin.commands.cluster.model import LEAST_SCORE
from textkin.runs.run import Run
from textkin.runs.writer import RunWriter

_UNEDITED, _DROPPED = "model/unedited.parquet", "model/dropped.parquet"
_BY_ID = ("names", "keywords")


@dataclass(frozen=True)
class Edits:
    """Its two tables have id and cluster, for the sample's documents alone."""

    key: str  # identifies all the edits so far
    topics: list[int]  # every one that was merged, split, renamed or dropped
    dropped: list[int]
    names: dict[int, str]
    keywords: dict[int, list[str]]  # as they were at the last edit
    unedited: pa.Table  # the clusters as they were fitted, which the next fit starts from
    dropped_members: pa.Table

    @classmethod
    def of(cls, run: Run) -> Self | None:
        if not (stored := run.metrics.get("edits")):
            return None
        names, keywords = ({int(cluster): each for cluster, each in stored[key].items()} for key in _BY_ID)
        tables = run.folder.table(_UNEDITED), run.folder.table(_DROPPED)
        return cls(stored["key"], stored["topics"], stored["dropped"], names, keywords, *tables)

    def write(self, run: RunWriter) -> None:
        by_id = {
            key: {str(cluster): each for cluster, each in sorted(getattr(self, key).items())}
            for key in _BY_ID
        }
        run.metrics["edits"] = {"key": self.key, "topics": self.topics, "dropped": self.dropped, **by_id}
        run.write(_UNEDITED, self.unedited)
        run.write(_DROPPED, self.dropped_members)

    @property
    def fitted_count(self) -> int:
        return len(self.unedited["cluster"].unique())


def to_table(members: sparse.csr_array, cluster_ids: Ints, ids: pa.Array) -> pa.Table:
    clusters = cluster_ids[row_numbers(members.indptr)].astype(np.int32)
    return pa.table({"id": ids.take(members.indices), "cluster": clusters})


def to_members(table: pa.Table, ids: pa.Array, count: int) -> sparse.csr_array:
    """Clusters by id x these documents, from rows of id, cluster and perhaps score."""
    table = table.filter(pc.field("cluster") != UNPLACED)
    table = table.join(
        pa.table({"id": ids, "place": np.arange(len(ids))}), "id", join_type="inner", use_threads=False
    )
    scores = (
        table["score"].to_numpy().clip(LEAST_SCORE) if "score" in table.column_names else np.ones(len(table))
    )
    return sparse.csr_array(
        (scores, (table["cluster"].to_numpy(), table["place"].to_numpy())), (count, len(ids))
    )
