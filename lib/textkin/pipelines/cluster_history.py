"""What a `cluster` run takes from `--previous`, beyond cached stages: its clusters and their ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.numbering import inherit_ids
from textkin.pipelines.job import Job, storable
from textkin.settings.clustering import ClusterOptions
from textkin.settings.option import fields_of
from textkin.storage.run import Run


def predecessor(job: Job[ClusterOptions]) -> Run | None:
    """The previous run, if it made clusters by the same method."""
    previous = job.previous
    is_alike = (
        previous and previous.command == "cluster" and previous.settings["method"] == job.settings["method"]
    )
    return previous if is_alike else None


def earlier_labels(job: Job[ClusterOptions], ids: pa.Array) -> Ints | None:
    """Each document's previous cluster, if only the corpus has changed. Other settings get a fresh answer."""
    previous, settings = predecessor(job), storable(job.settings)
    telling = [name for name, field in fields_of(ClusterOptions).items() if field.option.affects_result]
    if not previous or any(previous.settings.get(name) != settings[name] for name in telling):
        return None
    documents, clusters = _memberships(previous, ids)
    labels = np.full(len(ids), UNPLACED)
    labels[documents] = clusters
    return labels


def number_clusters(job: Job[ClusterOptions], members: sparse.csr_array, ids: pa.Array) -> Ints:
    """0, 1, 2 and so on; or the ids of the previous clusters that these continue, and unused ones."""
    next_id, cluster_ids = 0, np.arange(members.shape[0])
    if previous := predecessor(job):
        next_id = previous.metrics["next_cluster_id"]
        documents, clusters = _memberships(previous, ids)
        placed = clusters != UNPLACED
        cells = np.ones(placed.sum()), (clusters[placed], documents[placed])
        old_members, in_both = sparse.csr_array(cells, (next_id, len(ids))), np.unique(documents)
        cluster_ids = inherit_ids(members[:, in_both], old_members[:, in_both], next_id)
    job.metrics["next_cluster_id"] = max(next_id, int(cluster_ids.max(initial=-1)) + 1)
    return cluster_ids


def _memberships(previous: Run, ids: pa.Array) -> tuple[Ints, Ints]:
    """Today's ordinal and the previous cluster, for each document that both runs have."""
    old = previous.table("assignments")
    documents = pc.index_in(old["id"], ids).fill_null(-1).to_numpy()
    return documents[documents >= 0], old["cluster"].to_numpy()[documents >= 0]
