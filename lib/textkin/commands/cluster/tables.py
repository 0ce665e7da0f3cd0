"""The tables of a `cluster` run: who is in which cluster, and what each cluster is about."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints, find_in
from textkin.clustering.profiles import cohesion, typical_documents
from textkin.commands.cluster.assigning import Assigned, assign_corpus
from textkin.commands.cluster.model import Clustering
from textkin.commands.cluster.sample import FitSample
from textkin.commands.cluster.wording import Wording
from textkin.engine.protocol import Dataset, Engine
from textkin.engine.sums import sum_arrays
from textkin.stages.context import Context
from textkin.stages.history import Earlier
from textkin.stages.memberships import ClusterSizes, assignment_rows, number_clusters


def write_tables(
    context: Context, sample: FitSample, found: Clustering, tracked: Ints, earlier: Earlier | None
) -> Ints:
    """Writes assignments and clusters, and returns the id that each of the found clusters was given.

    `earlier` is about the documents with the `tracked` ordinals.
    """
    with context.stage("assign"):
        assigned = assign_corpus(context.engine, sample, found).persist()
        sizes = sum_arrays(assigned.map(lambda batch: ClusterSizes.of(batch.members, batch.ordinals)))
        members = _members_among(context.engine, assigned, tracked) if earlier else found.members
        cluster_ids = number_clusters(context.run, sizes, members, earlier)
        rows = assigned.map(lambda batch: assignment_rows(batch.members, batch.ids, cluster_ids))
        context.write_table("assignments.parquet", rows, len(sample.weighted.tokenized.corpus))
    with context.stage("keywords"):
        wording = Wording.of(sample.texts, found.members)
        keywords = wording.keywords
        examples = pa.array(typical_documents(found.graph, found.members), pa.list_(pa.int32()))
        clusters = {
            "cluster": cluster_ids,
            "name": pa.array(wording.names(cluster_ids.tolist()), pa.string()),
            "size": sizes.sizes,
            "keywords": pa.array(keywords, pa.list_(pa.string())),
            "examples": pa.ListArray.from_arrays(examples.offsets, sample.ids.take(examples.flatten())),
            "cohesion": cohesion(found.graph, found.members).astype(np.float64),
        }
        context.run.write("clusters.parquet", pa.table(clusters).sort_by("cluster"))
    return cluster_ids


def _members_among(engine: Engine, assigned: Dataset[Assigned], ordinals: Ints) -> sparse.csr_array:
    wanted = engine.broadcast(ordinals)
    return sparse.hstack(
        assigned.map(lambda batch: batch.members[:, find_in(wanted.value, batch.ordinals)[0]]).collect(),
        "csr",
    )
