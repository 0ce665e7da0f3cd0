"""The tables of a `cluster` run: who is in which cluster, and what each cluster is about."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints, row_numbers
from textkin.clustering.algebra import membership
from textkin.clustering.graphs import UNPLACED
from textkin.clustering.keywords import Shortlist, name_clusters
from textkin.clustering.profiles import cohesion, typical_documents
from textkin.pipelines.cluster_history import number_clusters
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
        cluster_ids[order] = number_clusters(job, with_copies[order], ids)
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
    shortlist = Shortlist.draw(
        members, sums, subjects.weighted.vectorizer.vocabulary.table["word"].combine_chunks()
    )
    shared = job.engine.share(shortlist)
    batches = subjects.weighted.tokenized.batches
    return shortlist.keywords(
        batches.map(lambda batch: shared.value.find_uses(batch.ordinals, batch.tokens)).collect()
    )
