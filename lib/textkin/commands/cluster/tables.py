"""The tables of a `cluster` run: who is in which cluster, and what each cluster is about."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from textkin.arrays import Ints
from textkin.clustering.algebra import membership
from textkin.clustering.keywords import Shortlist, name_clusters
from textkin.clustering.profiles import cohesion, typical_documents
from textkin.commands.cluster.model import Clustering
from textkin.commands.cluster.unique_documents import UniqueDocuments
from textkin.engine.protocol import Engine
from textkin.stages.context import Context
from textkin.stages.history import History
from textkin.stages.memberships import write_assignments


def write_tables(
    context: Context, unique: UniqueDocuments, found: Clustering, history: History | None
) -> Ints:
    """Writes assignments and clusters, and returns the id that each of the found clusters was given."""
    ids = unique.ids
    with context.stage("keywords"):
        with_copies = (found.members @ membership(unique.originals, len(unique))).sorted_indices()
        cluster_ids = write_assignments(context.run, with_copies, ids, history)
        keywords, neighborhood = _keywords(context.engine, unique, found.members), found.neighborhood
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
        context.run.write("clusters.parquet", pa.table(clusters).sort_by("cluster"))
    return cluster_ids


def _keywords(engine: Engine, unique: UniqueDocuments, members: sparse.csr_array) -> list[list[str]]:
    everyone = sparse.csr_array(unique.mask(unique.ordinals)[None, :])
    sums = unique.sum_vectors(engine, sparse.vstack([members, everyone], "csr"))
    shortlist = Shortlist.draw(members, sums, unique.weighted.vectorizer.vocabulary.table)
    shared = engine.broadcast(shortlist)
    tokenized = unique.weighted.tokenized
    boilerplate = tokenized.tokenizer.boilerplate
    return shortlist.keywords(
        tokenized.stored.map(
            lambda batch: shared.value.find_uses(batch.ordinals, batch.tokens, boilerplate)
        ).collect()
    )
