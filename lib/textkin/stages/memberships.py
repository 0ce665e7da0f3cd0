"""Numbering and storing clusters that may overlap. `members` is always clusters x ids, holding scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints, keep_elements, row_numbers
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.numbering import inherit_ids
from textkin.commands.common.job import Job
from textkin.stages.history import earlier_ids, earlier_memberships, predecessor

_KEYWORDS, _EXAMPLES, _NAMING = 10, 5, 3


def number_clusters(job: Job[Any], members: sparse.csr_array, ids: pa.Array) -> Ints:
    """0, 1, 2 and so on; or after `--previous`, the ids of the clusters that these continue."""
    if not (previous := predecessor(job)):
        job.metrics["next_cluster_id"] = members.shape[0]
        return np.arange(members.shape[0])
    old, next_id = earlier_memberships(job, previous), previous.metrics["next_cluster_id"]
    old_ids = old["id"].combine_chunks().dictionary_encode()
    clusters = old["cluster"].to_numpy()
    placed = clusters != UNPLACED
    cells = np.ones(placed.sum()), (clusters[placed], old_ids.indices.to_numpy()[placed])
    old_members = sparse.csr_array(cells, (next_id, len(old_ids.dictionary)))
    places = pc.index_in(earlier_ids(job, previous, ids), old_ids.dictionary).fill_null(-1).to_numpy()
    in_both = np.flatnonzero(places >= 0)
    cluster_ids = inherit_ids(members[:, in_both], old_members[:, places[in_both]], next_id)
    job.metrics["next_cluster_id"] = max(next_id, int(cluster_ids.max(initial=-1)) + 1)
    job.metrics["new_clusters"] = cluster_ids[cluster_ids >= next_id].tolist()
    job.metrics["vanished_clusters"] = np.setdiff1d(clusters[placed], cluster_ids).tolist()
    return cluster_ids


def write_assignments(job: Job[Any], members: sparse.csr_array, ids: pa.Array) -> Ints:
    """Stores the rows by id and falling score. Returns each cluster's id; new ones go by falling size."""
    by_size = np.lexsort((members.indices[members.indptr[:-1]], -np.diff(members.indptr)))
    cluster_ids = np.empty(len(by_size), np.int32)
    cluster_ids[by_size] = number_clusters(job, members[by_size], ids)

    counts = np.bincount(members.indices, minlength=len(ids))
    unplaced = np.flatnonzero(counts == 0)
    owners = np.append(members.indices, unplaced)
    clusters = np.append(cluster_ids[row_numbers(members.indptr)], np.full(len(unplaced), UNPLACED, np.int32))
    scores = np.append(members.data, np.zeros(len(unplaced)))
    order = np.lexsort((clusters, -scores, owners))
    table = {"id": ids.take(owners[order]), "cluster": clusters[order], "score": scores[order]}
    job.write("assignments.parquet", pa.table(table))
    job.counts |= {
        "clusters": len(by_size),
        "unassigned": len(unplaced),
        "overlapping": int(np.sum(counts > 1)),
    }
    return cluster_ids


def write_clusters(
    job: Job[Any], members: sparse.csr_array, typicality: Floats, ids: pa.Array, names: Sequence[str] = ()
) -> Ints:
    """Stores clusters that their most typical members describe. The first ones take `names`."""
    cluster_ids = write_assignments(job, members, ids)
    owners = row_numbers(members.indptr)
    ranked = members.indices[np.lexsort((members.indices, -typicality, owners))]
    ranks = np.arange(members.nnz) - members.indptr[owners]

    def leading(count: int) -> pa.ListArray:
        places, offsets = keep_elements(members.indptr, ranks < count)
        return pa.ListArray.from_arrays(offsets.astype(np.int32), ids.take(ranked[places]))

    made_names = pc.binary_join(leading(_NAMING), ", ").to_pylist()
    table = {
        "cluster": cluster_ids,
        "name": pa.array([*names, *made_names[len(names) :]], pa.string()),
        "size": np.diff(members.indptr).astype(np.int64),
        "keywords": leading(_KEYWORDS),
        "examples": leading(_EXAMPLES),
    }
    job.write("clusters.parquet", pa.table(table).sort_by("cluster"))
    return cluster_ids
