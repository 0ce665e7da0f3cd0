"""Numbering and storing clusters that may overlap. `members` is always clusters x ids, holding scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Floats, Ints, keep_elements, row_numbers
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.numbering import inherit_ids
from textkin.reporting.layout import counted
from textkin.runs.writer import RunWriter
from textkin.stages.history import Earlier, History

_KEYWORDS, _EXAMPLES, _NAMING = 10, 5, 3
_NAMED_HUBS = 10


class ClusterSizes(NamedTuple):
    """Of a batch of documents, or the sum of batches."""

    sizes: Ints
    firsts: Ints  # each cluster's first member
    unassigned: int
    overlapping: int

    @classmethod
    def of(cls, members: sparse.csr_array, ordinals: Ints) -> Self:
        counts, firsts = (
            np.bincount(members.indices, minlength=len(ordinals)),
            np.full(members.shape[0], np.iinfo(np.int64).max),
        )
        np.minimum.at(firsts, row_numbers(members.indptr), ordinals[members.indices])
        return cls(
            np.diff(members.indptr).astype(np.int64),
            firsts,
            int(np.sum(counts == 0)),
            int(np.sum(counts > 1)),
        )

    @property
    def counts(self) -> dict[str, int]:
        return {"clusters": len(self.sizes), "unassigned": self.unassigned, "overlapping": self.overlapping}

    def __add__(self, other: Any) -> Any:
        sizes, firsts = self.sizes + other.sizes, np.minimum(self.firsts, other.firsts)
        return ClusterSizes(
            sizes, firsts, self.unassigned + other.unassigned, self.overlapping + other.overlapping
        )


def number_clusters(
    run: RunWriter,
    sizes: ClusterSizes,
    members: sparse.csr_array,
    earlier: Earlier | None,
    fixed: Ints | None = None,
) -> Ints:
    """Each cluster's id: by falling size, unless it continues an `earlier` one, which `members` tell.

    `fixed` has the id of any cluster that is known to continue one, and UNPLACED for the others.
    """
    by_size, next_id = np.lexsort((sizes.firsts, -sizes.sizes)), earlier.members.shape[0] if earlier else 0
    cluster_ids = np.full(len(by_size), UNPLACED, np.int32) if fixed is None else fixed.astype(np.int32)
    free = by_size[cluster_ids[by_size] == UNPLACED]
    if earlier:
        in_both, is_offered = np.flatnonzero(earlier.is_known), ~np.isin(np.arange(next_id), cluster_ids)
        offered = sparse.csr_array(earlier.members[:, in_both] * is_offered[:, None])
        offered.eliminate_zeros()
        cluster_ids[free] = found = inherit_ids(members[free][:, in_both], offered, next_id)
        run.metrics["new_clusters"] = found[found >= next_id].tolist()
        run.metrics["vanished_clusters"] = np.setdiff1d(earlier.cluster_ids, cluster_ids).tolist()
    else:
        cluster_ids[free] = np.arange(len(free))
    run.metrics["next_cluster_id"] = max(next_id, int(cluster_ids.max(initial=-1)) + 1)
    run.counts |= sizes.counts
    return cluster_ids


def assignment_rows(members: sparse.csr_array, ids: pa.Array, cluster_ids: Ints) -> pa.Table:
    """In the order of the ids, and then by falling score."""
    unplaced = np.flatnonzero(np.bincount(members.indices, minlength=len(ids)) == 0)
    owners = np.append(members.indices, unplaced)
    clusters = np.append(cluster_ids[row_numbers(members.indptr)], np.full(len(unplaced), UNPLACED, np.int32))
    scores = np.append(members.data, np.zeros(len(unplaced)))
    order = np.lexsort((clusters, -scores, owners))
    return pa.table({"id": ids.take(owners[order]), "cluster": clusters[order], "score": scores[order]})


def write_clusters(
    run: RunWriter,
    members: sparse.csr_array,
    typicality: Floats,
    ids: pa.Array,
    history: History | None,
    names: Sequence[str] = (),
) -> Ints:
    """Stores clusters that their most typical members describe. The first ones take `names`."""
    sizes = ClusterSizes.of(members, np.arange(len(ids)))
    cluster_ids = number_clusters(run, sizes, members, history.of_names(ids) if history else None)
    run.write("assignments.parquet", assignment_rows(members, ids, cluster_ids))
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
        "size": sizes.sizes,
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
