"""The tables of a `cluster` run: who is in which cluster, and what each cluster is about."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from textkin.arrays import Ints, row_numbers
from textkin.clustering.algebra import membership
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.keywords import Shortlist, name_clusters
from textkin.clustering.numbering import inherit_ids
from textkin.clustering.profiles import cohesion, typical_documents
from textkin.pipelines.cluster_model import Found
from textkin.pipelines.cluster_subjects import Subjects
from textkin.pipelines.job import Job
from textkin.settings.clustering import ClusterOptions


def write_tables(job: Job[ClusterOptions], subjects: Subjects, found: Found) -> Ints:
    """Writes assignments and clusters, and returns the id that each of the found clusters was given."""
    ids = subjects.weighted.tokenized.corpus.ids
    with job.stage("keywords"):
        with_copies = (found.members @ membership(subjects.originals, len(subjects))).sorted_indices()
        sizes = np.diff(with_copies.indptr)
        order = np.lexsort((with_copies.indices[with_copies.indptr[:-1]], -sizes))
        cluster_ids = np.empty(len(order), np.int32)
        cluster_ids[order] = _number(job, with_copies[order], ids)
        job.write("assignments.parquet", assignments := _assignments(with_copies, cluster_ids, ids))

        members, neighborhood = found.members[order], found.neighborhood
        keywords = _keywords(job, subjects, members)
        in_graph = members[:, neighborhood.ordinals]
        examples = pa.array(typical_documents(neighborhood.graph, in_graph), pa.list_(pa.int32()))
        example_ids = ids.take(neighborhood.ordinals[examples.flatten().to_numpy()])
        clusters = {
            "cluster": cluster_ids[order],
            "name": pa.array(name_clusters(keywords, cluster_ids[order].tolist()), pa.string()),
            "size": sizes[order].astype(np.int64),
            "keywords": pa.array(keywords, pa.list_(pa.string())),
            "examples": pa.ListArray.from_arrays(examples.offsets, example_ids),
            "cohesion": cohesion(neighborhood.graph, in_graph).astype(np.float64),
        }
        job.write("clusters.parquet", pa.table(clusters).sort_by("cluster"))
    memberships = np.bincount(with_copies.indices, minlength=len(ids))
    job.counts |= {
        "clusters": len(order),
        "unassigned": len(assignments) - with_copies.nnz,
        "overlapping": int(np.count_nonzero(memberships > 1)),
    }
    return cluster_ids


def _assignments(members: sparse.csr_array, cluster_ids: Ints, ids: pa.Array) -> pa.Table:
    """By document, and for a document in several clusters by falling score."""
    unplaced = np.flatnonzero(np.bincount(members.indices, minlength=len(ids)) == 0)
    documents = np.append(members.indices, unplaced)
    clusters = np.append(cluster_ids[row_numbers(members.indptr)], np.full(len(unplaced), UNPLACED, np.int32))
    scores = np.append(members.data, np.zeros(len(unplaced)))
    order = np.lexsort((clusters, -scores, documents))
    return pa.table({"id": ids.take(documents[order]), "cluster": clusters[order], "score": scores[order]})


def _keywords(job: Job[ClusterOptions], subjects: Subjects, members: sparse.csr_array) -> list[list[str]]:
    everyone = sparse.csr_array(subjects.mask(subjects.ordinals)[None, :])
    sums = subjects.sum_vectors(job, sparse.vstack([members, everyone], "csr"))
    shortlist = Shortlist.draw(members, sums, subjects.weighted.vectorizer.vocabulary.words)
    shared = job.engine.share(shortlist)
    batches = subjects.weighted.tokenized.batches
    return shortlist.keywords(
        batches.map(lambda batch: shared.value.find_uses(batch.ordinals, batch.tokens)).collect()
    )


def _number(job: Job[ClusterOptions], members: sparse.csr_array, ids: pa.Array) -> Ints:
    """0, 1, 2 and so on; or after `--previous`, the ids of the clusters that these continue."""
    previous = job.previous
    if not previous or previous.command != "cluster" or previous.settings["method"] != job.settings["method"]:
        job.metrics["next_cluster_id"] = members.shape[0]
        return np.arange(members.shape[0])
    old, next_id = previous.table("assignments"), previous.metrics["next_cluster_id"]
    documents, clusters = pc.index_in(old["id"], ids).fill_null(-1).to_numpy(), old["cluster"].to_numpy()
    kept = (documents >= 0) & (clusters != UNPLACED)
    old_members = sparse.csr_array(
        (np.ones(kept.sum()), (clusters[kept], documents[kept])), (next_id, len(ids))
    )
    in_both = np.unique(documents[documents >= 0])
    cluster_ids = inherit_ids(members[:, in_both], old_members[:, in_both], next_id)
    job.metrics["next_cluster_id"] = max(next_id, int(cluster_ids.max(initial=-1)) + 1)
    job.metrics["new_clusters"] = cluster_ids[cluster_ids >= next_id].tolist()
    job.metrics["vanished_clusters"] = np.setdiff1d(clusters[clusters != UNPLACED], cluster_ids).tolist()
    return cluster_ids
