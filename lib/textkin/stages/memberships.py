"""Numbering and storing clusters that may overlap. `members` is always clusters x ids, holding scores."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints, keep_elements, row_numbers
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.numbering import inherit_ids
from textkin.reporting.layout import counted
from textkin.runs.writer import RunWriter
from textkin.stages.history import History

_KEYWORDS, _EXAMPLES, _NAMING = 10, 5, 3
_NAMED_HUBS = 10


def _number_clusters(
    run: RunWriter, members: sparse.csr_array, ids: pa.Array, history: History | None
) -> Ints:
    """0, 1, 2 and so on; or after `--previous`, the ids of the clusters that these continue."""
    if not history:
        run.metrics["next_cluster_id"] = members.shape[0]
        return np.arange(members.shape[0])
    old, next_id = history.memberships(), history.previous.metrics["next_cluster_id"]
    old_ids = old["id"].combine_chunks().dictionary_encode()
    clusters = old["cluster"].to_numpy()
    placed = clusters != UNPLACED
    cells = np.ones(placed.sum()), (clusters[placed], old_ids.indices.to_numpy()[placed])
    old_members = sparse.csr_array(cells, (next_id, len(old_ids.dictionary)))
    places = pc.index_in(history.earlier_ids(ids), old_ids.dictionary).fill_null(-1).to_numpy()
    in_both = np.flatnonzero(places >= 0)
    cluster_ids = inherit_ids(members[:, in_both], old_members[:, places[in_both]], next_id)
    run.metrics["next_cluster_id"] = max(next_id, int(cluster_ids.max(initial=-1)) + 1)
    run.metrics["new_clusters"] = cluster_ids[cluster_ids >= next_id].tolist()
    run.metrics["vanished_clusters"] = np.setdiff1d(clusters[placed], cluster_ids).tolist()
    return cluster_ids


def write_assignments(
    run: RunWriter, members: sparse.csr_array, ids: pa.Array, history: History | None
) -> Ints:
    """Stores the rows by id and falling score. Returns each cluster's id; new ones go by falling size."""
    by_size = np.lexsort((members.indices[members.indptr[:-1]], -np.diff(members.indptr)))
    cluster_ids = np.empty(len(by_size), np.int32)
    cluster_ids[by_size] = _number_clusters(run, members[by_size], ids, history)

    counts = np.bincount(members.indices, minlength=len(ids))
    unplaced = np.flatnonzero(counts == 0)
    owners = np.append(members.indices, unplaced)
    clusters = np.append(cluster_ids[row_numbers(members.indptr)], np.full(len(unplaced), UNPLACED, np.int32))
    scores = np.append(members.data, np.zeros(len(unplaced)))
    order = np.lexsort((clusters, -scores, owners))
    table = {"id": ids.take(owners[order]), "cluster": clusters[order], "score": scores[order]}
    run.write("assignments.parquet", pa.table(table))
    run.counts |= {
        "clusters": len(by_size),
        "unassigned": len(unplaced),
        "overlapping": int(np.sum(counts > 1)),
    }
    return cluster_ids


def write_clusters(
    run: RunWriter,
    members: sparse.csr_array,
    typicality: Floats,
    ids: pa.Array,
    history: History | None,
    names: Sequence[str] = (),
) -> Ints:
    """Stores clusters that their most typical members describe. The first ones take `names`."""
    cluster_ids = write_assignments(run, members, ids, history)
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
    run.write("clusters.parquet", pa.table(table).sort_by("cluster"))
    return cluster_ids


def note_hubs(run: RunWriter, graph: sparse.csr_array, ids: pa.Array) -> None:
    """Says which of the vertices, if any, graph entropy sets aside."""
    from textkin.clustering.entropy import hubs_set_aside

    hubs, stranded = hubs_set_aside(graph)
    if not len(hubs):
        return
    run.metrics["hubs"] = names = ids.take(hubs).to_pylist()
    listed = ", ".join(map(str, names[:_NAMED_HUBS]))
    if len(names) > _NAMED_HUBS:
        listed += f" and {len(names) - _NAMED_HUBS:,} more, which run.json lists"
    others = f", with {stranded:,} linked to nothing else" if stranded else ""
    run.notes.append(
        f"Set aside {counted(len(names), 'hub')} with too many links to belong anywhere, "
        f"in cluster -1{others}: {listed}."
    )
