"""The tables of a `cluster` run: who is in which cluster, and what each cluster is about."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.algebra import membership
from textkin.clustering.keywords import Shortlist, name_clusters
from textkin.clustering.profiles import cohesion, typical_documents
from textkin.commands.cluster.model import Found
from textkin.commands.cluster.options import ClusterOptions
from textkin.commands.cluster.unique_documents import UniqueDocuments
from textkin.commands.common.job import Job
from textkin.stages.memberships import write_assignments


def write_tables(job: Job[ClusterOptions], subjects: UniqueDocuments, found: Found) -> Ints:
    """Writes assignments and clusters, and returns the id that each of the found clusters was given."""
    ids = subjects.weighted.tokenized.corpus.ids
    with job.stage("keywords"):
        with_copies = (found.members @ membership(subjects.originals, len(subjects))).sorted_indices()
        cluster_ids = write_assignments(job, with_copies, ids)
        keywords, neighborhood = _keywords(job, subjects, found.members), found.neighborhood
        in_graph = found.members[:, neighborhood.ordinals]
        examples = pa.array(typical_documents(neighborhood.graph, in_graph), pa.list_(pa.int32()))
        example_ids = ids.take(neighborhood.ordinals[examples.flatten().to_numpy()])
        clusters = {
            "cluster": cluster_ids,
            "name": pa.array(name_clusters(keywords, cluster_ids.tolist()), pa.string()),
            "size": np.diff(with_copies.indptr).astype(np.int64),
            "keywords": pa.array(keywords, pa.list_(pa.string())),
            "examples": pa.ListArray.from_arrays(examples.offsets, example_ids),
            "cohesion": cohesion(neighborhood.graph, in_graph).astype(np.float64),
        }
        job.write("clusters.parquet", pa.table(clusters).sort_by("cluster"))
    return cluster_ids


def _keywords(
    job: Job[ClusterOptions], subjects: UniqueDocuments, members: sparse.csr_array
) -> list[list[str]]:
    everyone = sparse.csr_array(subjects.mask(subjects.ordinals)[None, :])
    sums = subjects.sum_vectors(job, sparse.vstack([members, everyone], "csr"))
    shortlist = Shortlist.draw(members, sums, subjects.weighted.vectorizer.vocabulary.table)
    shared = job.engine.broadcast(shortlist)
    tokenized = subjects.weighted.tokenized
    boilerplate = tokenized.tokenizer.boilerplate
    return shortlist.keywords(
        tokenized.stored.map(
            lambda batch: shared.value.find_uses(batch.ordinals, batch.tokens, boilerplate)
        ).collect()
    )
